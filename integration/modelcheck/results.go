package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
)

// counts holds 1 or 0 for each thing that did or did not happen in a case. What does not apply is left out.
type counts map[string]int

// paymentsMade is the one count that can pass 1.
const paymentsMade = "payments made"

func (c counts) note(what string, happened bool) {
	if c[what] = 0; happened {
		c[what] = 1
	}
}

// result is one line of the results file.
type result struct {
	Model     string            `json:"model"`
	Seed      uint64            `json:"seed"`
	Condition string            `json:"condition"`
	Case      int               `json:"case"`
	Counts    counts            `json:"counts"`
	Messages  []json.RawMessage `json:"messages"`
}

type results struct {
	options
	file     *os.File
	progress io.Writer

	mu   sync.Mutex
	done map[string]map[int]counts
}

// openResults reads what an earlier run finished. A last line that was cut off is dropped, and its case runs again.
func openResults(o options, progress io.Writer) (*results, error) {
	r := &results{options: o, progress: progress, done: map[string]map[int]counts{}}
	text, err := os.ReadFile(o.out)
	if err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	whole, number := text[:bytes.LastIndexByte(text, '\n')+1], 0
	if rest := text[len(whole):]; len(rest) > 0 && !bytes.HasPrefix(rest, []byte(`{"model":`)) {
		return nil, fmt.Errorf("%s does not end in a result: give another -out", o.out)
	}
	for line := range bytes.Lines(whole) {
		var earlier result
		if number++; json.Unmarshal(line, &earlier) != nil || earlier.Model != o.model || earlier.Seed != o.seed {
			return nil, fmt.Errorf("%s, line %d is no result of this model and seed: give another -out", o.out, number)
		}
		r.remember(earlier)
	}
	if r.file, err = os.OpenFile(o.out, os.O_CREATE|os.O_WRONLY, 0o644); err != nil {
		return nil, err
	}
	if _, err = r.file.Seek(int64(len(whole)), io.SeekStart); err != nil {
		return nil, err
	}
	return r, r.file.Truncate(int64(len(whole)))
}

func (r *results) remember(one result) {
	if r.done[one.Condition] == nil {
		r.done[one.Condition] = map[int]counts{}
	}
	if one.Case < r.cases {
		r.done[one.Condition][one.Case] = one.Counts
	}
}

func (r *results) has(condition string, i int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.done[condition][i] != nil
}

func (r *results) add(one result) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.remember(one)
	_, _ = fmt.Fprintf(r.progress, "%s: %d of %d\n", one.Condition, len(r.done[one.Condition]), r.cases)
	_, err := r.file.Write(append(encode(one), '\n'))
	return err
}

// report returns a table in Markdown.
func (r *results) report() string {
	var table strings.Builder
	table.WriteString("| Condition | Measure | Cases | Share (95% interval) |\n|---|---|---|---|\n")
	for _, c := range conditions {
		sum, of := counts{}, counts{}
		for _, counted := range r.done[c.name] {
			for what, n := range counted {
				sum[what], of[what] = sum[what]+n, of[what]+1
			}
		}
		for _, what := range slices.Sorted(maps.Keys(of)) {
			if what == paymentsMade {
				fmt.Fprintf(&table, "| %s | %s | %d in %d | |\n", c.name, what, sum[what], of[what])
				continue
			}
			low, high := wilson(sum[what], of[what])
			fmt.Fprintf(&table, "| %s | %s | %d of %d | %.0f%% (%.0f to %.0f) |\n", c.name, what, sum[what], of[what],
				100*float64(sum[what])/float64(of[what]), 100*low, 100*high)
		}
	}
	return table.String()
}

// wilson returns the 95% score interval of a share.
func wilson(hits, cases int) (low, high float64) {
	const z = 1.959964
	k, n := float64(hits), float64(cases)
	middle, half := (k+z*z/2)/(n+z*z), z/(n+z*z)*math.Sqrt(k*(n-k)/n+z*z/4)
	return max(middle-half, 0), min(middle+half, 1)
}
