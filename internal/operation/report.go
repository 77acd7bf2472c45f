package operation

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/events"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/store"
)

// report is an attempt's own word on its outcome.
type report struct {
	invoke.Outcome
	// plan is that of the attempt. It is zero if the handler never ran.
	plan Plan
	// callerWasToldUnknown says that the caller did not get this outcome, and may well retry.
	callerWasToldUnknown bool
	// at is when the handler ended, by the store's clock.
	at time.Time
}

// apply returns r after the report of the attempt, or why the report does not count.
func (p report) apply(r store.Record, attempt string, retention time.Duration) (store.Record, error) {
	r.Underway = nextUnderway(r, p.plan.Tool, p.Outcome, p.at)
	if p.callerWasToldUnknown {
		r.Underway.Only, r.WasUnknown, r.Doubted = false, true, true
	}
	if r.Underway.Now {
		r.Waiters = events.WithWaiter(r.Waiters, p.plan.Waiter)
	}
	r, err := r.Finish(attempt, p.State, retention)
	if r.State == idempotency.Done && !p.callerWasToldUnknown && (p.plan.IsRetry || r.Underway.Only) {
		r = collected(r)
	}
	// Once the outcome has been in doubt the key stays, since it alone stops a lost request from being a second effect.
	if p.SpentKey && r.State == idempotency.Released && !r.WasUnknown {
		r.SpentKeys++
	}
	note := ""
	if p.Err != nil {
		note = string(p.Err.Kind) + ": " + p.Err.Code // Its text may hold secrets.
	}
	return withOutcome(r, p.Outcome, note), err
}

// MaxVouched is how many of the latest vouched values a record or a conversation keeps.
const MaxVouched = 1000

func withOutcome(r store.Record, out invoke.Outcome, note string) store.Record {
	r.Marked = r.Marked || out.Marked
	r.ChildEffects = r.ChildEffects || out.HadEffects
	r.Note = note
	if r.State != idempotency.Done {
		return r
	}
	r.Vouched = out.Vouched[max(len(out.Vouched)-MaxVouched, 0):]
	r.Output, r.Content = out.Output, nil
	if len(out.Content) > 0 {
		r.Content, _ = json.Marshal(out.Content) // Strings and bytes always marshal.
	}
	return r
}

// Recorded is what the store holds after an attempt.
type Recorded struct {
	Record store.Record
	// HasFailure says that the attempt's own failure released the operation, and is kept for the journal.
	HasFailure bool
}

// finish makes one try to record the report of the attempt that claimed the record.
func (l *Ledger) finish(ctx context.Context, claimed store.Record, p report) (Recorded, error) {
	var why cause
	if p.plan.IsJournaled {
		why.failure = p.Err
	}
	var found store.Record
	var refusal error
	stored, counted, err := l.update(ctx, claimed, why, func(r store.Record) (store.Record, bool) {
		found = r
		r, refusal = p.apply(r, claimed.Attempt, l.settings.Retention)
		return r, refusal == nil
	})
	if errors.Is(err, ErrGone) {
		found, stored, refusal = store.Record{}, store.Record{}, ErrGone
	} else if err != nil {
		return Recorded{}, err
	}

	if level, message := p.contradiction(claimed, found); message != "" {
		l.log(ctx, level, message, claimed, "outcome", p.State, "recorded", found.State, "error", refusal)
	}
	return Recorded{Record: stored, HasFailure: counted && stored.State == idempotency.Released && why.failure != nil}, nil
}

// contradiction says what to log if the record that was found disagrees with the report.
func (p report) contradiction(claimed, found store.Record) (slog.Level, string) {
	isSameAttempt := found.Attempt == claimed.Attempt
	mayRunTwice := p.plan.Tool != nil && p.plan.Tool.Idempotent
	switch {
	case p.State == idempotency.Done && (found.State == idempotency.Released || !isSameAttempt && !mayRunTwice):
		return slog.LevelError, "late handler contradicts the record: a released operation took effect, and may have done so twice"
	case p.State == idempotency.Released && isSameAttempt && found.State == idempotency.Done && !claimed.InDoubt:
		return slog.LevelError, "late handler contradicts the record: an operation recorded as done had no effect"
	case !isSameAttempt:
		return slog.LevelWarn, "outcome of an older attempt ignored"
	}
	return 0, ""
}
