package mcpbridge_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// imported imports a server's one tool with that effect, and returns a function that calls it, always under one key.
func imported(t *testing.T, session *mcp.ClientSession, effect sideeffect.Class, o mcpbridge.ImportOptions) func(arguments string) contract.Result {
	o.Configure = func(_ *mcp.Tool, s *rawSpec) { s.Effect, s.Recovery = effect, "Undo it." }
	tools, err := mcpbridge.Import(t.Context(), session, o)
	require.NoError(t, err)
	exec := executor(t, toolcontract.Config{Tools: tools})
	return func(arguments string) contract.Result {
		return exec.Execute(t.Context(), ann, contract.Call{Name: tools[0].Definition().Name, Arguments: raw(arguments), Key: "k"})
	}
}

// foreign connects to a server that owes nothing to the bridge, and counts its calls.
func foreign(t *testing.T, outputSchema any, result *mcp.CallToolResult, err error) (*mcp.ClientSession, *atomic.Int32) {
	server, calls := newServer(nil), new(atomic.Int32)
	server.AddTool(&mcp.Tool{Name: "a.b", InputSchema: raw(`{"type":"object","properties":{"n":{"type":"integer"}}}`), OutputSchema: outputSchema},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			calls.Add(1)
			return result, err
		})
	return link{revision: "2025-11-25"}.connect(t, server, nil), calls
}

func texts(texts ...string) (blocks []mcp.Content) {
	for _, text := range texts {
		blocks = append(blocks, &mcp.TextContent{Text: text})
	}
	return blocks
}

func TestAMountedToolComesBackWhole(t *testing.T) {
	everyLink(t, func(t *testing.T, l link) {
		server, _ := serve(t, echo("a", attaching))
		result := imported(t, l.connect(t, server, nil), sideeffect.ReadOnly, mcpbridge.ImportOptions{})(`{"id":9007199254740993}`)
		require.NoError(t, result.Err)
		require.Equal(t, `{"id":9007199254740993}`, string(result.Output))
		require.Equal(t, everyContent(), result.Content)
	})
}

func TestInvalidArgumentsNeverReachTheServer(t *testing.T) {
	session, calls := foreign(t, nil, &mcp.CallToolResult{}, nil)
	require.Equal(t, "invalid_arguments", errors.CodeOf(imported(t, session, sideeffect.ReadOnly, mcpbridge.ImportOptions{})(`{"n":"many"}`).Err))
	require.Zero(t, calls.Load())
}

// sdkKeepsDigits reports whether the SDK reads structured content without rounding it, as v1.9.1 does and v1.8.0 does not.
func sdkKeepsDigits(t *testing.T) bool {
	var result mcp.CallToolResult
	require.NoError(t, result.UnmarshalJSON([]byte(`{"structuredContent":1}`)))
	_, isFloat := result.StructuredContent.(float64)
	return !isFloat
}

func TestAWriteWhoseAnswerIsOnlyNullIsUnknown(t *testing.T) {
	session, _ := foreign(t, nil, &mcp.CallToolResult{StructuredContent: raw(`null`)}, nil)
	require.Equal(t, "remote_empty", errors.CodeOf(imported(t, session, sideeffect.Reversible, mcpbridge.ImportOptions{})(`{}`).Err))
}

func TestOutputIsValidAndExactOrRefused(t *testing.T) {
	typed, big := raw(`{"type":"object","properties":{"n":{"type":"integer"}}}`), `{"n":9007199254740993}`
	ifRounded, codeIfRounded := "", "inexact_number"
	if sdkKeepsDigits(t) {
		ifRounded, codeIfRounded = big, ""
	}
	for name, c := range map[string]struct {
		schema       any
		result       mcp.CallToolResult
		output, code string
	}{
		"text alone":          {nil, mcp.CallToolResult{Content: texts("a", "b")}, `{"text":"a\n\nb"}`, ""},
		"structured alone":    {typed, mcp.CallToolResult{StructuredContent: raw(`{"n":9007199254740991}`)}, `{"n":9007199254740991}`, ""},
		"exact from its text": {typed, mcp.CallToolResult{StructuredContent: raw(big), Content: texts("Done.", big)}, big, ""},
		"text that differs":   {typed, mcp.CallToolResult{StructuredContent: raw(`{"n":1}`), Content: texts(`{"n":2}`)}, `{"n":1}`, ""},
		"rounded":             {typed, mcp.CallToolResult{StructuredContent: raw(big)}, ifRounded, codeIfRounded},
		"text beside null":    {nil, mcp.CallToolResult{StructuredContent: raw(`null`), Content: texts("a")}, `{"text":"a"}`, ""},
		"invalid":             {typed, mcp.CallToolResult{StructuredContent: raw(`{"n":"x"}`)}, "", "invalid_output"},
		"missing":             {typed, mcp.CallToolResult{Content: texts("Done.")}, "", "invalid_output"},
	} {
		session, _ := foreign(t, c.schema, &c.result, nil)
		result := imported(t, session, sideeffect.ReadOnly, mcpbridge.ImportOptions{})(`{}`)
		require.Equal(t, []string{c.output, c.code}, []string{string(result.Output), errors.CodeOf(result.Err)}, name)
	}
}

