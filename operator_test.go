package toolcontract_test

import (
	"context"
	"fmt"
	"strings"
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

func TestAnOperatorIsToldWhenTheStoreFails(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var down outage
		r, ctx := newRig(t, sideeffect.Reversible, withControls, down.install), t.Context()
		r.will(paysUnheard)
		lost, done := r.pay("k").Operation, toolcontract.Resolution{Outcome: idempotency.Done}
		requireCode(t, errors.CodeMissingCallerID, r.Resolve(ctx, contract.Caller{Tenant: "shop", Scopes: chief().Scopes}, lost, done))
		down.begin(anyWrite)
		requireCode(t, errors.CodeStoreUnavailable, r.Resolve(ctx, chief(), lost, done))
	})
}

func TestALeaseThatHasRunOutIsUnknownToEveryReader(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var down outage
		r, ctx := newRig(t, sideeffect.Reversible, withControls, down.install), t.Context()
		r.will(func(ctx context.Context, r *rig) (receipt, error) { down.begin(anyWrite); return pays(ctx, r) })
		id := r.pay("k").Operation
		done, other := toolcontract.Resolution{Outcome: idempotency.Done}, r.elsewhere(r.config.Tools...)
		requireCode(t, errors.CodeInProgress, other.Resolve(ctx, chief(), id, done))
		time.Sleep(time.Hour)
		requireUnknown(t, other.Reconcile(ctx, clerk(), id))
		down.end()
		unsettled, err := other.Unsettled(ctx, chief())
		require.NoError(t, err)
		require.Len(t, unsettled, 1)
	})
}

func TestReconcileOfWorkUnderwaySaysSo(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, withControls, idempotent)
		r.will(fails(contract.ErrUnderway))
		answer := r.Reconcile(t.Context(), clerk(), r.pay("k").Operation)
		requireCode(t, errors.CodeUnderway, answer.Err)
		require.True(t, answer.Waiting)
	})
}

func TestTheMakerOfAnErasedOperationLearnsOnlyThatItHappened(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, withControls, func(_ *rig, s *spec) {
		s.Authorize = func(_ context.Context, _ contract.Caller, in order) error {
			return map[string]error{"": errRefused()}[in.Draft]
		}
	})
	paid := r.pay("k")
	require.NoError(t, paid.Err)
	ada := r.call(forAda(clerk()), "l", `{"draft":"b"}`)
	require.NoError(t, r.Erase(t.Context(), chief(), "ada"))
	answer := r.Reconcile(t.Context(), chief(), ada.Operation)
	requireCode(t, errors.CodeKeyReused, answer.Err)
	requireCode(t, errors.CodeKeyReused, r.Reconcile(t.Context(), clerk(), ada.Operation).Err)
}

func TestSweepingEndsWithShutdown(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		time.AfterFunc(time.Second, func() { _ = r.Shutdown(ctx) })
		require.NoError(t, r.SweepEvery(ctx, time.Minute))
		require.NoError(t, ctx.Err())
	})
}

func TestEachOutcomeIsLoggedAtItsLevel(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, withControls)
		r.will(paysUnheard, fails(errNotSent()), fails(errRefused()))
		for _, key := range []string{"a", "b", "c", "d", "d"} {
			r.call(clerk(), key, fmt.Sprintf(`{"draft":%q}`, key))
		}
		r.Execute(t.Context(), clerk(), contract.Call{Name: "none"})
		var levels []string
		for _, e := range r.log.events(t, "tool call") {
			if e.Outcome != "" {
				levels = append(levels, e.Outcome+" "+e.Level)
			}
		}
		require.Equal(t, []string{"unknown ERROR", "dependency WARN", "business INFO", "ok INFO", "ok INFO", "validation WARN"}, levels)
		require.Equal(t, 1, strings.Count(r.log.String(), `"replayed":true`))
	})
}

func TestAnAtomicOperationWhoseLeaseRunsOutHadNoEffect(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible)
		crashed := store.Record{ID: "a", Intent: "i", Attempt: "1", Tool: "pay", Tenant: "shop", State: idempotency.Running, Open: true, TTL: lease}
		crashed.Atomic = true
		r.putRecord(crashed)
		time.Sleep(time.Hour)
		for record, err := range r.UnsettledAfter(t.Context(), chief(), "") {
			require.NoError(t, err)
			require.Fail(t, "an operator has nothing to settle", "%v", record)
		}
		r.sweep()
		r.requireState("a", idempotency.Released)
		require.Empty(t, r.log.events(t, "lease expired"))
	})
}

func TestARetryThatSucceedsEndsTheOperationAndItsNoteSaysWhyItWasNeeded(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, idempotent)
	r.will(fails(errDropped()))
	require.Equal(t, "dependency: bank_unreachable", r.record(r.pay("k").Operation).Note)
	requireReceipt(t, r.pay("l"), 1, false)
	requireReceipt(t, r.pay("m"), 2, false)
}
