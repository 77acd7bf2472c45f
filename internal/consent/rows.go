package consent

import (
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/store"
)

// This file changes requests. A request that leaves its row is kept in an entry,
// and whoever waits for it is woken in the same transaction.

// put stores next in place of old, which may be nil. An empty kind adds no event.
func (r Rules) put(old *store.Request, next store.Request, kind history.Kind, actor string) (change store.Change) {
	if kind != "" {
		change.Events = append(change.Events, r.Events.OfRequest(next, kind, actor))
	}
	if next.State != approval.Pending {
		change.Events = append(change.Events, r.ready(next)...)
		next.Waiters = nil
	}
	row := store.RequestChange{Request: next}
	if old != nil {
		row.ID, row.Request.Version = old.ID, old.Version
	}
	change.Requests = append(change.Requests, row)
	return change
}

func (r Rules) ready(request store.Request) []store.Event {
	return r.Events.Ready(request.Waiters, history.Event{Tool: request.Tool, Subject: request.Subject, Approval: request.ID})
}

// ending says why a request leaves its row.
type ending struct {
	state approval.State
	// by is the request that replaces it, and isAmendment says that an approver made that.
	by          string
	isAmendment bool

	actor, reason string
}

// end deletes a request's row, and remembers the request.
func (r Rules) end(request store.Request, how ending) store.Change {
	change := r.remember(request, how)
	change.Requests = []store.RequestChange{{ID: request.ID, Request: request, Delete: true}}
	return change
}

// remember returns the entry and the events for a request that leaves its row.
func (r Rules) remember(request store.Request, how ending) (change store.Change) {
	ended := standing(request)
	if IsOpen(&request) {
		ended = store.Ending{State: how.state, At: request.AsOf, By: how.by, IsAmendment: how.isAmendment}
		request.Reason = how.reason
	}
	if request.Unused() && !ended.IsAmendment {
		change.Events = r.endedUnused(request, how.actor, how.reason)
	}

	request.Waiters, request.Positions = nil, nil
	life := store.Lifetime{Owner: request.Operation, Waits: []store.Wait{{Request: request.ID}}, Retention: r.Retention}
	entry := store.Overwrite(store.EndedEntry+request.ID, store.EndedFacts{Life: life, Ending: ended}, r.Retention)
	entry.SubjectKey = store.Key(request.Tenant, request.Subject)
	entry.Personal = store.Encode(request)
	change.Entries = []store.Entry{entry}
	return change
}

// endedUnused returns the events of a request that ends before it was used.
func (r Rules) endedUnused(request store.Request, actor, reason string) []store.Event {
	kind := history.Withdrawn
	request.Reason = reason
	if request.Expired() {
		kind, actor, request.Reason = history.Expired, "", ""
	}
	return append([]store.Event{r.Events.OfRequest(request, kind, actor)}, r.ready(request)...)
}

// standing says where a request that is in its row stands, and since when.
func standing(r store.Request) store.Ending {
	if r.Unused() && r.Expired() {
		return store.Ending{State: approval.Expired, At: r.Since.Add(r.TTL)}
	}
	return store.Ending{State: r.State, At: r.Since}
}

// Expire removes a request whose time has run out.
func (r Rules) Expire(request store.Request) store.Change {
	return r.end(request, ending{state: approval.Expired})
}

// Erased returns the events for the requests and grants that erasing a subject ends.
func (r Rules) Erased(withdrawn []store.Request, stripped []store.Entry, actor string) (ended []store.Event) {
	for _, request := range withdrawn {
		ended = append(ended, r.endedUnused(request, actor, "")...)
	}
	for _, e := range stripped {
		ended = append(ended, r.grantEnded(e, history.Revoked, actor)...)
	}
	return ended
}

// Find returns the request with that id, or nil. One that has left its row has Version 0.
func Find(r *store.Reading, id string) *store.Request {
	request := r.Request(id)
	e := store.EntryOf[store.EndedFacts](r, store.EndedEntry, id)
	if request != nil || len(e.Personal) == 0 {
		return request
	}
	request = new(store.Request)
	r.Fail(store.Decode(e.Personal, request))
	request.State, request.ReplacedBy = e.Value.Ending.State, e.Value.Ending.By
	request.AsOf, request.Version = e.AsOf, 0
	return request
}

// Fate says where a request, or the latest amendment of it, stands. It is zero for one that is long gone.
func Fate(r *store.Reading, id string) store.Ending {
	_, fate := Latest(r, id)
	return fate
}

// Latest is [Fate], with the id of the request that the fate is about.
func Latest(r *store.Reading, id string) (string, store.Ending) {
	for {
		request := r.Request(id)
		ended := store.EntryOf[store.EndedFacts](r, store.EndedEntry, id).Value.Ending
		if request != nil {
			return id, standing(*request)
		}
		if !ended.IsAmendment {
			return id, ended
		}
		id = ended.By
	}
}
