package toolcontract_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func holding(scopes ...string) contract.Caller {
	return contract.Caller{ID: "olga", Tenant: "shop", Scopes: scopes}
}

func (r *rig) pause() {
	r.t.Helper()
	require.NoError(r.t, r.Pause(r.t.Context(), holding("pause:pay"), "pay", "The bank is down."))
}

func (r *rig) unpause() {
	r.t.Helper()
	require.NoError(r.t, r.Unpause(r.t.Context(), holding("pause:*"), "pay"))
}

// payInTurn executes the usual call as the one turn of a new Conversation with the same id.
func (r *rig) payInTurn() contract.Result {
	r.t.Helper()
	talk, err := r.Conversation("c", clerk())
	require.NoError(r.t, err)
	return talk.Execute(r.t.Context(), "1", []contract.Call{{Name: "pay", Arguments: []byte(draftA)}})[0]
}

// eventsOf returns the tenant's events of a kind, newest first.
func (r *rig) eventsOf(kind history.Kind) (events []history.Event) {
	r.t.Helper()
	for event, err := range r.History(r.t.Context(), holding("audit:*"), history.Query{}) {
		require.NoError(r.t, err)
		if event.Kind == kind {
			events = append(events, event)
		}
	}
	return events
}

func TestAPausedToolStartsNothingInItsTenant(t *testing.T) {
	for _, effect := range []sideeffect.Class{sideeffect.Reversible, sideeffect.Irreversible} {
		bubble(t, effect.String(), func(t *testing.T) {
			r := newRig(t, effect, unapproved)
			requireReceipt(t, r.pay("before"), 1, false)
			r.pause()
			refused := requireFailure(t, r.call(clerk(), "during", `{"draft":"b"}`), errors.KindDependency, "paused")
			require.Contains(t, refused.Message, "The bank is down.")
			requireReceipt(t, r.pay("before"), 1, true)
			elsewhere := clerk()
			elsewhere.Tenant = "other"
			requireReceipt(t, r.call(elsewhere, "during", draftA), 2, false)

			time.Sleep(1000 * day)
			r.sweep()
			requireFailure(t, r.payInTurn(), errors.KindDependency, "paused")
			r.unpause()
			requireReceipt(t, r.call(clerk(), "during", `{"draft":"b"}`), 3, false)
			requireFailure(t, r.payInTurn(), errors.KindDependency, "paused") // It never waited, so that is its answer.
			r.requireCounts(3, 3)
		})
	}
}

func TestThePauseCheckCostsAPlainWriteNoRead(t *testing.T) {
	var methods []string
	r := newRig(t, sideeffect.Reversible, func(r *rig, _ *spec) {
		r.config.Store = store.Intercept(r.config.Store, func(ctx context.Context, method string, _ any, call func(context.Context) (any, error)) (any, error) {
			methods = append(methods, method)
			return call(ctx)
		})
	})
	requireReceipt(t, r.pay("k"), 1, false)
	require.Equal(t, []string{"Apply", "Apply"}, methods)
}

func TestAWaitingTurnOutlastsAPause(t *testing.T) {
	bubble(t, "approved", func(t *testing.T) {
		r := newRig(t, sideeffect.Irreversible)
		asked := r.payInTurn()
		r.pause()
		requireWaitsOnPause := func() {
			waiting := r.payInTurn()
			requireFailure(t, waiting, errors.KindDependency, "paused")
			require.True(t, waiting.Waiting)
			failure, _ := errors.AsType[*errors.Error](waiting.Err)
			require.Positive(t, failure.RetryAfter)
		}
		requireWaitsOnPause()
		r.approve(asked)
		requireWaitsOnPause()
		r.unpause()
		requireReceipt(t, r.payInTurn(), 1, false)
		r.pause()
		requireReceipt(t, r.payInTurn(), 1, true)
		r.requireCounts(1, 1)
	})
	bubble(t, "denied", func(t *testing.T) {
		r := newRig(t, sideeffect.Irreversible)
		asked := r.payInTurn()
		r.pause()
		require.NoError(t, r.Deny(t.Context(), manager(), asked.Approval, "No."))
		requireFailure(t, r.payInTurn(), errors.KindAuthorization, "approval_denied")
	})
	bubble(t, "underway", func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, idempotent)
		r.will(fails(contract.ErrUnderway))
		require.True(t, r.payInTurn().Waiting)
		r.pause()
		time.Sleep(2 * time.Minute)
		waiting := r.payInTurn()
		require.True(t, waiting.Waiting)
		require.Equal(t, errors.KindUnknown, errors.KindOf(waiting.Err))
		r.requireCounts(1, 0)
		r.unpause()
		requireReceipt(t, r.payInTurn(), 1, false)
	})
}

