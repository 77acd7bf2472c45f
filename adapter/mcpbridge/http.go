package mcpbridge

import (
	"cmp"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// HTTPHandler serves streamable HTTP to clients of every revision at one URL.
//
// The SDK's own handler serves 2026-07-28 only when it is stateless, and then
// cannot ask older clients to confirm or hear them cancel. This one keeps
// sessions for the older clients, so with several servers their requests must
// return to the same one.
//
// o may be nil. Its Stateless and PropagateRequestCancellation are decided
// here, and its SessionTimeout is an hour when zero. The handler authenticates
// nobody: put it behind the SDK's auth.RequireBearerToken.
func HTTPHandler(server *mcp.Server, o *mcp.StreamableHTTPOptions) http.Handler {
	older := *cmp.Or(o, &mcp.StreamableHTTPOptions{})
	newer := older
	older.Stateless, older.SessionTimeout = false, cmp.Or(older.SessionTimeout, time.Hour)
	newer.Stateless, newer.PropagateRequestCancellation = true, true

	get := func(*http.Request) *mcp.Server { return server }
	sessions, stateless := mcp.NewStreamableHTTPHandler(get, &older), mcp.NewStreamableHTTPHandler(get, &newer)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") >= firstStateless {
			stateless.ServeHTTP(w, r)
		} else {
			sessions.ServeHTTP(w, r)
		}
	})
}
