package toolcontract_test

import (
	"context"
	"encoding/json"
	"io"
	"io/fs"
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

func TestWhatReconcileReturnsDecidesTheRecord(t *testing.T) {
	const settle = time.Minute
	for name, c := range map[string]struct {
		plan         plan
		absent       error
		settle, wait time.Duration
		want         idempotency.State
	}{
		"it happened":                 {paysUnheard, contract.ErrNoTrace, 0, 0, idempotency.Done},
		"not applied":                 {fails(errDropped()), contract.ErrNotApplied, 0, 0, idempotency.Released},
		"no trace, no Settle":         {fails(errDropped()), contract.ErrNoTrace, 0, 30 * day, idempotency.Unknown},
		"no trace, too soon":          {fails(errDropped()), contract.ErrNoTrace, settle, lease + settle - time.Second, idempotency.Unknown},
		"no trace, settled":           {fails(errDropped()), contract.ErrNoTrace, settle, lease + settle, idempotency.Released},
		"no trace, handler is on":     {after(day, pays), contract.ErrNoTrace, settle, time.Hour, idempotency.Unknown},
		"cannot tell":                 {fails(errDropped()), errors.New("down"), settle, day, idempotency.Unknown},
		"a refusal is no finding":     {fails(errDropped()), errRefused(), settle, day, idempotency.Unknown},
		"the inquiry was cut off":     {fails(errDropped()), errors.Join(contract.ErrNotApplied, io.ErrUnexpectedEOF), settle, day, idempotency.Unknown},
		"a nil pointer":               {fails(errDropped()), (*fs.PathError)(nil), settle, day, idempotency.Unknown},
		"the inquiry was not applied": {fails(errDropped()), errNotSent(), settle, day, idempotency.Unknown},
	} {
		for way, ask := range map[string]func(r *rig, operation string){
			"Reconcile": func(r *rig, operation string) { r.Reconcile(r.t.Context(), clerk(), operation) },
			"Sweep":     func(r *rig, _ string) { r.sweep() },
		} {
			bubble(t, name+"/"+way, func(t *testing.T) {
				r := newRig(t, sideeffect.Reversible, reconciled(c.absent, c.settle))
				r.will(c.plan)
				operation := r.pay("k").Operation
				time.Sleep(c.wait)
				ask(r, operation)
				r.requireState(operation, c.want)
				r.requireCounts(1, len(r.paid()))

				switch retry := r.pay("new"); c.want {
				case idempotency.Unknown:
					requireUnknown(t, retry)
					require.NotErrorIs(t, retry.Err, contract.ErrNotApplied)
				default:
					requireReceipt(t, retry, 1, c.want == idempotency.Done)
				}
			})
		}
	}
}

func findsNil[Out any]() *contract.Tool { return finds(*new(Out)) }

func finds[Out any](found Out) *contract.Tool {
	return contract.MustNew(contract.Spec[order, Out]{
		Name: "hold", Effect: sideeffect.Reversible, Recovery: "Lift it.",
		Handler:   func(context.Context, order) (Out, error) { return found, errDropped() },
		Reconcile: func(context.Context, order) (Out, error) { return found, nil },
	})
}

func TestNilFromReconcileIsNoFinding(t *testing.T) {
	reconcile := func(tool *contract.Tool) (contract.Result, string) {
		r := newRig(t, sideeffect.ReadOnly, func(r *rig, _ *spec) { r.config.Tools = append(r.config.Tools, tool) })
		lost := r.Execute(t.Context(), clerk(), contract.Call{Name: "hold", Arguments: []byte(draftA)})
		return r.Reconcile(t.Context(), clerk(), lost.Operation), r.log.String()
	}
	for _, tool := range []*contract.Tool{
		findsNil[*receipt](), findsNil[any](), findsNil[map[string]int](), findsNil[[]receipt](), findsNil[json.RawMessage](),
		finds[any]((*receipt)(nil)),
	} {
		result, log := reconcile(tool)
		requireUnknown(t, result)
		require.Contains(t, log, "nil and no error")
	}
	for _, tool := range []*contract.Tool{finds([]receipt{}), finds(struct{}{}), finds(0)} {
		result, _ := reconcile(tool)
		require.NoError(t, result.Err)
	}
}

func TestSettleMustHavePassedBeforeReconcileIsAsked(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, func(_ *rig, s *spec) {
			s.Settle = time.Second
			s.Reconcile = func(context.Context, order) (receipt, error) {
				time.Sleep(5 * time.Second)
				return receipt{}, contract.ErrNoTrace
			}
		})
		r.will(fails(errDropped()))
		operation := r.pay("k").Operation
		time.Sleep(lease)
		requireUnknown(t, r.Reconcile(t.Context(), clerk(), operation))
		released := r.Reconcile(t.Context(), clerk(), operation)
		requireFailure(t, released, errors.KindDependency, "not_applied")
		require.ErrorIs(t, released.Err, contract.ErrNotApplied)
	})
}

