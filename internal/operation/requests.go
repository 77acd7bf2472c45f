package operation

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
)

// This file changes requests. A request that leaves its row
// is kept in an entry, and its waiters are woken in the same transaction.

// ending says how a request left its row.
type ending struct {
	State approval.State
	At    time.Time
	// By is the request that replaced it, and IsAmendment says that an approver made that.
	By          string
	IsAmendment bool

	actor, reason string
}

// requestFor returns the request for an intent, or nil.
func (l *Ledger) requestFor(ctx context.Context, intent string) (*store.Request, error) {
	return l.findRequest(ctx, store.Query{RequestIntents: []string{intent}})
}

func (l *Ledger) findRequest(ctx context.Context, q store.Query) (*store.Request, error) {
	found, err := l.Backend.Read(ctx, q)
	if err != nil || len(found.Requests) == 0 {
		return nil, err
	}
	return &found.Requests[0], nil
}

// Request returns the request with that id, or nil. One that has left its row has Version 0.
func (l *Ledger) Request(ctx context.Context, id string) (*store.Request, error) {
	r, err := l.findRequest(ctx, store.Query{Requests: []string{id}})
	if r != nil || err != nil {
		return r, err
	}
	e, err := readEntry[store.EndedFacts](ctx, l, store.EndedEntry, id)
	if err != nil || len(e.Personal) == 0 {
		return nil, err
	}
	r = new(store.Request)
	err = store.Decode(e.Personal, r)
	r.State, r.ReplacedBy, r.AsOf, r.Version = e.facts.Ending.State, e.facts.Ending.By, e.AsOf, 0
	return r, err
}

// fate says where a request, or the latest amendment of it, stands and since when. Nothing is known of one that is long gone.
func (l *Ledger) fate(ctx context.Context, id string) (ending, error) {
	for {
		switch r, err := l.findRequest(ctx, store.Query{Requests: []string{id}}); {
		case err != nil:
			return ending{}, err
		case r != nil:
			return ending{State: r.State, At: r.Since}.unlessExpired(*r), nil
		}
		e, err := readEntry[store.EndedFacts](ctx, l, store.EndedEntry, id)
		if id = e.facts.Ending.By; err != nil || !e.facts.Ending.IsAmendment {
			return ending{State: e.facts.Ending.State, At: e.facts.Ending.At}, err
		}
	}
}

// unlessExpired returns e, or the expiry of a request that was never used.
func (e ending) unlessExpired(r store.Request) ending {
	if r.Expired() && (r.State == approval.Pending || r.State == approval.Approved) {
		return ending{State: approval.Expired, At: r.Since.Add(r.TTL)}
	}
	return e
}

// WriteRequest stores next in place of old, or as the first request of its intent if old is nil.
// It adds an event of that kind.
func (l *Ledger) WriteRequest(ctx context.Context, old *store.Request, next store.Request, kind history.Kind, actor string) (store.Request, error) {
	if old != nil {
		next.Version = old.Version
	}
	var c store.Change
	var err error
	if l.putRequest(&c, old, next, kind, actor); kind == history.Denied && next.Identity != "" {
		err = l.noteDenial(ctx, &c, next)
	}
	if err == nil {
		_, err = l.Backend.Apply(ctx, c)
	}
	return next, err
}

// putRequest adds to the change that next is stored in place of old, which may be nil. An empty kind adds no event.
func (l *Ledger) putRequest(c *store.Change, old *store.Request, next store.Request, kind history.Kind, actor string) {
	if old != nil && old.ID != next.ID && next.Amends == "" {
		l.keepEnded(c, *old, ending{State: approval.Replaced, By: next.ID, reason: "A request with another text or cause took its place."})
	}
	if kind != "" {
		c.Events = append(c.Events, l.requestEvent(next, kind, actor))
	}
	if next.State != approval.Pending {
		c.Events, next.Waiters = append(c.Events, l.requestReady(next)...), nil
	}
	change := store.RequestChange{Request: next}
	if old != nil {
		change.ID, change.Request.Version = old.ID, old.Version
	}
	c.Requests = append(c.Requests, change)
}

// endRequest adds to the change that r leaves its row.
func (l *Ledger) endRequest(c *store.Change, r store.Request, how ending) {
	c.Requests = append(c.Requests, store.RequestChange{ID: r.ID, Request: r, Delete: true})
	l.keepEnded(c, r, how)
}

// keepEnded adds the entry and the events for a request that leaves its row.
func (l *Ledger) keepEnded(c *store.Change, r store.Request, how ending) {
	how.At = r.AsOf
	if how = how.unlessExpired(r); r.State == approval.Denied || r.State == approval.Spent {
		how = ending{State: r.State, At: r.Since}
	} else if !how.IsAmendment {
		c.Events = append(c.Events, l.endEvents(r, how)...)
	}
	r.Waiters = nil
	c.Entries = append(c.Entries, entry[store.EndedFacts]{
		store.Entry{Key: store.EndedEntry + r.ID, Version: store.AnyVersion, SubjectKey: store.Key(r.Tenant, r.Subject), Personal: store.Encode(r)},
		store.EndedFacts{Life: store.Lifetime{Owner: r.Operation, Waits: []store.Wait{{Request: r.ID}}, Retention: l.Retention}, Ending: store.Ending{State: how.State, At: how.At, By: how.By, IsAmendment: how.IsAmendment}},
	}.put(l.Retention))
}

