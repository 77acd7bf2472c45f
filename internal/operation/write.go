package operation

import (
	"cmp"
	"context"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// This file changes records. Each change goes in one
// transaction with its events and charges.

// write stores next in place of old. actor is the operator, if one made the change.
func (l *Ledger) write(ctx context.Context, old, next store.Record, actor string) (store.Record, error) {
	c := l.recordChange(old, next, actor)
	isDone := next.State == idempotency.Done && old.State != idempotency.Done
	var err error
	if isDone {
		var undone []store.Record
		undone, err = l.undone(ctx, next)
		c.Records = append(c.Records, undone...)
	}
	if err == nil {
		c, err = l.Backend.Apply(ctx, c)
	}
	if err != nil {
		return old, err
	}
	if isDone {
		l.afterDone(ctx, next)
	}
	return c.Records[0], nil
}

// recordChange returns the change of a record with its events and charges. Waiters that it drops are woken.
func (l *Ledger) recordChange(old, next store.Record, actor string) (c store.Change) {
	if !isWaitedFor(next) {
		next.Waiters = nil
	}
	if c.Records = []store.Record{next}; kindOf(next) != kindOf(old) {
		e := l.recordEvent(next, kindOf(next), cmp.Or(actor, next.Approver))
		if next.State == idempotency.Running {
			e.Reason = ""
		}
		if next.Undoes != "" {
			e.Description = "Undo operation " + next.Undoes
		}
		if c.Events, c.Charges = append(c.Events, e), settledCharges(old, next); next.Undoes != "" && next.State == idempotency.Done {
			e.Kind, e.Operation = history.Undone, next.Undoes
			c.Events = append(c.Events, e)
		}
	}
	if next.Waiters == nil {
		c.Events = append(c.Events, l.readyEvents(old.Waiters, history.Event{Tool: next.Tool, Subject: next.Subject, Operation: next.ID})...)
	}
	return c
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

// undone returns the record that an undo takes back, as it stands once the undo is done. Other operations have none.
func (l *Ledger) undone(ctx context.Context, undo store.Record) ([]store.Record, error) {
	if undo.Undoes == "" {
		return nil, nil
	}
	original, err := l.Get(ctx, undo.Undoes)
	if err != nil {
		return nil, ignoreGone(err)
	}
	original.UndoneBy, original.Open = undo.ID, false
	return []store.Record{original}, nil
}

func (l *Ledger) recordEvent(r store.Record, kind history.Kind, actor string) store.Event {
	return l.event(history.Event{
		Kind: kind, Tool: r.Tool, Tenant: r.Tenant, CallerID: r.CallerID, Role: r.Role, Subject: r.Subject, Conversation: r.Conversation,
		Operation: r.ID, Approval: r.Approval, Grant: r.Grant, Actor: actor, Reason: r.Note, Arguments: l.Mask(r.Tool, r.Arguments),
	})
}

// event returns e with the time for which it is kept.
func (l *Ledger) event(e history.Event) store.Event {
	return store.Event{Event: e, Retention: l.HistoryRetention}
}

// Erase removes a subject's data, unless it has unsettled operations, which it then returns.
func (l *Ledger) Erase(ctx context.Context, operator contract.Caller, subject string) ([]string, error) {
	return l.Backend.Erase(ctx, store.Erasure{Tenant: operator.Tenant, Subject: subject, Remember: l.Retention, Events: func(withdrawn []store.Request, stripped []store.Entry) (events []store.Event) {
		for _, r := range withdrawn {
			events = append(events, l.endEvents(r, ending{actor: operator.ID}.unlessExpired(r))...)
		}
		for _, e := range stripped {
			if strings.HasPrefix(e.Key, store.GrantEntry) {
				events = append(events, l.grantEnding(e, history.Revoked, operator.ID)...)
			}
		}
		return append(events, l.event(history.Event{Kind: history.Erased, Tenant: operator.Tenant, Subject: subject, Actor: operator.ID}))
	}})
}
