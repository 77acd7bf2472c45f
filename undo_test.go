package toolcontract_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// undoable counts an undo as a run of the handler, which follows the rig's plans too.
func undoable(r *rig, s *spec) {
	s.Undo = func(ctx context.Context, in order, _ receipt) error { return errOf(r.handle(ctx, in)) }
}

func TestUndoSaysWhyItCannot(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		ctx, plain := t.Context(), newRig(t, sideeffect.Reversible, withControls)
		require.ErrorContains(t, plain.Undo(ctx, chief(), plain.pay("k").Operation).Err, "it has no Undo")

		r := newRig(t, sideeffect.Reversible, withControls, undoable)
		r.will(paysUnheard)
		lost := r.pay("k").Operation
		require.ErrorContains(t, r.Undo(ctx, chief(), lost).Err, "it is unknown, and not done")
		require.NoError(t, r.Resolve(ctx, chief(), lost, toolcontract.Resolution{Outcome: idempotency.Done}))
		require.ErrorContains(t, r.Undo(ctx, chief(), lost).Err, "its result is not known")

		paid := r.call(clerk(), "other", `{"draft":"b"}`).Operation
		requireCode(t, errors.CodeUnknownOperation, r.Undo(ctx, contract.Caller{Tenant: "shop", Scopes: chief().Scopes}, paid).Err)
		require.NoError(t, r.Replace(nil, nil))
		require.ErrorContains(t, r.Undo(ctx, chief(), paid).Err, "its tool has been removed")
		r.requireCounts(2, 2)
	})
}

func TestAnUndoIsNotRepeatedOnceItsOwnRecordIsGone(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var isPruned atomic.Bool
		r := newRig(t, sideeffect.Reversible, withControls, undoable, intercepting(func(_ string, _ any, call func() (any, error)) (any, error) {
			answer, err := call()
			if found, ok := answer.(store.Snapshot); ok && isPruned.Load() {
				found.Records = slices.DeleteFunc(found.Records, func(r store.Record) bool { return r.Undoes != "" })
				return found, err
			}
			return answer, err
		}))
		paid := r.pay("k").Operation
		require.NoError(t, r.Undo(t.Context(), chief(), paid).Err)
		isPruned.Store(true)
		requireCode(t, errors.CodeUndone, r.Undo(t.Context(), chief(), paid).Err)
		r.requireCounts(2, 2)
	})
}

func TestALostUndoIsSettledOnlyByAnOperator(t *testing.T) {
	for _, output := range []string{"", `"any"`} {
		bubble(t, output, func(t *testing.T) {
			r, ctx := newRig(t, sideeffect.Reversible, withControls, undoable, reconciled(contract.ErrNotApplied, time.Second)), t.Context()
			paid := r.pay("k").Operation
			r.will(fails(errDropped()))
			lost := r.Undo(ctx, chief(), paid)
			time.Sleep(time.Hour)
			r.sweep()
			requireUnknown(t, r.Undo(ctx, chief(), paid))
			require.NoError(t, r.Resolve(ctx, chief(), lost.Operation, toolcontract.Resolution{Outcome: idempotency.Done, Output: []byte(output)}))
			require.Equal(t, "{}", string(r.Undo(ctx, chief(), paid).Output))
			r.requireCounts(2, 1)
		})
	}
}
