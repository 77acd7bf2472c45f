package toolcontract_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// asksForB makes only the draft "b" need approval, so that a turn which has it waits.
func asksForB(_ *rig, s *spec) {
	s.Consent = func(o order) sideeffect.Consent {
		if o.Draft == "b" {
			return sideeffect.Approval
		}
		return sideeffect.NoConsent
	}
}

func TestAWorkerThatIsShuttingDownLeavesTheTurnToAnother(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r, ctx := newRig(t, sideeffect.Irreversible, withControls), t.Context()
		calls := []contract.Call{{Name: "pay", Arguments: []byte(draftA)}}
		r.approve(r.talk().Execute(ctx, "1", calls)[0])
		require.NoError(t, r.Shutdown(ctx))
		require.True(t, r.talk().Execute(ctx, "1", calls)[0].Waiting)
		r.Executor = r.elsewhere(r.config.Tools...)
		require.Equal(t, "ok", r.talk().turn("1", "pay:a"))
	})
}

func TestAStoreFaultIsNeverATurnsFinalAnswer(t *testing.T) {
	failEachCall(t, func(t *testing.T, f *oneFault, nth int64) {
		r := newRig(t, sideeffect.Irreversible, withControls, f.install)
		calls := []contract.Call{{Name: "pay", Arguments: []byte(draftA)}}
		r.approve(r.talk().Execute(t.Context(), "1", calls)[0])
		f.left.Store(nth)
		require.Equal(t, r.talk().Execute(t.Context(), "1", calls)[0].Waiting, f.hit.Load() != nil)
		require.Equal(t, "ok", r.talk().turn("1", "pay:a"))
		r.requireCounts(1, 1)
	})
}

func TestAStoreThatPanicsOrHangsDoesNotMakeATurnDenyItsPayment(t *testing.T) {
	for name, fault := range map[string]func(){"panics": func() { panic("driver") }, "hangs": func() { time.Sleep(time.Hour) }} {
		bubble(t, name, func(t *testing.T) {
			var isBroken atomic.Bool
			r := newRig(t, sideeffect.Reversible, withControls, byDraft, asksForB, intercepting(func(method string, argument any, call func() (any, error)) (any, error) {
				if readsRecords(method, argument) && isBroken.Swap(false) {
					fault()
				}
				return call()
			}))
			// The turn pays, and waits, but the payment's answer is not stored.
			require.Equal(t, "ok", r.talk().turn("1", "pay:a"))
			r.talk().Execute(t.Context(), "1", []contract.Call{{Name: "pay", Key: "other", Arguments: []byte(`{"draft":"b"}`)}})
			isBroken.Store(true)
			require.True(t, r.talk().Execute(t.Context(), "1", []contract.Call{{Name: "pay", Arguments: []byte(draftA)}})[0].Waiting)
			require.Equal(t, "ok", r.talk().turn("1", "pay:a"))
			r.requireCounts(1, 1)
		})
	}
}

func TestAStoredSuccessIsGivenOnlyWhileItStandsAndItsCallerMayHaveIt(t *testing.T) {
	for want, change := range map[string]func(r *rig, caller *contract.Caller, operation string){
		"": func(r *rig, _ *contract.Caller, _ string) {
			r.replaceWith(func(_ *rig, s *spec) { s.InputSchema = []byte(`{"required":["amount"]}`) })
		},
		errors.CodeMissingScope: func(_ *rig, caller *contract.Caller, _ string) { caller.Scopes = nil },
		errors.CodeUndone: func(r *rig, _ *contract.Caller, id string) {
			require.NoError(r.t, r.Undo(r.t.Context(), chief(), id).Err)
		},
	} {
		r, caller := newRig(t, sideeffect.Reversible, withControls, asksForB, undoable), clerk()
		r.will(func(ctx context.Context, r *rig) (receipt, error) {
			contract.Attach(ctx, contract.Text("A receipt."))
			return pays(ctx, r)
		})
		first := func() contract.Result {
			c, err := r.Conversation("c", caller)
			require.NoError(t, err)
			return c.Execute(t.Context(), "1", []contract.Call{{Name: "pay", Arguments: []byte(draftA)}, {Name: "pay", Arguments: []byte(`{"draft":"b"}`)}})[0]
		}
		change(r, &caller, first().Operation)
		again := first()
		requireCode(t, want, again.Err)
		require.Equal(t, want == "", len(again.Content) == 1)
	}
}

// replaceWith swaps the rig's tool for a reversible one with those changes.
func (r *rig) replaceWith(changes ...func(*rig, *spec)) {
	require.NoError(r.t, r.Replace(newRig(r.t, sideeffect.Reversible, changes...).config.Tools, nil))
}

func TestAKeyThatFailedInOneTurnCanSucceedInALaterOneThatWaits(t *testing.T) {
	r, ctx := newRig(t, sideeffect.Reversible, withControls, asksForB), t.Context()
	k := r.talk()
	calls := []contract.Call{{Name: "pay", Key: "k", Arguments: []byte(`{"draft":"b"}`)}}
	r.approve(k.Execute(ctx, "1", calls)[0])
	r.will(fails(errRefused()))
	requireCode(t, "insufficient_funds", k.Execute(ctx, "1", calls)[0].Err)
	calls = append(calls, contract.Call{Name: "pay", Arguments: []byte(`{"draft":"b","amount":2}`)})
	for range 2 {
		require.NoError(t, k.Execute(ctx, "2", calls)[0].Err)
	}
	r.requireCounts(2, 1)
}

