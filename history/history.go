// Package history describes what has happened to operations and approval requests.
//
// An Executor writes an [Event] in the same transaction as each
// change. Executor.History reads events, and Executor.Subscribe delivers them as
// they come. Refusals, and reads that need no consent, go only to the log.
package history

import (
	"encoding/json"
	"time"
)

// Kind says what happened.
type Kind string

// What can happen to a request or a grant.
const (
	Requested Kind = "requested"
	Amended   Kind = "amended" // an approver changed its arguments: a new request takes its place
	Voted     Kind = "voted"   // someone approved, and that was not the vote which decided
	Approved  Kind = "approved"
	Denied    Kind = "denied"
	Withdrawn Kind = "withdrawn" // it was taken back, replaced or erased before it was used
	Expired   Kind = "expired"   // its time ran out before it was used
	Granted   Kind = "granted"
	Revoked   Kind = "revoked"
)

// Ready tells a conversation that a wait is over, so that its turn is worth
// executing again. Its Conversation and caller are the outermost ones.
const Ready Kind = "ready"

// What can happen to an operation, and to a subject.
const (
	Started  Kind = "started" // an attempt began, or a read spent its approval
	Done     Kind = "done"
	Released Kind = "released"
	Underway Kind = "underway" // it was begun, and will finish later
	Unknown  Kind = "unknown"
	Undone   Kind = "undone"
	Erased   Kind = "erased"
)

// What can keep an operation from being undone. The event's Description names the undo, which is an operation of its own.
const (
	UndoFailed  Kind = "undo_failed"  // the undo had no effect
	UndoUnknown Kind = "undo_unknown" // its answer was lost
)

// What an operator can do to a tool. The event's Reason is that of the pause.
const (
	Paused   Kind = "paused"
	Unpaused Kind = "unpaused"
)

// OverBudget says that a call ran which a LogOnly budget would have refused, or held for consent. Its Reason names the budget.
const OverBudget Kind = "over_budget"

// Event is one change. Erasing its subject empties Subject, Description, Reason and Arguments.
type Event struct {
	// ID is unique. Later events have greater IDs, as text, unless the store's clock went back.
	ID string
	// Time is by the store's clock.
	Time time.Time
	Kind Kind

	// Tool is the tool, and the rest say who made the call, for whom and where.
	Tool, Tenant, CallerID, Role, Subject, Conversation string
	Operation, Approval, Grant                          string
	// Actor is who acted: the approver, the operator, or whoever asked for a Reconcile or an undo.
	// For Started it is the approver whose vote let the attempt begin. It is empty if nobody acted.
	Actor string
	// Description is the text that an approver is shown. Reason explains a
	// denial, a failure or how an outcome was settled.
	Description, Reason string
	// Arguments have their secret properties masked.
	Arguments json.RawMessage
}

// Query selects the events that match all of its fields. An empty field matches every event.
type Query struct {
	Tool, CallerID, Subject, Conversation, Operation, Approval string
	// From is the earliest time, and To the first that is too late.
	From, To time.Time
	// Before is the ID of the last event of the page before.
	Before string
}
