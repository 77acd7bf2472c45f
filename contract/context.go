package contract

import (
	"bytes"
	"context"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// scope is what an Executor puts in the context of a handler or hook.
type scope interface {
	Caller() Caller
	Key() string
	Approval() (approval.Request, bool)
	Attach(c Content, fault error)
	Vouch(values []string)
}

func scopeOf(ctx context.Context) (scope, bool) {
	s, ok := ctx.Value(tool.ScopeKey{}).(scope)
	return s, ok
}

// CallerFrom returns the caller, inside a handler or hook. Inside Reconcile and
// Undo it is the operation's original caller. Elsewhere it is the zero Caller.
func CallerFrom(ctx context.Context) Caller {
	if s, ok := scopeOf(ctx); ok {
		return s.Caller()
	}
	return Caller{}
}

// OperationFrom returns the id of the operation, inside a write's handler or
// Reconcile, and otherwise "". It is equal on every attempt, so pass it
// downstream as the idempotency key or reference. Inside Undo it is the undo's own.
//
// There is one exception. After a service has refused a request of httptool or prototool
// for certain, the next attempt and its Reconcile get a new id, so that the refusal is not
// replayed. That never happens to an operation whose outcome was once unknown.
func OperationFrom(ctx context.Context) string {
	if s, ok := scopeOf(ctx); ok {
		return s.Key()
	}
	return ""
}

// ApprovalFrom says, inside a handler, who approved which text. It reports
// false if the call needed no consent.
func ApprovalFrom(ctx context.Context) (approval.Request, bool) {
	if s, ok := scopeOf(ctx); ok {
		return s.Approval()
	}
	return approval.Request{}, false
}

// Attach adds content to the result, inside a handler or Reconcile. It is kept
// and replayed with the output, and dropped if the call fails. Content that
// lacks a required field fails the call as an invalid output.
func Attach(ctx context.Context, content ...Content) {
	if s, ok := scopeOf(ctx); ok {
		for _, c := range content {
			c.Data = bytes.Clone(c.Data)
			s.Attach(c, c.validate())
		}
	}
}

// Vouch says, inside a handler or Reconcile, that these values are safe as Targets
// in the conversation's later turns. It counts only if the call succeeds.
//
// Vouch only for what the model could not choose, such as the address on file
// for the caller's subject. Never vouch for an argument, or for something that
// was looked up by one alone.
//
// A replayed result vouches as the first one did. A conversation's State holds vouched values and
// words as digests. Whoever has it can test guesses against them, so guard it as you guard the
// messages.
func Vouch(ctx context.Context, values ...string) {
	if s, ok := scopeOf(ctx); ok {
		s.Vouch(values)
	}
}

// Progress says how far a handler has come.
type Progress struct {
	// Done should rise with each report. Total is zero if it is not known.
	Done, Total float64
	Message     string
}

type progressKey struct{}

// WithProgress returns a context whose calls report to listen. A host passes it
// to Execute. listen runs on the handler's goroutine.
func WithProgress(ctx context.Context, listen func(Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, listen)
}

// ReportProgress tells the host how far the handler has come. It does nothing if
// no one listens or the call has ended.
func ReportProgress(ctx context.Context, p Progress) {
	if listen, _ := ctx.Value(progressKey{}).(func(Progress)); listen != nil && ctx.Err() == nil {
		listen(p)
	}
}
