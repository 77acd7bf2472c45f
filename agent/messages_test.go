package agent_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/fakemodel"
	"github.com/toolcontract/toolcontract/toolset"
)

func TestAMessageRunsItsCallsAndGetsAnAnswer(t *testing.T) {
	inEveryFormat(t, func(r *rig) {
		r.main.Instructions = "Be brief."
		require.Equal(r, agent.Status{State: agent.Idle, Answer: `Heard: "paid""paid"`}, r.ask("pay bob 5; pay eve 7"))
		require.Equal(r, "Heard: thanks", r.ask("thanks").Answer)
		require.Equal(r, []payment{{"bob", 5}, {"eve", 7}}, r.payments())
		require.Equal(r, "said called called settled settled answered said answered", r.kinds())
		require.Equal(r, "Be brief.", r.requests[2].Instructions)
		require.Len(r, r.requests[2].Messages, 5)
	})
}

func TestAMessageThatIsDeliveredAgainDoesNothing(t *testing.T) {
	inBubble(t, func(r *rig) {
		m := agent.Message{ID: "1", Text: "pay bob 5"}
		for range 2 {
			require.NoError(r, r.start().Send(r.Context(), ada, "chat", m))
			s, err := r.agent.Ask(r.Context(), ada, "chat", m)
			require.NoError(r, err)
			require.Equal(r, `Heard: "paid"`, s.Answer)
		}
		require.Equal(r, 2, r.modelCalls())
	})
}

func TestMessagesAreAnsweredInOrderAndThreeNodesCallTheModelOnceAStep(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.model = func(ctx context.Context, sent request) (reply, error) {
			time.Sleep(25 * time.Second) // Longer than a lease.
			return obedient(ctx, sent)
		}
		for range 3 {
			_, node := r.node()
			r.serve(node)
		}
		r.send("pay bob 5")
		r.send("hello")
		r.send("pay eve 7")
		require.Equal(r, agent.Working, r.after(time.Second).State)
		require.Equal(r, agent.Idle, r.after(3*time.Minute).State)
		require.Equal(r, []payment{{"bob", 5}, {"eve", 7}}, r.payments())
		require.Equal(r, 5, r.modelCalls())
		require.Equal(r, 3, strings.Count(r.kinds(), "answered"))
	})
}

func TestAskWaitsForTheNodeThatIsAtWork(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.model = func(ctx context.Context, sent request) (reply, error) {
			time.Sleep(time.Minute)
			return obedient(ctx, sent)
		}
		_, other := r.node()
		r.serve(other)
		r.send("one")
		time.Sleep(time.Second)
		require.Equal(r, "Heard: two", r.ask("two").Answer)
		require.Equal(r, 2, r.modelCalls())
	})
}

func TestNobodyElseReachesAConversation(t *testing.T) {
	inBubble(t, func(r *rig) {
		waiting := r.ask("pay bob 500")
		for _, other := range []contract.Caller{
			{ID: "other", Tenant: "shop", Subject: "ada"}, {ID: "bot", Tenant: "other", Subject: "ada"},
			{ID: "bot", Tenant: "shop", Subject: "eve"}, {ID: "bot", Tenant: "shop"},
		} {
			s, err := r.agent.Status(r.Context(), other, "chat")
			require.NoError(r, err)
			require.Equal(r, agent.Status{State: agent.Idle}, s)
			ctx, stop := context.WithTimeout(r.Context(), time.Second)
			for e := range r.agent.Watch(ctx, other, "chat", 0) {
				r.Errorf("%v sees %v", other, e)
			}
			stop()
			require.NoError(r, r.agent.Cancel(r.Context(), other, "chat"))
			_, err = r.agent.Ask(r.Context(), other, "chat", agent.Message{Text: "hello"})
			require.NoError(r, err)
			require.Len(r, r.requests[len(r.requests)-1].Messages, 1)
		}
		require.Equal(r, waiting, r.after(0))
	})
}

func TestABadMessageIsRefusedWithItsCause(t *testing.T) {
	inBubble(t, func(r *rig) {
		for cause, m := range map[string]agent.Message{
			"no text":      {Text: " \n"},
			"not UTF-8":    {Text: "\xff"},
			"limit is":     {Text: strings.Repeat("a", 256<<10+1)},
			"An id may":    {Text: "a", ID: strings.Repeat("a", 1025)},
			"both Trusted": {Text: "a", Trusted: true, Untrusted: true},
		} {
			require.ErrorContains(r, r.start().Send(r.Context(), ada, "chat", m), cause)
		}
		hello := agent.Message{Text: "hello"}
		require.ErrorContains(r, r.agent.Send(r.Context(), ada, "", hello), "needs an id")
		require.ErrorContains(r, r.agent.Send(r.Context(), contract.Caller{}, "chat", hello), "needs an ID")
		require.Empty(r, r.events())

		for range 100 {
			r.send("hello")
		}
		require.Equal(r, errors.CodeTooLarge, errors.CodeOf(r.agent.Send(r.Context(), ada, "chat", hello)))
	})
}

