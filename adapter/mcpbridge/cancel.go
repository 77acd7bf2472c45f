package mcpbridge

import (
	"context"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// callContext returns the context to run the call under. A read ends with its request. A write
// outlives a lost connection, because to abort it would leave its outcome unknown, whereas
// a resend can collect the result of one that has finished. The tool's Timeout still bounds it.
func (x exchange) callContext(request context.Context) (context.Context, context.CancelFunc) {
	if x.tools[x.call.Name].class == sideeffect.ReadOnly || request.Err() != nil {
		return context.WithCancel(request)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(request))
	stop := context.AfterFunc(request, func() {
		if !x.isConnectionLost(request) {
			cancel()
		}
	})
	return ctx, func() {
		stop()
		cancel()
	}
}

// isConnectionLost reports whether a request may have ended without anyone asking for that.
func (x exchange) isConnectionLost(request context.Context) bool {
	if errors.Is(request.Err(), context.DeadlineExceeded) {
		return false // The host's middleware has set a limit.
	}
	if x.isOverHTTP() && statelessRevision(x.req) {
		return true // Here a client cancels by closing the stream, which looks like any other loss.
	}
	// The SDK gives the transport's error as the cause, and none for notifications/cancelled.
	return !errors.Is(context.Cause(request), context.Canceled)
}

func (x exchange) isOverHTTP() bool { return x.req.Extra != nil && x.req.Extra.Header != nil }
