package mcpbridge

import (
	"bytes"
	"cmp"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// HTTPHandler serves streamable HTTP to clients of every revision at one URL.
//
// The SDK's own handler serves 2026-07-28 only when it is stateless, and then
// cannot ask older clients to confirm or hear them cancel. This one keeps
// sessions for the older clients, so with several servers their requests must
// return to the same one. It also sends a large response as plain JSON, because
// some clients refuse a large server-sent event.
//
// o may be nil. Its Stateless and PropagateRequestCancellation are decided
// here, and its SessionTimeout is an hour when zero. The handler authenticates
// nobody: put it behind the SDK's auth.RequireBearerToken.
func HTTPHandler(server *mcp.Server, o *mcp.StreamableHTTPOptions) http.Handler {
	older := *cmp.Or(o, &mcp.StreamableHTTPOptions{})
	newer := older
	older.Stateless, older.SessionTimeout = false, cmp.Or(older.SessionTimeout, time.Hour)
	newer.Stateless, newer.PropagateRequestCancellation = true, true
	newer.EventStore = nil // That revision cannot resume a stream.

	get := func(*http.Request) *mcp.Server { return server }
	sessions, stateless := mcp.NewStreamableHTTPHandler(get, &older), mcp.NewStreamableHTTPHandler(get, &newer)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		revision := r.Header.Get("Mcp-Protocol-Version")
		handler, options := sessions, &older
		if revision >= firstStateless {
			handler, options = stateless, &newer
		}
		r = r.Clone(r.Context())
		switch {
		case options.JSONResponse:
			r.Header.Set(framingHeader, framingJSON)
		case r.Method == http.MethodPost && revision >= firstWithoutBatches && options.EventStore == nil:
			r.Header.Set(framingHeader, framingJSONIfFirst)
			w = &largeAsJSON{ResponseWriter: w}
		default:
			r.Header.Del(framingHeader)
		}
		handler.ServeHTTP(w, r)
	})
}

// firstWithoutBatches is the revision from which a POST has one response at most.
const firstWithoutBatches = "2025-06-18"

// framingHeader tells the bridge how HTTPHandler will send a large response. A request's
// header is all that the SDK passes from an HTTP request to a call in a session.
const (
	framingHeader = "Toolcontract-Framing"
	framingJSON   = "json"
	// framingJSONIfFirst holds only while no other message has opened an event stream.
	framingJSONIfFirst = "json-if-first"
)

// largeAsJSON turns an event stream into a JSON body, if its first event is a large response.
// The SDK writes each event with one call of Write.
type largeAsJSON struct {
	http.ResponseWriter
	hasBegun bool
}

func (w *largeAsJSON) Write(event []byte) (int, error) {
	isFirst := !w.hasBegun
	w.hasBegun = true
	if !isFirst || len(event) < maxEventBytes/2 {
		return w.ResponseWriter.Write(event)
	}
	body, isMessage := bytes.CutPrefix(event, []byte("event: message\ndata: "))
	if !isMessage || !isResponse(body) {
		return w.ResponseWriter.Write(event)
	}
	w.Header().Set("Content-Type", "application/json")
	if _, err := w.ResponseWriter.Write(body); err != nil {
		return 0, err
	}
	return len(event), nil
}

func isResponse(text []byte) bool {
	message, err := jsonrpc.DecodeMessage(text)
	_, ok := message.(*jsonrpc.Response)
	return err == nil && ok
}

func (w *largeAsJSON) WriteHeader(status int) {
	w.hasBegun = true
	w.ResponseWriter.WriteHeader(status)
}

// FlushError serves http.ResponseController. A flush sends the headers.
func (w *largeAsJSON) FlushError() error {
	w.hasBegun = true
	return http.NewResponseController(w.ResponseWriter).Flush()
}

// Unwrap serves http.ResponseController.
func (w *largeAsJSON) Unwrap() http.ResponseWriter { return w.ResponseWriter }
