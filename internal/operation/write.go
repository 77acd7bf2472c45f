package operation

import (
	"cmp"
	"context"
	"strings"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// This file changes records. With Config.Store, each change goes in one
// transaction with its events and charges.

// write stores next in place of old. actor is the operator, if one made the change.
func (l *Ledger) write(ctx context.Context, old, next idempotency.Record, actor string) (idempotency.Record, error) {
	if l.Backend == nil {
		return l.Operations.Swap(ctx, next)
	}
	c := l.recordChange(old, next, actor)
	isDone := next.State == idempotency.Done && old.State != idempotency.Done
	var err error
	if isDone {
		var undone []idempotency.Record
		undone, err = l.undone(ctx, next)
		c.Records = append(c.Records, undone...)
	}
	if err == nil {
		c, err = await(ctx, l.Backend.Apply, c)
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
func (l *Ledger) recordChange(old, next idempotency.Record, actor string) (c store.Change) {
	if !isWaitedFor(next) {
		next.Internal.Waiters = nil
	}
	if c.Records = []idempotency.Record{next}; kindOf(next) != kindOf(old) {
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
	if next.Internal.Waiters == nil {
		c.Events = append(c.Events, readyEvents(old.Internal.Waiters, history.Event{Tool: next.Tool, Subject: next.Subject, Operation: next.ID})...)
	}
	return c
}

// kindOf returns the kind of the event with which a record entered its state.
func kindOf(r idempotency.Record) history.Kind {
	switch {
	case r.State == idempotency.Running:
		return history.Started
	case IsUnderway(r):
		return history.Underway
	}
	return history.Kind(r.State)
}

// undone returns the record that an undo takes back, as it stands once the undo is done. Other operations have none.
func (l *Ledger) undone(ctx context.Context, undo idempotency.Record) ([]idempotency.Record, error) {
	if undo.Undoes == "" {
		return nil, nil
	}
	original, err := l.Get(ctx, undo.Undoes)
	if err != nil {
		return nil, ignoreGone(err)
	}
	original.UndoneBy, original.Open = undo.ID, false
	return []idempotency.Record{original}, nil
}

func (l *Ledger) recordEvent(r idempotency.Record, kind history.Kind, actor string) history.Event {
	return history.Event{
		Kind: kind, Tool: r.Tool, Tenant: r.Tenant, CallerID: r.CallerID, Role: r.Role, Subject: r.Subject, Conversation: r.Conversation,
		Operation: r.ID, Approval: r.Approval, Grant: r.Internal.Grant, Actor: actor, Reason: r.Note, Arguments: l.Mask(r.Tool, r.Arguments),
	}
}

func (l *Ledger) pruneEvents(ctx context.Context, limit int) (int, error) {
	if l.Backend == nil {
		return 0, nil
	}
	return await(ctx, l.Backend.PruneEvents, store.Pruning{Age: l.HistoryRetention, Limit: limit})
}

// Erase removes a subject's data, unless it has unsettled operations, which it then returns.
func (l *Ledger) Erase(ctx context.Context, operator contract.Caller, subject string) ([]string, error) {
	return await(ctx, l.Backend.Erase, store.Erasure{Tenant: operator.Tenant, Subject: subject, Events: func(withdrawn []approval.Request, stripped []store.Entry) (events []history.Event) {
		for _, r := range withdrawn {
			events = append(events, l.endEvents(r, ending{actor: operator.ID}.unlessExpired(r))...)
		}
		for _, e := range stripped {
			if strings.HasPrefix(e.Key, grantEntry) {
				events = append(events, l.grantEnding(e, history.Revoked, operator.ID)...)
			}
		}
		return append(events, history.Event{Kind: history.Erased, Tenant: operator.Tenant, Subject: subject, Actor: operator.ID})
	}})
}
