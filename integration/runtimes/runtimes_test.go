package runtimes_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"
	"github.com/tmc/langchaingo/llms"
	"github.com/tmc/langchaingo/llms/openai"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/integration/internal/loopback"
	"github.com/toolcontract/toolcontract/integration/runtimes"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type account struct {
	ID int64 `json:"id" minimum:"1"`
}

var (
	caller = contract.Caller{ID: "ann"}
	// calls fail in three ways, and then succeed. answers is what the model must read of each.
	calls   = []loopback.Call{{Name: "find", Arguments: `{"id":0}`}, {Name: "find", Arguments: `{"id":1}`}, {Name: "find", Arguments: `{"id":2}`}, {Name: "find", Arguments: `{"id":9007199254740993}`}}
	answers = []string{"invalid_arguments", "account_closed", "internal_error", "found 9007199254740993"}
)

func setUp(t *testing.T, format provider.Format) (*toolcontract.Conversation, []provider.Tool) {
	t.Helper()
	find := contract.MustNew(contract.Spec[account, string]{
		Name: "find", Description: "Finds an account.", Effect: sideeffect.ReadOnly,
		Handler: func(_ context.Context, in account) (string, error) {
			switch in.ID {
			case 1:
				return "", errors.Business("account_closed", "It is closed.")
			case 2:
				return "", errors.New("the password is hunter2")
			}
			return fmt.Sprint("found ", in.ID), nil
		},
	})
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{find}, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	conversation, err := exec.Conversation("chat", caller)
	require.NoError(t, err)
	request, err := format.Request(conversation.Tools(), choice.Auto())
	require.NoError(t, err)
	return conversation, request.Tools
}

func requireAnswers(t *testing.T, read string) {
	t.Helper()
	require.Regexp(t, "(?s)"+strings.Join(answers, ".*"), read)
	require.NotContains(t, read, "hunter2")
}

func runAnthropic(t *testing.T, conversation *toolcontract.Conversation, tools []provider.Tool, calls ...loopback.Call) (lastBody string) {
	t.Helper()
	model := loopback.Start(t, loopback.Turns(loopback.Turn{Calls: calls}))
	client := anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(model.URL), option.WithAPIKey("fake"))
	params := anthropic.BetaToolRunnerParams{DisableThread: true, BetaMessageNewParams: anthropic.BetaMessageNewParams{
		Model: "claude-opus-5", MaxTokens: 1024, Messages: []anthropic.BetaMessageParam{anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock("Find it."))},
	}}
	last, err := runtimes.AnthropicRunner(client, params, conversation, "1", tools).RunToCompletion(t.Context())
	require.NoError(t, err)
	require.Equal(t, "Done.", last.Content[1].Text)
	return string(model.Bodies()[1])
}

func TestAnthropicRunner(t *testing.T) {
	conversation, tools := setUp(t, provider.Anthropic{})
	body := runAnthropic(t, conversation, tools, calls...)
	requireAnswers(t, body)
	require.Contains(t, body, string(tools[0].Schema))
	require.Equal(t, 3, strings.Count(body, `"is_error":true`))
}

func TestAnthropicRunnerRefusesCallsThatRoundAlike(t *testing.T) {
	conversation, tools := setUp(t, provider.Anthropic{})
	body := runAnthropic(t, conversation, tools, calls[3], loopback.Call{Name: "find", Arguments: `{"id":9007199254740992}`})
	require.Equal(t, 2, strings.Count(body, "send them one at a time"))
}

func TestLangChain(t *testing.T) {
	model := loopback.Start(t, loopback.Turns(loopback.Turn{Calls: calls[3:], CutOff: true}, loopback.Turn{Calls: calls}))
	conversation, tools := setUp(t, provider.OpenAIChat{Strict: true})
	llm, err := openai.New(openai.WithBaseURL(model.URL), openai.WithToken("fake"), openai.WithModel("gpt-4.1"))
	require.NoError(t, err)
	messages := []llms.MessageContent{llms.TextParts(llms.ChatMessageTypeHuman, "Find it.")}
	for step := range 3 {
		response, err := llm.GenerateContent(t.Context(), messages, runtimes.LangChainTools(tools))
		require.NoError(t, err)
		messages = append(messages, runtimes.LangChainTurn(t.Context(), conversation, fmt.Sprint("1/", step), response.Choices[0])...)
	}
	require.Contains(t, string(model.Bodies()[1]), "incomplete_call")
	requireAnswers(t, string(model.Bodies()[2]))
	require.Contains(t, string(model.Bodies()[2]), string(tools[0].Schema))
}

func TestMCPGo(t *testing.T) {
	conversation, tools := setUp(t, provider.OpenAIChat{})
	s := server.NewMCPServer("accounts", "1")
	runtimes.MCPGo(s, conversation, tools)
	c, err := client.NewInProcessClient(s)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	require.NoError(t, c.Start(t.Context()))
	_, err = c.Initialize(t.Context(), mcp.InitializeRequest{})
	require.NoError(t, err)

	listed, err := c.ListTools(t.Context(), mcp.ListToolsRequest{})
	require.NoError(t, err)
	require.Equal(t, []string{"id"}, listed.Tools[0].InputSchema.Required)
	read := ""
	for i, call := range calls {
		result, err := c.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: call.Name, Arguments: json.RawMessage(call.Arguments)}})
		require.NoError(t, err)
		require.Equal(t, i < 3, result.IsError)
		read += mcp.GetTextFromContent(result.Content[0])
	}
	requireAnswers(t, read)
}
