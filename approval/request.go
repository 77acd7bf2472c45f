// Package approval describes people's consent to calls.
//
// An approval lives in the Executor's store, never in arguments or chat history, where a
// model could forge it. An Executor opens a [Request] when a call needs consent,
// a person decides it, and the call, issued again, spends it:
//
//	pending -> approved, denied
//	approved -> denied             taken back before it was used
//	approved -> spent              by one attempt of one operation
//	spent -> spent, denied         handed on or taken back, after an attempt that had no effect
//
// A request is bound to its tenant, caller, tool, arguments and description.
// It is a copy, for a person to read. Decisions are made through the Executor.
//
// # What an approval covers
//
// A call needs the strongest consent that any cause asks for: its tool's rule, an exceeded budget,
// a target that nobody vouched for, a possible repeat, or a denial that stands. An approval covers
// the causes that it was shown with. A new cause or description asks again, but a budget's changed
// total does not.
//
// An approval is spent on one attempt. A retry can use it again only if that attempt had no effect,
// or if an Idempotent tool is running the same operation again.
//
// While a request is pending or approved, its call can run only through that request, even if the
// rule has since been relaxed or a grant has been given. The exception is a tool that has been
// changed so that none of its calls can need consent.
//
// # Denials
//
// A denial stands for Config.ApprovalTTL, whatever the rule says by then. Any call with the same
// Identity needs at least the consent that the denied one did, so that 49.99 does not slip through
// after 50.00 was denied.
//
// # Requests that end unused
//
// The caller can withdraw a request, and so can the caller of a call that delegated it. A newer
// request of the same caller and subject for the same Identity replaces the older. When an Identity
// is done, the requests that wait for it are withdrawn.
//
// A caller can have 1,000 unused requests for one subject. The next call gets too_many_requests.
package approval

import (
	"encoding/json"
	"time"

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

// How a request can end unused. Only Executor.Approval shows these.
const (
	Withdrawn State = "withdrawn"
	Replaced  State = "replaced"
	Expired   State = "expired"
)

// Request is a call's need for consent, and what had become of it when it was read.
type Request struct {
	ID string

	Tool, Tenant, CallerID string
	// Role, Subject and Conversation are the call's.
	Role, Subject, Conversation string
	// Arguments are those that the handler will be given.
	Arguments json.RawMessage
	// Secrets are the properties that were secret when the arguments were stored. Mask them, as well as today's, before showing those.
	Secrets []string
	// Description is what the approver is shown, and approves.
	Description string
	// Consent says who may decide.
	Consent sideeffect.Consent

	// Needed is how many different people must approve, and Votes are the IDs of those who have.
	Needed int
	Votes  []string
	// Causes say why the call needs consent. Show them with the Description.
	Causes []string
	// Earlier are the operations that the call may repeat. Causes names ten of them, with
	// their secrets masked, and counts the rest.
	Earlier []string
	// Amends is the request that an approver changed into this one, and
	// ReplacedBy the one that took this one's place.
	Amends, ReplacedBy string
	// ApprovedBefore are the IDs of those who approved a request that this one has replaced,
	// because the call came to have a cause or a text that they had not been shown.
	ApprovedBefore []string

	State State
	// Approver is the ID of whoever denied or gave the last vote needed, and Reason explains a denial,
	// or why the Executor withdrew or replaced the request.
	Approver, Reason string
	// ValidUntil is when a spent approval can no longer be handed on.
	ValidUntil time.Time
	// Operation and Attempt say what spent it. A read has no operation.
	Operation, Attempt string

	// Since is when the request entered its state.
	Since time.Time
	// TTL, from Since, is how long the request lasts.
	TTL time.Duration
	// AsOf is the store's clock when it returned this copy.
	AsOf time.Time
}

// Expired reports whether TTL had run out, on the store's clock, when r was read.
func (r Request) Expired() bool { return !r.AsOf.Before(r.Since.Add(r.TTL)) }

// Requirement is what a tool's rule asks for one call.
type Requirement struct {
	Consent sideeffect.Consent
	// Approvers is how many different people must agree: 1 when zero.
	Approvers int
	// Reason is shown to them. Another reason asks again, so leave running totals out of it.
	Reason string
}
