package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

type test struct {
	program, dir, name string
	took               time.Duration
}

// run fails if the test does, or if it hangs.
func (t test) run(mutant int, limit time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, t.program, "-test.v", "-test.failfast", "-test.run", "^"+strings.ReplaceAll(t.name, "/", "$/^")+"$",
		"-test.skip", "/^postgres$") // A test that is killed would leave its server running.
	cmd.Dir, cmd.Env = t.dir, append(os.Environ(), fmt.Sprint("MUTANT=", mutant))
	out, err := cmd.CombinedOutput()
	return out, cmp.Or(ctx.Err(), err)
}

// suite is a test whose subtests are run one by one, since a few of them are slow.
const suite = "TestLifecycleInMemory"

// survey builds a package's tests, and notes which of them reach each mutant.
func survey(scratch, dir string, reaching map[int][]test) error {
	program := filepath.Join(scratch, filepath.Base(dir)+".test")
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", filepath.Join(scratch, "overlay.json"), "-o", program, "./"+dir).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	if _, err := os.Stat(program); errors.Is(err, fs.ErrNotExist) {
		return nil // For a package without tests, go test succeeds and writes no program.
	}
	names, err := exec.Command(program, "-test.list", cmp.Or(testedPackages[dir], "^(Test|Example)")).Output()
	if err != nil {
		return err
	}
	wanted, err := regexp.Compile(*run)
	if err != nil {
		return err
	}
	reached := regexp.MustCompile(`reached mutant (\d+)`)
	for queue := strings.Fields(string(names)); len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if name != suite && !wanted.MatchString(name) {
			continue
		}
		t, began := test{program: program, dir: dir, name: name}, time.Now()
		out, err := t.run(0, *slowest)
		if t.took = time.Since(began); t.took >= *slowest {
			log.Printf("%s is left out as too slow", name)
			continue
		} else if err != nil {
			return fmt.Errorf("%s fails with no mutant: %s", name, out)
		}
		if name == suite {
			for _, match := range regexp.MustCompile(`(?m)^=== RUN +(\w+/\w+)$`).FindAllSubmatch(out, -1) {
				queue = append(queue, string(match[1]))
			}
			continue
		}
		for _, match := range reached.FindAllSubmatch(out, -1) {
			number, _ := strconv.Atoi(string(match[1]))
			reaching[number] = append(reaching[number], t)
		}
	}
	return nil
}
