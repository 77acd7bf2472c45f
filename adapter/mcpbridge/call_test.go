package mcpbridge_test

import (
	"context"
	"math"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type account struct {
	ID int64 `json:"id" minimum:"1"`
}

func getAccount() *contract.Tool {
	return contract.MustNew(contract.Spec[account, account]{
		Name: "get", Description: "Gets an account.", Effect: sideeffect.ReadOnly,
		Handler: func(_ context.Context, in account) (account, error) {
			if in.ID == 13 {
				return in, errors.New("hunter2")
			}
			return in, nil
		},
	})
}

func TestOnlyAMalformedRequestIsAProtocolError(t *testing.T) {
	everyLink(t, func(t *testing.T, l link) {
		server, _ := serve(t, getAccount())
		session := l.connect(t, server, nil)

		result := call(t, session, params("get", `{"id":9007199254740993}`))
		require.Equal(t, `{"id":9007199254740993}`, firstText(result))
		require.Contains(t, result.StructuredContent, "id")
		require.Equal(t, "/id", failed(t, call(t, session, params("get", `{"id":0}`))).Violations[0].Pointer)
		require.Equal(t, "invalid_arguments", failed(t, call(t, session, params("get", `{"id":1,"id":2}`))).Code)
		result = call(t, session, params("get", `{"id":13}`))
		require.Equal(t, errors.KindUnknown, failed(t, result).Kind)
		require.NotContains(t, marshal(t, result), "hunter2")

		require.Contains(t, refused(t, session, params("get", `[1]`)), "must be an object")
		badKey := params("get", `{"id":1}`)
		badKey.Meta = mcp.Meta{mcpbridge.MetaKey: 7}
		require.Contains(t, refused(t, session, badKey), "must be a string")
	})
}

func everyContent() []contract.Content {
	return []contract.Content{
		contract.Text("note"),
		contract.Image("image/png", []byte{1}),
		contract.Audio("audio/wav", []byte{2}),
		{Type: contract.ContentLink, URI: "file:///a", Name: "a", MIMEType: "text/plain", Text: "about a"},
		{Type: contract.ContentResource, URI: "file:///b", Text: "b"},
		{Type: contract.ContentResource, URI: "file:///c", MIMEType: "application/pdf", Data: []byte{3}},
	}
}

func attaching(s *rawSpec) {
	s.Handler = func(ctx context.Context, in raw) (raw, error) {
		contract.Attach(ctx, everyContent()...)
		return in, nil
	}
}

func TestEveryTypeOfContentPassesThrough(t *testing.T) {
	everyLink(t, func(t *testing.T, l link) {
		server, _ := serve(t, echo("a", attaching))
		require.JSONEq(t, `[
			{"type":"text","text":"{}"},
			{"type":"text","text":"note"},
			{"type":"image","mimeType":"image/png","data":"AQ=="},
			{"type":"audio","mimeType":"audio/wav","data":"Ag=="},
			{"type":"resource_link","uri":"file:///a","name":"a","mimeType":"text/plain","description":"about a"},
			{"type":"resource","resource":{"uri":"file:///b","text":"b"}},
			{"type":"resource","resource":{"uri":"file:///c","mimeType":"application/pdf","blob":"Aw=="}}
		]`, marshal(t, call(t, l.connect(t, server, nil), params("a", `{}`)).Content))
	})
}

func TestProgressPassesThroughAndOnlyRises(t *testing.T) {
	everyLink(t, func(t *testing.T, l link) {
		server, _ := serve(t, echo("a", func(s *rawSpec) {
			s.Handler = func(ctx context.Context, in raw) (raw, error) {
				for _, done := range []float64{0, 2, 2, 1, math.NaN(), math.Inf(1), 3} {
					contract.ReportProgress(ctx, contract.Progress{Done: done, Total: 3, Message: "m"})
				}
				return in, nil
			}
		}))
		heard := make(chan *mcp.ProgressNotificationParams, 10)
		session := l.connect(t, server, &mcp.ClientOptions{
			ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) { heard <- req.Params },
		})
		p := params("a", `{}`)
		call(t, session, p) // It asks for none.
		p.SetProgressToken("p")
		call(t, session, p)
		for _, done := range []float64{0, 2, 3} {
			require.Equal(t, &mcp.ProgressNotificationParams{ProgressToken: "p", Progress: done, Total: 3, Message: "m"}, <-heard)
		}
	})
}

func TestCancellationReachesTheHandler(t *testing.T) {
	everyLink(t, func(t *testing.T, l link) {
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		server, _ := serve(t, echo("a", func(s *rawSpec) {
			s.Handler = func(ctx context.Context, _ raw) (raw, error) {
				cancel()
				<-ctx.Done()
				ended <- ctx.Err()
				return nil, ctx.Err()
			}
		}))
		_, err := l.connect(t, server, nil).CallTool(ctx, params("a", `{}`))
		require.ErrorIs(t, err, context.Canceled)
		require.ErrorIs(t, <-ended, context.Canceled)
	})
}

// losing serves the first tools/call in full, and then breaks the stream before any of its answer is sent.
func losing(server *mcp.Server, armed *atomic.Bool) http.Handler {
	h := mcpbridge.HTTPHandler(server, nil)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && armed.CompareAndSwap(true, false) {
			h.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		h.ServeHTTP(w, r)
	})
}

func TestAnIrreversibleCallResentAfterABrokenStreamHasOneEffect(t *testing.T) {
	for _, revision := range []string{"2025-06-18", "2025-11-25", newest} {
		for _, keyedBy := range []string{"meta", "identity", "approval"} {
			t.Run(revision+" "+keyedBy, func(t *testing.T) {
				tool, effects := pay(sideeffect.NoConsent)
				p := params("pay", `{"n":1}`)
				switch keyedBy {
				case "meta":
					p.Meta = mcp.Meta{mcpbridge.MetaKey: "k"}
				case "identity":
					tool, effects = pay(sideeffect.NoConsent, func(s *rawSpec) { s.Identity = func(in raw) string { return string(in) } })
				default:
					tool, effects = pay(sideeffect.Approval)
				}
				server, exec := serve(t, tool)
				var armed atomic.Bool
				session := link{revision: revision}.dial(t, &mcp.StreamableClientTransport{Endpoint: listen(t, losing(server, &armed)).URL}, nil)
				if keyedBy == "approval" {
					require.NoError(t, exec.Approve(t.Context(), bob, failed(t, call(t, session, p)).Approval))
				}

				armed.Store(true)
				_, err := session.CallTool(t.Context(), p)
				require.Error(t, err)
				require.EqualValues(t, 1, effects.Load())

				result := call(t, session, p)
				require.Equal(t, `{"n":1}`, firstText(result))
				require.Contains(t, marshal(t, result.Content[1]), "Nothing ran again")
				require.Equal(t, true, result.Meta[mcpbridge.MetaReplayed])
				require.NotEmpty(t, result.Meta[mcpbridge.MetaOperation])
				require.EqualValues(t, 1, effects.Load())
			})
		}
	}
}

func TestAnIrreversibleCallWithNothingToKeyItIsRefused(t *testing.T) {
	tool, effects := pay(sideeffect.NoConsent)
	server, _ := serve(t, tool)
	require.Equal(t, "missing_key", failed(t, call(t, link{revision: newest}.connect(t, server, nil), params("pay", `{}`))).Code)
	require.Zero(t, effects.Load())
}