// endEvents are those of a request that ends unused.
func (l *Ledger) endEvents(r store.Request, how ending) []store.Event {
	kind := history.Withdrawn
	if r.Reason = how.reason; how.State == approval.Expired {
		kind = history.Expired
	}
	return append([]store.Event{l.requestEvent(r, kind, how.actor)}, l.requestReady(r)...)
}

func (l *Ledger) requestReady(r store.Request) []store.Event {
	return l.readyEvents(r.Waiters, history.Event{Tool: r.Tool, Subject: r.Subject, Approval: r.ID})
}

func (l *Ledger) requestEvent(r store.Request, kind history.Kind, actor string) store.Event {
	if kind == history.Requested {
		r.Reason = safetext.Escape(strings.Join(r.Causes, " "))
	}
	return l.event(history.Event{
		Kind: kind, Tool: r.Tool, Tenant: r.Tenant, CallerID: r.CallerID, Role: r.Role, Subject: r.Subject, Conversation: r.Conversation,
		Approval: r.ID, Actor: actor, Description: safetext.Escape(r.Description), Reason: r.Reason, Arguments: l.Mask(r.Tool, r.Arguments),
	})
}

// Withdraw ends a request that is unused.
func (l *Ledger) Withdraw(ctx context.Context, r store.Request, actor, reason string) error {
	var c store.Change
	l.endRequest(&c, r, ending{State: approval.Withdrawn, actor: actor, reason: reason})
	_, err := l.Backend.Apply(ctx, c)
	return err
}

// pruneRequests removes up to limit expired requests.
func (l *Ledger) pruneRequests(ctx context.Context, limit int) (int, error) {
	expired, listErr := l.Backend.ExpiredRequests(ctx, limit)
	if len(expired) == 0 {
		return 0, listErr
	}
	var c store.Change
	for _, r := range expired {
		l.endRequest(&c, r, ending{State: approval.Expired})
	}
	if _, err := l.Backend.Apply(ctx, c); errors.Is(err, store.ErrConflict) {
		return limit, nil // Another node got in first, so the rest must be listed again.
	} else if err != nil {
		return 0, err
	}
	return len(expired), listErr
}

// Amend stores a request for the call's arguments, which are amended, in place of old.
// It returns a refusal or else a store's error.
func (c *Call) Amend(old store.Request, asked []byte, actor string) (next store.Request, _ *errors.Error, err error) {
	defer c.cleanUp()
	ctx, l := c.storeContext(), c.Ledger
	c.sight = new(sight)
	if c.sight.identity, err = readEntry[store.IdentityFacts](ctx, l, store.IdentityEntry, c.Identity); err != nil {
		return next, nil, err
	}
	view, err := l.look(ctx, Lookup{Key: c.Identity, Intent: cmp.Or(old.AmendedIntent, old.Intent)})
	if err != nil {
		return next, nil, err
	}
	if view.ByKey != nil && view.ByKey.State != idempotency.Released || view.ByIntent != nil && !view.ByIntent.Settled() {
		return next, errors.Conflict(errors.CodeNotAmendable, "The call has been attempted already and may have taken effect, so its arguments cannot change."), nil
	}
	need, refusal := c.need(false)
	if refusal == nil {
		atLeast := needOf(old, targetCause)
		atLeast.Approvers, atLeast.Causes = 1, append(atLeast.Causes, Cause{"amended", fmt.Sprintf("%s changed the arguments.", actor)})
		next, refusal = c.describe(need.And(atLeast))
	}
	if refusal != nil {
		return next, refusal, nil
	}
	next.ID, next.Intent, next.Amends, next.Conversation = newID(), old.Intent, old.ID, old.Conversation
	next.First, next.Waiters = old.First, old.Waiters

	var change store.Change
	if c.Intent != old.Intent {
		next.Asked, next.AmendedIntent = string(asked), c.Intent
		change.Entries = append(change.Entries, link(store.AmendsEntry, c.Intent, store.LinkFacts{Intent: old.Intent}, l.outlastRequests()))
	}
	amended := l.requestEvent(next, history.Amended, actor)
	amended.Approval, amended.Reason = old.ID, "Request "+next.ID+" takes its place."
	change.Events = append(change.Events, amended)
	l.keepEnded(&change, old, ending{State: approval.Replaced, By: next.ID, IsAmendment: true})
	l.putRequest(&change, &old, next, history.Requested, "")
	if err = c.replaceOlder(&change, next); err == nil {
		change, err = l.Backend.Apply(ctx, change)
	}
	if err != nil {
		return next, nil, err
	}
	return change.Requests[0].Request, nil, nil
}
