// Command mutate drops each condition of the root package and internal/operation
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
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	mutatedPackages = []string{".", "internal/operation"}
	// testedPackages has an expression for the names of the tests that each contributes.
	testedPackages = map[string]string{
		".": "", "internal/operation": "", "internal/selftest/faultsim": "", "adapter/console": "", "toolset": "", "examples/support": "",
		"integration/stores": "^Test(AnAtomicToolCommits|AnAtomicHandler|ACommit)",
	}

	only    = flag.String("only", "", "try only the mutants whose description matches this expression")
	again   = flag.String("again", "", "try only the survivors that this file, the output of an earlier run, lists")
	slowest = flag.Duration("slowest", 10*time.Second, "leave out the tests that take longer than this")
)

func main() {
	flag.Parse()
	scratch, err := os.MkdirTemp("", "mutate")
	if err == nil {
		err = errors.Join(run(scratch), os.RemoveAll(scratch))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(scratch string) error {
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
	tried, killed := 0, 0
	for i, m := range mutants {
		if !wanted.MatchString(m.String()) || *again != "" && !bytes.Contains(earlier, []byte(m.String()+": survives")) {
			continue
		}
		tried++
		tests := slices.SortedFunc(slices.Values(reaching[i+1]), func(a, b test) int { return cmp.Compare(a.took, b.took) })
		if at := slices.IndexFunc(tests, func(t test) bool { _, err := t.run(i+1, 5*t.took+2*time.Second); return err != nil }); at >= 0 {
			killed++
			fmt.Printf("%s: killed by %s\n", m, tests[at].name)
		} else {
			fmt.Printf("%s: survives %d tests\n", m, len(tests))
		}
	}
	fmt.Printf("%d of %d mutants killed\n", killed, tried)
	return nil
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

type test struct {
	program, dir, name string
	took               time.Duration
}

// run fails if the test does, or if it hangs.
func (t test) run(mutant int, limit time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, t.program, "-test.failfast", "-test.run", "^"+t.name+"$", "-test.skip", "/^postgres$") // A test that is killed would leave its server running.
	cmd.Dir, cmd.Env = t.dir, append(os.Environ(), fmt.Sprint("MUTANT=", mutant))
	return cmd.CombinedOutput()
}

// survey builds a package's tests, and notes which of them reach each mutant.
func survey(scratch, dir string, reaching map[int][]test) error {
	program := filepath.Join(scratch, filepath.Base(dir)+".test")
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", filepath.Join(scratch, "overlay.json"), "-o", program, "./"+dir).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	names, err := exec.Command(program, "-test.list", cmp.Or(testedPackages[dir], "^(Test|Example)")).Output()
	if err != nil {
		return err
	}
	reached := regexp.MustCompile(`reached mutant (\d+)`)
	for name := range strings.FieldsSeq(string(names)) {
		t, began := test{program: program, dir: dir, name: name}, time.Now()
		out, err := t.run(0, *slowest)
		if t.took = time.Since(began); t.took >= *slowest {
			log.Printf("%s is left out as too slow", name)
			continue
		} else if err != nil {
			return fmt.Errorf("%s fails with no mutant: %s", name, out)
		}
		for _, match := range reached.FindAllSubmatch(out, -1) {
			number, _ := strconv.Atoi(string(match[1]))
			reaching[number] = append(reaching[number], t)
		}
	}
	return nil
}
