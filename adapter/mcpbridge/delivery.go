package mcpbridge

import (
	"context"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
)

// watchedSession knows what the SDK's errors do not say: it gives the same error
// for a call that it never sent as for one that the end of the session cut short.
type watchedSession struct {
	*mcp.ClientSession
	ended atomic.Bool
	// overHTTP is set once a call has been seen to use net/http.
	overHTTP atomic.Bool
	// running and begun count calls, so that one can tell whether it ran alone.
	running, begun atomic.Int64
	// listing is held while a page of tools is read: see freshPage.
	listing sync.Mutex
}

// watched holds one watchedSession for each open session, however often it is imported.
var watched sync.Map

func watch(session *mcp.ClientSession) *watchedSession {
	known, loaded := watched.LoadOrStore(session, &watchedSession{ClientSession: session})
	s := known.(*watchedSession)
	if !loaded {
		go func() {
			_ = s.Wait() // Why it ended makes no difference.
			s.ended.Store(true)
			watched.Delete(session)
		}()
	}
	return s
}

// delivery is what was seen of the HTTP requests of one tools/call.
type delivery struct {
	connected, http2, drained atomic.Bool
	responses                 atomic.Int32
	// alone says that no other imported call used the session meanwhile.
	alone bool
}

// send makes one tools/call. If that fails and the server provably did not
// run the tool, it also returns the refusal to give.
func (s *watchedSession) send(ctx context.Context, params *mcp.CallToolParams) (*mcp.CallToolResult, *errors.Error, error) {
	if s.ended.Load() {
		return nil, notSent("remote_unavailable", "The connection to the server has ended."), mcp.ErrConnectionClosed
	}
	var d delivery
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn:              func(string) { s.overHTTP.Store(true) },
		GotConn:              func(httptrace.GotConnInfo) { d.connected.Store(true) },
		WroteHeaderField:     func(name string, _ []string) { d.http2.CompareAndSwap(false, name == ":method") },
		GotFirstResponseByte: func() { d.responses.Add(1) },
		PutIdleConn:          func(error) { d.drained.Store(true) },
	})
	number, first := s.begun.Add(1), s.running.Add(1) == 1
	defer s.running.Add(-1)
	result, err := s.CallTool(ctx, params)
	if err == nil {
		return result, nil, nil
	}
	d.alone = first && s.begun.Load() == number
	// Over HTTP/1, net/http dials again for a POST only if it wrote nothing to a stale connection.
	op, _ := errors.AsType[*net.OpError](err)
	redialFailed := op != nil && op.Op == "dial" && d.alone && d.responses.Load() == 0 && !d.http2.Load()
	if ctx.Err() == nil && s.overHTTP.Load() && (!d.connected.Load() || redialFailed) {
		return nil, notSent("remote_unavailable", "The server could not be reached."), err
	}
	// A later round comes after the tool has begun. Only HTTP shows the rounds, and older revisions have none.
	isFirstRound := d.responses.Load() == 1 || !s.overHTTP.Load() && s.InitializeResult().ProtocolVersion < firstStateless
	if isFirstRound && isMethodNotFound(err) {
		refusal := notSent("remote_unavailable", "The server does not take this call as it was made. It may need MCP tasks.")
		refusal.Next = errors.NextDoNotRetry
		return nil, refusal, err
	}
	return nil, d.refusal(err), err
}

// isMethodNotFound reports whether the server has answered this very call with -32601.
// An error that came by way of the session's end has more text.
func isMethodNotFound(err error) bool {
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && answer.Code == jsonrpc.CodeMethodNotFound && err.Error() == calling+answer.Message
}

// calling is how the SDK's errors begin.
const calling = `calling "tools/call": `

const codeHeaderMismatch = "header_mismatch"

// refusal reads a status with which a server turns a request away before it runs
// anything. Only the answer to the call's first request counts: a later round
// comes after the tool has begun.
func (d *delivery) refusal(err error) *errors.Error {
	if d.responses.Load() != 1 {
		return nil
	}
	switch status := d.status(err); {
	case errors.Is(err, &jsonrpc.Error{Code: mcp.CodeHeaderMismatch}) && status == http.StatusBadRequest:
		return notSent(codeHeaderMismatch, "The server refused the request's headers.")
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return errors.Authorization("remote_unauthorized", "The server does not accept this program's credentials. Nothing ran.")
	case status == http.StatusTooManyRequests:
		return notSent("remote_rate_limited", "The server is being called too often.")
	case status == http.StatusNotFound:
		return notSent("remote_unavailable", "The server no longer knows this session or method.")
	}
	return nil
}

// status returns the HTTP status of the call's own request, or 0. The SDK gives
// it only as text, in the forms below.
func (d *delivery) status(err error) int {
	const sending, rejected = `sending "tools/call": `, "rejected by transport: "
	text, _ := strings.CutPrefix(err.Error(), calling)
	// A status without a JSON-RPC error ends the session, and every call that is
	// under way gets the same error. So it must be shown to be this call's.
	isOwn := d.alone && (d.drained.Load() || d.http2.Load())
	_, fromServer := errors.AsType[*jsonrpc.Error](err)
	if isOwn && !fromServer && strings.HasPrefix(text, sending) && errors.Is(err, mcp.ErrSessionMissing) {
		return http.StatusNotFound
	}
	for _, status := range []int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusTooManyRequests} {
		name := http.StatusText(status)
		if text == rejected+sending+name ||
			strings.HasPrefix(text, sending) && strings.HasSuffix(text, ": "+rejected+name) ||
			isOwn && !fromServer && text == sending+name {
			return status
		}
	}
	return 0
}

func notSent(code, message string) *errors.Error {
	return errors.Dependency(code, message+" Nothing was sent or run.").Wrap(contract.ErrNotApplied)
}
