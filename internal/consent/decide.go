package consent

import (
	"cmp"
	"fmt"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Action is what a call does about consent.
type Action string

// [Weigh] returns one of the first four, and [Match] one of the last three.
const (
	Run      Action = "run"      // run, and ask nobody
	Refuse   Action = "refuse"   // the call was denied, or its request has ended
	UseGrant Action = "grant"    // describe the call, and run it under a grant
	Describe Action = "describe" // describe the call, and match it with the current request
	Ask      Action = "ask"      // open a request, in place of the current one
	Wait     Action = "wait"     // wait for the current request, which is pending
	Spend    Action = "spend"    // run under the current request
)

// Decision is an action, with what it needs.
type Decision struct {
	Action Action
	// Need is what the call's request must ask for.
	Need Need
	// Given is what the call runs under. It is zero if it needs no consent.
	Given Given
	// Refusal is set for Refuse. Request and Approver then say which request refuses the call, and who denied it.
	Refusal           *errors.Error
	Request, Approver string
}

// Weigh decides whether anyone must agree to a call. rerun is the operation that
// the call would run again, or nil. The first case that matches decides.
func Weigh(need Need, v View, rerun *store.Record) Decision {
	ended := v.endedWait()
	switch {
	case IsDenied(v.Current):
		return Decision{Action: Refuse, Refusal: denied(v.Current.Reason), Request: v.Current.ID, Approver: v.Current.Approver}
	case ended != nil:
		return Decision{Action: Refuse, Refusal: ended, Request: v.key.Value.Waited}
	case v.Kept != nil && covers(*v.Kept, need) && v.isApprovedByOthers(*v.Kept):
		return Decision{Action: Run, Given: Given{Request: v.Kept, isKept: true}}
	case v.isUsable(rerun):
		// Once a request exists it decides the call, even if the tool's rule is later relaxed.
		return Decision{Action: Describe, Need: need.And(needOf(*v.Current))}
	case need.IsNone():
		return Decision{Action: Run}
	}
	if grant := v.grantFor(need, rerun); grant != nil {
		return Decision{Action: UseGrant, Need: need, Given: Given{Grant: grant}}
	}
	return Decision{Action: Describe, Need: need}
}

// Match says whether the current request covers the call, for which draft would be opened.
func Match(draft store.Request, v View, rerun *store.Record) Action {
	r := v.Current
	switch {
	case !v.isUsable(rerun):
		return Ask
	case r.Description != draft.Description, cmp.Or(r.AmendedIntent, r.Intent) != draft.Intent:
		return Ask
	case !covers(*r, needOf(draft)):
		return Ask
	case r.State == approval.Pending:
		return Wait
	case !v.isApprovedByOthers(*r):
		return Ask
	}
	return Spend
}

// endedWait returns the final answer of a key whose request has ended unused, or nil.
func (v View) endedWait() *errors.Error {
	if v.waited == nil {
		return nil
	}
	switch v.waited.State {
	case approval.Spent, approval.Pending, approval.Approved:
		return nil
	case approval.Denied:
		return denied("")
	case approval.Expired:
		return errors.Authorization(errors.CodeApprovalExpired, "The request for this call expired before it was approved and used. Nothing ran.")
	case approval.Replaced:
		return errors.Authorization(errors.CodeApprovalReplaced, "A newer request took the place of the one for this call. Nothing ran.")
	default:
		return Withdrawn()
	}
}

// Withdrawn answers a call whose request was withdrawn.
func Withdrawn() *errors.Error {
	return errors.Authorization(errors.CodeApprovalWithdrawn, "The request for this call was withdrawn. Nothing ran.")
}

func denied(reason string) *errors.Error {
	message := "This call was denied. Do not ask again or work around it."
	if reason != "" {
		message += " The reason given: " + reason
	}
	return errors.Authorization(errors.CodeApprovalDenied, message)
}

// Required answers a call whose request is pending.
func Required(r store.Request) *errors.Error {
	whose := "another person's approval"
	switch {
	case r.Needed > 1:
		whose = fmt.Sprintf("the approval of %d people", r.Needed)
	case r.Consent == sideeffect.Confirmation:
		whose = "the user's confirmation"
	}
	return errors.Authorization(errors.CodeApprovalRequired,
		"This call needs "+whose+", which no argument or message can give. Nothing ran. Once it is given, send the same call again.")
}
