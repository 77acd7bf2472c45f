package agent_test

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

func TestATurnThatWaitsGoesOnByItselfWithinASecond(t *testing.T) {
	inEveryFormat(t, func(r *rig) {
		waiting := r.ask("pay bob 500; pay eve 5")
		require.Equal(r, agent.Waiting, waiting.State)
		_, other := r.node()
		r.serve(other)
		require.Equal(r, waiting, r.after(time.Minute))
		require.Equal(r, 1, r.modelCalls())

		r.approve(waiting)
		require.Equal(r, agent.Status{State: agent.Idle, Answer: `Heard: "paid""paid"`}, r.after(time.Second))
		require.Equal(r, []payment{{"bob", 500}, {"eve", 5}}, r.payments())
		require.Equal(r, "said called called waited waited settled settled answered", r.kinds())
	})
}

func TestAskingAgainTakesUpATurnWithoutServe(t *testing.T) {
	inBubble(t, func(r *rig) {
		m := agent.Message{ID: "1", Text: "pay bob 500"}
		s, err := r.start().Ask(r.Context(), ada, "chat", m)
		require.NoError(r, err)
		r.approve(s)
		s, err = r.agent.Ask(r.Context(), ada, "chat", m)
		require.NoError(r, err)
		require.Equal(r, `Heard: "paid"`, s.Answer)
	})
}

func TestAnApprovalThatComesWhileTheTurnIsBeingParkedIsNotLost(t *testing.T) {
	inBubble(t, func(r *rig) {
		approveFirst := func(store.Change) bool {
			pending, err := r.exec.Pending(r.Context(), boss)
			require.NoError(r, err)
			if len(pending) == 1 {
				require.NoError(r, r.exec.Approve(r.Context(), boss, pending[0].ID))
				time.Sleep(2 * time.Second) // The wake is delivered meanwhile.
			}
			return len(pending) == 1
		}
		r.beforeChange.Store(&approveFirst)
		r.serve(r.start())
		r.send("pay bob 500")
		require.Equal(r, `Heard: "paid"`, r.after(5*time.Second).Answer)
	})
}

func TestAUserWhoWritesDuringAWaitIsAnsweredAndTheModelMakesTheCallAgain(t *testing.T) {
	inEveryFormat(t, func(r *rig) {
		r.serve(r.start())
		waiting := r.ask("pay bob 500")
		s := r.ask("any news?")
		require.Equal(r, agent.Idle, s.State)
		require.Contains(r, s.Answer, "any news?")
		require.Contains(r, s.Answer, "still open")
		require.Equal(r, waiting.Approvals, s.Approvals)

		r.approve(s)
		require.Equal(r, agent.Status{State: agent.Idle, Answer: `Heard: "paid"`}, r.after(time.Second))
		require.Contains(r, r.requests[2].Last().Text, `"cents":500`)
		require.Equal(r, []payment{{"bob", 500}}, r.payments())
	})
}

func TestACallThatHadNotBegunNeverRunsBehindTheModelsBack(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.approve(r.ask("pay bob 500"))
		s := r.ask("it is no longer wanted")
		require.Contains(r, s.Answer, "no longer wanted")
		require.Contains(r, s.Answer, "now approved")
		r.serve(r.agent)
		r.after(time.Minute)
		require.Empty(r, r.payments())
	})
}

func TestTheModelHearsOfADenialAfterItsTurnWasEnded(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.serve(r.start())
		r.ask("pay bob 500")
		require.NoError(r, r.exec.Deny(r.Context(), boss, r.ask("hello").Approvals[0], "Too much."))
		s := r.after(time.Second)
		require.Contains(r, s.Answer, "Too much.")
		require.Empty(r, s.Approvals)
	})
}

func TestStatusAndCancelFollowAnAmendedRequest(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.pay.Amendable = []string{"cents"}
		r.pay.CheckAmend = func(context.Context, payment, payment) error { return nil }
		waiting := r.ask("pay bob 500")
		amended, err := r.exec.Amend(r.Context(), boss, waiting.Approvals[0], []byte(`{"cents":400}`))
		require.NoError(r, err)
		require.Equal(r, []string{amended.ID}, r.after(0).Approvals)
		require.NoError(r, r.agent.Cancel(r.Context(), ada, "chat"))
		r.requireNothingPending()
	})
}

func TestACallThatHadBegunGoesOnAndItsResultComesAsAMessage(t *testing.T) {
	inEveryFormat(t, func(r *rig) {
		finished := time.Now().Add(time.Minute)
		r.pay.Idempotent = true
		r.pay.Handler = func(_ context.Context, p payment) (string, error) {
			if time.Now().Before(finished) {
				return "", contract.ErrUnderway
			}
			return r.makePayment(p), nil
		}
		r.serve(r.start())
		require.Equal(r, agent.Status{State: agent.Waiting}, r.ask("pay bob 5"))
		require.Contains(r, r.ask("any news?").Answer, errors.CodeUnderway)
		require.Contains(r, r.after(2*time.Minute).Answer, `is now: "paid"`)
		require.Len(r, r.payments(), 1)
		require.Equal(r, "said called waited said answered settled answered", r.kinds())
	})
}

