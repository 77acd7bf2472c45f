// Package shareddata lets tests read the third-party test data that is kept
// beside the repository, in ../shared/data.
package shareddata

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Path returns the place of a file or folder of the data. Where the data is
// absent the test is skipped, or fails if CI is "true".
func Path(t testing.TB, name string) string {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	dir := filepath.Join(filepath.Dir(source), "..", "..", "..", "..", "shared", "data")
	if _, err := os.Stat(dir); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatalf("CI needs the test data in ../shared/data: %v", err)
		}
		t.Skip("the test data in ../shared/data is absent")
	}
	return filepath.Join(dir, filepath.FromSlash(name))
}

// Lines decodes each line of a JSON Lines file of the data. Numbers stay exact
// in fields of type json.RawMessage.
func Lines[T any](t testing.TB, name string) []T {
	t.Helper()
	data, err := os.ReadFile(Path(t, name))
	if err != nil {
		t.Fatal(err)
	}
	var rows []T
	for line := range bytes.Lines(data) {
		var row T
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatalf("%s, line %d: %v", name, len(rows)+1, err)
		}
		rows = append(rows, row)
	}
	return rows
}