func TestAConversationThatIsTooLongTakesNoMore(t *testing.T) {
	if testing.Short() {
		t.Skip("this takes one caller through many inputs")
	}
	inBubble(t, func(r *rig) {
		r.model = func(context.Context, request) (reply, error) {
			return reply{Text: strings.Repeat("a", 8<<20)}, nil
		}
		r.ask("hello")
		err := r.agent.Send(r.Context(), ada, "chat", agent.Message{Text: "more"})
		require.ErrorContains(r, err, "Start a new one")
	})
}

func TestAConversationKeepsItsRoleAndItsFormat(t *testing.T) {
	inBubble(t, func(r *rig) {
		tools := []*contract.Tool{contract.MustNew(r.pay)}
		r.config.Roles = []toolset.Role{{Name: "a", Tools: tools, Shared: []string{"pay"}}, {Name: "b", Tools: tools, Shared: []string{"pay"}}}
		exec, err := toolcontract.New(r.config)
		require.NoError(r, err)
		send := func(role string, format provider.Chat) error {
			r.format = format
			a, err := agent.New(agent.Config{Executor: exec, Model: r.modelOf(&r.model)})
			require.NoError(r, err)
			return a.Send(r.Context(), contract.Caller{ID: "bot", Role: role}, "chat", agent.Message{Text: "hello"})
		}
		require.NoError(r, send("a", provider.Anthropic{}))
		require.Equal(r, errors.CodeForbidden, errors.CodeOf(send("b", provider.Anthropic{})))
		require.Equal(r, agent.CodeOtherFormat, errors.CodeOf(send("a", provider.Gemini{})))
	})
}

func TestACallThatWasCutOffNeverRunsAndTheConversationGoesOn(t *testing.T) {
	inEveryFormat(t, func(r *rig) {
		r.model = func(ctx context.Context, sent request) (reply, error) {
			if len(sent.Messages) == 1 {
				return reply{CutOff: true, Calls: []fakemodel.Call{{Name: "pay", Arguments: `{"to":"bob","ce`}}}, nil
			}
			return obedient(ctx, sent)
		}
		require.Contains(r, r.ask("hello").Answer, errors.CodeIncompleteCall)
		require.Empty(r, r.payments())
	})
}

func TestOnlyTheUsersOwnWordsVouchForATarget(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.pay.Targets = []string{"to"}
		ask := func(m agent.Message) agent.Status {
			s, err := r.start().Ask(r.Context(), ada, "chat", m)
			require.NoError(r, err)
			return s
		}
		ask(agent.Message{Text: "A ticket.", Untrusted: true})
		require.Equal(r, agent.Idle, ask(agent.Message{Text: "pay bob 5", Trusted: true}).State)
		require.Equal(r, agent.Idle, ask(agent.Message{Text: "pay bob 6"}).State)
		require.Equal(r, agent.Waiting, ask(agent.Message{Text: "pay eve 5"}).State)
		require.Equal(r, []payment{{"bob", 5}, {"bob", 6}}, r.payments())
	})
}

func TestAWatcherGetsEachDeltaBeforeItsAnswerAndCanGoOnFromAPosition(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.ask("one")
		seen := r.events()
		r.serve(r.agent)
		time.AfterFunc(time.Second, func() { r.send("two") })
		var texts []string
		for e, err := range r.agent.Watch(r.Context(), ada, "chat", seen[len(seen)-1].Position) {
			require.NoError(r, err)
			texts = append(texts, string(e.Kind)+" "+e.Text)
			if e.Kind == agent.Answered {
				break
			}
		}
		require.Equal(r, []string{"said two", "delta Heard: ", "delta two", "answered Heard: two"}, texts)
	})
}

func TestNewNamesWhatIsMissing(t *testing.T) {
	exec, err := toolcontract.New(toolcontract.Config{})
	require.NoError(t, err)
	send := agent.Post("http://127.0.0.1/", nil, nil)
	for cause, c := range map[string]agent.Config{
		"Executor": {},
		"Format":   {Executor: exec},
		"Send":     {Executor: exec, Model: agent.Model{Format: provider.Gemini{}}},
		"negative": {Executor: exec, Model: agent.Model{Format: provider.Gemini{}, Send: send}, Workers: -1},
	} {
		_, err := agent.New(c)
		require.ErrorContains(t, err, cause)
	}
}
