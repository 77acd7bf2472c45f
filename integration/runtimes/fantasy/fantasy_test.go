package fantasy_test

import (
	"context"
	"fmt"
	"log/slog"
	"testing"

	"charm.land/fantasy"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	recipe "github.com/toolcontract/toolcontract/integration/runtimes/fantasy"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// model calls pay with each of its inputs, and then answers in text.
type model struct {
	fantasy.LanguageModel
	inputs []string
	last   fantasy.Call
}

func (m *model) Generate(_ context.Context, call fantasy.Call) (*fantasy.Response, error) {
	m.last = call
	if len(call.Prompt) > 1 {
		return &fantasy.Response{Content: fantasy.ResponseContent{fantasy.TextContent{Text: "Done."}}, FinishReason: fantasy.FinishReasonStop}, nil
	}
	response := &fantasy.Response{FinishReason: fantasy.FinishReasonToolCalls}
	for i, input := range m.inputs {
		response.Content = append(response.Content, fantasy.ToolCallContent{ToolCallID: fmt.Sprint(i), ToolName: "pay", Input: input})
	}
	return response, nil
}

type payment struct {
	Cents int64  `json:"cents" minimum:"1"`
	To    string `json:"to,omitempty"`
}

// bank has one tool, and one conversation.
type bank struct {
	conversation *toolcontract.Conversation
	tools        []provider.Tool
	paid         []int64
}

func newBank(t *testing.T) *bank {
	b := new(bank)
	pay := contract.MustNew(contract.Spec[payment, string]{
		Name: "pay", Description: "Pays.", Effect: sideeffect.Reversible, Recovery: "Refund it.", Targets: []string{"to"},
		Handler: func(_ context.Context, in payment) (string, error) {
			if in.Cents == 1 {
				return "", errors.Business("too_small", "Pay more.")
			}
			b.paid = append(b.paid, in.Cents)
			return "paid", nil
		},
	})
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{pay}, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	b.conversation, err = exec.Conversation("chat", contract.Caller{ID: "ann"})
	require.NoError(t, err)
	request, err := provider.OpenAIChat{}.Request(b.conversation.Tools(), choice.Auto())
	require.NoError(t, err)
	b.tools = request.Tools
	return b
}

func run(t *testing.T, options []fantasy.AgentOption, inputs ...string) *model {
	m := &model{inputs: inputs}
	result, err := fantasy.NewAgent(m, options...).Generate(t.Context(), fantasy.AgentCall{Prompt: "Pay."})
	require.NoError(t, err)
	require.Equal(t, "Done.", result.Response.Content.Text())
	return m
}

func TestAMessageDeliveredAgainPaysOnceAndAStrangerNeedsApproval(t *testing.T) {
	b := newBank(t)
	b.conversation.Distrust()
	b.conversation.Vouch("bob")
	for range 2 {
		run(t, recipe.Options(b.conversation, "1", b.tools), `{"cents":5,"to":"bob"}`, `{"cents":6,"to":"bob"}`, `{"cents":7,"to":"eve"}`)
	}
	require.Equal(t, []int64{5, 6}, b.paid)
}

func TestFailuresReachTheModelAndCutOffCallsDoNotRun(t *testing.T) {
	b := newBank(t)
	inputs := []string{`{"cents":0}`, `{"cents":1}`, `{"cents":12`, `{"cents":9007199254740993}`}
	m := run(t, recipe.Options(b.conversation, "1", b.tools), inputs...)
	require.Equal(t, []int64{9007199254740993}, b.paid)
	require.Contains(t, m.last.Tools[0].(fantasy.FunctionTool).InputSchema["properties"], "cents")
	results := m.last.Prompt[len(m.last.Prompt)-1].Content
	for i, want := range []string{"invalid_arguments", "too_small", "invalid JSON"} {
		require.ErrorContains(t, results[i].(fantasy.ToolResultPart).Output.(fantasy.ToolResultOutputContentError).Error, want)
	}

	run(t, recipe.Options(b.conversation, "2", b.tools)[:1], inputs...)
	require.Contains(t, b.paid, int64(12), "without the second option, fantasy's own repair runs the call that was cut off")
}
