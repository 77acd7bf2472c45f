package operation

import (
	"context"
	"fmt"
	"iter"
	"log/slog"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/store"
)

// This file is about outcomes that the attempt itself did not report.

// Expire makes a record unknown if its lease has run out, or released if it is atomic.
// It also looks after work that is underway. It returns the record as it stands.
func (l *Ledger) Expire(ctx context.Context, r store.Record) (store.Record, error) {
	if IsUnderway(r) {
		return l.expireUnderway(ctx, r)
	}
	r, isChanged, err := l.update(ctx, r, cause{}, func(r store.Record) (store.Record, bool) {
		if r.State != idempotency.Running || !r.Expired() {
			return r, false
		}
		outcome := idempotency.Unknown
		if r.Atomic {
			outcome = idempotency.Released // It has not committed, and after this swap it cannot.
		}
		r, err := r.Finish(r.Attempt, outcome, l.settings.Retention)
		r.Note = LeaseExpired
		r.Underway = nextUnderway(r, nil, invoke.Outcome{}, r.AsOf)
		return r, err == nil
	})
	if isChanged && r.State == idempotency.Unknown {
		l.log(ctx, slog.LevelError, "lease expired: the outcome is unknown", r, "caller", r.CallerID)
	}
	return r, err
}

// LeaseExpired is the note of a record whose attempt never reported.
const LeaseExpired = "the lease expired"

// These start the note of a record that a person has settled, or has had the tool settle. Their ID follows.
const (
	ResolvedBy    = "resolved by "
	ReconciledFor = "reconciled at the request of "
)

// Settle records what Reconcile or an operator found about the unknown record r.
// It returns the record as it stands, and false if that had moved on, so that
// the finding did not count.
func (l *Ledger) Settle(ctx context.Context, r store.Record, found invoke.Outcome, note, actor string) (store.Record, bool, error) {
	stored, counted, err := l.update(ctx, r, cause{actor: actor}, func(now store.Record) (store.Record, bool) {
		now, refusal := now.Settle(r.Attempt, found.State, l.settings.Retention)
		return withOutcome(now, found, note), refusal == nil
	})
	if err != nil {
		return r, false, err
	}
	level, message := slog.LevelInfo, "operation settled"
	if !counted {
		level, message = slog.LevelDebug, "verdict ignored: the operation has moved on"
		if stored.State != found.State || stored.Attempt != r.Attempt {
			level = slog.LevelWarn
		}
	}
	l.log(ctx, level, message, r, "outcome", found.State, "recorded", stored.State, "note", note)
	return stored, counted, nil
}

// ErrCannotTell says that the tool's Reconcile did not settle an operation.
var ErrCannotTell = errors.New("the tool's Reconcile cannot tell")

// Question is a call of a tool's Reconcile about an unknown record.
type Question struct {
	// Asker is the ID of whoever had the tool asked. It is empty for a sweep or a retry.
	Asker string

	record store.Record
	tool   *invoke.Runnable
	// isTooLate says that no request of the operation can still take effect.
	isTooLate bool
}

// NewQuestion must be called before Reconcile is, because a request that lands
// after the question was put would not be in the answer.
func (l *Ledger) NewQuestion(t *invoke.Runnable, r store.Record) Question {
	isPastSettle := t.Settle > 0 && !r.AsOf.Before(r.LeaseEnd.Add(t.Settle))
	wasUnderway := !r.Underway.Until.IsZero()
	return Question{record: r, tool: t, isTooLate: isPastSettle && !wasUnderway && !l.Busy(r.ID)}
}

// Answer records what Reconcile returned, whose outcome is found. It returns the record as it
// then stands and, if it is still unknown, why: [ErrCannotTell], or the store's error.
func (l *Ledger) Answer(ctx context.Context, q Question, reconcileErr error, found invoke.Outcome) (store.Record, error) {
	r := q.record
	if reconcileErr != nil {
		switch finding := invoke.ReadFinding(reconcileErr); {
		case finding == invoke.IsUnderway:
			return l.foundUnderway(ctx, q, found)
		case r.ChildEffects:
			return r, fmt.Errorf("%w: calls that the handler made had effects, so only a result or an operator settles it", ErrCannotTell)
		case finding == invoke.NotApplied, finding == invoke.NoTrace && q.isTooLate:
			found = invoke.Outcome{State: idempotency.Released}
		case finding == invoke.NoTrace && q.tool.Settle == 0:
			return r, fmt.Errorf("%w: it found no trace, which releases nothing unless Spec.Settle is set", ErrCannotTell)
		default:
			return r, fmt.Errorf("%w: %s", ErrCannotTell, invoke.ErrorText(reconcileErr))
		}
	}
	note := "reconciled"
	if q.Asker != "" {
		note = ReconciledFor + q.Asker
	}
	r, _, err := l.Settle(ctx, r, found, note, q.Asker)
	return r, err
}

// foundUnderway records that Reconcile found an unknown operation underway. Only the first such word counts.
func (l *Ledger) foundUnderway(ctx context.Context, q Question, found invoke.Outcome) (store.Record, error) {
	r, _, err := l.update(ctx, q.record, cause{actor: q.Asker}, func(r store.Record) (store.Record, bool) {
		isNews := r.State == idempotency.Unknown && r.Attempt == q.record.Attempt && r.Underway.Until.IsZero()
		r.Underway = nextUnderway(r, q.tool, found, r.AsOf)
		return r, isNews
	})
	if err == nil && r.State == idempotency.Unknown && !IsUnderway(r) {
		err = fmt.Errorf("%w: it has been underway for longer than UnderwayFor", ErrCannotTell)
	}
	return r, err
}

// Unsettled yields each record, of the page's tenants, that is unknown or whose lease has expired.
func (l *Ledger) Unsettled(ctx context.Context, page store.Page) iter.Seq2[store.Record, error] {
	list := func(ctx context.Context, after string) ([]store.Record, error) {
		return l.backend.Unsettled(ctx, store.Page{Tenant: page.Tenant, AllTenants: page.AllTenants, After: after, Limit: store.PageSize})
	}
	return func(yield func(store.Record, error) bool) {
		for r, err := range store.Pages(ctx, l.settings.Log, page.After, list, func(r store.Record) string { return r.ID }) {
			isListed := err != nil || r.State == idempotency.Unknown || r.Expired()
			if isListed && !yield(r, err) {
				return
			}
		}
	}
}
