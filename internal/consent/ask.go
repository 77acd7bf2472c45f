package consent

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/events"
	"github.com/toolcontract/toolcontract/internal/store"
)

// maxOpen is the most unused requests that a caller may have for one subject.
const maxOpen = 1000

// TooMany answers a call whose request was refused with store.ErrFull.
func TooMany() *errors.Error {
	return errors.Business(errors.CodeTooManyRequests,
		fmt.Sprintf("%d of this caller's requests are waiting or unused already, so no other was opened. Nothing ran.", maxOpen))
}

// outsideJournal stands in a request's Positions for all that waits without a position:
// a call outside any journal, a turn of format 2, or a conversation whose turn was ended.
const outsideJournal = "call"

// Ask opens draft under a new id, in place of the view's current request. It returns the request with its change.
func (r Rules) Ask(draft store.Request, id string, v View) (store.Request, store.Change) {
	request := withCall(draft, v.Call)
	request.ID, request.First = id, id
	void := v.Current
	if void != nil && void.AmendedIntent == draft.Intent {
		// The amendment stays, with another text or cause.
		request.Intent, request.Asked, request.AmendedIntent = void.Intent, void.Asked, draft.Intent
	}
	if IsOpen(void) {
		request.ApprovedBefore = slices.Clone(void.Votes)
	}

	var change store.Change
	if void != nil {
		change = r.remember(*void, ending{state: approval.Replaced, by: id, reason: "A request with another text or cause took its place."})
	}
	change.Add(r.put(void, request, history.Requested, ""))
	change.Requests[0].Most = maxOpen
	change.Add(r.replaceOlder(request, v))
	change.Add(r.noteWait(request, v))
	return request, change
}

// Join makes a call wait for its current request, which is pending. The change is empty if it waits already.
func (r Rules) Join(v View) store.Change {
	old := *v.Current
	next := withCall(old, v.Call)
	change := r.noteWait(old, v)
	if len(next.Waiters) > len(old.Waiters) || len(next.Positions) > len(old.Positions) || len(next.Parents) > len(old.Parents) {
		change.Add(r.put(&old, next, "", ""))
	}
	return change
}

// withCall returns the request with the call among those that wait for it.
func withCall(r store.Request, c Call) store.Request {
	if len(r.Positions) == 0 && hasOtherWaiters(r, c.Waiter) {
		r = withPosition(r, outsideJournal)
	}
	r.Waiters = events.WithWaiter(r.Waiters, c.Waiter)
	for _, parent := range c.Parents {
		if !slices.Contains(r.Parents, parent) {
			r.Parents = append(slices.Clip(r.Parents), parent)
		}
	}
	return withPosition(r, cmp.Or(c.Position, outsideJournal))
}

func withPosition(r store.Request, position string) store.Request {
	if !slices.Contains(r.Positions, position) {
		r.Positions = append(slices.Clip(r.Positions), position)
	}
	return r
}

func hasOtherWaiters(r store.Request, waiter store.Waiter) bool {
	return slices.ContainsFunc(r.Waiters, func(w store.Waiter) bool { return w != waiter })
}

// WaitFor returns the wait for a request, which lasts through its amendments.
func WaitFor(r store.Request) store.Wait { return store.Wait{Request: firstID(r)} }

// noteWait notes which request the call's key waits for, so that the key gets a final answer if that ends unused.
func (r Rules) noteWait(request store.Request, v View) store.Change {
	key, wait := v.key, WaitFor(request)
	if key.Key == "" || key.Value.Waited == wait.Request && key.Value.Intent == v.Intent {
		return store.Change{}
	}
	key.Value.Intent, key.Value.Waited, key.Value.Kept = v.Intent, wait.Request, ""
	key.Value.Life.Waits = []store.Wait{wait}
	return store.Change{Entries: []store.Entry{r.putKey(key, v.Turn)}}
}

func (r Rules) putKey(key store.Typed[store.KeyFacts], turn string) store.Entry {
	key.Value.Life.Parent = cmp.Or(turn, key.Value.Life.Parent)
	key.Value.Life.Retention = r.Retention
	return key.Put(r.Retention)
}

// Leave takes positions that have their final answers off an open request. If withdraw
// is set and nothing else waits for the request, it is withdrawn. waiter is their conversation.
func (r Rules) Leave(old store.Request, positions []string, waiter store.Waiter, withdraw bool) store.Change {
	next := old
	next.Positions = slices.DeleteFunc(slices.Clone(old.Positions), func(p string) bool { return slices.Contains(positions, p) })
	if withdraw && len(next.Positions) == 0 {
		return r.end(old, ending{state: approval.Withdrawn, reason: "The call that waited for it failed, or was skipped."})
	}
	if !withdraw && hasOtherWaiters(old, waiter) {
		next = withPosition(next, outsideJournal) // Another conversation's failure must not withdraw it.
	}
	return r.put(&old, next, "", "")
}
