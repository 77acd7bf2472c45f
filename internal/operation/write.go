package operation

import (
	"cmp"
	"context"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
)

// This file makes every write to a store. With Config.Store, each goes in one
// transaction with its events.

// write stores next in place of old, which is the zero Record for a new
// operation. actor is the operator, if one made the change.
func (l *Ledger) write(ctx context.Context, old, next idempotency.Record, actor string) (idempotency.Record, error) {
	if l.Backend == nil {
		return l.Operations.Swap(ctx, next)
	}
	c, err := l.recordChange(ctx, old, next, actor)
	if err == nil {
		c, err = await(ctx, l.Backend.Apply, c)
	}
	if err != nil {
		return old, err
	}
	return c.Records[0], nil
}

// claimWith stores a record that was just started, and spends its approval, in one transaction.
func (l *Ledger) claimWith(ctx context.Context, r idempotency.Record, given *approval.Request) (idempotency.Record, error) {
	c, err := l.recordChange(ctx, idempotency.Record{}, r, "")
	if given != nil {
		c.Requests = []store.RequestChange{{ID: given.ID, Request: given.Spend(r.ID, r.Attempt)}}
		c.Events[0].Description = safetext.Escape(given.Description)
	}
	if err == nil {
		c, err = l.Backend.Apply(ctx, c)
	}
	if err != nil {
		return r, err
	}
	return c.Records[0], nil
}

// recordChange returns all that goes with a change of a record. When an undo is
// done, that includes the operation which it took back.
func (l *Ledger) recordChange(ctx context.Context, old, next idempotency.Record, actor string) (store.Change, error) {
	c := store.Change{Records: []idempotency.Record{next}}
	if next.State == old.State {
		return c, nil
	}
	e := l.recordEvent(next, history.Kind(next.State), cmp.Or(actor, next.Approver))
	if next.State == idempotency.Running {
		e.Kind, e.Reason = history.Started, ""
	}
	if next.Undoes != "" {
		e.Description = "Undo operation " + next.Undoes
	}
	c.Events = []history.Event{e}
	if next.Undoes == "" || next.State != idempotency.Done {
		return c, nil
	}
	e.Kind, e.Operation = history.Undone, next.Undoes
	c.Events = append(c.Events, e)
	original, err := l.Get(ctx, next.Undoes)
	if errors.Is(err, ErrGone) {
		return c, nil
	}
	original.UndoneBy, original.Open = next.ID, false
	c.Records = append(c.Records, original)
	return c, err
}

func (l *Ledger) recordEvent(r idempotency.Record, kind history.Kind, actor string) history.Event {
	return history.Event{
		Kind: kind, Tool: r.Tool, Tenant: r.Tenant, CallerID: r.CallerID, Role: r.Role, Subject: r.Subject, Conversation: r.Conversation,
		Operation: r.ID, Approval: r.Approval, Actor: actor, Reason: r.Note, Arguments: l.Mask(r.Tool, r.Arguments),
	}
}

// WriteRequest stores next in place of old, or as the first request of its intent if old is nil.
func (l *Ledger) WriteRequest(ctx context.Context, old *approval.Request, next approval.Request) (approval.Request, error) {
	change := store.RequestChange{Request: next}
	if old != nil {
		change.ID, change.Request.Version = old.ID, old.Version
	}
	switch {
	case l.Backend == nil && old == nil:
		return l.Approvals.Create(ctx, next)
	case l.Backend == nil:
		return l.Approvals.Swap(ctx, old.ID, change.Request)
	}
	var events []history.Event
	if old != nil && old.ID != next.ID {
		events = l.endEvents(*old, "a request with another text or level took its place")
	}
	kind := map[approval.State]history.Kind{
		approval.Pending: history.Requested, approval.Approved: history.Approved, approval.Denied: history.Denied, approval.Spent: history.Started,
	}[next.State]
	c, err := await(ctx, l.Backend.Apply, store.Change{Requests: []store.RequestChange{change}, Events: append(events, l.requestEvent(next, kind))})
	if err != nil {
		return next, err
	}
	return c.Requests[0].Request, nil
}

// endEvents returns the event for a request that is removed, if it was still unused.
func (l *Ledger) endEvents(r approval.Request, reason string) []history.Event {
	if r.State != approval.Pending && r.State != approval.Approved {
		return nil
	}
	if r.Approver = ""; r.Expired() {
		return []history.Event{l.requestEvent(r, history.Expired)}
	}
	r.Reason = reason
	return []history.Event{l.requestEvent(r, history.Withdrawn)}
}

func (l *Ledger) requestEvent(r approval.Request, kind history.Kind) history.Event {
	return history.Event{
		Kind: kind, Tool: r.Tool, Tenant: r.Tenant, CallerID: r.CallerID, Role: r.Role, Subject: r.Subject, Conversation: r.Conversation,
		Approval: r.ID, Actor: r.Approver, Description: safetext.Escape(r.Description), Reason: r.Reason, Arguments: l.Mask(r.Tool, r.Arguments),
	}
}

// pruneRequests removes up to limit expired requests.
func (l *Ledger) pruneRequests(ctx context.Context, limit int) (int, error) {
	if l.Backend == nil {
		return l.Approvals.Prune(ctx, limit)
	}
	expired, listErr := await(ctx, l.Backend.ExpiredRequests, limit)
	if len(expired) == 0 {
		return 0, listErr
	}
	var c store.Change
	for _, r := range expired {
		c.Requests, c.Events = append(c.Requests, store.RequestChange{ID: r.ID, Request: r, Delete: true}), append(c.Events, l.endEvents(r, "")...)
	}
	if _, err := await(ctx, l.Backend.Apply, c); errors.Is(err, approval.ErrConflict) {
		return limit, nil // Another node got in first, so the rest must be listed again.
	} else if err != nil {
		return 0, err
	}
	return len(expired), listErr
}

func (l *Ledger) pruneEvents(ctx context.Context, limit int) (int, error) {
	if l.Backend == nil {
		return 0, nil
	}
	return await(ctx, l.Backend.PruneEvents, store.Pruning{Age: l.HistoryRetention, Limit: limit})
}

// Erase removes a subject's data, unless it has unsettled operations, which it then returns.
func (l *Ledger) Erase(ctx context.Context, operator contract.Caller, subject string) ([]string, error) {
	return await(ctx, l.Backend.Erase, store.Erasure{Tenant: operator.Tenant, Subject: subject, Events: func(withdrawn []approval.Request) (events []history.Event) {
		for _, r := range withdrawn {
			events = append(events, l.endEvents(r, "")...)
		}
		return append(events, history.Event{Kind: history.Erased, Tenant: operator.Tenant, Subject: subject, Actor: operator.ID})
	}})
}
