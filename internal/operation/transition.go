package operation

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/events"
	"github.com/toolcontract/toolcontract/internal/spend"
	"github.com/toolcontract/toolcontract/internal/store"
)

// cause says who or what changes a record. It is zero for the Executor's own steps.
type cause struct {
	// actor is the operator, if one made the change.
	actor string
	// failure is why the attempt had no effect, if a journal must be able to tell.
	failure *errors.Error
}

// write stores next in place of old, and returns it as stored. After an error it returns old.
func (l *Ledger) write(ctx context.Context, old, next store.Record, why cause) (store.Record, error) {
	change := l.transition(old, next, why)
	becomesDone := next.State == idempotency.Done && old.State != idempotency.Done
	if becomesDone {
		undone, err := l.undone(ctx, next)
		if err != nil {
			return old, err
		}
		change.Records = append(change.Records, undone...)
	}
	stored, err := l.backend.Apply(ctx, change)
	if err != nil {
		return old, err
	}
	if becomesDone {
		l.withdrawRequests(ctx, next)
	}
	return stored.Records[0], nil
}

// transition returns the change of a record, with its events and charges.
func (l *Ledger) transition(old, next store.Record, why cause) (change store.Change) {
	next, woken := wake(old, withDoubt(old, next))
	change.Records = []store.Record{next}
	if kindOf(next) != kindOf(old) {
		change.Events = l.stateEvents(next, why.actor)
		change.Charges = spend.Settled(old, next)
	}
	if woken != nil {
		about := history.Event{Tool: next.Tool, Subject: next.Subject, Operation: next.ID}
		change.Events = append(change.Events, l.settings.Events.Ready(woken, about)...)
	}
	if why.failure != nil && next.State == idempotency.Released && old.State != idempotency.Released {
		change.Entries = []store.Entry{l.releasedEntry(next, why.failure)}
	}
	return change
}

// withDoubt returns next with what later calls must know of an outcome that is, or has been, unknown.
func withDoubt(old, next store.Record) store.Record {
	switch next.State {
	case idempotency.Unknown:
		next.Doubted = next.Doubted || !IsUnderway(next)
		if old.State == idempotency.Running && next.Began.IsZero() {
			next.Began = old.Since
		}
	case idempotency.Released:
		next.Doubted = false
	case idempotency.Done:
		if next.Doubted {
			next.TTL = max(next.TTL, store.DoubtWindow)
		}
	}
	return next
}

// stateEvents say that a record has entered its state.
func (l *Ledger) stateEvents(r store.Record, actor string) []store.Event {
	if r.State == idempotency.Running || r.Undoes != "" {
		// An attempt starts on its approver's word, and an undo is the act of whoever asked for it.
		actor = cmp.Or(actor, r.Approver)
	}
	e := l.settings.Events.OfRecord(r, kindOf(r), actor)
	if r.State == idempotency.Running {
		e.Reason = ""
	}
	if r.Undoes == "" {
		return []store.Event{e}
	}
	return events.OfUndo(e, r.Undoes)
}

// kindOf returns the kind of the event with which a record entered its state.
func kindOf(r store.Record) history.Kind {
	switch {
	case r.State == idempotency.Running:
		return history.Started
	case IsUnderway(r):
		return history.Underway
	}
	return history.Kind(r.State)
}

// releasedEntry keeps the failure of a released operation, since another call may start its record again.
func (l *Ledger) releasedEntry(r store.Record, failure *errors.Error) store.Entry {
	verdict, answer := store.SplitFailure(failure)
	verdict.Marked = r.Marked
	facts := store.ReleasedFacts{Life: store.Lifetime{Owner: r.ID, Retention: l.settings.Retention}, Verdict: verdict}
	e := store.Overwrite(store.ReleasedEntry+store.ReleasedName(r.ID, r.Releases), facts, l.settings.Retention)
	e.SubjectKey, e.Personal = store.Key(r.Tenant, r.Subject), store.Encode(answer)
	return e
}

// undone returns the record that an undo takes back, as it stands once the undo is done. Other operations have none.
func (l *Ledger) undone(ctx context.Context, undo store.Record) ([]store.Record, error) {
	if undo.Undoes == "" {
		return nil, nil
	}
	original, err := l.Get(ctx, undo.Undoes)
	if err != nil {
		return nil, IgnoreGone(err)
	}
	original.UndoneBy, original.Open = undo.ID, false
	return []store.Record{original}, nil
}

// withdrawRequests ends the requests that wait for an Identity which is now done. It is
// a change of its own, so that no request can keep an outcome from being recorded.
// If it fails they expire, and none of them can run meanwhile.
func (l *Ledger) withdrawRequests(ctx context.Context, done store.Record) {
	if done.Identity == "" {
		return
	}
	identity := done.Identity
	_, err := store.Update(ctx, l.backend, func(r *store.Reading) store.Change {
		return l.settings.Consent.IdentityDone(r, identity)
	})
	if err != nil {
		l.log(ctx, slog.LevelWarn, "requests for an operation that is done stay open", done, "error", err)
	}
}
