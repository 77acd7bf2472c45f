package consent

import (
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/internal/store"
)

// This file holds the rules for requests that share an Identity.

// replaceOlder makes a new request its holder's only open one for its Identity.
func (r Rules) replaceOlder(newer store.Request, v View) (change store.Change) {
	id := v.identity
	if id.Key == "" {
		return change
	}
	if IsOpen(v.older) {
		change = r.end(*v.older, ending{state: approval.Replaced, by: newer.ID, reason: "A newer request for the same thing took its place."})
	}
	open := []store.OpenRequest{{Holder: v.Holder, Intent: newer.Intent}}
	for _, other := range id.Value.Open {
		if other.Holder != v.Holder {
			open = append(open, other)
		}
	}
	id.Value.Open = open
	change.Entries = append(change.Entries, id.Put(max(r.outlastRequests(), id.Due.Sub(id.AsOf))))
	return change
}

// noteDenial makes the denial of a request stand for its Identity.
func (r Rules) noteDenial(id store.Typed[store.IdentityFacts], denied store.Request) store.Change {
	if id.Key == "" {
		return store.Change{}
	}
	facts := &id.Value
	if !denied.AsOf.Before(facts.DeniedUntil) {
		facts.Denied, facts.DeniedApprovers = 0, 0
	}
	facts.Denied = max(facts.Denied, denied.Consent)
	facts.DeniedApprovers = max(facts.DeniedApprovers, denied.Needed)
	facts.DeniedUntil = denied.AsOf.Add(denied.TTL)
	return store.Change{Entries: []store.Entry{id.Put(max(r.outlastRequests(), denied.TTL))}}
}

// IdentityDone withdraws the requests that wait for an Identity which is now done.
func (r Rules) IdentityDone(reading *store.Reading, identity string) (change store.Change) {
	for _, open := range store.EntryOf[store.IdentityFacts](reading, store.IdentityEntry, identity).Value.Open {
		if request := reading.RequestFor(open.Intent); IsOpen(request) {
			change.Add(r.end(*request, ending{state: approval.Withdrawn, reason: "The operation was done under another call."}))
		}
	}
	return change
}
