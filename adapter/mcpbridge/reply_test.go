package mcpbridge_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/contract"
)

func TestNoServerSentEventIsOverOneMiB(t *testing.T) {
	text := strings.Repeat("<", 200_000) // Each takes six bytes on the wire.
	server, _ := serve(t, echo("a", func(s *rawSpec) {
		s.Handler = func(ctx context.Context, _ raw) (raw, error) {
			contract.ReportProgress(ctx, contract.Progress{})
			return raw(`{"text":"` + text + `"}`), nil
		}
	}))
	ours := func(o *mcp.StreamableHTTPOptions) http.Handler { return mcpbridge.HTTPHandler(server, o) }
	for name, c := range map[string]struct {
		handler           http.Handler
		revision          string
		progress, isWhole bool
	}{
		"alone":              {ours(nil), newest, false, true},
		"alone in a session": {ours(nil), "2025-06-18", false, true},
		"after progress":     {ours(nil), newest, true, false},
		"always as JSON":     {ours(&mcp.StreamableHTTPOptions{JSONResponse: true}), "2025-11-25", true, true},
		"resumable":          {ours(&mcp.StreamableHTTPOptions{EventStore: mcp.NewMemoryEventStore(nil)}), "2025-11-25", false, false},
		"the SDK's handler":  {mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil), "2025-11-25", false, false},
	} {
		t.Run(name, func(t *testing.T) {
			transport := &mcp.StreamableClientTransport{Endpoint: listen(t, c.handler).URL, MaxEventSize: 1 << 20}
			p := params("a", `{}`)
			if c.progress {
				p.SetProgressToken("p")
			}
			result := call(t, link{revision: c.revision}.dial(t, transport, nil), p)
			if c.isWhole {
				require.Equal(t, map[string]any{"text": text}, result.StructuredContent)
				return
			}
			require.Equal(t, "result_too_large", failed(t, result).Code)
			require.Contains(t, result.Content[1].(*mcp.TextContent).Text, `"_cut"`)
		})
	}
}
