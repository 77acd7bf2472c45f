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
	// Earlier are the operations that the call may repeat. Each has its line among Causes.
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
