package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Request is the row of a call's need for consent. Its strings and byte slices
// may hold any bytes and be long, except ID, Intent, Operation and Attempt, which
// are printable ASCII of at most 64 characters. A store may round times and
// durations to the microsecond. One that has left its row is kept whole in an entry, as JSON.
//
// The fields that [approval.Request] also has are explained there.
type Request struct {
	ID string `json:"ID"`
	// Intent is the digest of tenant, caller, subject, tool and arguments, as the model sent them.
	Intent string `json:"Intent"`

	Tool         string          `json:"Tool"`
	Tenant       string          `json:"Tenant"`
	CallerID     string          `json:"CallerID"`
	Role         string          `json:"Role"`
	Subject      string          `json:"Subject"`
	Conversation string          `json:"Conversation"`
	Arguments    json.RawMessage `json:"Arguments"`
	// Description is the text as Describe gave it, which a call's text must equal. It is escaped only when it is shown.
	Description string             `json:"Description"`
	Consent     sideeffect.Consent `json:"Consent"`

	Needed int      `json:"Needed"`
	Votes  []string `json:"Votes"`
	Causes []string `json:"Causes"`
	Amends string   `json:"Amends"`
	// ReplacedBy is known only of a request that has left its row, so a store need not keep it.
	ReplacedBy  string `json:"ReplacedBy"`
	RequestCall `json:"Internal"`

	State      approval.State `json:"State"`
	Approver   string         `json:"Approver"`
	Reason     string         `json:"Reason"`
	ValidUntil time.Time      `json:"ValidUntil"`
	Operation  string         `json:"Operation"`
	Attempt    string         `json:"Attempt"`

	// A store that is given the zero time as Since writes its own clock there.
	Since time.Time     `json:"Since"`
	TTL   time.Duration `json:"TTL"`
	// Version is 1 when created, and the store adds one on every swap. It is 0 once the request has left its row.
	Version int64     `json:"Version"`
	AsOf    time.Time `json:"AsOf"`
}

// RequestCall is what a request knows of its call, and shows to nobody.
// Its slices are shared between copies, so none is changed in place.
type RequestCall struct {
	Waiters []Waiter `json:"Waiters"`
	// Positions are the keys of the journal positions that wait for the request. A call outside any journal is listed as "call".
	Positions []string `json:"Positions"`
	// Parents are the callers of the calls that this one was made under, the outermost first.
	Parents []Principal `json:"Parents"`
	// Secrets are the properties that were secret when the arguments were stored.
	Secrets []string `json:"Secrets"`
	// Grant is the ID of the grant that was given with the request, if any.
	Grant string `json:"Grant"`
	// First is the ID of the request that was amended into this one, or else its own.
	First string `json:"First"`
	// Called is the tool as it was called, which may be narrowed, and Scopes are the caller's.
	Called string   `json:"Called"`
	Scopes []string `json:"Scopes"`
	// ConversationKey leads to the budgets of the call's conversation.
	ConversationKey string `json:"ConversationKey"`
	// Identity is the digest of the call's Identity.
	Identity string `json:"Identity"`
	// CauseKeys has a key for each of Causes.
	CauseKeys []string `json:"CauseKeys"`
	// ApprovedBefore are the votes of the open request that this one has replaced.
	ApprovedBefore []string `json:"ApprovedBefore"`
	// Asked are the arguments that the model sent, and AmendedIntent the intent of those in their place.
	Asked         string `json:"Asked"`
	AmendedIntent string `json:"AmendedIntent"`
}

// Principal is a caller of a tenant, with the subject that it acts for.
type Principal struct {
	ID      string `json:"ID"`
	Subject string `json:"Subject"`
}

// RepeatCause starts the key of a cause that names an earlier operation, whose ID follows.
const RepeatCause = "repeat "

// NoteCause is like [RepeatCause], for an operation that is only mentioned, and asks for nothing.
const NoteCause = "note "

