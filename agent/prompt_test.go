package agent_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/fakemodel"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestClaudeIsSentOnlyTheThinkingThatItDidUnderThePresentToolsAndInstructions(t *testing.T) {
	for _, name := range []string{"anthropic", "bedrock"} {
		format := fakemodel.Formats()[name]
		exec, err := toolcontract.New(toolcontract.Config{})
		require.NoError(t, err)
		signatures := func(instructions string) (n int) {
			send := func(_ context.Context, r agent.Request) ([]byte, error) {
				n = strings.Count(string(r.Body["messages"]), `"signature"`)
				_, err := fakemodel.Parse(format, r.Body)
				return fakemodel.Render(format, fakemodel.Reply{Text: "Hello."}), agent.Permanent(err)
			}
			a, err := agent.New(agent.Config{Executor: exec, Instructions: instructions, Model: agent.Model{Format: format, Send: send}})
			require.NoError(t, err)
			s, err := a.Ask(t.Context(), ada, "chat", agent.Message{Text: "hello"})
			require.NoError(t, err)
			require.NoError(t, s.Err)
			return n
		}
		require.Equal(t, []int{0, 1, 0, 1, 0}, []int{signatures("a"), signatures("a"), signatures("b"), signatures("b"), signatures("a")}, name)

		require.NoError(t, exec.Replace([]*contract.Tool{contract.MustNew(contract.Spec[struct{}, int]{
			Name: "count", Description: "Counts.", Effect: sideeffect.ReadOnly, Handler: func(context.Context, struct{}) (int, error) { return 0, nil },
		})}, nil))
		require.Equal(t, []int{0, 1}, []int{signatures("a"), signatures("a")}, name)
	}
}

func TestAnAnswerThatWasCutOffSaysSo(t *testing.T) {
	inEveryFormat(t, func(r *rig) {
		r.model = func(context.Context, request) (reply, error) { return reply{Text: "The total is 1", CutOff: true}, nil }
		require.Equal(r, agent.Status{State: agent.Idle, Answer: "The total is 1", CutOff: true}, r.ask("hello"))
		require.Equal(r, agent.CodeCutOff, r.events()[1].Code)
	})
}
