package stores

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/errors"
)

// plantedVariable holds the database of a process that runs Conform on tools with planted faults.
// Conform reports by failing its test, so that cannot be done in the process that judges it.
const plantedVariable = "TOOLCONTRACT_TEST_PLANTED"

// soundSpec returns an atomic tool that keeps every rule.
func (j *journal) soundSpec(driver string) contract.Spec[entry, int] {
	spec := j.spec()
	spec.Check = func(_ context.Context, in entry) error {
		if strings.Contains(in.Name, "\x00") {
			return errors.Validation("bad_name", "A name cannot hold U+0000.")
		}
		return nil
	}
	spec.Undo = func(ctx context.Context, _ entry, _ int) error {
		id := map[string]string{"sqlite": "rowid", "pgx": "ctid"}[driver]
		_, err := sqlstore.Tx(ctx).ExecContext(ctx, "DELETE FROM journal WHERE "+id+" = (SELECT max("+id+") FROM journal)")
		return err
	}
	return spec
}

func TestConformPassesASoundAtomicTool(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		j := newJournal(t, s)
		state := contracttest.WithState(func() any { return j.rows() })
		contracttest.Conform(t, contract.MustNew(j.soundSpec(s.Driver)), contracttest.WithStore(j.store), state)
	})
}

func TestConformFindsTheFaultsOfAtomicTools(t *testing.T) {
	if setup := os.Getenv(plantedVariable); setup != "" {
		conformPlantedTools(t, setup)
		return
	}
	name := t.Name()
	leaks, forgets, trusts := name+"/leaking/atomic_rolls_back", name+"/forgetful/undo_restores_state", name+"/trusting/errors_classified"
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		setup, err := json.Marshal(s)
		require.NoError(t, err)
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run="+leaks+"|"+forgets+"|"+trusts)
		child.Env = append(os.Environ(), plantedVariable+"="+string(setup))
		output, err := child.CombinedOutput()
		require.Error(t, err, "%s", output)

		require.Contains(t, string(output), "--- FAIL: "+leaks)
		require.Contains(t, string(output), "--- FAIL: "+forgets)
		verdict := map[string]string{"sqlite": "PASS", "pgx": "FAIL"}[s.Driver]
		require.Contains(t, string(output), "--- "+verdict+": "+trusts, "only PostgreSQL refuses U+0000")
	})
}

// conformPlantedTools runs Conform on each faulty tool. A rule that goes untested is skipped, so that a failure is a finding.
func conformPlantedTools(t *testing.T, setup string) {
	var s source
	require.NoError(t, json.Unmarshal([]byte(setup), &s))
	j, outside := newJournal(t, s), 0
	base := j.soundSpec(s.Driver)
	base.Handler = func(ctx context.Context, in entry) (int, error) {
		_, err := sqlstore.Tx(ctx).ExecContext(ctx, "INSERT INTO journal VALUES ($1)", contract.OperationFrom(ctx)+in.Name)
		return 1, err
	}
	leaking, forgetful, trusting := base, base, base
	leaking.Handler = func(ctx context.Context, in entry) (int, error) {
		outside++
		return base.Handler(ctx, in)
	}
	forgetful.Undo = func(context.Context, entry, int) error { return nil }
	trusting.Check = nil

	for name, spec := range map[string]contract.Spec[entry, int]{"leaking": leaking, "forgetful": forgetful, "trusting": trusting} {
		t.Run(name, func(t *testing.T) {
			contracttest.Conform(t, contract.MustNew(spec), contracttest.WithStore(j.store),
				contracttest.WithState(func() any { return []int{j.rows(), outside} }),
				contracttest.WithUntested("atomic_rolls_back", "undo_restores_state", "errors_classified"))
		})
	}
}
