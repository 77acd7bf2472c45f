package contracttest_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestSnapshot(t *testing.T) {
	path := filepath.Join(t.TempDir(), "testdata", "tools.json")
	snapshot := func(update string, tools ...*contract.Tool) string {
		t.Setenv("TOOLCONTRACT_UPDATE", update)
		return failures(t, func(t testing.TB) { contracttest.Snapshot(t, path, tools...) })
	}
	spec := newTill().spec()
	order := contract.MustNew(spec)
	spec.Scopes, spec.Title = []string{"refunds", "admin"}, "Refund"
	stricter := contract.MustNew(spec)
	spec.Name = "refund_fee"
	fee := contract.MustNew(spec)

	require.Contains(t, snapshot("", order), "There is no snapshot")
	require.NoFileExists(t, path)
	require.Empty(t, snapshot("1", order, fee))
	require.Empty(t, snapshot("", fee, order))

	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Contains(t, string(text), "\n      \"description\": \"Gives money back for an order <in full or part>.")
	windows := "\uFEFF" + strings.ReplaceAll(string(text), "\n", "\r\n")
	require.NoError(t, os.WriteFile(path, []byte(windows), 0o600))
	require.Empty(t, snapshot("", order, fee))

	require.Contains(t, snapshot("0", stricter), `
  refund_fee
    BREAKING: the tool was removed
  refund_order
    compatible: /title: the title is now "Refund"
    BREAKING: /scopes: callers now need the scope "admin"
If that is meant, run the test with TOOLCONTRACT_UPDATE=1.`)
	require.Empty(t, snapshot("1", stricter))
	require.Contains(t, snapshot("", stricter, fee), "compatible: the tool was added")

	require.Contains(t, snapshot("1", order, stricter), `two tools are named "refund_order"`)
	require.Contains(t, snapshot("1", nil), "not made by contract.New")
	require.NoError(t, os.WriteFile(path, []byte("<<<<<<<"), 0o600))
	require.Contains(t, snapshot("", order), "cannot be read")
}

// levelSpec is the tool of the files in testdata. Each is as the release of its version wrote it.
func levelSpec() contract.Spec[levelInput, int] {
	return contract.Spec[levelInput, int]{
		Name: "set_level", Description: "Sets the level.", Effect: sideeffect.Reversible, Scopes: []string{"levels"}, Recovery: "Set it back.",
		Authorize: func(context.Context, contract.Caller, levelInput) error { return nil },
		Handler:   func(_ context.Context, in levelInput) (int, error) { return in.Level, nil },
	}
}

type levelInput struct {
	Level int `json:"level" minimum:"1"`
}

// snapshotFile copies a released file, and returns a function that runs Snapshot on the copy and gives its failures.
func snapshotFile(t *testing.T, name string) func(update string, spec contract.Spec[levelInput, int]) string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, text, 0o600))
	return func(update string, spec contract.Spec[levelInput, int]) string {
		t.Setenv("TOOLCONTRACT_UPDATE", update)
		return failures(t, func(t testing.TB) { contracttest.Snapshot(t, path, contract.MustNew(spec)) })
	}
}

func TestASnapshotOfVersion1AsksToBeWrittenAnew(t *testing.T) {
	snapshot := snapshotFile(t, "snapshot-v1.json")
	unguarded := levelSpec()
	unguarded.Authorize = nil
	for _, spec := range []contract.Spec[levelInput, int]{levelSpec(), unguarded} {
		require.Regexp(t, "(?s)has version 1.*TOOLCONTRACT_UPDATE=1 to write it anew", snapshot("", spec))
	}

	stricter := levelSpec()
	stricter.Scopes = []string{"levels", "admin"}
	require.Contains(t, snapshot("", stricter), "BREAKING: /scopes", "what the file does record is still compared")

	require.Empty(t, snapshot("1", unguarded))
	require.Empty(t, snapshot("", unguarded), "the file is written anew even if it shows no change")
}

func TestAReleasedSnapshotOfVersion2StillPasses(t *testing.T) {
	snapshot := snapshotFile(t, "snapshot-v2.json")
	require.Empty(t, snapshot("", levelSpec()))

	unguarded := levelSpec()
	unguarded.Authorize = nil
	require.Contains(t, snapshot("", unguarded), "WEAKER: /has_authorize")
}

func TestASnapshotNamesOriginalNameForARename(t *testing.T) {
	snapshot := snapshotFile(t, "snapshot-v2.json")
	renamed := levelSpec()
	renamed.Name = "change_level"
	require.Regexp(t, `MAY REPEAT, BREAKING: the tool was removed.*change_level.*OriginalName to "set_level"`, snapshot("", renamed))

	renamed.OriginalName = "set_level"
	require.Contains(t, snapshot("", renamed), "compatible: /name")
	require.NotRegexp(t, "MAY REPEAT|BREAKING|removed|added", snapshot("", renamed))
}

func TestASnapshotRecordsIdempotentForUnlessItIsTheDefault(t *testing.T) {
	snapshot := snapshotFile(t, "snapshot-v2.json")
	spec := levelSpec()
	spec.Idempotent = true
	require.Zero(t, contract.MustNew(spec).Definition().IdempotentFor, "released snapshots have no such member")
	require.Empty(t, snapshot("1", spec))

	spec.IdempotentFor = 23 * time.Hour
	require.Empty(t, snapshot("", spec))
	spec.IdempotentFor = 72 * time.Hour
	require.Contains(t, snapshot("", spec), "MAY REPEAT, WEAKER: /idempotent_for_ns")
	require.Empty(t, snapshot("1", spec))
	require.Empty(t, snapshot("", spec))
}

func TestASnapshotOfALaterReleaseIsRefused(t *testing.T) {
	t.Setenv("TOOLCONTRACT_UPDATE", "")
	path := filepath.Join(t.TempDir(), "tools.json")
	require.NoError(t, os.WriteFile(path, []byte(`{"version":3}`), 0o600))
	require.Contains(t, failures(t, func(t testing.TB) { contracttest.Snapshot(t, path) }), "version 3")
}
