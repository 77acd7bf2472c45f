package toolcontract_test

import (
	"context"
	"fmt"
	"math"
	"sync"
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

func TestAThousandConcurrentCallsHaveOneEffect(t *testing.T) {
	// A check that the first payment makes fail must not refuse its twins.
	unpaid := func(r *rig, s *spec) {
		s.Check = func(context.Context, order) error {
			if len(r.paid()) > 0 {
				return errors.Business("already_paid", "It is paid.")
			}
			return nil
		}
	}
	for name, c := range map[string]struct {
		effect  sideeffect.Class
		key     func(int) string
		changes []func(*rig, *spec)
	}{
		"one key":          {sideeffect.Reversible, func(int) string { return "k" }, nil},
		"one key, checked": {sideeffect.Irreversible, func(int) string { return "k" }, []func(*rig, *spec){unpaid}},
		"one identity":     {sideeffect.Irreversible, func(i int) string { return fmt.Sprint(i) }, []func(*rig, *spec){byDraft, unpaid}},
		"one approval":     {sideeffect.Irreversible, func(int) string { return "" }, nil},
	} {
		bubble(t, name, func(t *testing.T) {
			r := newRig(t, c.effect, c.changes...)
			if c.effect == sideeffect.Irreversible {
				r.approve(r.pay(c.key(0)))
			}
			results := make([]contract.Result, 1000)
			var calls sync.WaitGroup
			for i := range results {
				calls.Go(func() { results[i] = r.pay(c.key(i)) })
			}
			calls.Wait()
			r.requireCounts(1, 1)
			fresh := 0
			for _, result := range results {
				requireReceipt(t, result, 1, result.Replayed)
				if !result.Replayed {
					fresh++
				}
			}
			require.Equal(t, 1, fresh)
		})
	}
}

func TestAKeyIsPerTenantAndCaller(t *testing.T) {
	r := newRig(t, sideeffect.Reversible)
	abroad := clerk()
	abroad.Tenant = "rival"
	requireReceipt(t, r.pay("k"), 1, false)
	requireReceipt(t, r.call(colleague(), "k", draftA), 2, false)
	requireReceipt(t, r.call(abroad, "k", draftA), 3, false)
	requireReceipt(t, r.pay("other"), 4, false)
	requireReceipt(t, r.pay(""), 5, false)
	requireReceipt(t, r.pay(""), 6, false)
	requireReceipt(t, r.call(contract.Caller{ID: "pclerk", Tenant: "sho", Scopes: []string{"pay"}}, "k", draftA), 7, false)
}

func TestAnIdentityHoldsAcrossTheTenant(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, byDraft)
	abroad := clerk()
	abroad.Tenant = "rival"
	requireReceipt(t, r.pay("k"), 1, false)
	requireReceipt(t, r.pay("other"), 1, true)
	require.Empty(t, requireFailure(t, r.call(colleague(), "k", draftA), errors.KindConflict, "key_reused").Operation)
	requireReceipt(t, r.call(abroad, "k", draftA), 2, false)
	requireFailure(t, r.call(clerk(), "k", `{"draft":""}`), errors.KindValidation, "invalid_arguments")
}

func TestAReplayNeedsTheSameMeaningAndFreshAuthority(t *testing.T) {
	var revoked error
	r := newRig(t, sideeffect.Reversible, func(_ *rig, s *spec) {
		s.Authorize = func(context.Context, contract.Caller, order) error { return revoked }
	})
	first := r.call(clerk(), "k", `{"draft":"a","amount":1200}`)
	again := r.call(clerk(), "k", ` { "amount" : 1.2e3, "draft" : "\u0061" } `)
	requireReceipt(t, again, 1, true)
	require.Equal(t, first.Operation, again.Operation)
	require.Contains(t, again.Text(), "Nothing ran again")
	requireFailure(t, r.call(clerk(), "k", `{"draft":"a","amount":1201}`), errors.KindConflict, "key_reused")

	revoked = errors.Authorization("not_yours", "No.")
	requireFailure(t, r.call(clerk(), "k", `{"draft":"a","amount":1200}`), errors.KindAuthorization, "not_yours")
	requireFailure(t, r.Reconcile(t.Context(), clerk(), first.Operation), errors.KindAuthorization, "not_yours")
	r.requireCounts(1, 1)
}

