package operation

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/store"
)

// IsUnderway reports whether an operation's outcome is unknown only because its work goes on.
func IsUnderway(r store.Record) bool { return r.State == idempotency.Unknown && r.Underway.Now }

// IsOverdue reports whether background work has passed its UnderwayFor deadline.
func IsOverdue(r store.Record) bool { return IsUnderway(r) && !r.AsOf.Before(r.Underway.Until) }

// nextUnderway returns the state of r's background work after an outcome of the tool, by the store's clock at now.
// The tool may be nil unless the outcome is underway.
func nextUnderway(r store.Record, t *invoke.Runnable, out invoke.Outcome, now time.Time) store.Underway {
	u := r.Underway
	u.WakeAt = time.Time{}
	if !out.Underway {
		u.Now, u.Children = false, nil
		u.Only = u.Only && out.State == idempotency.Done
		return u
	}

	isFirstWord := u.Until.IsZero()
	if isFirstWord {
		u.Only = !r.WasUnknown
	}
	u.For = cmp.Or(t.UnderwayFor, time.Hour)
	if isFirstWord || len(u.Children)+len(out.Waits) > 0 {
		u.Until = now.Add(u.For) // The time does not run while a child waits.
	}
	if t.Reconcile == nil && len(out.Waits) == 0 {
		// Only a rerun can tell how the work ended, and none is made past IdempotentFor.
		if last := cmp.Or(r.Began, r.Since).Add(t.IdempotentFor); last.Before(u.Until) {
			u.Until = last
		}
	}
	u.Now, u.Children = now.Before(u.Until), out.Waits
	u.Only = u.Only && u.Now
	// A child's wait does not override the handler's word, since the wake for a brief one is not stored.
	needsLook := len(u.Children) == 0 && t.Reconcile == nil || len(u.Children) > 0 && out.Err.RetryAfter > 0
	if u.Now && needsLook {
		// Unless the handler says when, the pauses grow with the time that the work has taken.
		left := u.Until.Sub(now)
		usual := min(max((u.For-left)/4, 5*time.Second), 5*time.Minute)
		u.WakeAt = now.Add(min(cmp.Or(out.Err.RetryAfter, usual), left))
	}
	return u
}

// expireUnderway wakes the waiters of an operation whose time to look again has
// come, and leaves it to an operator once it is overdue.
func (l *Ledger) expireUnderway(ctx context.Context, r store.Record) (store.Record, error) {
	var childErr error
	r, isChanged, err := l.update(ctx, r, cause{}, func(r store.Record) (store.Record, bool) {
		if !IsOverdue(r) {
			wakeAt := r.Underway.WakeAt
			isDue := IsUnderway(r) && !wakeAt.IsZero() && !r.AsOf.Before(wakeAt) && r.Waiters != nil
			r.Waiters = nil
			return r, isDue
		}
		r.Underway.Until, childErr = store.Read(ctx, l.backend, func(reading *store.Reading) time.Time { return deadlineOf(reading, r) })
		if IsOverdue(r) {
			r.Underway.Now, r.Underway.Only, r.Underway.WakeAt = false, false, time.Time{}
			r.Note = "it was underway for too long"
		}
		return r, childErr == nil
	})
	if isChanged && !IsUnderway(r) {
		l.log(ctx, slog.LevelError, "underway for too long: the outcome is unknown", r, "caller", r.CallerID)
	}
	return r, cmp.Or(err, childErr)
}

// deadlineOf returns when background work becomes overdue. Its time starts anew when the last child's wait ends.
func deadlineOf(reading *store.Reading, r store.Record) time.Time {
	deadline := r.Underway.Until
	for _, child := range r.Underway.Children {
		state := StateOf(reading, child)
		if state.IsOpen {
			state.Ended = r.AsOf
		}
		if later := state.Ended.Add(r.Underway.For); later.After(deadline) {
			deadline = later
		}
	}
	return deadline
}
