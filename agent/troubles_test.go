package agent_test

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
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
	"github.com/toolcontract/toolcontract/toolset"
)

// requireUnqueued wants no conversation to be due, now or later.
func (r *rig) requireUnqueued() {
	r.Helper()
	for _, e := range r.entries() {
		require.NotContains(r, e.Key, "queue")
	}
}

// onBegin makes Begin call the function that is stored in its result, if there is one.
func (r *rig) onBegin() *atomic.Pointer[func() error] {
	var hook atomic.Pointer[func() error]
	r.main.Begin = func(context.Context, *toolcontract.Conversation, contract.Caller) error {
		if f := hook.Load(); f != nil {
			return (*f)()
		}
		return nil
	}
	return &hook
}

func TestAConversationWhoseRoleHasGoneFailsAndGoesOnIfItComesBack(t *testing.T) {
	inEveryFormat(t, func(r *rig) {
		tools := []*contract.Tool{contract.MustNew(r.pay)}
		roles := []toolset.Role{{Name: "a", Tools: tools, Shared: []string{"pay"}}, {Name: "b", Tools: tools, Shared: []string{"pay"}}}
		r.config.Roles = roles
		exec, err := toolcontract.New(r.config)
		require.NoError(r, err)
		a, err := agent.New(agent.Config{Executor: exec, Model: r.modelOf(&r.model)})
		require.NoError(r, err)
		r.once.Do(func() { r.exec, r.agent = exec, a })
		who := ada
		who.Role = "b"
		_, err = a.Ask(r.Context(), who, "chat", agent.Message{Text: "pay bob 500"})
		require.NoError(r, err)

		require.NoError(r, exec.Replace(nil, roles[:1]))
		require.NoError(r, a.Cancel(r.Context(), who, "chat"))
		require.Equal(r, agent.Status{State: agent.Idle}, r.after(time.Second))
		r.requireNothingPending()

		require.NoError(r, exec.Replace(nil, roles))
		for range 2 {
			require.NoError(r, a.Send(r.Context(), who, "chat", agent.Message{Text: "hello"}))
		}
		require.NoError(r, exec.Replace(nil, roles[:1]))
		r.serve(a)
		require.Equal(r, agent.CodeRefused, errors.CodeOf(r.after(time.Second).Err))
		require.True(r, strings.HasSuffix(r.kinds(), "said said stopped stopped"))

		require.NoError(r, exec.Replace(nil, roles))
		s, err := a.Ask(r.Context(), who, "chat", agent.Message{Text: "hello"})
		require.NoError(r, err)
		require.Contains(r, s.Answer, "hello")
	})
}

func TestAConversationThatHasLostALineFailsAndRests(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.serve(r.start())
		waiting := r.ask("pay bob 500")
		entries := r.entries()
		line := entries[slices.IndexFunc(entries, func(e store.Entry) bool { return strings.Contains(e.Key, " line ") })]
		line.Delete = true
		_, err := store.BackendOf(r.config.Store).Apply(r.Context(), store.Change{Entries: []store.Entry{line}})
		require.NoError(r, err)

		r.approve(waiting)
		require.Equal(r, agent.CodeDamaged, errors.CodeOf(r.after(time.Minute).Err))
		require.Equal(r, agent.CodeDamaged, errors.CodeOf(r.ask("hello").Err))
		require.Empty(r, r.payments())
		r.requireUnqueued()
	})
}

func TestAConversationLeavesTheQueueAfterASaveWhoseAnswerWasLost(t *testing.T) {
	inBubble(t, func(r *rig) {
		var isLost atomic.Bool
		r.config.Store = store.Intercept(r.config.Store, func(ctx context.Context, method string, _ any, call func(context.Context) (any, error)) (any, error) {
			answer, err := call(ctx)
			if method == "Apply" && isLost.Swap(false) {
				return nil, io.EOF
			}
			return answer, err
		})
		r.model = func(ctx context.Context, sent request) (reply, error) {
			isLost.Store(true)
			return obedient(ctx, sent)
		}
		r.serve(r.start())
		r.send("hello")
		require.Equal(r, "Heard: hello", r.after(time.Minute).Answer)
		r.requireUnqueued()
	})
}

func TestAWorkerThatCannotFinishCancellingPauses(t *testing.T) {
	inBubble(t, func(r *rig) {
		var refused atomic.Int64
		r.config.Store = store.Intercept(r.config.Store, func(ctx context.Context, _ string, in any, call func(context.Context) (any, error)) (any, error) {
			change, _ := in.(store.Change)
			isStop := slices.ContainsFunc(change.Entries, func(e store.Entry) bool { return strings.Contains(string(e.Personal), "cancelled") })
			if isStop && refused.Add(1) < 1000 {
				return nil, io.EOF
			}
			return call(ctx)
		})
		r.model = func(ctx context.Context, _ request) (reply, error) {
			<-ctx.Done()
			return reply{}, ctx.Err()
		}
		r.serve(r.start())
		r.send("hello")
		r.after(time.Second)
		require.NoError(r, r.agent.Cancel(r.Context(), ada, "chat"))
		r.after(10 * time.Second)
		require.Less(r, refused.Load(), int64(20))
	})
}

