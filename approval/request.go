// Package approval keeps people's consent to calls.
//
// An approval lives in a [Store], never in arguments or chat history, where a
// model could forge it. An Executor opens a [Request] when a call needs consent,
// a person decides it, and the call, issued again, spends it:
//
//	pending -> approved, denied
//	approved -> denied             taken back before it was used
//	approved -> spent              by one attempt of one operation
//	spent -> spent, denied         handed on or taken back, after an attempt that had no effect
//
// A request is bound to its tenant, caller, tool, arguments and description.
// Most programs only choose a store and show requests to approvers.
package approval

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store/extra"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// State is where a request stands.
type State string

// The four states.
const (
	Pending  State = "pending"
	Approved State = "approved"
	Denied   State = "denied"
	Spent    State = "spent"
)

// How a request can end unused. Only Executor.Approval shows these, under Config.Store.
const (
	Withdrawn State = "withdrawn"
	Replaced  State = "replaced"
	Expired   State = "expired"
)

// Request is a call's need for consent, and what became of it. Its strings and
// byte slices may hold any bytes and be long, except ID, Intent, Operation and
// Attempt, which are printable ASCII of at most 64 characters. A store may
// round times and durations to the microsecond.
type Request struct {
	ID string
	// Intent is the digest of tenant, caller, tool and arguments.
	Intent string

	Tool, Tenant, CallerID string
	// Role, Subject and Conversation are the call's. They are set only under
	// Config.Store, so a [Store] need not keep them.
	Role, Subject, Conversation string
	// Arguments are those that the handler will be given.
	Arguments json.RawMessage
	// Description is what the approver is shown, and approves.
	Description string
	// Consent says who may decide.
	Consent sideeffect.Consent

	// Needed is how many different people must approve, and Votes are the IDs of those who have.
	Needed int
	Votes  []string
	// Causes say why the call needs consent. Show them with the Description.
	Causes []string
	// Amends is the request that an approver changed into this one, and
	// ReplacedBy the one that took this one's place.
	Amends, ReplacedBy string
	// Internal is the Executor's own. It and the five fields above are set only under Config.Store.
	Internal extra.Request

	State State
	// Approver is the ID of whoever denied or gave the last vote needed, and Reason explains a denial.
	Approver, Reason string
	// ValidUntil is when a spent approval can no longer be handed on.
	ValidUntil time.Time
	// Operation and Attempt say what spent it. A read has no operation.
	Operation, Attempt string

	// Since is when the request entered its state. A store that is given the
	// zero time writes its own clock here.
	Since time.Time
	// TTL, from Since, is how long the request lasts.
	TTL time.Duration
	// Version is 1 when created, and the store adds one on every swap.
	Version int64
	// AsOf is the store's clock when it returned this copy. It is not stored.
	AsOf time.Time
}

// Expired reports whether TTL had run out, on the store's clock, when r was read.
func (r Request) Expired() bool { return !r.AsOf.Before(r.Since.Add(r.TTL)) }

// Decide returns r as Approved or Denied by the approver, whose right to decide
// the caller has checked. The decision lasts for TTL.
func (r Request) Decide(decision State, approver, reason string) (Request, error) {
	if r.Expired() {
		return r, errors.Conflict(errors.CodeApprovalExpired, fmt.Sprintf("Request %s has expired. Issue the call again for a new one.", r.ID))
	}
	if decision != Approved && decision != Denied || r.State != Pending && (r.State != Approved || decision != Denied) {
		return r, errors.Conflict(errors.CodeAlreadyDecided, fmt.Sprintf("Request %s is %s, and cannot become %s.", r.ID, r.State, decision))
	}
	r.State, r.Approver, r.Reason, r.Since = decision, approver, reason, time.Time{}
	return r, nil
}

// Spendable reports whether r holds a yes that is still valid. If it is Spent
// already, it may be spent again only by the same operation, or after that
// operation was seen released.
func (r Request) Spendable() bool {
	return !r.Expired() && (r.State == Approved || r.State == Spent && r.AsOf.Before(r.ValidUntil))
}

// Spend returns a spendable r as spent by that attempt. Handing an approval on
// does not prolong it, but the request lasts for TTL from now, so that a resent
// call still finds its operation.
func (r Request) Spend(operation, attempt string) Request {
	if r.State == Approved {
		r.ValidUntil = r.Since.Add(r.TTL)
	}
	r.State, r.Operation, r.Attempt, r.Since = Spent, operation, attempt, time.Time{}
	return r
}

// Requirement is what a tool's rule asks for one call.
type Requirement struct {
	Consent sideeffect.Consent
	// Approvers is how many different people must agree: 1 when zero.
	Approvers int
	// Reason is shown to them. Another reason asks again, so leave running totals out of it.
	Reason string
}
