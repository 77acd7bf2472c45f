package operation

import (
	"cmp"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/events"
	"github.com/toolcontract/toolcontract/internal/store"
)

// A conversation that waits for an operation is noted in its record. Whoever ends
// the wait has to swap that record, and so cannot miss one.

// IsUnfinished reports whether the operation is running or underway, so that a call to it can only wait.
func IsUnfinished(r store.Record) bool { return r.State == idempotency.Running || IsUnderway(r) }

// NoteWaiter returns the change that makes a conversation get "ready" when an unsettled
// operation moves on. It is empty if the conversation is noted already, or is none.
// With doubt, the record also notes that the model may never hear of the outcome.
func NoteWaiter(r store.Record, w store.Waiter, doubt bool) store.Change {
	next := r
	next.Doubted = r.Doubted || doubt
	if IsUnfinished(r) {
		next.Waiters = events.WithWaiter(r.Waiters, w)
	}
	next.Unaware = events.WithWaiter(r.Unaware, w)
	if len(next.Waiters) == len(r.Waiters) && len(next.Unaware) == len(r.Unaware) && next.Doubted == r.Doubted {
		return store.Change{}
	}
	return store.Change{Records: []store.Record{next}}
}

// wake returns next without the conversations that the change from old wakes, and those conversations.
func wake(old, next store.Record) (_ store.Record, woken []store.Waiter) {
	if !IsUnfinished(next) {
		next.Waiters = nil
	}
	if next.Waiters == nil {
		woken = old.Waiters
	}
	if !next.Settled() {
		return next, woken
	}
	wasUnknown := old.State == idempotency.Unknown || old.InDoubt || next.WasUnknown && !old.WasUnknown
	if wasUnknown && !next.Underway.Only {
		for _, w := range old.Unaware {
			woken = events.WithWaiter(woken, w)
		}
	}
	next.Unaware = nil
	return next, woken
}

// maxWaitDepth bounds how far down a wait is followed through children.
const maxWaitDepth = 32

// WaitState says whether a wait is open, and otherwise when it ended: the zero time if that is long ago.
type WaitState struct {
	IsOpen bool
	Ended  time.Time
}

// StateOf follows a wait down through the children of work that is underway.
func StateOf(r *store.Reading, w store.Wait) WaitState { return stateAt(r, w, 0) }

func stateAt(reading *store.Reading, w store.Wait, depth int) (state WaitState) {
	if w.Request != "" {
		fate := consent.Fate(reading, w.Request)
		return WaitState{IsOpen: fate.State == approval.Pending, Ended: fate.At}
	}
	r := reading.Record(w.Operation)
	switch {
	case r == nil || depth > maxWaitDepth:
		return WaitState{}
	case r.State == idempotency.Running:
		return WaitState{IsOpen: !r.Expired(), Ended: r.Since.Add(r.TTL)}
	case !IsUnderway(*r):
		return WaitState{Ended: r.Since}
	case len(r.Underway.Children) == 0:
		end := cmp.Or(r.Underway.WakeAt, r.Underway.Until)
		return WaitState{IsOpen: r.AsOf.Before(end), Ended: end}
	case !r.Underway.WakeAt.IsZero() && !r.AsOf.Before(r.Underway.WakeAt):
		return WaitState{Ended: r.Underway.WakeAt}
	}
	// The wait is over as soon as that of any child is. Every child is looked at, so that one snapshot serves all.
	state.IsOpen = true
	for _, child := range r.Underway.Children {
		childState := stateAt(reading, child, depth+1)
		if state.IsOpen {
			state = childState
		}
	}
	return state
}