func TestTwoWorkersThatMarkATurnAtOnceBothGoOn(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var tries atomic.Int32
		r := newRig(t, sideeffect.Reversible, withControls, idempotent, intercepting(func(_ string, argument any, call func() (any, error)) (any, error) {
			if c, ok := argument.(store.Change); ok && len(c.Entries) > 0 && tries.Add(1)%2 == 1 { // Each first try loses.
				return nil, store.ErrConflict
			}
			return call()
		}))
		r.will(fails(contract.ErrUnderway))
		k := r.talk()
		waiting := k.Execute(t.Context(), "1", []contract.Call{{Name: "pay", Arguments: []byte(draftA)}})[0]
		var failure *errors.Error
		require.ErrorAs(t, waiting.Err, &failure)
		require.Greater(t, failure.RetryAfter, 2*time.Second, "the wait was stored, so there is no need to come back at once")
		require.Equal(t, "ok", k.turn("1", "pay:a"))
	})
}

func TestAwaitOutlastsAStoreThatIsDownAndEndsWithItsContext(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var down outage
		r := newRig(t, sideeffect.Irreversible, withControls, down.install)
		asked := r.pay("k")
		time.AfterFunc(time.Second, func() { down.begin(anyCall) })
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		require.ErrorIs(t, r.Await(ctx, clerk(), asked), context.DeadlineExceeded)
	})
}

func TestReconcileCannotKeepWorkUnderwayForEver(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, withControls, func(_ *rig, s *spec) {
			s.UnderwayFor, s.Reconcile = time.Hour, func(context.Context, order) (receipt, error) { return receipt{}, contract.ErrUnderway }
		})
		r.will(fails(errDropped()))
		id := r.pay("k").Operation
		for range 6 {
			requireCode(t, errors.CodeUnderway, r.Reconcile(t.Context(), clerk(), id).Err)
			r.sweep()
			time.Sleep(11 * time.Minute)
		}
		require.Empty(t, r.log.events(t, "operation is still unknown"))
		require.Empty(t, r.log.events(t, "underway for too long"))
		r.sweep()
		require.Len(t, r.log.events(t, "underway for too long"), 1)
		requireUnknown(t, r.Reconcile(t.Context(), clerk(), id))
	})
}

func TestALateWordFromReconcileDoesNotSpeakForALaterAttempt(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var questions atomic.Int32
		r := newRig(t, sideeffect.Reversible, withControls, idempotent, func(_ *rig, s *spec) {
			s.Reconcile = func(context.Context, order) (receipt, error) {
				if questions.Add(1) > 1 {
					return receipt{}, errDropped()
				}
				time.Sleep(time.Second)
				return receipt{}, contract.ErrUnderway
			}
		})
		r.will(fails(errDropped()), fails(errDropped()))
		id := r.pay("k").Operation
		time.AfterFunc(time.Millisecond, func() { r.pay("k") })
		requireUnknown(t, r.Reconcile(t.Context(), clerk(), id))
	})
}

func TestATurnThatWaitsStillSaysThatAnOperationWasUndoneOrPruned(t *testing.T) {
	for want, end := range map[string]func(r *rig, operation string){
		errors.CodeUndone:    func(r *rig, id string) { require.NoError(r.t, r.Undo(r.t.Context(), chief(), id).Err) },
		errors.CodeKeyReused: func(r *rig, _ string) { require.NoError(r.t, r.Erase(r.t.Context(), chief(), "ada")) },
	} {
		for _, waitedBefore := range []bool{false, true} {
			r := newRig(t, sideeffect.Reversible, withControls, asksForB, undoable)
			calls := []contract.Call{{Name: "pay", Arguments: []byte(draftA)}, {Name: "pay", Arguments: []byte(`{"draft":"b"}`)}}
			first := func(calls []contract.Call) contract.Result {
				c, err := r.Conversation("c", forAda(clerk()))
				require.NoError(t, err)
				return c.Execute(t.Context(), "1", calls)[0]
			}
			if waitedBefore {
				end(r, first(calls).Operation)
			} else {
				end(r, first(calls[:1]).Operation)
				first([]contract.Call{{Name: "pay", Key: "other", Arguments: calls[1].Arguments}})
			}
			requireCode(t, want, first(calls).Err)
		}
	}
}

func TestACallThatWaitedForAnothersOperationNeverDeniesIt(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var refusal error
		r := newRig(t, sideeffect.Reversible, byDraft, func(_ *rig, s *spec) {
			s.Timeout = time.Hour
		})
		r.will(after(time.Minute, pays))
		paid := r.start("")
		r.replaceWith(byDraft, func(_ *rig, s *spec) {
			s.Authorize = func(context.Context, contract.Caller, order) error { return refusal }
		})
		require.Equal(t, "in_progress", r.talk().turn("1", "pay:a"))
		require.NoError(t, (<-paid).Err)

		refusal = errDropped()
		require.True(t, r.talk().send("1", "pay", draftA).Waiting)
		refusal = errors.New("not any more")
		requireFailure(t, r.talk().send("1", "pay", draftA), errors.KindUnknown, errors.CodeForbidden)
	})
}

func TestALookupThatGoesOnFailingIsTriedLessAndLessOften(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var refusal error
		r := newRig(t, sideeffect.Reversible, func(_ *rig, s *spec) {
			s.Authorize = func(context.Context, contract.Caller, order) error { return refusal }
		})
		require.Equal(t, "ok", r.talk().turn("1", "pay:a"))
		refusal = errDropped()
		for _, want := range []int64{1, 60} {
			require.Equal(t, want, errors.EnvelopeOf(r.talk().send("1", "pay", draftA).Err).RetryAfter)
			time.Sleep(time.Hour)
		}
	})
}
