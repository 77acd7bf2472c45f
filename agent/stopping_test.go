package agent_test

import (
	"context"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/fakemodel"
	"github.com/toolcontract/toolcontract/internal/store"
)

func TestAModelThatFailsEndsInFailedAndTheNextMessageStartsAfresh(t *testing.T) {
	for name, c := range map[string]struct {
		reply reply
		err   error
		code  string
		calls int
	}{
		"empty":     {code: agent.CodeEmptyReply, calls: 1},
		"down":      {err: io.EOF, code: agent.CodeModelFailed, calls: 8},
		"permanent": {err: agent.Permanent(io.EOF), code: agent.CodeModelFailed, calls: 1},
		"next week": {err: agent.RetryAfter(io.EOF, 7*24*time.Hour), code: agent.CodeModelFailed, calls: 1},
		"looping":   {reply: reply{Calls: []fakemodel.Call{{Name: "nothing", Arguments: "{}"}}}, code: agent.CodeTooManySteps, calls: 20},
	} {
		t.Run(name, func(t *testing.T) {
			inEveryFormat(t, func(r *rig) {
				r.model = func(context.Context, request) (reply, error) { return c.reply, c.err }
				s := r.ask("hello")
				require.Equal(r, agent.Failed, s.State)
				require.Equal(r, c.code, errors.CodeOf(s.Err))
				require.Equal(r, c.err != nil, errors.Is(s.Err, io.EOF))
				require.Equal(r, c.calls, r.modelCalls())
				require.True(r, strings.HasSuffix(r.kinds(), "stopped"))

				r.model = obedient
				require.Equal(r, agent.Status{State: agent.Idle, Answer: `Heard: "paid"`}, r.ask("pay bob 5"))
			})
		})
	}
}

func TestAFailedModelCallIsTriedAgainNoSoonerThanTheServerAsks(t *testing.T) {
	inBubble(t, func(r *rig) {
		began := time.Now()
		r.model = func(ctx context.Context, sent request) (reply, error) {
			if r.modelCalls() == 1 {
				return reply{}, agent.RetryAfter(io.EOF, time.Minute)
			}
			return obedient(ctx, sent)
		}
		require.Equal(r, "Heard: hello", r.ask("hello").Answer)
		require.Equal(r, time.Minute, time.Since(began).Round(time.Second))
	})
}

func TestACallerWhoHasLostAccessRunsNoApprovedCall(t *testing.T) {
	inBubble(t, func(r *rig) {
		var isLockedOut atomic.Bool
		r.main.Begin = func(context.Context, *toolcontract.Conversation, contract.Caller) error {
			if isLockedOut.Load() {
				return errors.New("the account is closed")
			}
			return nil
		}
		r.serve(r.start())
		waiting := r.ask("pay bob 500")
		isLockedOut.Store(true)
		r.approve(waiting)
		s := r.after(time.Second)
		require.Equal(r, agent.Failed, s.State)
		require.ErrorContains(r, s.Err, "the account is closed")

		isLockedOut.Store(false)
		require.Equal(r, agent.Waiting, r.ask("pay bob 500").State, "the approval was withdrawn")
		require.Empty(r, r.payments())
	})
}

func TestCancelEndsATurnAndWithdrawsItsRequest(t *testing.T) {
	inEveryFormat(t, func(r *rig) {
		r.ask("pay bob 500")
		r.send("pay eve 5")
		require.NoError(r, r.agent.Cancel(r.Context(), ada, "chat"))
		r.requireNothingPending()
		r.serve(r.agent)
		require.Equal(r, agent.Status{State: agent.Idle}, r.after(time.Minute))
		require.Equal(r, 1, r.modelCalls())
		require.Contains(r, r.ask("hello").Answer, "was stopped")
		require.Empty(r, r.payments())
	})
}

func TestCancelStopsAWorkerOnAnotherNodeBeforeItsNextStep(t *testing.T) {
	for _, thinking := range []time.Duration{2 * time.Second, time.Hour} {
		inBubble(t, func(r *rig) {
			r.model = func(ctx context.Context, sent request) (reply, error) {
				select {
				case <-time.After(thinking):
				case <-ctx.Done():
				}
				return obedient(ctx, sent)
			}
			_, other := r.node()
			r.serve(other)
			r.send("pay bob 5")
			time.Sleep(time.Second)
			require.NoError(r, r.agent.Cancel(r.Context(), ada, "chat"))
			require.Equal(r, agent.Idle, r.after(3*time.Second).State)
			require.Equal(r, "said stopped", r.kinds())
			require.Empty(r, r.payments())
		})
	}
}

