package eino_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/schema"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/eino"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
)

// addsTool is a handler that brings a tool of eino's.
type addsTool struct {
	adk.BaseChatModelAgentMiddleware
}

func (*addsTool) BeforeAgent(ctx context.Context, agent *adk.ChatModelAgentContext) (context.Context, *adk.ChatModelAgentContext, error) {
	agent.Tools = append(agent.Tools, adk.ExitTool{})
	return ctx, agent, nil
}

// blocksPay is a handler that answers the calls of one tool itself.
type blocksPay struct {
	adk.BaseChatModelAgentMiddleware
}

func (*blocksPay) WrapInvokableToolCall(_ context.Context, next adk.InvokableToolCallEndpoint, call *adk.ToolContext) (adk.InvokableToolCallEndpoint, error) {
	if call.Name != "pay" {
		return next, nil
	}
	return func(context.Context, string, ...tool.Option) (string, error) { return "blocked", nil }, nil
}

func TestNothingRunsOutsideTheExecutorOrPastAHandler(t *testing.T) {
	for want, handler := range map[string]adk.ChatModelAgentMiddleware{"tools of its own": &addsTool{}, "answered": &blocksPay{}} {
		b := newBank(t, opensWith(calls("tip", `{"cents":1}`, "pay", `{"cents":2}`)))
		b.agent.Agent.Handlers = []adk.ChatModelAgentMiddleware{handler}
		_, err := b.try("1", "Go.")
		require.ErrorContains(t, err, want)
		require.Empty(t, b.paid)
	}
}

func TestNewRefusesWhatItCannotMakeSafe(t *testing.T) {
	for want, spoil := range map[string]func(*eino.Config){
		"Executor":    func(c *eino.Config) { c.Executor = nil },
		"Model":       func(c *eino.Config) { c.Agent.Model = nil },
		"Exit":        func(c *eino.Config) { c.Agent.Exit = adk.ExitTool{} },
		"ToolsConfig": func(c *eino.Config) { c.Agent.ToolsConfig.Tools = []tool.BaseTool{adk.ExitTool{}} },
		"GenModelInput": func(c *eino.Config) {
			c.Agent.GenModelInput = func(context.Context, string, *adk.AgentInput) ([]*schema.Message, error) { return nil, nil }
		},
	} {
		b := newBank(t, scripted(obey))
		b.agent.Executor = b.executor()
		spoil(&b.agent)
		_, err := eino.New(b.agent)
		require.ErrorContains(t, err, want)
	}
}

func TestABadMessageIsNotStored(t *testing.T) {
	b := newBank(t, scripted(obey))
	for _, m := range []eino.Message{
		{Text: "It has no ID."},
		{ID: "1", Text: " "},
		{ID: "1", Text: "\xff"},
		{ID: "1", Text: strings.Repeat("a", 256<<10+1)},
		{ID: "1", Text: "It is both.", Trusted: true, Untrusted: true},
	} {
		_, err := b.node().Ask(t.Context(), caller, "chat", m)
		require.Equal(t, errors.KindValidation, errors.KindOf(err))
	}
	require.Zero(t, b.resume())
}

func TestAFullConversationRefusesMessages(t *testing.T) {
	b := newBank(t, scripted(func([]*schema.Message) *schema.Message {
		return schema.AssistantMessage(strings.Repeat("a", 8<<20), nil)
	}))
	b.ask("1", "Go on.")
	_, err := b.try("2", "Go on.")
	require.Equal(t, errors.CodeTooLarge, errors.CodeOf(err))
}

func TestAConversationBelongsToItsCaller(t *testing.T) {
	b := newBank(t, scripted(obey))
	b.approve(b.ask("1", `pay {"cents":5}`))
	for _, other := range []contract.Caller{{ID: "eve", Subject: "ada"}, {ID: "bot", Subject: "eve"}, {ID: "bot", Subject: "ada", Tenant: "eve"}} {
		status, err := b.node().Resume(t.Context(), other, "chat")
		require.NoError(t, err)
		require.Zero(t, status, fmt.Sprint(other))
	}

	lost := errors.New("the caller has lost access")
	b.agent.Begin = func(context.Context, *toolcontract.Conversation, contract.Caller) error { return lost }
	_, err := b.node().Resume(t.Context(), caller, "chat")
	require.ErrorIs(t, err, lost)
	require.Empty(t, b.paid)
}