// earlier returns the operations that the request's causes name.
func (r Request) earlier() (ids []string) {
	for _, key := range r.CauseKeys {
		for _, prefix := range []string{RepeatCause, NoteCause} {
			if id, found := strings.CutPrefix(key, prefix); found {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// Expired reports whether TTL had run out, on the store's clock, when r was read.
func (r Request) Expired() bool { return !r.AsOf.Before(r.Since.Add(r.TTL)) }

// Unused reports whether r is pending or approved, whether or not it has expired.
func (r Request) Unused() bool { return r.State == approval.Pending || r.State == approval.Approved }

// HolderKey digests whose request r is.
func (r Request) HolderKey() string { return HolderKey(r.Tenant, r.CallerID, r.Subject) }

// HolderKey digests a caller together with a subject. It is stored, so it never changes.
func HolderKey(tenant, callerID, subject string) string {
	return Key(tenant, fmt.Sprintf("%d:%s%s", len(callerID), callerID, subject))
}

// Clone returns a copy of r that shares with it nothing that is changed in place.
func (r Request) Clone() Request {
	r.Arguments = bytes.Clone(r.Arguments)
	r.Votes = slices.Clone(r.Votes)
	r.Causes = slices.Clone(r.Causes)
	return r
}

// Erased returns what erasing its subject leaves of a request that is denied or spent.
func (r Request) Erased() Request {
	return Request{
		ID: r.ID, Intent: r.Intent, Tool: r.Tool, Tenant: r.Tenant, CallerID: r.CallerID, Consent: r.Consent,
		State: r.State, Approver: r.Approver, Operation: r.Operation, Attempt: r.Attempt,
		Since: r.Since, TTL: r.TTL, Version: r.Version, AsOf: r.AsOf,
	}
}

// View returns r for a person to read.
func (r Request) View() approval.Request {
	r = r.Clone()
	for i, cause := range r.Causes {
		r.Causes[i] = safetext.Escape(cause)
	}
	return approval.Request{
		ID: r.ID, Tool: r.Tool, Tenant: r.Tenant, CallerID: r.CallerID, Role: r.Role, Subject: r.Subject, Conversation: r.Conversation,
		Arguments: r.Arguments, Description: safetext.Escape(r.Description), Consent: r.Consent,
		Secrets: slices.Clone(r.Secrets), Earlier: r.earlier(), ApprovedBefore: slices.Clone(r.ApprovedBefore),
		Needed: max(r.Needed, 1), Votes: r.Votes, Causes: r.Causes, Amends: r.Amends, ReplacedBy: r.ReplacedBy,
		State: r.State, Approver: r.Approver, Reason: r.Reason, ValidUntil: r.ValidUntil, Operation: r.Operation, Attempt: r.Attempt,
		Since: r.Since, TTL: r.TTL, AsOf: r.AsOf,
	}
}

// Decide returns r as Approved or Denied by the approver, whose right to decide
// the caller has checked. The decision lasts for TTL.
func (r Request) Decide(decision approval.State, approver, reason string) (Request, error) {
	if r.Expired() {
		return r, errors.Conflict(errors.CodeApprovalExpired, fmt.Sprintf("Request %s has expired. Issue the call again for a new one.", r.ID))
	}
	if decision != approval.Approved && decision != approval.Denied || r.State != approval.Pending && (r.State != approval.Approved || decision != approval.Denied) {
		return r, errors.Conflict(errors.CodeAlreadyDecided, fmt.Sprintf("Request %s is %s, and cannot become %s.", r.ID, r.State, decision))
	}
	r.State, r.Approver, r.Reason, r.Since = decision, approver, reason, time.Time{}
	return r, nil
}

// Spendable reports whether r holds a yes that is still valid. If it is Spent
// already, it may be spent again only by the same operation, or after that
// operation was seen released.
func (r Request) Spendable() bool {
	return !r.Expired() && (r.State == approval.Approved || r.State == approval.Spent && r.AsOf.Before(r.ValidUntil))
}

// Spend returns a spendable r as spent by that attempt. Handing an approval on
// does not prolong it, but the request lasts for TTL from now, so that a resent
// call still finds its operation.
func (r Request) Spend(operation, attempt string) Request {
	if r.State == approval.Approved {
		r.ValidUntil = r.Since.Add(r.TTL)
	}
	r.State, r.Operation, r.Attempt, r.Since = approval.Spent, operation, attempt, time.Time{}
	return r
}