func TestAPaymentOutlastsTheRequestThatAskedForIt(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.pay.Handler = func(ctx context.Context, p payment) (string, error) {
			time.Sleep(2 * time.Second)
			return r.makePayment(p), ctx.Err()
		}
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		_, err := r.start().Ask(ctx, ada, "chat", agent.Message{Text: "pay bob 5"})
		require.ErrorIs(r, err, context.DeadlineExceeded)
		r.serve(r.agent)
		require.Equal(r, agent.Status{State: agent.Idle, Answer: `Heard: "paid"`}, r.after(time.Second))
	})
}

func TestAnotherNodeGoesOnWithinFifteenSecondsAndTheFirstSavesNothing(t *testing.T) {
	inBubble(t, func(r *rig) {
		shared := r.config.Store
		var isCutOff atomic.Bool
		r.config.Store = store.Intercept(shared, func(ctx context.Context, _ string, _ any, call func(context.Context) (any, error)) (any, error) {
			if isCutOff.Load() {
				return nil, io.EOF
			}
			return call(ctx)
		})
		_, first := r.node()
		r.config.Store = shared
		r.model = func(ctx context.Context, sent request) (reply, error) {
			if r.modelCalls() > 1 {
				return obedient(ctx, sent)
			}
			isCutOff.Store(true)
			time.Sleep(20 * time.Second)
			isCutOff.Store(false)
			return reply{Calls: callsIn("pay eve 9")}, nil
		}
		r.serve(first)
		r.send("pay bob 5")
		time.Sleep(time.Second)
		r.serve(r.agent)
		require.Equal(r, `Heard: "paid"`, r.after(14*time.Second).Answer)
		r.after(time.Minute)
		require.Equal(r, []payment{{"bob", 5}}, r.payments())
	})
}

func TestAnOutageOfTheStoreLosesNothing(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.pay.Handler = func(_ context.Context, p payment) (string, error) {
			r.isStoreDown.Store(true)
			time.AfterFunc(time.Minute, func() { r.isStoreDown.Store(false) })
			return r.makePayment(p), nil
		}
		r.serve(r.start())
		r.send("pay bob 5")
		require.Contains(r, r.after(3*time.Minute).Answer, `"paid"`)
		require.Len(r, r.payments(), 1)
	})
}

func TestErasingEndsAConversationThoughAStepIsInFlight(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.model = func(ctx context.Context, sent request) (reply, error) {
			if strings.Contains(sent.Last().Text, "pay") {
				require.NoError(r, r.exec.Erase(ctx, boss, "ada"))
			}
			return obedient(ctx, sent)
		}
		r.ask("my secret")
		m := agent.Message{ID: "1", Text: "pay secret 5"}
		for range 2 {
			s, err := r.agent.Ask(r.Context(), ada, "chat", m)
			require.NoError(r, err)
			require.Equal(r, agent.Status{State: agent.Idle}, s)
		}
		r.serve(r.agent)
		r.after(time.Minute)
		require.Empty(r, r.payments())
		require.Empty(r, r.events())
		for _, e := range r.entries() {
			require.NotContains(r, e.Key+string(e.Facts)+string(e.Personal), "secret")
			require.NotContains(r, e.Key, "queue")
		}
		r.ask("hello")
		require.Len(r, r.requests[len(r.requests)-1].Messages, 1)
	})
}

func TestAConversationIsKeptWholeAndThenPrunedWholeAndItsIDCanBeUsedAgain(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.config.HistoryRetention, r.config.Retention = time.Hour, 10*time.Hour
		pay := func() {
			_, err := r.start().Ask(r.Context(), ada, "chat", agent.Message{ID: "1", Text: "pay bob 5"})
			require.NoError(r, err)
		}
		pay()
		for range 3 {
			time.Sleep(50 * time.Minute)
			r.ask("hello")
		}
		require.Len(r, r.requests[len(r.requests)-1].Messages, 9)

		r.after(70 * time.Minute)
		require.Empty(r, r.entries())
		pay()
		require.Len(r, r.payments(), 2)
	})
}
