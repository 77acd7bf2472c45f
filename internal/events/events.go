// Package events writes the lines of history that go with a change.
package events

import (
	"slices"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Writer makes one Executor's events.
type Writer struct {
	// Retention is how long they are kept.
	Retention time.Duration
	// Mask returns a tool's arguments as an event may hold them. secrets are those that were stored with the arguments.
	Mask func(tool string, arguments []byte, secrets []string) []byte
}

// New returns e with the time for which it is kept.
func (w Writer) New(e history.Event) store.Event {
	return store.Event{Event: e, Retention: w.Retention}
}

// OfRecord returns an event about an operation.
func (w Writer) OfRecord(r store.Record, kind history.Kind, actor string) store.Event {
	return w.New(history.Event{
		Kind: kind, Tool: r.Tool, Tenant: r.Tenant, CallerID: r.CallerID, Role: r.Role, Subject: r.Subject, Conversation: r.Conversation,
		Operation: r.ID, Approval: r.Approval, Grant: r.Grant, Actor: actor, Reason: r.Note, Arguments: w.Mask(r.Tool, r.Arguments, r.Secrets),
	})
}

// These start the Description of an event about an undo, and the ID of the other operation follows.
const (
	// UndoOf is for the undo's own events.
	UndoOf = "Undo operation "
	// UndoIs is for the events that say why the original has not been undone.
	UndoIs = "The undo is operation "
)

// OfUndo returns an undo's own event e, and what that means for the original operation, if anything.
func OfUndo(e store.Event, original string) []store.Event {
	e.Description = UndoOf + original
	echo := e
	echo.Operation = original
	switch e.Kind {
	case history.Done:
		echo.Kind = history.Undone
	case history.Released:
		echo.Kind, echo.Description = history.UndoFailed, UndoIs+e.Operation
	case history.Unknown:
		echo.Kind, echo.Description = history.UndoUnknown, UndoIs+e.Operation
	default:
		return []store.Event{e}
	}
	return []store.Event{e, echo}
}

// OfRequest returns an event about a request. That of a new request gives its causes as the reason.
func (w Writer) OfRequest(r store.Request, kind history.Kind, actor string) store.Event {
	reason := r.Reason
	if kind == history.Requested {
		reason = safetext.Escape(strings.Join(r.Causes, " "))
	}
	return w.New(history.Event{
		Kind: kind, Tool: r.Tool, Tenant: r.Tenant, CallerID: r.CallerID, Role: r.Role, Subject: r.Subject, Conversation: r.Conversation,
		Approval: r.ID, Actor: actor, Description: safetext.Escape(r.Description), Reason: reason, Arguments: w.Mask(r.Tool, r.Arguments, r.Secrets),
	})
}

// OfGrant returns an event about a grant.
func (w Writer) OfGrant(g store.Grant, kind history.Kind, actor string) store.Event {
	return w.New(history.Event{
		Kind: kind, Tool: g.Tool, Tenant: g.Tenant, CallerID: g.CallerID, Subject: g.Subject,
		Approval: g.Request, Grant: g.ID, Actor: actor, Description: g.Description,
	})
}

// Ready returns the event "ready" for each waiter. about says what they waited for.
func (w Writer) Ready(waiters []store.Waiter, about history.Event) (ready []store.Event) {
	for _, waiter := range waiters {
		e := about
		e.Kind = history.Ready
		e.Tenant, e.CallerID, e.Role, e.Conversation = waiter.Tenant, waiter.CallerID, waiter.Role, waiter.Conversation
		if !waiter.HasSubject {
			e.Subject = ""
		}
		ready = append(ready, w.New(e))
	}
	return ready
}

// WithWaiter returns the waiters with w among them. A call outside any conversation is no waiter.
func WithWaiter(waiters []store.Waiter, w store.Waiter) []store.Waiter {
	if w.Conversation == "" || slices.Contains(waiters, w) {
		return waiters
	}
	return append(slices.Clip(waiters), w)
}
