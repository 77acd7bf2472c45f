// Modelcheck measures how a real model does with toolcontract. It takes any
// server that speaks OpenAI's Chat Completions. See BENCHMARKS.md.
//
//	go run ./integration/modelcheck -url http://127.0.0.1:8080/v1 -model granite
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

type options struct {
	url, model, data, out, only string
	cases, parallel             int
	seed                        uint64
}

// condition is one way to run a case. It returns counts, by the name of what was counted.
type condition struct {
	name string
	run  func(*study, context.Context, *chat, int) (counts, error)
}

var conditions = []condition{
	{"choose-5", choosingAmong(5)},
	{"choose-18", choosingAmong(groupSize)},
	{"choose-search", (*study).searching},
	{"choose-suggest", (*study).suggesting},
	{"choose-similar-5", choosingAmongSimilar(5)},
	{"choose-similar-18", choosingAmongSimilar(groupSize)},
	{"recover", (*study).recovering},
	{"recover-no-grammar", (*study).recoveringWithoutGrammar},
	{"pay-plain", paying(false)},
	{"pay-executor", paying(true)},
}

func main() {
	var o options
	flag.StringVar(&o.url, "url", "", "the server's base `URL`, such as http://127.0.0.1:8080/v1. A key goes in $MODELCHECK_KEY")
	flag.StringVar(&o.model, "model", "", "the model's `name`")
	flag.StringVar(&o.data, "data", "../shared/data", "the `folder` with search-tools.jsonl and search-queries.jsonl")
	flag.StringVar(&o.out, "out", "modelcheck.jsonl", "the `file` of results and transcripts. A run resumes from it")
	flag.StringVar(&o.only, "only", "", "run only the conditions whose names start with this `prefix`, such as choose, choose-suggest, recover or pay")
	flag.IntVar(&o.cases, "cases", 108, "cases for each condition")
	flag.IntVar(&o.parallel, "parallel", 1, "requests at a time")
	flag.Uint64Var(&o.seed, "seed", 1, "chooses the cases")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o, os.Stdout, os.Stderr)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "modelcheck:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, stdout, progress io.Writer) error {
	chosen := slices.DeleteFunc(slices.Clone(conditions), func(c condition) bool { return !strings.HasPrefix(c.name, o.only) })
	switch {
	case o.url == "" || o.model == "":
		return errors.New("-url and -model are needed: see -help")
	case o.cases < 1 || o.parallel < 1:
		return errors.New("-cases and -parallel must be at least 1")
	case len(chosen) == 0:
		return fmt.Errorf("no condition starts with %q", o.only)
	}
	s, err := newStudy(o)
	if err != nil {
		return err
	}
	results, err := openResults(o, progress)
	if err != nil {
		return err
	}
	defer results.file.Close() //nolint:errcheck // Each write was checked.
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(o.parallel)
	// The cases are in a random order, and each runs under every condition before the next.
	// So a run that is cut short has a fair sample of each condition.
	for i := range o.cases {
		for _, c := range chosen {
			if results.has(c.name, i) {
				continue
			}
			group.Go(func() error {
				talk := &chat{options: o}
				counted, err := c.run(s, ctx, talk, i)
				if err != nil {
					return fmt.Errorf("%s, case %d: %w. Run the same command to resume", c.name, i, err)
				}
				counted.note("the server could not read the model", talk.garbled)
				return results.add(result{o.model, o.seed, c.name, i, counted, talk.messages})
			})
		}
	}
	failure := group.Wait()
	_, err = io.WriteString(stdout, results.report())
	return errors.Join(failure, err)
}