func TestReconcileSeesTheOriginalCallAndAnswersOnlyItsMakerOrAnOperator(t *testing.T) {
	var seen contract.Caller
	r := newRig(t, sideeffect.Reversible, func(_ *rig, s *spec) {
		s.Reconcile = func(ctx context.Context, o order) (receipt, error) {
			seen = contract.CallerFrom(ctx)
			return receipt{o.Amount}, nil
		}
	})
	r.will(fails(errDropped()))
	operation := r.call(clerk(), "k", `{"draft":"a","amount":7}`).Operation
	abroad, unscoped, reassigned := manager(), clerk(), clerk()
	abroad.Tenant, unscoped.Scopes, reassigned.Role = "rival", nil, "other"
	for _, stranger := range []contract.Caller{colleague(), abroad, reassigned} {
		requireFailure(t, r.Reconcile(t.Context(), stranger, operation), errors.KindValidation, "unknown_operation")
	}
	requireFailure(t, r.Reconcile(t.Context(), unscoped, operation), errors.KindAuthorization, "missing_scope")
	require.Zero(t, seen)
	requireReceipt(t, r.Reconcile(t.Context(), manager(), operation), 7, true)
	require.Equal(t, clerk(), seen)
}

func TestALateHandlerThatContradictsReconcileIsLoggedLoudly(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, reconciled(contract.ErrNotApplied, 0))
		r.will(after(time.Hour, pays))
		operation := r.pay("k").Operation
		r.sweep()
		time.Sleep(time.Hour)
		events := r.log.events(t, "late handler contradicts")
		require.Len(t, events, 1)
		require.Equal(t, []string{"ERROR", operation}, []string{events[0].Level, events[0].Operation})
		requireReceipt(t, r.pay("k"), 1, true)
	})
}

func TestALatePaymentOfAnOlderAttemptIsLoggedLoudlyUnlessTheToolIsIdempotent(t *testing.T) {
	for want, change := range []func(*rig, *spec){idempotent, reconciled(contract.ErrNotApplied, 0)} {
		onFakeClock(t, func(t *testing.T) {
			r := newRig(t, sideeffect.Reversible, change)
			r.will(after(time.Hour, pays))
			requireUnknown(t, r.pay("k"))
			require.NoError(t, r.elsewhere(r.config.Tools...).Execute(t.Context(), clerk(), contract.Call{Name: "pay", Key: "k", Arguments: []byte(draftA)}).Err)
			time.Sleep(time.Hour)
			require.Len(t, r.log.events(t, "late handler contradicts"), want)
		})
	}
}

