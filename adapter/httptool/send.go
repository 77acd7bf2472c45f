package httptool

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"

	"github.com/toolcontract/toolcontract/errors"
)

// mostSends bounds the sends of a write that HTTP/2 servers keep refusing unread.
const mostSends = 4

// send returns the response to req. A write is sent again only where the
// protocol proves that the server did not process it.
func (e *Endpoint) send(req *http.Request, isWrite bool) (*http.Response, error) {
	var body []byte
	if isWrite && req.Body != nil {
		var err error
		if body, err = io.ReadAll(req.Body); errors.Join(err, req.Body.Close()) != nil {
			return nil, notSent(cmp.Or(err, io.ErrClosedPipe))
		}
	}
	for sends := 1; ; sends++ {
		w := newWatch(req, isWrite)
		once := req.WithContext(w.ctx)
		if isWrite {
			// Without GetBody, net/http cannot resend a body on its own.
			if once.GetBody, once.Body, once.ContentLength = nil, http.NoBody, int64(len(body)); len(body) > 0 {
				once.Body = io.NopCloser(bytes.NewReader(body))
			}
		}
		resp, err := e.Client.Do(once)
		switch {
		case err == nil:
			return resp, nil
		case !w.connected.Load() && (w.dialled.Load() || failedToConnect(err)), refusedHandshake(err) && !w.reused.Load():
			return nil, notSent(withoutURL(err))
		case !refusedUnread(err):
			return nil, noAnswer(err)
		case sends == mostSends:
			return nil, notSent(withoutURL(err))
		}
	}
}

// watch follows one request through net/http.
type watch struct {
	ctx                        context.Context
	dialled, connected, reused atomic.Bool
	// written is how the request's marker header was spelt on the wire.
	written atomic.Pointer[string]
}

var errResend = errors.New("the connection failed after the request was written")

// newWatch also stops net/http from resending a write that has no body. It would
// do that after a dropped connection or a reset stream, and neither proves anything.
func newWatch(req *http.Request, isWrite bool) *watch {
	w := new(watch)
	ctx, stop := context.WithCancelCause(req.Context()) // The body is read later, and the call's context ends it.
	// The key tells this request from one that a transport makes for a token.
	hasKey := req.Header.Get(keyHeader) != ""
	isBodiless := isWrite && (req.Body == nil || req.Body == http.NoBody || req.ContentLength == 0)
	w.ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteHeaderField: func(name string, _ []string) {
			if isBodiless && (strings.EqualFold(name, keyHeader) || !hasKey && (name == "Host" || name == ":method")) {
				w.written.Store(&name)
			}
		},
		GetConn: func(string) {
			if w.dialled.Store(true); w.written.Load() != nil {
				stop(errResend)
			}
		},
		GotConn: func(info httptrace.GotConnInfo) {
			w.reused.CompareAndSwap(false, info.Reused || w.connected.Swap(true))
			w.connected.Store(true)
			if name := w.written.Load(); name != nil {
				stop(errResend)
				// HTTP/1, whose names have capitals, may write before it sees that.
				if *name != strings.ToLower(*name) {
					_ = info.Conn.Close()
				}
			}
		},
	})
	return w
}

// failedToConnect is for a transport that reports to no trace.
func failedToConnect(err error) bool {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return true
	}
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "dial" || op.Op == "proxyconnect")
}

// refusedHandshake reports the server's refusal of the client's certificate. In
// TLS 1.3 that arrives after the client has begun to write.
func refusedHandshake(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error" && strings.Contains(op.Err.Error(), "certificate")
}

// refusedUnread reports the two ways in which HTTP/2 says that a stream was not
// processed (RFC 9113, section 8.7). net/http gives them only as text.
func refusedUnread(err error) bool {
	refusal, ok := strings.CutPrefix(withoutURL(err).Error(), "http2: Transport: cannot retry err [")
	return ok && (strings.Contains(refusal, "graceful shutdown GOAWAY]") || strings.Contains(refusal, "; REFUSED_STREAM"))
}