func TestACancelledMessageIsNotReportedAsFailed(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.model = func(context.Context, request) (reply, error) { return reply{}, nil }
		r.ask("hello")
		r.send("hello again")
		require.NoError(r, r.agent.Cancel(r.Context(), ada, "chat"))
		require.Equal(r, agent.Idle, r.after(0).State, "the failure was an earlier message's")

		r.model = func(ctx context.Context, _ request) (reply, error) {
			return reply{}, r.agent.Cancel(ctx, ada, "chat")
		}
		require.Equal(r, agent.Idle, r.ask("hello").State, "the failure came after Cancel")
	})
}

func TestWhatComesDuringBeginStopsTheTurn(t *testing.T) {
	for name, meanwhile := range map[string]func(*rig) error{
		"an erasure": func(r *rig) error { return r.exec.Erase(r.Context(), boss, "ada") },
		"Cancel":     func(r *rig) error { return r.agent.Cancel(r.Context(), ada, "chat") },
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(r *rig) {
				hook := r.onBegin()
				r.model = func(ctx context.Context, sent request) (reply, error) {
					hook.Store(new(func() error { return meanwhile(r) }))
					return obedient(ctx, sent)
				}
				require.Equal(r, agent.Idle, r.ask("pay bob 5").State)
				require.Empty(r, r.payments())
			})
		})
	}
}

func TestTheEndOfACallIsToldThoughBeginFails(t *testing.T) {
	for name, c := range map[string]struct {
		refusal error
		heard   string
	}{
		"for a moment": {errors.Dependency("down", "The directory is down."), "found"},
		"for good":     {io.EOF, "It did take effect"},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(r *rig) {
				r.loseAnswers()
				hook := r.onBegin()
				r.serve(r.start())
				unknown := r.ask("pay bob 5")
				hook.Store(new(func() error { hook.Store(nil); return c.refusal }))
				r.resolve(unknown)
				require.Contains(r, r.after(15*time.Second).Answer, c.heard)
				r.requireUnqueued()
			})
		})
	}
}

// thinkThen makes the sub-agent take several attempts of its tool before it obeys.
func (r *rig) thinkThen(order string) {
	r.delegate.Timeout = 10 * time.Second
	r.subModel = func(ctx context.Context, sent request) (reply, error) {
		time.Sleep(3 * time.Second)
		switch {
		case len(sent.Messages) < 5:
			return reply{Calls: []fakemodel.Call{{Name: "nothing", Arguments: "{}"}}}, nil
		case len(sent.Messages) == 5:
			return reply{Calls: callsIn(order)}, nil
		}
		return obedient(ctx, sent)
	}
}

func TestAUserIsAnsweredBeforeASubAgentGoesOn(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.thinkThen("pay bob 5")
		// A real clock moves between two calls to the store.
		r.config.Store = store.Intercept(r.config.Store, func(ctx context.Context, _ string, _ any, call func(context.Context) (any, error)) (any, error) {
			time.Sleep(2 * time.Millisecond)
			return call(ctx)
		})
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		_, err := r.start().Ask(ctx, ada, "chat", agent.Message{Text: "delegate think"})
		require.ErrorIs(r, err, context.DeadlineExceeded)

		began := time.Now()
		require.Contains(r, r.ask("any news?").Answer, "any news?")
		require.Less(r, time.Since(began), 2*time.Second)
		require.Empty(r, r.payments())
		r.serve(r.agent)
		require.Contains(r, r.after(time.Minute).Answer, "paid")
	})
}

func TestEachMessageEndsTheWaitOfASubAgentThatWentOnBesideTheConversation(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.thinkThen("pay bob 500")
		r.ask("delegate think")
		r.ask("any news?")
		r.serve(r.agent)
		waiting := r.after(time.Minute)
		r.send("it is no longer wanted")
		require.Contains(r, r.after(time.Second).Answer, "pay: had not begun")

		r.model = func(context.Context, request) (reply, error) { return reply{Text: "Very well."}, nil }
		r.approve(waiting)
		r.after(time.Minute)
		require.Empty(r, r.payments())
	})
}

func TestPositionsGoOnGrowingWhenAPrunedConversationsIDIsUsedAgain(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.config.HistoryRetention = time.Hour
		r.ask("hello")
		last := r.events()[1].Position
		r.after(2 * time.Hour)
		require.Empty(r, r.entries())
		r.ask("hello")
		require.Greater(r, r.events()[0].Position, last)
	})
}