func TestAnOperatorResolvesWhatNothingElseCan(t *testing.T) {
	r := newRig(t, sideeffect.Reversible)
	r.will(fails(errDropped()), fails(errDropped()))
	a, b := r.pay("a").Operation, r.call(clerk(), "b", `{"draft":"b"}`).Operation
	released := toolcontract.Resolution{Outcome: idempotency.Released, Attempt: r.record(b).Attempt, Note: "The bank has none."}

	abroad := manager()
	abroad.Tenant = "rival"
	for code, stranger := range map[string]contract.Caller{"missing_scope": clerk(), "unknown_operation": abroad} {
		listed, err := r.Unsettled(t.Context(), stranger)
		require.NoError(t, err)
		require.Empty(t, listed)
		require.Equal(t, code, errors.CodeOf(r.Resolve(t.Context(), stranger, a, released)))
	}
	listed, err := r.Unsettled(t.Context(), manager())
	require.NoError(t, err)
	require.Len(t, listed, 2)
	require.Equal(t, []string{a, draftA, b}, []string{listed[0].ID, string(listed[0].Arguments), listed[1].ID})

	for _, invalid := range []toolcontract.Resolution{
		{}, {Outcome: idempotency.Done, Output: []byte(`{"number":0}`)}, {Outcome: idempotency.Released},
		{Outcome: idempotency.Released, Attempt: listed[0].Attempt, Output: []byte(`{"number":1}`)},
	} {
		require.Equal(t, "invalid_resolution", errors.CodeOf(r.Resolve(t.Context(), manager(), a, invalid)))
	}
	require.NoError(t, r.Resolve(t.Context(), manager(), a, toolcontract.Resolution{Outcome: idempotency.Done, Output: []byte(`{"number":9}`)}))
	require.Equal(t, "already_settled", errors.CodeOf(r.Resolve(t.Context(), manager(), a, released)))
	requireReceipt(t, r.pay("retry"), 9, true)
	require.NoError(t, r.Resolve(t.Context(), manager(), b, released))
	requireReceipt(t, r.call(clerk(), "b", `{"draft":"b"}`), 1, false)
}

func TestAnOperatorCannotReleaseARunningHandler(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible)
		r.will(after(time.Hour, pays))
		lost := r.record(r.pay("k").Operation)
		err := r.Resolve(t.Context(), manager(), lost.ID, toolcontract.Resolution{Outcome: idempotency.Released, Attempt: lost.Attempt})
		require.Equal(t, "in_progress", errors.CodeOf(err))
		require.NoError(t, r.Resolve(t.Context(), manager(), lost.ID, toolcontract.Resolution{Outcome: idempotency.Done}), "to find it done is safe")
	})
}

func TestNothingReleasesAnOperationWhoseOlderAttemptStillRuns(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, idempotent, reconciled(contract.ErrNoTrace, time.Minute))
		r.will(after(day, pays), fails(errDropped()))
		r.pay("k")
		lost := r.record(r.pay("k").Operation)
		time.Sleep(time.Hour)
		r.sweep()
		require.Error(t, r.Resolve(t.Context(), manager(), lost.ID, toolcontract.Resolution{Outcome: idempotency.Released, Attempt: lost.Attempt}))
		r.requireState(lost.ID, idempotency.Unknown)
	})
}

func TestAnInquiryThatCannotReadTheStoreIsUnknown(t *testing.T) {
	r := newRig(t, sideeffect.Reversible)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	requireFailure(t, r.Reconcile(ctx, clerk(), r.pay("k").Operation), errors.KindUnknown, "outcome_unknown")
}

func TestAnOperatorsFindingDoesNotReleaseALaterAttempt(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, reconciled(contract.ErrNotApplied, 0))
	r.will(fails(errDropped()), paysUnheard)
	examined := r.record(r.pay("k").Operation)
	requireUnknown(t, r.pay("k"))
	err := r.Resolve(t.Context(), manager(), examined.ID, toolcontract.Resolution{Outcome: idempotency.Released, Attempt: examined.Attempt})
	require.Equal(t, "in_progress", errors.CodeOf(err))
	requireReceipt(t, r.pay("k"), 1, true)
}

func TestSweepReportsAVerdictThatItCouldNotStore(t *testing.T) {
	down := errors.New("down")
	r := newRig(t, sideeffect.Reversible, reconciled(contract.ErrNoTrace, 0), storeFault(func(r store.Record) error {
		if r.State == idempotency.Done || r.State == idempotency.Released {
			return down
		}
		return nil
	}))
	r.will(paysUnheard)
	r.pay("k")
	require.ErrorIs(t, r.Sweep(t.Context()), down)
}

func TestSweepEverySettlesUntilItsContextEnds(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, reconciled(contract.ErrNoTrace, time.Minute))
		r.will(fails(errDropped()))
		operation := r.pay("k").Operation
		ctx, cancel := context.WithTimeout(t.Context(), 150*time.Second)
		defer cancel()
		require.Error(t, r.SweepEvery(ctx, 0))
		require.NoError(t, r.SweepEvery(ctx, time.Minute))
		r.requireState(operation, idempotency.Released)
	})
}
