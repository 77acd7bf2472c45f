// Command mutate drops each condition of the write path's packages
// in turn, and says which test, if any, then fails. Run it from the repository's root.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

var (
	mutatedPackages = []string{
		"internal/pipeline", "internal/turn", "internal/journal", "internal/operation", "internal/consent", "internal/spend", "agent",
	}
	// testedPackages has an expression for the names of the tests that each contributes.
	testedPackages = map[string]string{
		".": "", "internal/pipeline": "", "internal/turn": "", "internal/journal": "", "internal/operation": "",
		"internal/consent": "", "internal/spend": "", "internal/selftest/faultsim": "", "internal/selftest/interleave": "",
		"agent": "", "adapter/console": "", "toolset": "", "examples/support": "",
		"adapter/mcpbridge": "", "integration/stores": "^Test(AnAtomicToolCommits|AnAtomicHandler|ACommit)",
	}

	only    = flag.String("only", "", "try only the mutants whose description matches this expression")
	again   = flag.String("again", "", "try only the survivors that this file, the output of an earlier run, lists")
	run     = flag.String("run", "", "use only the tests whose names match this expression")
	slowest = flag.Duration("slowest", 10*time.Second, "leave out the tests that take longer than this")
	budget  = flag.Duration("budget", time.Minute, "count a mutant as a survivor once tests of this length in all have passed with it")
)

func main() {
	flag.Parse()
	scratch, err := os.MkdirTemp("", "mutate")
	if err == nil {
		err = errors.Join(mutate(scratch), os.RemoveAll(scratch))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func mutate(scratch string) error {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	var earlier []byte
	if *again != "" {
		if earlier, err = os.ReadFile(*again); err != nil {
			return err
		}
	}
	mutants, err := writeOverlay(scratch)
	if err != nil {
		return err
	}
	reaching := map[int][]test{}
	for dir := range testedPackages {
		if err := survey(scratch, dir, reaching); err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
	}
	log.Printf("%d mutants, of which tests reach %d", len(mutants), len(reaching))

	var trials errgroup.Group
	trials.SetLimit(runtime.GOMAXPROCS(0))
	var tried, killed atomic.Int64
	for i, m := range mutants {
		if !wanted.MatchString(m.String()) || *again != "" && !bytes.Contains(earlier, []byte(m.String()+": survives")) {
			continue
		}
		trials.Go(func() error {
			tried.Add(1)
			if killer := findKiller(i+1, reaching[i+1]); killer != "" {
				killed.Add(1)
				fmt.Printf("%s: killed by %s\n", m, killer)
			} else {
				fmt.Printf("%s: survives, reached by %d tests\n", m, len(reaching[i+1]))
			}
			return nil
		})
	}
	err = trials.Wait()
	fmt.Printf("%d of %d mutants killed\n", killed.Load(), tried.Load())
	return err
}

// findKiller returns the name of the quickest test that fails with the mutant, or nothing.
func findKiller(mutant int, tests []test) string {
	var spent time.Duration
	for _, t := range slices.SortedFunc(slices.Values(tests), func(a, b test) int { return cmp.Compare(a.took, b.took) }) {
		spent += t.took
		if spent > *budget {
			break
		}
		if _, err := t.run(mutant, 5*t.took+2*time.Second); errors.Is(err, context.DeadlineExceeded) {
			return t.name + ", which hangs"
		} else if err != nil {
			return t.name
		}
	}
	return ""
}

// writeOverlay puts the rewritten files in scratch. The repository stays as it is.
func writeOverlay(scratch string) (all []mutant, _ error) {
	texts := map[string]string{}
	for _, dir := range mutatedPackages {
		names, _ := filepath.Glob(filepath.Join(dir, "*.go")) // The pattern is valid.
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			source, err := os.ReadFile(name)
			if err != nil {
				return nil, err
			}
			text, pkg, mutants, err := rewrite(name, string(source), len(all)+1)
			if err != nil {
				return nil, err
			}
			texts[name], texts[filepath.Join(dir, "switchboard.go")], all = text, fmt.Sprintf(switchboard, pkg), append(all, mutants...)
		}
	}
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for name, text := range texts {
		overlay.Replace[name] = filepath.Join(scratch, fmt.Sprint(len(overlay.Replace), ".go"))
		if err := os.WriteFile(overlay.Replace[name], []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	text, _ := json.Marshal(overlay) // Strings always marshal.
	return all, os.WriteFile(filepath.Join(scratch, "overlay.json"), text, 0o600)
}
