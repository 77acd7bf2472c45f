package operation

import (
	"cmp"
	"fmt"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// maxOpen is the most unused requests that a caller may have for one subject.
const maxOpen = 1000

// ask stores a new request, in place of the void one if there is one.
func (c *Call) ask(want store.Request, void *store.Request) progress {
	l := c.Ledger
	want.ID = newID()
	want.First, want.Waiters = want.ID, withWaiter(nil, c.Root)
	var change store.Change
	if void != nil && void.AmendedIntent == c.Intent { // The amendment stays, with another text or cause.
		want.Intent, want.Asked, want.AmendedIntent = void.Intent, void.Asked, c.Intent
	}
	l.putRequest(&change, void, want, history.Requested, "")
	change.Requests[0].Most = maxOpen
	err := c.replaceOlder(&change, want)
	if err == nil {
		err = c.waitForRequest(change, want)
	}
	switch {
	case errors.Is(err, store.ErrFull):
		return answered(errors.Business(errors.CodeTooManyRequests,
			fmt.Sprintf("%d of this caller's requests are waiting or unused already, so no other was opened. Nothing ran.", maxOpen)))
	case err != nil:
		return progress{err: err}
	}
	return answered(c.withheld(want))
}

// withhold answers a call whose request is pending or denied. If it is pending, the call joins its waiters.
func (c *Call) withhold(r store.Request) progress {
	if r.State == approval.Pending {
		var change store.Change
		next := r
		if next.Waiters = withWaiter(r.Waiters, c.Root); len(next.Waiters) > len(r.Waiters) {
			c.Ledger.putRequest(&change, &r, next, "", "")
		}
		if err := c.waitForRequest(change, r); err != nil {
			return progress{err: err}
		}
	}
	return answered(c.withheld(r))
}

// waitForRequest applies the change, and notes that the call's key and turn wait for r.
func (c *Call) waitForRequest(change store.Change, r store.Request) (err error) {
	wait := store.Wait{Request: cmp.Or(r.First, r.ID)}
	if key := c.sight.key; key.Key != "" && (key.facts.Waited != wait.Request || key.facts.Intent != c.asked) {
		key.facts.Intent, key.facts.Waited, key.facts.Kept, key.facts.Life.Waits = c.asked, wait.Request, "", []store.Wait{wait}
		change.Entries = append(change.Entries, c.putKey(key))
	}
	if c.NoteWait != nil { // It comes first, so that whoever is woken finds the turn marked.
		err = c.NoteWait(c.storeContext(), wait)
	}
	if err == nil && len(change.Requests)+len(change.Entries) > 0 {
		_, err = c.Ledger.Backend.Apply(c.storeContext(), change)
	}
	return err
}

func (c *Call) putKey(key entry[store.KeyFacts]) store.Entry {
	if c.Turn != nil {
		key.facts.Life.Parent = c.Turn.key
	}
	return key.put(c.Ledger.Retention)
}

func (c *Call) withheld(r store.Request) *errors.Error {
	c.Approval = r.ID
	if r.State == approval.Denied {
		c.Approver = r.Approver
		message := "This call was denied. Do not ask again or work around it."
		if r.Reason != "" {
			message += " The reason given: " + r.Reason
		}
		return errors.Authorization(errors.CodeApprovalDenied, message)
	}
	c.Result.Approval, c.Result.Waiting = r.ID, true
	whose := "another person's approval"
	if r.Consent == sideeffect.Confirmation {
		whose = "the user's confirmation"
	}
	if r.Needed > 1 {
		whose = fmt.Sprintf("the approval of %d people", r.Needed)
	}
	return errors.Authorization(errors.CodeApprovalRequired,
		"This call needs "+whose+", which no argument or message can give. Nothing ran. Once it is given, send the same call again.")
}

// endedWait returns the final answer of a key whose request has ended unused, or nil.
func (c *Call) endedWait() (*errors.Error, error) {
	key, current := c.sight.key.facts, c.sight.current
	if key.Waited == "" || key.Intent != c.asked || current != nil && !current.Expired() && current.First == key.Waited {
		return nil, nil
	}
	fate, err := c.Ledger.fate(c.storeContext(), key.Waited)
	c.Approval = key.Waited
	const nothing = " Nothing ran."
	switch {
	case err != nil, fate.State == approval.Spent, fate.State == approval.Pending, fate.State == approval.Approved:
		return nil, err
	case fate.State == approval.Denied:
		return c.withheld(store.Request{ID: key.Waited, State: approval.Denied}), nil
	case fate.State == approval.Expired:
		return errors.Authorization(errors.CodeApprovalExpired, "The request for this call expired before it was approved and used."+nothing), nil
	case fate.State == approval.Replaced:
		return errors.Authorization(errors.CodeApprovalReplaced, "A newer request took the place of the one for this call."+nothing), nil
	}
	return errors.Authorization(errors.CodeApprovalWithdrawn, "The request for this call was withdrawn."+nothing), nil
}
