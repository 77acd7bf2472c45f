package consent

import (
	"slices"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/access"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Nobody approves what is theirs. The parties to a call are its caller, its subject,
// and the caller of each call that it was made under. They may confirm it, and not approve it.

// partiesOf returns the IDs of the parties to a request. One of format 2 knows of no parent but its conversation's caller.
func partiesOf(r store.Request) []string {
	parties := Parties(r.CallerID, r.Subject, r.Parents)
	for _, w := range r.Waiters {
		parties = append(parties, w.CallerID)
	}
	return parties
}

// Parties returns the IDs of the parties to a call.
func Parties(callerID, subject string, parents []store.Principal) []string {
	parties := []string{callerID}
	if subject != "" {
		parties = append(parties, subject)
	}
	for _, parent := range parents {
		parties = append(parties, parent.ID)
	}
	return parties
}

// MayDecide says why someone of the request's tenant may not decide it, or returns nil.
func MayDecide(approver contract.Caller, r store.Request) *errors.Error {
	if approver.ID == "" {
		return access.MissingID()
	}
	if r.Consent != sideeffect.Confirmation && slices.Contains(partiesOf(r), approver.ID) {
		return errors.Authorization(errors.CodeSelfApproval,
			"This call needs the approval of someone other than its caller, the person whom it is for, and whoever delegated it.")
	}
	isSubject := approver.ID == r.Subject && access.Reaches(approver, r.Subject)
	if r.Consent == sideeffect.Confirmation && (isSubject || MayWithdraw(approver, r) == nil) {
		return nil
	}
	return access.RequireFor(approver, access.Approve, r.Tool, r.Subject)
}

// MayWithdraw says why a request is neither the caller's own nor that of a call which it delegated, or returns nil.
func MayWithdraw(caller contract.Caller, r store.Request) *errors.Error {
	who := store.Principal{ID: caller.ID, Subject: caller.Subject}
	if who != (store.Principal{ID: r.CallerID, Subject: r.Subject}) && !slices.Contains(r.Parents, who) {
		return errors.Authorization(errors.CodeForbidden, "The request is another caller's.")
	}
	return nil
}

// isApprovedByOthers reports whether a decided request has enough votes from people who are no party to
// the call that would spend it. That call may have been delegated by someone else than the one that asked.
func (v View) isApprovedByOthers(r store.Request) bool {
	if r.Consent == sideeffect.Confirmation {
		return true
	}
	votes := r.Votes
	if len(votes) == 0 {
		votes = []string{r.Approver} // Format 1 kept only that.
	}
	others := slices.DeleteFunc(slices.Clone(votes), func(voter string) bool { return slices.Contains(v.Parties, voter) })
	return len(others) >= max(r.Needed, 1)
}
