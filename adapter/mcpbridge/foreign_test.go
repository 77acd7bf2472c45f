package mcpbridge_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// recording returns a server whose tool "edit" has that schema, and the arguments that it got.
func recording(input string) (*mcp.Server, *[]string) {
	server, got := newServer(nil), new([]string)
	server.AddTool(&mcp.Tool{Name: "edit", InputSchema: raw(input)}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		*got = append(*got, string(req.Params.Arguments))
		return &mcp.CallToolResult{Content: texts("ok")}, nil
	})
	return server, got
}

const editSchema = `{"type":"object","properties":{"dryRun":{"type":"boolean"},"note":{"type":["string","null"],"default":null},
	"owner":{"type":"string","enum":["ann"],"nullable":true}}}`

func TestAnImportSendsWhatItsServerMeans(t *testing.T) {
	for arguments, want := range map[string]string{
		`{}`: `{}`, `{"note":null}`: `{"note":null}`, `{"owner":null}`: `{"owner":null}`, `{"other":1}`: `{"other":1}`,
		`{"dry_run":true}`: "", `{"Dry-Run":true}`: "", `{"dryRun":true,"dry_run":true}`: `{"dryRun":true,"dry_run":true}`,
	} {
		server, got := recording(editSchema)
		result := imported(t, link{revision: newest}.connect(t, server, nil), sideeffect.ReadOnly, mcpbridge.ImportOptions{})(arguments)
		require.Equal(t, want, strings.Join(*got, ""))
		require.Equal(t, want == "", strings.Contains(result.Text(), `did you mean \"dryRun\"`), result.Text())
	}
	server, _ := recording(editSchema)
	closed := imported(t, link{revision: newest}.connect(t, server, nil), sideeffect.ReadOnly, mcpbridge.ImportOptions{CloseObjects: true})
	require.Equal(t, errors.KindValidation, errors.KindOf(closed(`{"other":1}`).Err))
}

func TestAnImportedResultReachesTheModelOnce(t *testing.T) {
	const output = `{"type":"object","properties":{"at":{"type":"string","format":"date-time"},"by":{"type":"string","nullable":true},"result":{}}}`
	blob := &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "file:a", MIMEType: "text/csv; charset=latin1", Blob: []byte("caf\xe9")}}
	for want, result := range map[string]*mcp.CallToolResult{
		`{"at":"2026-01-02T03:04:05","by":null}`: {StructuredContent: raw(`{"at":"2026-01-02T03:04:05","by":null}`)},
		`{"result":"long text"}`:                 {StructuredContent: raw(`{"result":"long text"}`), Content: texts("long text")},
		`{"result":[{"a":1},2]}` + "\n\nmore":    {StructuredContent: raw(`{"result":[{"a":1},2]}`), Content: texts(`{ "a": 1 }`, "2", "more")},
		"{}\n\nResource <file:a>\ncafé":          {StructuredContent: raw(`{}`), Content: []mcp.Content{blob}},
	} {
		session, _ := foreign(t, raw(output), result, nil)
		require.Equal(t, want, imported(t, session, sideeffect.ReadOnly, mcpbridge.ImportOptions{})(`{}`).Text())
	}
	session, _ := foreign(t, raw(output), &mcp.CallToolResult{StructuredContent: raw(`{"at":1}`)}, nil)
	require.Equal(t, errors.NextDoNotRetry, errors.EnvelopeOf(imported(t, session, sideeffect.ReadOnly, mcpbridge.ImportOptions{})(`{}`).Err).Next)
}

func TestClassifyIsAskedAboutAServersError(t *testing.T) {
	session, _ := foreign(t, nil, &mcp.CallToolResult{IsError: true, Content: texts("no such file")}, nil)
	tools, err := mcpbridge.Import(t.Context(), session, mcpbridge.ImportOptions{Configure: func(_ *mcp.Tool, s *rawSpec) {
		s.Name, s.Effect, s.Recovery = "move", sideeffect.Reversible, "Move it back."
		s.Classify = func(err error) *errors.Error { return errors.Business("missing", err.Error()) }
	}})
	require.NoError(t, err)
	result := executor(t, toolcontract.Config{Tools: tools}).Execute(t.Context(), ann, contract.Call{Name: "move", Arguments: raw(`{}`)})
	require.EqualError(t, result.Err, "business (missing): no such file")
}