// loseAnswers makes each payment happen, and fail.
func (r *rig) loseAnswers() {
	r.pay.Handler = func(_ context.Context, p payment) (string, error) {
		r.makePayment(p)
		return "", io.ErrUnexpectedEOF
	}
}

// endEachRunIn makes pay an Idempotent tool whose handler returns err. It counts the runs.
func (r *rig) endEachRunIn(err error) *atomic.Int32 {
	runs := new(atomic.Int32)
	r.pay.Idempotent = true
	r.pay.Handler = func(context.Context, payment) (string, error) {
		runs.Add(1)
		return "", err
	}
	return runs
}

func (r *rig) resolve(s agent.Status) {
	r.Helper()
	require.Len(r, s.Unknown, 1)
	finding := toolcontract.Resolution{Outcome: idempotency.Done, Output: []byte(`"found"`), Note: "It is on the statement."}
	require.NoError(r, r.exec.Resolve(r.Context(), boss, s.Unknown[0], finding))
}

func TestAnUnknownOutcomeThatSettlesInTimeIsKeptFromTheModel(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.loseAnswers()
		knownAt := time.Now().Add(10 * time.Second)
		r.pay.Reconcile = func(context.Context, payment) (string, error) {
			if time.Now().Before(knownAt) {
				return "", io.EOF
			}
			return "found", nil
		}
		r.serve(r.start())
		s := r.ask("pay bob 5")
		require.Equal(r, agent.Waiting, s.State)
		require.Len(r, s.Unknown, 1)
		s = r.after(25 * time.Second)
		require.Contains(r, s.Answer, `Heard: "found"`)
		require.Empty(r, s.Unknown)
		require.Len(r, r.payments(), 1)
	})
}

func TestAnUnknownOutcomeIsToldAfterTheHoldAndAgainWhenItIsSettled(t *testing.T) {
	inBubble(t, func(r *rig) {
		tries := r.endEachRunIn(io.EOF)
		r.serve(r.start())
		r.ask("pay bob 5")
		require.Equal(r, agent.Waiting, r.after(29*time.Second).State)
		told := r.after(2 * time.Second)
		require.Contains(r, told.Answer, `"kind":"unknown"`)
		made := tries.Load()
		require.Less(r, made, int32(20))
		r.ask("hello")
		r.after(time.Minute)
		require.Equal(r, made, tries.Load(), "once the model knows, it is not run again")

		r.resolve(told)
		s := r.after(time.Second)
		require.Contains(r, s.Answer, `"found"`)
		require.Empty(r, s.Unknown)
	})
}

func TestAnOutcomeThatCannotSettleItselfIsToldAtOnceAndARewordedRetryAsks(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.loseAnswers()
		r.serve(r.start())
		s := r.ask("pay bob 5")
		require.Equal(r, agent.Idle, s.State)
		require.Len(r, s.Unknown, 1)

		s = r.ask("pay Bob 5")
		require.Contains(r, s.Answer, errors.CodeApprovalRequired)
		require.Len(r, s.Approvals, 1)
		require.Len(r, r.payments(), 1)
	})
}

func TestAPausedCallThatWasApprovedRunsOnceAfterThePause(t *testing.T) {
	inBubble(t, func(r *rig) {
		operator := contract.Caller{ID: "ops", Tenant: "shop", Scopes: []string{"pause:*"}}
		r.serve(r.start())
		waiting := r.ask("pay bob 500")
		require.NoError(r, r.exec.Pause(r.Context(), operator, "pay", "An audit."))
		r.approve(waiting)
		require.Equal(r, agent.Waiting, r.after(10*time.Minute).State)
		require.NoError(r, r.exec.Unpause(r.Context(), operator, "pay"))
		require.Equal(r, `Heard: "paid"`, r.after(10*time.Minute).Answer)
		require.Len(r, r.payments(), 1)
	})
}

func TestATurnIsNotRunAnewHoweverLongItWasLeft(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.config.Retention, r.config.ApprovalTTL = time.Hour, time.Hour
		r.ask("pay bob 5; pay eve 500")
		time.Sleep(6 * time.Hour)
		r.send("hello")
		r.serve(r.agent)
		require.Contains(r, r.after(time.Minute).Answer, `"paid"`)
		require.Equal(r, []payment{{"bob", 5}}, r.payments())
	})
}