func TestAReleasedKeyRunsAgainWithAnyArguments(t *testing.T) {
	r := newRig(t, sideeffect.Reversible)
	r.will(fails(errRefused()), fails(errRefused()))
	first := r.pay("k")
	r.requireState(first.Operation, idempotency.Released)
	require.Equal(t, first.Operation, r.pay("k").Operation)
	requireReceipt(t, r.call(clerk(), "k", `{"draft":"b"}`), 1, false)
	requireFailure(t, r.pay("k"), errors.KindConflict, "key_reused")
}

func TestCallsWaitForTheRunningOperationOfTheirIntent(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible)
		r.will(after(time.Second, pays))
		first := r.start("k")
		twin, keyless, other := r.start("k"), r.start(""), r.start("new")
		r.requireCounts(1, 0)
		requireFailure(t, r.call(clerk(), "k", `{"draft":"b"}`), errors.KindConflict, "key_reused")

		requireReceipt(t, <-first, 1, false)
		requireReceipt(t, <-twin, 1, true)
		requireReceipt(t, <-keyless, 1, true)
		requireReceipt(t, <-other, 2, false)
	})
}

func TestAWaitThatRunsOutIsInProgress(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible)
		r.will(after(5*time.Second, pays))
		first := r.start("k")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		waited := r.Execute(ctx, clerk(), contract.Call{Name: "pay", Arguments: []byte(draftA), Key: "new"})
		require.Equal(t, errors.NextRereadState, requireFailure(t, waited, errors.KindConflict, "in_progress").Next)
		r.requireState(waited.Operation, idempotency.Running)
		requireReceipt(t, <-first, 1, false)
	})
}

func TestTheLongestTimeoutStillHoldsItsLease(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, func(_ *rig, s *spec) { s.Timeout = math.MaxInt64 })
		r.will(after(time.Hour, pays))
		first := r.start("k")
		requireReceipt(t, r.pay("k"), 1, true)
		requireReceipt(t, <-first, 1, false)
	})
}

func TestAnExpiredLeaseNeverPermitsASecondRun(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, storeFault(func(r store.Record) error {
			if r.State == idempotency.Done {
				return errors.New("down")
			}
			return nil
		}))
		unrecorded := r.pay("k")
		requireReceipt(t, unrecorded, 1, false)
		require.Equal(t, lease, r.record(unrecorded.Operation).TTL)
		requireFailure(t, r.pay("k"), errors.KindConflict, "in_progress")

		time.Sleep(lease)
		requireUnknown(t, r.pay("k"))
		requireUnknown(t, r.pay("new"))
		r.requireState(unrecorded.Operation, idempotency.Unknown)
		r.requireCounts(1, 1)
	})
}

func TestTheFirstNewKeyAfterAnUnknownOutcomeIsItsRetry(t *testing.T) {
	lostAndSwept := func(t *testing.T) (*rig, string) {
		r := newRig(t, sideeffect.Reversible, reconciled(contract.ErrNoTrace, 0))
		r.will(paysUnheard)
		lost := r.pay("1")
		requireUnknown(t, lost)
		time.Sleep(3 * day)
		r.sweep()
		r.requireState(lost.Operation, idempotency.Done)
		return r, lost.Operation
	}
	bubble(t, "within a day of its settling", func(t *testing.T) {
		r, operation := lostAndSwept(t)
		time.Sleep(day - time.Second)
		requireReceipt(t, r.pay("1"), 1, true)
		retry := r.pay("2")
		requireReceipt(t, retry, 1, true)
		require.Equal(t, operation, retry.Operation)
		requireReceipt(t, r.pay("3"), 2, false)
		requireReceipt(t, r.pay("2"), 1, true)
	})
	bubble(t, "and not later", func(t *testing.T) {
		r, _ := lostAndSwept(t)
		time.Sleep(day)
		requireReceipt(t, r.pay("2"), 2, false)
	})
}

func TestEveryKeyThatWasToldUnknownCollectsTheResult(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible)
		r.will(after(time.Hour, pays))
		for _, key := range []string{"1", "2", "3"} {
			requireUnknown(t, r.pay(key))
		}
		time.Sleep(time.Hour)
		for _, key := range []string{"4", "3", "2", "1"} {
			requireReceipt(t, r.pay(key), 1, true)
		}
		r.requireCounts(1, 1)
	})
}

