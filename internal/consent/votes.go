package consent

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Case is a request that a person is about to decide, with the rows that the decision rests on.
type Case struct {
	store.Request
	// isSpenderReleased says that the request is spent, on an operation that had no effect.
	isSpenderReleased bool
	identity          store.Typed[store.IdentityFacts]
	// grant was given with the request and is in force, or is nil.
	grant *Grant
}

// CaseOf gathers the rows for a decision on the request. ignores are its tool's GrantIgnores,
// which lead to the grant of a request of format 2, since that does not name it.
func CaseOf(r *store.Reading, request store.Request, ignores []string) Case {
	var grant *Grant
	if request.Grant != "" || len(ignores) > 0 && request.Arguments != nil {
		var err error
		grant, err = ReadGrant(r.Entry(GrantKey(request.Tenant, cmp.Or(request.Grant, grantID(request, ignores)))))
		r.Fail(err)
	}
	return Case{
		grant:             grant,
		Request:           request,
		isSpenderReleased: isSpenderReleased(r, &request),
		identity:          store.EntryOf[store.IdentityFacts](r, store.IdentityEntry, request.Identity),
	}
}

// Grant returns the grant that was given with the request, or nil if none is in force.
func (c Case) Grant() *Grant { return c.grant }

// takenBack returns the request, as approved again if it was spent to no effect.
func (c Case) takenBack() store.Request {
	request := c.Request
	if c.isSpenderReleased {
		request.State = approval.Approved
	}
	return request
}

// Approve is one person's vote. The change is empty if the vote adds nothing.
func (r Rules) Approve(c Case, approver string) (store.Change, error) {
	if c.isSpenderReleased {
		return store.Change{}, nil
	}
	next, kind, err := withVote(c.Request, approver)
	if err != nil || kind == "" {
		return store.Change{}, err
	}
	return r.put(&c.Request, next, kind, approver), nil
}

// withVote returns the request after a vote, and the kind of that event: none if nothing changes.
func withVote(r store.Request, approver string) (store.Request, history.Kind, error) {
	isOpen := IsOpen(&r)
	if isOpen && slices.Contains(r.Votes, approver) {
		return r, "", nil
	}
	r.Votes = append(slices.Clip(r.Votes), approver)
	if isOpen && (r.State == approval.Approved || len(r.Votes) < r.Needed) {
		return r, history.Voted, nil
	}
	r, err := r.Decide(approval.Approved, approver, "")
	return r, history.Approved, err
}

// Deny refuses a request, or takes back an approval that has paid for nothing. The change is empty if it is denied already.
func (r Rules) Deny(c Case, approver, reason string) (store.Change, error) {
	if IsDenied(&c.Request) {
		return store.Change{}, nil
	}
	next, err := c.takenBack().Decide(approval.Denied, approver, reason)
	if err != nil {
		return store.Change{}, err
	}
	change := r.put(&c.Request, next, history.Denied, approver)
	change.Add(r.noteDenial(c.identity, next))
	if c.grant != nil {
		change.Add(r.Revoke(*c.grant, approver)) // It was given on the strength of this approval.
	}
	return change, nil
}

// Withdraw ends a request that has paid for nothing.
func (r Rules) Withdraw(c Case, actor string) (store.Change, error) {
	request := c.takenBack()
	if !IsOpen(&request) {
		return store.Change{}, NotOpen(c.Request)
	}
	return r.end(request, ending{state: approval.Withdrawn, actor: actor}), nil
}

// NotOpen says why a request that is not open cannot be changed.
func NotOpen(r store.Request) *errors.Error {
	if r.State == approval.Expired || r.Unused() && r.Expired() {
		return errors.Conflict(errors.CodeApprovalExpired, fmt.Sprintf("Request %s has expired. Issue the call again for a new one.", r.ID))
	}
	return errors.Conflict(errors.CodeAlreadyDecided, fmt.Sprintf("Request %s is %s, and cannot be changed.", r.ID, r.State))
}
