package contracttest_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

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
	require.Contains(t, string(text), "\n    \"description\": \"Gives money back for an order <in full or part>.")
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

func TestASnapshotOfVersion1IsComparedOnWhatItRecorded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tools.json")
	snapshot := func(update string, atomic bool) (failure, text string) {
		t.Setenv("TOOLCONTRACT_UPDATE", update)
		spec := contract.Spec[struct{}, int]{Name: "set", Effect: sideeffect.Reversible, Atomic: atomic}
		spec.Handler = func(context.Context, struct{}) (int, error) { return 0, nil }
		failure = failures(t, func(t testing.TB) { contracttest.Snapshot(t, path, contract.MustNew(spec)) })
		file, err := os.ReadFile(path)
		require.NoError(t, err)
		return failure, string(file)
	}
	_, text := snapshot("1", false)
	require.True(t, strings.HasPrefix(text, "["))
	failure, _ := snapshot("", true)
	require.Empty(t, failure)

	_, text = snapshot("1", true)
	require.Contains(t, text, `"version": 2`)
	failure, _ = snapshot("", false)
	require.Contains(t, failure, "/atomic")

	require.NoError(t, os.WriteFile(path, []byte(`{"version":3}`), 0o600))
	failure, _ = snapshot("", true)
	require.Contains(t, failure, "version 3")
}