func TestAFailurePromisesNothingAboutAWrite(t *testing.T) {
	claim := mcp.Meta{mcpbridge.MetaError: errors.EnvelopeOf(errors.Business("declined", "Nothing changed."))}
	for _, c := range []struct {
		result *mcp.CallToolResult
		err    error
		read   string
	}{
		{&mcp.CallToolResult{IsError: true, Content: texts("no such city"), Meta: claim}, nil, "business (remote_error): The call failed. The server says: no such city"},
		{nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "bad"}, "validation (remote_refused)"},
		{nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "bad"}, "dependency (remote_unavailable)"},
	} {
		session, calls := foreign(t, nil, c.result, c.err)
		write := imported(t, session, sideeffect.Reversible, mcpbridge.ImportOptions{})
		for range 2 {
			require.Equal(t, errors.KindUnknown, errors.KindOf(write(`{}`).Err))
		}
		require.EqualValues(t, 1, calls.Load())
		require.ErrorContains(t, imported(t, session, sideeffect.ReadOnly, mcpbridge.ImportOptions{})(`{}`).Err, c.read)
	}
}

func TestATrustedServersRefusalReleasesAWrite(t *testing.T) {
	tool, effects := pay(sideeffect.Approval)
	server, remote := serve(t, tool)
	write := imported(t, link{revision: newest}.connect(t, server, nil), sideeffect.Reversible, mcpbridge.ImportOptions{TrustErrors: true})
	require.ErrorIs(t, write(`{}`).Err, errors.Authorization("approval_required", ""))
	pending, err := remote.Pending(t.Context(), bob)
	require.NoError(t, err)
	require.NoError(t, remote.Approve(t.Context(), bob, pending[0].ID))
	require.NoError(t, write(`{}`).Err)
	require.EqualValues(t, 1, effects.Load())
}

func TestABrokenConnectionLeavesAWriteUnknown(t *testing.T) {
	for _, trusted := range []bool{false, true} {
		tool, effects := pay(sideeffect.NoConsent)
		server, _ := serve(t, tool)
		var armed atomic.Bool
		session := link{revision: newest}.dial(t, &mcp.StreamableClientTransport{Endpoint: listen(t, losing(server, &armed)).URL}, nil)
		tools, err := mcpbridge.Import(t.Context(), session, mcpbridge.ImportOptions{
			Effects:   map[string]sideeffect.Class{"pay": sideeffect.Reversible},
			Configure: func(_ *mcp.Tool, s *rawSpec) { s.Idempotent = trusted },
		})
		require.NoError(t, err)
		exec, request := executor(t, toolcontract.Config{Tools: tools}), contract.Call{Name: "pay", Arguments: raw(`{}`)}

		armed.Store(true)
		require.Equal(t, "outcome_unknown", errors.CodeOf(exec.Execute(t.Context(), ann, request).Err))
		// Where it may run again, it does so under the same key, which the server knows.
		require.Equal(t, trusted, exec.Execute(t.Context(), ann, request).Err == nil)
		require.EqualValues(t, 1, effects.Load())
	}
}

func TestAWriteAfterTheSessionsEndIsReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		session, calls := foreign(t, nil, &mcp.CallToolResult{}, nil)
		write := imported(t, session, sideeffect.Reversible, mcpbridge.ImportOptions{})
		require.NoError(t, session.Close())
		synctest.Wait()
		require.ErrorIs(t, write(`{}`).Err, errors.Dependency("remote_unavailable", ""))
		require.Zero(t, calls.Load())
	})
}

// deferring is a result of a type that the SDK does not know.
type deferring struct {
	mcp.ResultBase
	ResultType string        `json:"resultType"`
	Content    []mcp.Content `json:"content"`
}

func TestAnAnswerThatIsNotFinalIsNoSuccess(t *testing.T) {
	for resultType, want := range map[string]errors.Kind{"complete": "", "task": errors.KindUnknown} {
		server, _ := serve(t, echo("a"))
		server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
				if method == "tools/call" {
					return &deferring{ResultType: resultType, Content: texts("ok")}, nil
				}
				return next(ctx, method, req)
			}
		})
		write := imported(t, link{revision: newest}.connect(t, server, nil), sideeffect.Reversible, mcpbridge.ImportOptions{})
		require.Equal(t, want, errors.KindOf(write(`{}`).Err), resultType)
	}
}

func TestAnEmptyAnswerIsNoSuccessOfAWrite(t *testing.T) {
	session, calls := foreign(t, nil, &mcp.CallToolResult{}, nil)
	write := imported(t, session, sideeffect.Reversible, mcpbridge.ImportOptions{})
	for range 2 {
		require.Equal(t, errors.KindUnknown, errors.KindOf(write(`{}`).Err))
	}
	require.EqualValues(t, 1, calls.Load())
	require.NoError(t, imported(t, session, sideeffect.ReadOnly, mcpbridge.ImportOptions{})(`{}`).Err)
}

func TestMethodNotFoundReleasesAWriteOnlyInTheFirstRound(t *testing.T) {
	for _, c := range []struct {
		link
		hasBegun bool
		want     errors.Kind
	}{
		{link{"2025-11-25", true}, false, errors.KindDependency},
		{link{"2025-11-25", false}, false, errors.KindDependency},
		{link{newest, true}, false, errors.KindDependency},
		{link{newest, true}, true, errors.KindUnknown},
		{link{newest, false}, true, errors.KindUnknown},
	} {
		server := newServer(nil)
		server.AddTool(&mcp.Tool{Name: "a", InputSchema: raw(`{"type":"object"}`)}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if c.hasBegun && req.Params.RequestState == "" {
				return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{}, RequestState: "begun"}, nil
			}
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "a task is required"}
		})
		write := imported(t, c.connect(t, server, nil), sideeffect.Reversible, mcpbridge.ImportOptions{})
		require.Equal(t, c.want, errors.KindOf(write(`{}`).Err), c)
	}
}