func TestALateRefusalReleasesAndTheRerunKeepsTheOperation(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible)
		r.will(after(time.Hour, fails(errRefused())))
		lost := r.pay("1")
		time.Sleep(time.Hour)
		r.requireState(lost.Operation, idempotency.Released)
		requireReceipt(t, r.pay("2"), 1, false)
		require.Equal(t, []string{lost.Operation}, r.paid())
		requireReceipt(t, r.pay("1"), 1, true)
	})
}

func TestAnIdempotentToolRunsAgainUnderTheSameKey(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, idempotent)
	r.approve(r.pay("1"))
	r.will(fails(errDropped()), fails(errRefused()))
	lost := r.pay("1")
	requireUnknown(t, r.pay("2")) // The refusal says nothing of the first attempt.
	r.requireState(lost.Operation, idempotency.Unknown)
	requireReceipt(t, r.pay("3"), 1, false)
	require.Equal(t, []string{lost.Operation}, r.paid())
}

func TestARefusedRerunNeverHidesTheAttemptInDoubt(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var failing error
		r := newRig(t, sideeffect.Irreversible, idempotent, func(_ *rig, s *spec) {
			s.Check = func(context.Context, order) error { return failing }
			s.IdempotentFor = 7 * day
		})
		r.approve(r.pay("k"))
		r.will(paysUnheard)
		requireUnknown(t, r.pay("k"))
		failing = errRefused()
		requireUnknown(t, r.pay("k"))

		failing = nil
		time.Sleep(2 * day)
		asked := r.pay("k")
		require.Contains(t, requireFailure(t, asked, errors.KindAuthorization, "approval_required").Message, "may have taken effect")
		require.NoError(t, r.Deny(t.Context(), manager(), asked.Approval, ""))
		requireUnknown(t, r.pay("k"))
	})
}

func TestAnOlderAttemptChangesNothingAndIsLogged(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, idempotent)
		r.will(after(time.Hour, fails(errRefused())), fails(errDropped()))
		lost := r.pay("k")
		requireUnknown(t, r.pay("k"))
		before := r.record(lost.Operation).Version
		time.Sleep(time.Hour)
		require.Equal(t, before, r.record(lost.Operation).Version)
		require.Len(t, r.log.events(t, "outcome of an older attempt"), 1)
	})
}

func TestPruningKeepsTombstonesAndUnknownRecords(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		keyed, identified := newRig(t, sideeffect.Irreversible, unapproved), newRig(t, sideeffect.Irreversible, unapproved, byDraft)
		keyed.will(pays, fails(errDropped()))
		keyed.pay("k")
		lost := keyed.call(clerk(), "lost", `{"draft":"b"}`)
		paid := identified.pay("")

		time.Sleep(7*day - time.Second)
		keyed.sweep()
		requireReceipt(t, keyed.pay("k"), 1, true)
		time.Sleep(time.Second)
		keyed.sweep()
		requireReceipt(t, keyed.pay("k"), 2, false)

		time.Sleep(300 * day)
		keyed.sweep()
		keyed.requireState(lost.Operation, idempotency.Unknown)
		identified.sweep()
		require.Empty(t, identified.record(paid.Operation).Arguments)
		requireFailure(t, identified.pay(""), errors.KindConflict, "key_reused")
		requireFailure(t, identified.call(colleague(), "", draftA), errors.KindConflict, "key_reused")
		identified.requireCounts(1, 1)
	})
}

func TestShutdownWaitsForWritesThatTheirCallersLeft(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible)
		r.will(after(time.Minute, pays))
		lost := r.pay("k")
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorContains(t, r.Shutdown(brief), "1 writes are still running")
		requireFailure(t, r.call(clerk(), "new", `{"draft":"b"}`), errors.KindDependency, "shutting_down")
		require.NoError(t, r.Shutdown(t.Context()))
		r.requireState(lost.Operation, idempotency.Done)
		requireReceipt(t, r.pay("k"), 1, true)
	})
}

func TestExecutorsOnOneStoreShareOperations(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible)
		r.will(after(time.Second, pays))
		first := r.start("k")
		other, err := toolcontract.New(r.config)
		require.NoError(t, err)
		requireReceipt(t, other.Execute(t.Context(), clerk(), contract.Call{Name: "pay", Arguments: []byte(draftA), Key: "k"}), 1, true)
		requireReceipt(t, <-first, 1, false)
	})
}
