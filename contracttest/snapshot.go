package contracttest

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/testkit/snapshot"
)

const updateVariable = "TOOLCONTRACT_UPDATE"

// Snapshot holds the tools' definitions to the golden file at path. Any
// difference fails the test, which lists the changes as [DiffAll] judges them.
// The order of the tools, spacing and line ends do not count.
// A file of version 1 fails until it is written anew, since it may
// lack controls whose removal would then go unseen.
//
// With TOOLCONTRACT_UPDATE=1 in the environment it writes the file instead, and
// logs the changes.
func Snapshot(t testing.TB, path string, tools ...*contract.Tool) {
	t.Helper()
	current, err := definitions(tools)
	var text []byte
	if err == nil {
		text, err = snapshot.Write(current)
	}
	if err != nil {
		t.Fatalf("contracttest: %v", err)
	}
	golden, err := readSnapshot(path)
	changes := explain(golden.Tools, current)

	switch {
	case os.Getenv(updateVariable) == "1":
		if err == nil && changes == "" && golden.Version == snapshot.Version {
			return
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, text, 0o644)); err != nil {
			t.Fatalf("contracttest: %v", err)
		}
		t.Logf("wrote %s:\n%s", path, changes)
	case errors.Is(err, fs.ErrNotExist):
		t.Errorf("There is no snapshot at %s. Run the test with %s=1 to write it.", path, updateVariable)
	case err != nil:
		t.Errorf("The snapshot at %s cannot be read: %v\nRun the test with %s=1 to replace it.", path, err, updateVariable)
	case golden.Version != snapshot.Version:
		t.Errorf("The snapshot at %s has version %d, which does not record every control.\n%sRun the test with %s=1 to write it anew.",
			path, golden.Version, changes, updateVariable)
	case changes != "":
		t.Errorf("The tools differ from the snapshot at %s:\n%sIf that is meant, run the test with %s=1.", path, changes, updateVariable)
	}
}

// definitions returns the tools in order of name.
func definitions(tools []*contract.Tool) (all []contract.Definition, _ error) {
	for i, tool := range tools {
		d := tool.Definition()
		if d.Name == "" {
			return nil, fmt.Errorf("tool %d was not made by contract.New", i)
		}
		if slices.ContainsFunc(all, func(other contract.Definition) bool { return other.Name == d.Name }) {
			return nil, fmt.Errorf("two tools are named %q", d.Name)
		}
		all = append(all, d)
	}
	slices.SortFunc(all, func(a, b contract.Definition) int { return strings.Compare(a.Name, b.Name) })
	text, err := json.Marshal(all) // They are compared as they would be read back.
	if err != nil {
		return nil, err
	}
	all = nil
	err = json.Unmarshal(text, &all)
	return all, err
}

func readSnapshot(path string) (snapshot.File, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return snapshot.File{}, err
	}
	return snapshot.Read(text)
}

// explain lists the changes tool by tool. It is empty if there are none.
func explain(golden, current []contract.Definition) string {
	var text strings.Builder
	shown := ""
	for _, c := range DiffAll(withUnixLines(golden), withUnixLines(current)) {
		if c.Tool != shown {
			shown = c.Tool
			fmt.Fprintf(&text, "  %s\n", shown)
		}
		fmt.Fprintf(&text, "    %s\n", c)
	}
	return text.String()
}

// withUnixLines hides the line ends that a checkout gave to embedded prose.
func withUnixLines(tools []contract.Definition) (plain []contract.Definition) {
	for _, d := range tools {
		d.Description = strings.ReplaceAll(d.Description, "\r\n", "\n")
		d.Recovery = strings.ReplaceAll(d.Recovery, "\r\n", "\n")
		plain = append(plain, d)
	}
	return plain
}
