package agent_test

import (
	"context"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// loseOutcomes makes the store fail every write that records a success of the tool, while the result is set.
func (r *rig) loseOutcomes(tool string) *atomic.Bool {
	isLosing := new(atomic.Bool)
	isLosing.Store(true)
	isSuccess := func(record store.Record) bool { return record.Tool == tool && record.State == idempotency.Done }
	r.config.Store = store.Intercept(r.config.Store, func(ctx context.Context, _ string, in any, call func(context.Context) (any, error)) (any, error) {
		if change, _ := in.(store.Change); isLosing.Load() && slices.ContainsFunc(change.Records, isSuccess) {
			return nil, io.EOF
		}
		return call(ctx)
	})
	return isLosing
}

func TestAnUnknownOutcomeThatProvesToBeUnderwayIsTakenToItsEnd(t *testing.T) {
	inBubble(t, func(r *rig) {
		var runs atomic.Int32
		r.pay.Idempotent, r.pay.Timeout, r.main.HoldUnknown = true, time.Second, time.Nanosecond
		r.pay.Handler = func(_ context.Context, p payment) (string, error) {
			if runs.Add(1) > 1 {
				return r.makePayment(p), nil
			}
			time.Sleep(time.Minute)
			return "", contract.ErrUnderway
		}
		r.serve(r.start())
		r.send("pay bob 5")
		r.send("any news?")
		require.Len(r, r.after(30*time.Second).Unknown, 1)

		s := r.after(10 * time.Minute)
		require.Contains(r, s.Answer, "paid")
		require.Len(r, r.payments(), 1)
		r.requireNothingPending()
	})
}

func TestASuccessThatWasNeverRecordedIsInTheStatus(t *testing.T) {
	for _, text := range []string{"pay bob 5", "delegate pay bob 5"} {
		inBubble(t, func(r *rig) {
			r.loseOutcomes("pay")
			r.serve(r.start())
			r.send(text)
			s := r.after(10 * time.Minute)
			require.Equal(r, agent.Idle, s.State)
			require.Contains(r, s.Answer, "paid")
			require.Len(r, s.Unknown, 1)
			require.Len(r, r.payments(), 1)
		})
	}
}

func TestADelegationWhoseSuccessWasNotRecordedIsSettledWithoutAnOperator(t *testing.T) {
	for _, text := range []string{"delegate pay bob 5", "delegate delegate pay bob 5"} {
		inBubble(t, func(r *rig) {
			isLosing := r.loseOutcomes("delegate")
			r.serve(r.start())
			r.send(text)
			r.after(10 * time.Minute)
			isLosing.Store(false)
			require.Contains(r, r.after(10*time.Minute).Answer, "paid")
			require.Len(r, r.payments(), 1)
			r.requireNothingPending()
		})
	}
}

func TestWorkThatIsUnderwayIsNotRunAgainForACancelledCallerWhoHasLostAccess(t *testing.T) {
	inBubble(t, func(r *rig) {
		runs := r.endEachRunIn(contract.ErrUnderway)
		begin := r.onBegin()
		r.ask("pay bob 5")
		begin.Store(new(func() error { return io.EOF }))
		before := runs.Load()
		require.NoError(r, r.agent.Cancel(r.Context(), ada, "chat"))
		r.serve(r.agent)
		r.after(10 * time.Minute)
		require.Equal(r, before, runs.Load())
	})
}

func TestWorkThatIsUnderwayGoesOnSoonAfterARefusalHasPassed(t *testing.T) {
	inBubble(t, func(r *rig) {
		var isFinished atomic.Bool
		r.pay.Idempotent = true
		r.pay.Handler = func(_ context.Context, p payment) (string, error) {
			if !isFinished.Load() {
				return "", contract.ErrUnderway
			}
			return r.makePayment(p), nil
		}
		begin := r.onBegin()
		r.serve(r.start())
		r.ask("pay bob 5")
		r.ask("any news?")
		begin.Store(new(func() error { return io.EOF }))
		r.after(time.Minute)

		begin.Store(nil)
		isFinished.Store(true)
		require.Contains(r, r.after(2*time.Minute).Answer, "paid")
		r.requireNothingPending()
	})
}

func TestACallAfterADelegationDoesNotBeginWhenTheTurnIsEnded(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.model = func(ctx context.Context, sent request) (reply, error) {
			if len(sent.Messages) > 1 {
				return obedient(ctx, sent)
			}
			return reply{Calls: slices.Concat(callsIn("delegate pay bob 500"), callsIn("pay eve 5"))}, nil
		}
		r.serve(r.start())
		require.Equal(r, agent.Waiting, r.ask("do both").State)
		r.ask("stop")
		r.after(time.Minute)
		require.Empty(r, r.payments())
	})
}

func TestTheModelIsNotToldThatACallHasNotRunOnceItsApprovalIsSpent(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.ask("pay bob 500")
		r.approve(r.ask("any news?"))
		elsewhere := contract.Call{Name: "pay", Key: "k", Arguments: []byte(`{"to":"bob","cents":500}`)}
		require.NoError(r, r.exec.Execute(r.Context(), ada, elsewhere).Err)

		calls := r.modelCalls()
		r.serve(r.agent)
		require.Empty(r, r.after(time.Minute).Approvals)
		require.Equal(r, calls, r.modelCalls())
		require.Len(r, r.payments(), 1)
	})
}

func TestAnUnknownOutcomeStaysInTheStatusWhileItIsRunAgain(t *testing.T) {
	inBubble(t, func(r *rig) {
		var runs atomic.Int32
		r.pay.Idempotent, r.pay.Timeout = true, time.Minute
		r.pay.Handler = func(_ context.Context, p payment) (string, error) {
			if runs.Add(1) == 1 {
				return "", io.EOF
			}
			time.Sleep(30 * time.Second)
			return r.makePayment(p), nil
		}
		r.serve(r.start())
		r.send("pay bob 5")
		require.Len(r, r.after(10*time.Second).Unknown, 1)
		require.EqualValues(r, 2, runs.Load())
		require.Empty(r, r.after(time.Minute).Unknown)
	})
}

func TestCallsThatKeepWakingAConversationDoNotHoldUpItsAnswers(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.pay.Effect, r.pay.Consent, r.pay.Idempotent = sideeffect.Reversible, nil, true
		r.pay.Handler = func(context.Context, payment) (string, error) {
			time.Sleep(2 * time.Second)
			later := errors.Dependency("busy", "It is not finished.")
			later.RetryAfter = time.Millisecond
			return "", later.Wrap(contract.ErrUnderway)
		}
		r.serve(r.start())
		for _, text := range []string{"pay bob 5", "pay eve 7", "any news?"} {
			r.send(text)
			r.after(time.Minute)
		}
		require.Contains(r, r.after(time.Minute).Answer, "any news?")
	})
}
