package runtimes_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"
	"github.com/tmc/langchaingo/llms"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/integration/internal/loopback"
	"github.com/toolcontract/toolcontract/integration/runtimes"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type tip struct {
	To string `json:"to"`
}

// tips go to three people who were vouched for, and then to a stranger.
var tips = []loopback.Call{
	{Name: "tip", Arguments: `{"to":"ann"}`}, {Name: "tip", Arguments: `{"to":"bob"}`},
	{Name: "tip", Arguments: `{"to":"cat"}`}, {Name: "tip", Arguments: `{"to":"eve"}`},
}

// markedConversation holds outsiders' text. Its tool adds to tipped.
func markedConversation(t *testing.T, tipped *[]string) (*toolcontract.Conversation, []provider.Tool) {
	tool := contract.MustNew(contract.Spec[tip, string]{
		Name: "tip", Description: "Tips.", Effect: sideeffect.Reversible, Recovery: "Take it back.", Targets: []string{"to"},
		Handler: func(_ context.Context, in tip) (string, error) {
			*tipped = append(*tipped, in.To)
			return "tipped " + in.To, nil
		},
	})
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{tool}, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	conversation, err := exec.Conversation("chat", caller)
	require.NoError(t, err)
	conversation.Distrust()
	conversation.VouchText("Tip ann, bob and cat.")
	request, err := provider.Anthropic{}.Request(conversation.Tools(), choice.Auto())
	require.NoError(t, err)
	return conversation, request.Tools
}

func TestAnthropicRunnerKeepsOrderKeysAndMarks(t *testing.T) {
	var tipped []string
	conversation, tools := markedConversation(t, &tipped)
	for range 2 {
		require.Regexp(t, "tipped ann.*tipped bob.*tipped cat.*approval_required", runAnthropic(t, conversation, tools, tips...))
	}
	require.Equal(t, []string{"ann", "bob", "cat"}, tipped)
}

func TestAnthropicRunnerRunsNoToolThatItWasNotGiven(t *testing.T) {
	var tipped []string
	conversation, tools := markedConversation(t, &tipped)
	tools[0].Name = "other"
	runAnthropic(t, conversation, tools, tips[0], loopback.Call{Name: "other", Arguments: "{}"})
	require.Empty(t, tipped)
}

func TestLangChainKeepsOrderKeysAndMarks(t *testing.T) {
	var tipped []string
	conversation, _ := markedConversation(t, &tipped)
	answer := new(llms.ContentChoice)
	for _, call := range tips {
		answer.ToolCalls = append(answer.ToolCalls, llms.ToolCall{FunctionCall: &llms.FunctionCall{Name: call.Name, Arguments: call.Arguments}})
	}
	runtimes.LangChainTurn(t.Context(), conversation, "1/1", answer)
	require.Empty(t, tipped, "an answer without a stop reason may be cut off")

	answer.StopReason = "tool_calls"
	for range 2 {
		runtimes.LangChainTurn(t.Context(), conversation, "1/2", answer)
	}
	require.Equal(t, []string{"ann", "bob", "cat"}, tipped)
}

func TestMCPGoKeepsMarks(t *testing.T) {
	var tipped []string
	conversation, tools := markedConversation(t, &tipped)
	s := server.NewMCPServer("tips", "1")
	runtimes.MCPGo(s, conversation, tools)
	for _, call := range tips {
		request := mcp.CallToolRequest{Params: mcp.CallToolParams{Name: call.Name, Arguments: json.RawMessage(call.Arguments)}}
		_, err := s.GetTool(call.Name).Handler(t.Context(), request)
		require.NoError(t, err)
	}
	require.Equal(t, []string{"ann", "bob", "cat"}, tipped)
}
