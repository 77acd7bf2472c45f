package mcpbridge_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type (
	raw     = json.RawMessage
	rawSpec = contract.Spec[raw, raw]
)

const newest = "2026-07-28"

var (
	ann = contract.Caller{ID: "ann", Scopes: []string{"pay", "approve:pay"}}
	bob = contract.Caller{ID: "bob", Scopes: []string{"pay", "approve:pay"}}
)

// link is one way for a client to reach a server.
type link struct {
	revision string
	http     bool
}

func everyLink(t *testing.T, test func(*testing.T, link)) {
	for _, revision := range []string{"2025-06-18", "2025-11-25", newest} {
		t.Run(revision+" stream", func(t *testing.T) { test(t, link{revision, false}) })
		t.Run(revision+" http", func(t *testing.T) { test(t, link{revision, true}) })
	}
}

func (l link) connect(t *testing.T, server *mcp.Server, o *mcp.ClientOptions) *mcp.ClientSession {
	if l.http {
		return l.dial(t, &mcp.StreamableClientTransport{Endpoint: listen(t, mcpbridge.HTTPHandler(server, nil)).URL}, o)
	}
	near, far := mcp.NewInMemoryTransports()
	_, err := server.Connect(t.Context(), far, nil)
	require.NoError(t, err)
	return l.dial(t, near, o)
}

func (l link) dial(t *testing.T, transport mcp.Transport, o *mcp.ClientOptions) *mcp.ClientSession {
	client := mcp.NewClient(&mcp.Implementation{Name: "bob", Version: "1"}, o)
	session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: l.revision})
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	require.Equal(t, l.revision, session.InitializeResult().ProtocolVersion)
	return session
}

func listen(t *testing.T, h http.Handler) *httptest.Server {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server
}

func newServer(o *mcp.ServerOptions) *mcp.Server {
	return mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, o)
}

func executor(t *testing.T, c toolcontract.Config) *toolcontract.Executor {
	c.Store = store.WithManualSweeps(toolcontract.NewMemoryStore())
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	exec, err := toolcontract.New(c)
	require.NoError(t, err)
	return exec
}

func as(caller contract.Caller) mcpbridge.Options {
	return mcpbridge.Options{Caller: func(context.Context, mcp.Request) (contract.Caller, error) { return caller, nil }}
}

func mount(t *testing.T, exec *toolcontract.Executor, o mcpbridge.Options) *mcp.Server {
	server := newServer(nil)
	require.NoError(t, mcpbridge.Mount(server, exec, o))
	return server
}

// serve returns a server of these tools, at which everyone is ann.
func serve(t *testing.T, tools ...*contract.Tool) (*mcp.Server, *toolcontract.Executor) {
	exec := executor(t, toolcontract.Config{Tools: tools})
	return mount(t, exec, as(ann)), exec
}

// echo returns a read-only tool that gives its arguments back, unless change says otherwise.
func echo(name string, change ...func(*rawSpec)) *contract.Tool {
	spec := rawSpec{
		Name: name, Description: "Echoes.", Effect: sideeffect.ReadOnly, Recovery: "Undo it.", InputSchema: raw(`{"type":"object"}`),
		Handler: func(_ context.Context, in raw) (raw, error) { return in, nil },
	}
	for _, f := range change {
		f(&spec)
	}
	return contract.MustNew(spec)
}

// pay returns an irreversible tool with no Identity, and the count of its effects.
func pay(consent sideeffect.Consent, change ...func(*rawSpec)) (*contract.Tool, *atomic.Int32) {
	effects := new(atomic.Int32)
	return echo("pay", append([]func(*rawSpec){func(s *rawSpec) {
		s.Effect, s.Scopes = sideeffect.Irreversible, []string{"pay"}
		s.Consent = func(raw) sideeffect.Consent { return consent }
		s.Describe = func(context.Context, raw) (string, error) { return "Pay Acme", nil }
		s.Handler = func(_ context.Context, in raw) (raw, error) {
			effects.Add(1)
			return in, nil
		}
	}}, change...)...), effects
}

func params(name, arguments string) *mcp.CallToolParams {
	return &mcp.CallToolParams{Name: name, Arguments: raw(arguments)}
}

func call(t *testing.T, session *mcp.ClientSession, p *mcp.CallToolParams) *mcp.CallToolResult {
	t.Helper()
	result, err := session.CallTool(t.Context(), p)
	require.NoError(t, err)
	return result
}

func firstText(result *mcp.CallToolResult) string { return result.Content[0].(*mcp.TextContent).Text }

// failed checks the form of a failure, and returns its envelope.
func failed(t *testing.T, result *mcp.CallToolResult) errors.Envelope {
	t.Helper()
	require.True(t, result.IsError)
	require.Nil(t, result.StructuredContent)
	require.JSONEq(t, firstText(result), marshal(t, map[string]any{"error": result.Meta[mcpbridge.MetaError]}))
	var body struct{ Error errors.Envelope }
	require.NoError(t, json.Unmarshal([]byte(firstText(result)), &body))
	return body.Error
}

// refused checks that a call is a JSON-RPC error, and returns its message.
func refused(t *testing.T, session *mcp.ClientSession, p *mcp.CallToolParams) string {
	t.Helper()
	_, err := session.CallTool(t.Context(), p)
	wire, ok := errors.AsType[*jsonrpc.Error](err)
	require.True(t, ok, "got %v", err)
	require.EqualValues(t, jsonrpc.CodeInvalidParams, wire.Code)
	return wire.Message
}

func marshal(t *testing.T, v any) string {
	text, err := json.Marshal(v)
	require.NoError(t, err)
	return string(text)
}
