package eino_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/schema"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/eino"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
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

func TestAConversationTakesTenThousandMessages(t *testing.T) {
	b := newBank(t, scripted(obey))
	b.ask("1", "Hello.")

	// To send them all would take long, so the receipts of all but the last are put into the store.
	backend := store.BackendOf(b.config.Store)
	entries, err := backend.Entries(t.Context(), store.EntryPage{Prefix: store.AgentEntry, Limit: 1})
	require.NoError(t, err)
	entry := entries[0]
	entry.Facts = bytes.Replace(entry.Facts, []byte(`"Receipts":[`), []byte(`"Receipts":[`+strings.Repeat(`"a",`, 9_998)), 1)
	entry.TTL = time.Hour
	_, err = backend.Apply(t.Context(), store.Change{Entries: []store.Entry{entry}})
	require.NoError(t, err)

	answered := b.ask("last", "Goodbye.")
	_, err = b.try("one more", "Wait.")
	require.Equal(t, errors.CodeTooLarge, errors.CodeOf(err))
	require.Equal(t, answered, b.ask("last", "Goodbye."), "a second delivery is not a new message")
}

func TestAnAgentDoesNotRunInsideAToolsHandler(t *testing.T) {
	b := newBank(t, scripted(obey))
	inner := b.node()
	var asked, resumed error
	b.config.Tools = append(b.config.Tools, contract.MustNew(contract.Spec[struct{}, string]{
		Name: "consult", Description: "Asks another agent.", Effect: sideeffect.ReadOnly,
		Handler: func(ctx context.Context, _ struct{}) (string, error) {
			_, asked = inner.Ask(ctx, caller, "inner", eino.Message{ID: "1", Text: `tip {"cents":5}`})
			_, resumed = inner.Resume(ctx, caller, "inner")
			return "consulted", nil
		},
	}))
	b.ask("1", "consult {}")
	require.ErrorContains(t, asked, "inside a tool's handler")
	require.ErrorContains(t, resumed, "inside a tool's handler")

	status, err := inner.Resume(t.Context(), caller, "inner")
	require.NoError(t, err)
	require.Zero(t, status, "the message was not stored")
	require.Empty(t, b.paid)
}

// allowsOne is a handler that lets one call through and answers the others itself, as a rate limit would.
type allowsOne struct {
	adk.BaseChatModelAgentMiddleware
	seen int
}

func (h *allowsOne) WrapInvokableToolCall(_ context.Context, next adk.InvokableToolCallEndpoint, _ *adk.ToolContext) (adk.InvokableToolCallEndpoint, error) {
	return func(ctx context.Context, arguments string, options ...tool.Option) (string, error) {
		h.seen++
		if h.seen > 1 {
			return "blocked, so try again", nil
		}
		return next(ctx, arguments, options...)
	}, nil
}

func TestAHandlerCannotAnswerACallThatHasRun(t *testing.T) {
	b := newBank(t, scripted(obey))
	b.agent.Agent.Handlers = []adk.ChatModelAgentMiddleware{&allowsOne{}}
	status, err := b.try("1", `tip {"cents":5}`)
	require.Equal(t, []int64{5}, b.paid)
	require.Empty(t, status.Answer)
	require.ErrorContains(t, err, "answered")

	require.Contains(t, b.ask("2", "Did it work?").Answer, "paid 5")
	require.Equal(t, []int64{5}, b.paid)
}
