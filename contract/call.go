package contract

import (
	"encoding/json"
	"errors"
)

// Caller is who a call is made for. It is trusted, so it must come from the
// host program and never from a model's arguments.
type Caller struct {
	ID, Tenant, Role string
	Scopes           []string
	// Subject is whom the call is for, such as a customer. Calls for different
	// subjects share no keys, results or approvals.
	Subject string
}

// Call is one request to run a tool.
type Call struct {
	// ID is the provider's id for the call. It is only echoed, since providers
	// reuse ids and a model's retry gets a new one.
	ID   string
	Name string
	// Arguments are exactly as the model sent them.
	Arguments json.RawMessage
	// Key is an idempotency key from the host program: calls of one caller to
	// one tool with an equal key are one operation. A tool's Identity takes its place.
	//
	// To send a key again with other arguments is refused as key_reused, unless the operation was
	// released. A key belongs to one subject.
	Key string
	// Incomplete says that the model's turn was cut off. The call never runs,
	// even if its arguments happen to parse.
	Incomplete bool
	// Duplicate says that an earlier call of the turn has the same ID, name and
	// arguments. It never runs: a Conversation gives it that call's result.
	Duplicate bool
	// Shift is added to the call's index in its turn, to give the position that a
	// Conversation derives its key from. Package provider sets it so that a call's
	// key does not depend on which other calls of the response are run.
	Shift int
}

var (
	// ErrNotApplied says that a write had no effect and never will. A handler
	// wraps it in a dependency error when its request provably never arrived,
	// and Reconcile returns it on the downstream system's word.
	//
	// It permits a second run. A connection that dropped, or a search that
	// found nothing, is no proof. So it does not count when it is joined to a
	// timeout, a cancellation, an EOF, or a dependency or unknown error.
	ErrNotApplied = errors.New("the operation was not applied")

	// ErrUnderway says, from a write's handler or Reconcile, that the work has
	// begun and is not finished. The result is Waiting. It needs
	// Reconcile or Idempotent. Wrapped in an error with a RetryAfter, it says when to ask again.
	ErrUnderway = errors.New("the operation is underway")

	// ErrNoTrace is Reconcile's answer when it found nothing but the request
	// may still be on its way. It counts as [ErrNotApplied] only once the
	// tool's Settle time has passed.
	ErrNoTrace = errors.New("no trace of the operation was found")
)
