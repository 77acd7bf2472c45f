package operation

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/store"
)

// IsUnderway reports whether an operation's outcome is unknown only because its work goes on.
func IsUnderway(r store.Record) bool {
	return r.State == idempotency.Unknown && r.Underway.Now
}

// isOverdue reports whether the time for which that is believed may be over.
func isOverdue(r store.Record) bool {
	return IsUnderway(r) && !r.AsOf.Before(r.Underway.Until)
}

// nextUnderway returns the state of r's unfinished work after an outcome of the tool, by the store's clock at now.
func nextUnderway(r store.Record, t *run.Tool, out run.Outcome, now time.Time) store.Underway {
	u := r.Underway
	if !out.Underway {
		u.Now, u.Only, u.WakeAt, u.Children = false, u.Only && out.State == idempotency.Done, time.Time{}, nil
		return u
	}
	if u.Until.IsZero() {
		u.Only = !r.WasUnknown
	}
	if u.For = cmp.Or(t.UnderwayFor, time.Hour); u.Until.IsZero() || len(u.Children)+len(out.Waits) > 0 {
		u.Until = now.Add(u.For)
	}
	u.Now, u.Children, u.WakeAt = now.Before(u.Until), out.Waits, time.Time{}
	if u.Only = u.Only && u.Now; u.Now && t.Reconcile == nil && len(u.Children) == 0 {
		// Unless the handler says when, the pauses grow with the time that the work has taken.
		left := u.Until.Sub(now)
		u.WakeAt = now.Add(min(cmp.Or(out.Err.RetryAfter, min(max((u.For-left)/4, 5*time.Second), 5*time.Minute)), left))
	}
	return u
}

// expireUnderway wakes the waiters of an operation whose time to look again has
// come, and leaves it to an operator once it is no longer believed.
func (l *Ledger) expireUnderway(ctx context.Context, r store.Record) (store.Record, error) {
	var childErr error
	r, changed, err := l.update(ctx, r, "", func(r store.Record) (store.Record, bool) {
		u := &r.Underway
		if !isOverdue(r) {
			isDue := IsUnderway(r) && !u.WakeAt.IsZero() && !r.AsOf.Before(u.WakeAt) && r.Waiters != nil
			r.Waiters = nil
			return r, isDue
		}
		for _, child := range u.Children { // The time starts anew when the last child's wait ends.
			open, ended, err := l.waitState(ctx, child, 0)
			if childErr = cmp.Or(childErr, err); open {
				ended = r.AsOf
			}
			if ended.Add(u.For).After(u.Until) {
				u.Until = ended.Add(u.For)
			}
		}
		if isOverdue(r) {
			u.Now, u.Only, u.WakeAt, r.Note = false, false, time.Time{}, "it was underway for too long"
		}
		return r, childErr == nil
	})
	if changed && !IsUnderway(r) {
		l.logRecord(ctx, slog.LevelError, "underway for too long: the outcome is unknown", r, "caller", r.CallerID)
	}
	return r, cmp.Or(err, childErr)
}

// wakeOnTime saves the waiters the time until the next sweep.
func (l *Ledger) wakeOnTime(ctx context.Context, r store.Record) {
	if at := r.Underway.WakeAt; !at.IsZero() && r.Waiters != nil {
		id := r.ID
		time.AfterFunc(at.Sub(r.AsOf), func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), StoreLimit)
			defer cancel()
			if r, err := l.Get(ctx, id); err == nil && IsUnderway(r) {
				_, _ = l.expireUnderway(ctx, r) // A sweep does it otherwise.
			}
		})
	}
}

// reconciledUnderway records that Reconcile found an unknown operation underway.
func (l *Ledger) reconciledUnderway(ctx context.Context, t *run.Tool, asked store.Record, found run.Outcome) (store.Record, error) {
	r, _, err := l.update(ctx, asked, "", func(r store.Record) (store.Record, bool) {
		isNews := r.State == idempotency.Unknown && r.Attempt == asked.Attempt && r.Underway.Until.IsZero()
		r.Underway = nextUnderway(r, t, found, r.AsOf)
		return r, isNews
	})
	if err == nil && r.State == idempotency.Unknown && !IsUnderway(r) {
		err = fmt.Errorf("%w: it has been underway for longer than UnderwayFor", ErrCannotTell)
	}
	return r, err
}

// AnswerUnderway answers an inquiry about an operation that is underway.
func (c *Call) AnswerUnderway(r store.Record) *errors.Error {
	c.Result.Waiting, c.Result.Approval = true, childApproval(r)
	return underwayAnswer(r)
}

func underwayAnswer(r store.Record) *errors.Error {
	answer := run.Underway()
	if at := r.Underway.WakeAt; !at.IsZero() {
		answer.RetryAfter = max(at.Sub(r.AsOf), time.Millisecond)
	}
	if childApproval(r) != "" {
		answer.Message += " Part of it waits for an approval."
	}
	return answer
}

func childApproval(r store.Record) string {
	for _, child := range r.Underway.Children {
		if child.Request != "" {
			return child.Request
		}
	}
	return ""
}
