package operation

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/retry"
)

// Outcome is what became of an attempt or an operation.
type Outcome struct {
	State           idempotency.State
	Output, Content json.RawMessage
	Note            string
}

func (o Outcome) fill(r idempotency.Record) idempotency.Record {
	r.Note = o.Note
	if r.State == idempotency.Done {
		r.Output, r.Content = o.Output, o.Content
	}
	return r
}

// Report is an attempt's own word on its outcome.
type Report struct {
	Outcome
	// Unheard says that the caller was told "unknown", and may well retry.
	Unheard bool
	// Retry says that the caller is the retry that the operation was open for.
	Retry bool
	// Idempotent says that two attempts may both succeed.
	Idempotent bool
}

// Finish records the report of the attempt that claimed r, and tries hard to.
// If the store stays down, the lease runs out and the record becomes unknown.
func (l *Ledger) Finish(ctx context.Context, claimed idempotency.Record, report Report) {
	var found idempotency.Record
	var refusal error
	finish := func(r idempotency.Record) (idempotency.Record, bool) {
		found = r
		r.WasUnknown = r.WasUnknown || report.Unheard
		if r, refusal = r.Finish(claimed.Attempt, report.State, l.Retention); refusal != nil {
			return r, false
		}
		if r.State == idempotency.Done && report.Retry && !report.Unheard {
			r.Open = false
		}
		return report.fill(r), true
	}
	err := retry.Do(ctx, func(ctx context.Context) error {
		if _, err := l.update(ctx, claimed, finish); !errors.Is(err, ErrGone) {
			return err
		}
		found, refusal = idempotency.Record{}, ErrGone
		return nil
	})

	log := func(level slog.Level, message string, err error) {
		l.Log.Log(ctx, level, message, "tool", claimed.Tool, "tenant", claimed.Tenant, "operation", claimed.ID,
			"attempt", claimed.Attempt, "outcome", report.State, "recorded", found.State, "error", err)
	}
	sameAttempt := found.Attempt == claimed.Attempt
	switch {
	case err != nil:
		log(slog.LevelError, "outcome not recorded: the operation will become unknown", err)
	case report.State == idempotency.Done && (found.State == idempotency.Released || !sameAttempt && !report.Idempotent):
		log(slog.LevelError, "late handler contradicts the record: a released operation took effect, and may have done so twice", refusal)
	case report.State == idempotency.Released && sameAttempt && found.State == idempotency.Done && !claimed.InDoubt:
		log(slog.LevelError, "late handler contradicts the record: an operation recorded as done had no effect", refusal)
	case !sameAttempt:
		log(slog.LevelWarn, "outcome of an older attempt ignored", refusal)
	}
}

// Expire makes a record unknown if its lease has run out, and returns it as it stands.
func (l *Ledger) Expire(ctx context.Context, r idempotency.Record) (idempotency.Record, error) {
	return l.update(ctx, r, func(r idempotency.Record) (idempotency.Record, bool) {
		if r.State != idempotency.Running || !r.Expired() {
			return r, false
		}
		r, err := r.Finish(r.Attempt, idempotency.Unknown, l.Retention)
		r.Note = "the lease expired"
		return r, err == nil
	})
}

// Settle records a verdict on the unknown record r. It returns the record as it
// stands, and false if that had moved on, so that the verdict did not count.
func (l *Ledger) Settle(ctx context.Context, r idempotency.Record, verdict Outcome) (stored idempotency.Record, counted bool, err error) {
	attempt := r.Attempt
	stored, err = l.update(ctx, r, func(r idempotency.Record) (idempotency.Record, bool) {
		r, refusal := r.Settle(attempt, verdict.State, l.Retention)
		counted = refusal == nil
		return verdict.fill(r), counted
	})
	if err != nil {
		return r, false, err
	}
	level, message := slog.LevelInfo, "operation settled"
	if !counted {
		level, message = slog.LevelDebug, "verdict ignored: the operation has moved on"
		if stored.State != verdict.State || stored.Attempt != attempt {
			level = slog.LevelWarn
		}
	}
	l.Log.Log(ctx, level, message, "tool", r.Tool, "tenant", r.Tenant, "operation", r.ID, "attempt", attempt,
		"outcome", verdict.State, "recorded", stored.State, "note", verdict.Note)
	return stored, counted, nil
}