func TestAPausedRerunStaysUnknown(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, idempotent)
		r.will(fails(errDropped()))
		requireUnknown(t, r.payInTurn())
		r.pause()
		requireUnknown(t, r.payInTurn())
		requireUnknown(t, r.pay("another key"))
		r.requireCounts(1, 0)
		r.unpause()
		requireReceipt(t, r.payInTurn(), 1, false)
	})
}

func TestReconcileAndUndoGoOnDuringAPause(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, reconciled(contract.ErrNoTrace, 0), func(_ *rig, s *spec) {
		s.Undo = func(context.Context, order, receipt) error { return nil }
	})
	r.will(paysUnheard)
	lost := r.pay("k")
	r.pause()
	requireReceipt(t, r.pay("k"), 1, true)
	r.requireState(lost.Operation, idempotency.Done)
	require.NoError(t, r.Undo(t.Context(), holding("undo:*"), lost.Operation).Err)
}

func TestPausesAreGuardedListedAndRecorded(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, func(_ *rig, s *spec) { s.Name, s.OriginalName = "transfer", "pay" })
	ctx, operator := t.Context(), holding("pause:*")
	require.Equal(t, "missing_scope", errors.CodeOf(r.Pause(ctx, holding("pause:other", "approve:*"), "pay", "")))
	require.Equal(t, "missing_caller_id", errors.CodeOf(r.Pause(ctx, contract.Caller{Scopes: operator.Scopes}, "pay", "")))
	for _, name := range []string{"pya", "", "*"} {
		require.Equal(t, "unknown_tool", errors.CodeOf(r.Pause(ctx, operator, name, "")))
		require.Equal(t, "unknown_tool", errors.CodeOf(r.Unpause(ctx, operator, name)))
	}
	require.Equal(t, "not_pausable", errors.CodeOf(newRig(t, sideeffect.ReadOnly).Pause(ctx, operator, "pay", "")))

	require.NoError(t, r.Pause(ctx, holding("pause:pay"), "transfer", "Looking."))
	r.pause()
	r.pause()
	require.Equal(t, "missing_scope", errors.CodeOf(r.Unpause(ctx, manager(), "pay")))
	pauses, err := r.Pauses(ctx, manager())
	require.NoError(t, err)
	require.Len(t, pauses, 1)
	require.WithinDuration(t, time.Now(), pauses[0].Since, time.Minute)
	require.Equal(t, toolcontract.Pause{Tool: "pay", Operator: "olga", Reason: "The bank is down.", Since: pauses[0].Since}, pauses[0])
	for _, outsider := range []contract.Caller{clerk(), holding("pause:other"), {ID: "olga", Tenant: "other", Scopes: operator.Scopes}} {
		pauses, err = r.Pauses(ctx, outsider)
		require.NoError(t, err)
		require.Empty(t, pauses)
	}

	require.NoError(t, r.Replace(nil, nil))
	r.unpause()
	require.Len(t, r.eventsOf(history.Paused), 2, "to repeat a pause changes nothing")
	unpaused := r.eventsOf(history.Unpaused)
	require.Len(t, unpaused, 1)
	require.Equal(t, []string{"pay", "olga"}, []string{unpaused[0].Tool, unpaused[0].Actor})
}
