package mcpbridge_test

import (
	"context"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// interrupted returns a payment whose handler calls interrupt, and then works for that long unless it is cancelled.
func interrupted(interrupt func(), work time.Duration) (tool *contract.Tool, ended <-chan error) {
	end := make(chan error, 2)
	tool, _ = pay(sideeffect.NoConsent, func(s *rawSpec) {
		s.Identity = func(raw) string { return "order" }
		s.Handler = func(ctx context.Context, in raw) (raw, error) {
			interrupt()
			select {
			case <-ctx.Done():
			case <-time.After(work):
			}
			end <- ctx.Err()
			return in, ctx.Err()
		}
	})
	return tool, end
}

func TestAWriteOutlivesItsHTTPStream(t *testing.T) {
	ctx, drop := context.WithCancel(t.Context())
	requests := make(chan context.Context, 1)
	tool, ended := interrupted(func() { drop(); <-(<-requests).Done() }, 50*time.Millisecond)
	server, _ := serve(t, tool)
	handler := mcpbridge.HTTPHandler(server, nil)
	web := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Name") == "pay" {
			requests <- r.Context()
		}
		handler.ServeHTTP(w, r)
	}))
	_, err := link{revision: newest}.dial(t, &mcp.StreamableClientTransport{Endpoint: web.URL}, nil).CallTool(ctx, params("pay", `{}`))
	require.ErrorIs(t, err, context.Canceled)
	require.NoError(t, <-ended)

	resent := call(t, link{newest, true}.connect(t, server, nil), params("pay", `{}`))
	require.Equal(t, true, resent.Meta[mcpbridge.MetaReplayed])
}

func TestAWriteOutlivesItsPipe(t *testing.T) {
	for _, revision := range []string{"2025-11-25", newest} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			tool, ended := interrupted(func() { _ = near.Close() }, time.Second)
			server, _ := serve(t, tool)
			_, err := server.Connect(t.Context(), &mcp.IOTransport{Reader: far, Writer: far}, nil)
			require.NoError(t, err)
			_, err = link{revision: revision}.dial(t, &mcp.IOTransport{Reader: near, Writer: near}, nil).CallTool(t.Context(), params("pay", `{}`))
			require.Error(t, err)
			require.NoError(t, <-ended)
		})
	}
}

func TestAnExplicitCancellationReachesAWrite(t *testing.T) {
	for _, l := range []link{{"2025-11-25", false}, {"2025-11-25", true}, {newest, false}} {
		ctx, cancel := context.WithCancel(t.Context())
		tool, ended := interrupted(cancel, 30*time.Second)
		server, _ := serve(t, tool)
		_, err := l.connect(t, server, nil).CallTool(ctx, params("pay", `{}`))
		require.ErrorIs(t, err, context.Canceled)
		require.ErrorIs(t, <-ended, context.Canceled)
	}
}