func TestASubAgentThatDelegatesItsOwnTaskDoesNotWaitForItself(t *testing.T) {
	inEveryFormat(t, func(r *rig) {
		r.subModel = func(ctx context.Context, sent request) (reply, error) {
			if len(sent.Messages) == 1 {
				return reply{Calls: callsIn("delegate think")}, nil
			}
			return obedient(ctx, sent)
		}
		r.serve(r.start())
		r.send("delegate think")
		require.Contains(r, r.after(time.Minute).Answer, errors.CodeTooDeep)
		r.requireNothingPending()
	})
}

func TestStatusHasASubAgentsUnknownOutcomeWhileALaterCallWaits(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.loseAnswers()
		r.model = func(context.Context, request) (reply, error) {
			return reply{Calls: slices.Concat(callsIn("delegate pay bob 5"), callsIn("pay eve 500"))}, nil
		}
		s := r.ask("hello")
		require.Equal(r, agent.Waiting, s.State)
		require.Len(r, s.Unknown, 1)
	})
}

func TestACallThatTheModelSentTwiceInOneReplyIsStillFollowed(t *testing.T) {
	inEveryFormat(t, func(r *rig) {
		r.model = func(ctx context.Context, sent request) (reply, error) {
			said, err := obedient(ctx, sent)
			for i := range said.Calls {
				said.Calls[i].ID = "same"
			}
			return said, err
		}
		waiting := r.ask("pay bob 500; pay bob 500")
		require.Len(r, waiting.Approvals, 1)
		require.Equal(r, waiting.Approvals, r.ask("any news?").Approvals)
	})
}

func TestARequestThatAFailedSubAgentLeftIsStillFollowed(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.subModel = func(ctx context.Context, sent request) (reply, error) {
			if len(sent.Last().Results) > 0 {
				return reply{}, nil
			}
			return obedient(ctx, sent)
		}
		r.loseAnswers()
		r.ask("pay bob 5")
		s := r.ask("delegate pay bob 6") // It may be a repeat, so it asks, and does not wait.
		require.Contains(r, s.Answer, "changed nothing")
		require.Len(r, s.Approvals, 1)
	})
}

func TestAnErasureJustBeforeATurnsFirstExecutionStopsIt(t *testing.T) {
	inBubble(t, func(r *rig) {
		var once sync.Once
		r.config.Store = store.Intercept(r.config.Store, func(ctx context.Context, _ string, in any, call func(context.Context) (any, error)) (any, error) {
			query, _ := in.(store.Query)
			if slices.ContainsFunc(query.Entries, func(key string) bool { return strings.HasPrefix(key, store.TurnEntry) }) {
				once.Do(func() { require.NoError(r, r.exec.Erase(r.Context(), boss, "ada")) })
			}
			return call(ctx)
		})
		require.Equal(r, agent.Status{State: agent.Idle}, r.ask("pay bob 5"))
		require.Empty(r, r.payments())
	})
}

// The store fails one call: its first after the message, then its second, and so on.
func TestOneFailureOfTheStoreLosesNoUntrustedMark(t *testing.T) {
	for nth, hasStruck := int64(1), true; hasStruck; nth++ {
		inBubble(t, func(r *rig) {
			r.pay.Targets = []string{"to"}
			left := r.failOneCall()
			_, err := r.start().Ask(r.Context(), ada, "chat", agent.Message{Text: "a mail", Untrusted: true})
			require.NoError(r, err)
			m := agent.Message{ID: "2", Text: "pay eve 5"}
			require.NoError(r, r.agent.Send(r.Context(), ada, "chat", m))
			left.Store(nth)
			_, _ = r.agent.Ask(r.Context(), ada, "chat", m) // Serve does what this leaves.
			hasStruck = left.Swap(0) <= 0
			r.serve(r.agent)
			require.Len(r, r.after(time.Minute).Approvals, 1, nth)
			require.Empty(r, r.payments(), nth)
		})
	}
}

func TestOneFailureOfTheStoreLeavesNoRequestOfACancelledTurn(t *testing.T) {
	for nth, hasStruck := int64(1), true; hasStruck; nth++ {
		inBubble(t, func(r *rig) {
			left := r.failOneCall()
			r.approve(r.ask("pay bob 500"))
			left.Store(nth)
			_ = r.agent.Cancel(r.Context(), ada, "chat") // It is repeated, in case it was not stored.
			hasStruck = left.Swap(0) <= 0
			require.NoError(r, r.agent.Cancel(r.Context(), ada, "chat"))
			r.serve(r.agent)
			r.after(time.Minute)
			require.Equal(r, agent.Waiting, r.ask("pay bob 500").State, nth)
			require.Empty(r, r.payments(), nth)
		})
	}
}

// failOneCall makes the store count its result down with each call, and fail the call that brings it to zero.
func (r *rig) failOneCall() *atomic.Int64 {
	left := new(atomic.Int64)
	r.config.Store = store.Intercept(r.config.Store, func(ctx context.Context, _ string, _ any, call func(context.Context) (any, error)) (any, error) {
		if left.Add(-1) == 0 {
			return nil, io.EOF
		}
		return call(ctx)
	})
	return left
}