// behind connects to the server through a proxy that may answer a tools/call itself.
func behind(t *testing.T, revision string, server *mcp.Server, answers func(w http.ResponseWriter, body []byte) bool) (*mcp.ClientSession, *httptest.Server) {
	next := mcpbridge.HTTPHandler(server, nil)
	proxy := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); !bytes.Contains(body, []byte("tools/call")) || !answers(w, body) {
			next.ServeHTTP(w, r)
		}
	}))
	return link{revision, true}.dial(t, &mcp.StreamableClientTransport{Endpoint: proxy.URL, HTTPClient: proxy.Client(), DisableStandaloneSSE: true}, nil), proxy
}

func TestAWriteThatTheServerTurnedAwayIsReleased(t *testing.T) {
	for status, kind := range map[int]errors.Kind{0: errors.KindDependency, 401: errors.KindAuthorization, 404: errors.KindDependency, 429: errors.KindDependency, 502: errors.KindUnknown} {
		for _, body := range []string{"No.", `{"jsonrpc":"2.0","id":1,"error":{"code":-32001,"message":"No."}}`} {
			server, _ := recording(editSchema)
			session, proxy := behind(t, "2025-11-25", server, func(w http.ResponseWriter, _ []byte) bool {
				http.Error(w, body, status)
				return true
			})
			write := imported(t, session, sideeffect.Reversible, mcpbridge.ImportOptions{})
			if status == 0 {
				proxy.Close()
				proxy.Client().Transport = new(http.Transport) // On a connection that is just closing, a write is rightly unknown.
			}
			result := write(`{}`)
			require.Equal(t, kind, errors.KindOf(result.Err), "%d %s: %v", status, body, errors.Unwrap(result.Err))
		}
	}
}

func TestAnotherCallsRefusalDoesNotReleaseARunningWrite(t *testing.T) {
	running, end := make(chan struct{}), make(chan struct{})
	defer close(end)
	server, _ := recording(editSchema)
	session, _ := behind(t, "2025-11-25", server, func(w http.ResponseWriter, body []byte) bool {
		if bytes.Contains(body, []byte("second")) {
			http.Error(w, "No.", http.StatusUnauthorized)
			return true
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush()
		close(running)
		<-end
		return true
	})
	first, second := imported(t, session, sideeffect.Reversible, mcpbridge.ImportOptions{}), imported(t, session, sideeffect.Reversible, mcpbridge.ImportOptions{})
	go func() { <-running; second(`{"note":"second"}`) }()
	require.Equal(t, errors.KindUnknown, errors.KindOf(first(`{}`).Err))
}

func TestAHeaderThatWasForgottenAfterAListChangeIsLearntAgain(t *testing.T) {
	server, got := recording(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)
	changed := make(chan struct{}, 8)
	session := link{newest, true}.connect(t, server, &mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} }})
	write := imported(t, session, sideeffect.Reversible, mcpbridge.ImportOptions{})
	server.AddTool(&mcp.Tool{Name: "other", InputSchema: raw(`{"type":"object"}`)}, nil)
	<-changed
	require.NoError(t, write(`{"region":"eu"}`).Err)
	require.Len(t, *got, 1)
}

func TestASecondMountReplacesTheOneThatItOverlaps(t *testing.T) {
	server, _ := serve(t, echo("kept"), echo("revoked"))
	require.NoError(t, mcpbridge.Mount(server, executor(t, toolcontract.Config{Tools: []*contract.Tool{echo("apart")}}), as(ann)))
	require.NoError(t, mcpbridge.Mount(server, executor(t, toolcontract.Config{Tools: []*contract.Tool{echo("kept")}}), as(ann)))
	session := link{revision: newest}.connect(t, server, nil)
	require.Contains(t, refused(t, session, params("revoked", `{}`)), "unknown tool")
	require.False(t, call(t, session, params("kept", `{}`)).IsError)
	require.False(t, call(t, session, params("apart", `{}`)).IsError)
}

func TestAWriteWhoseResultIsTooLargeStillSaysThatItHappened(t *testing.T) {
	tool, effects := pay(sideeffect.NoConsent, func(s *rawSpec) {
		paid := s.Handler
		s.Identity = func(raw) string { return "one" }
		s.Handler = func(ctx context.Context, _ raw) (raw, error) {
			return paid(ctx, raw(`{"a":"`+strings.Repeat("<", 2<<20)+`"}`))
		}
	})
	server, _ := serve(t, tool)
	envelope := failed(t, call(t, link{revision: newest}.connect(t, server, nil), params("pay", `{}`)))
	require.Contains(t, envelope.Message, "its effect happened")
	require.Equal(t, errors.NextDoNotRetry, envelope.Next)
	require.EqualValues(t, 1, effects.Load())
}
