package storetest

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func requestRules() []rule {
	return []rule{
		{"every field of a request comes back", "an approval is bound to what was stored.", probe.requestsKeepFields},
		{"a request holds any bytes", "a description that changes by one byte voids its approval.", probe.requestsKeepBytes},
		{"requests are copies", "a request changes only by a swap.", probe.requestsShareNothing},
		{"an intent has one request", "two requests for one call could both be approved and spent.", probe.requestsConflict},
		{"a request's swap needs its version", "a decision must not overwrite a spend, nor a spend a denial.", probe.requestSwapNeedsVersion},
		{"a swap replaces a void request", "the old ID must not approve the new description.", probe.swapReplacesRequest},
		{"one racer wins a request", "an approval that is spent twice pays twice.", probe.oneWinsARequest},
		{"a request's times are the store's", "nodes with different clocks must agree on when an approval ends.", probe.requestsUseOwnClock},
		{"the pending are listed in pages", "approvers must see all of their tenant's requests, and no others.", probe.listsPending},
		{"expired requests are listed", "a request that no sweep finds never wakes its conversation.", probe.listsExpiredRequests},
		{"a holder's open requests are limited", "one caller must not flood the approvers.", probe.limitsRequests},
		{"racers cannot pass the limit on requests", "calls that are sent at once must not flood them either.", probe.limitsRacingRequests},
	}
}

func pending(id string) store.Request {
	return store.Request{
		ID: id, Intent: "for-" + id, Tool: "pay", Tenant: "acme", CallerID: "ann", Arguments: []byte(`{"n":1}`),
		Description: "Pay 1 EUR", Consent: sideeffect.Approval, State: approval.Pending, TTL: time.Hour,
	}
}

func ofRequests(changes ...store.RequestChange) store.Change { return store.Change{Requests: changes} }

// replacing puts r in place of the request with that ID, or creates it if the ID is empty.
func replacing(id string, r store.Request) store.Change {
	return ofRequests(store.RequestChange{ID: id, Request: r})
}

func requestIDs(requests []store.Request) []string {
	return namesOf(requests, func(r store.Request) string { return r.ID })
}

// putRequest checks the request both in the answer and as it is then read.
func (p probe) putRequest(id string, want store.Request) store.Request {
	p.Helper()
	stored := p.apply(replacing(id, want)).Requests[0].Request
	require.NotZero(p, stored.AsOf)
	require.NotZero(p, stored.Since)
	want.Version++
	if want.Since.IsZero() {
		want.Since = stored.Since
	}
	p.same("the request in the answer", want, stored)
	p.hasRequest(want)
	return stored
}

func (p probe) request(q store.Query) store.Request {
	p.Helper()
	found := p.read(q).Requests
	require.Len(p, found, 1, "%+q", q)
	require.NotZero(p, found[0].AsOf)
	return found[0]
}

func (p probe) hasRequest(want store.Request) {
	p.Helper()
	p.same("the request found by ID", want, p.request(store.Query{Requests: one(want.ID)}))
	p.same("the request found by intent", want, p.request(store.Query{RequestIntents: one(want.Intent)}))
}

func (p probe) showsPending(page store.Page, want ...string) {
	p.Helper()
	listed, err := p.backend.Pending(p.Context(), page)
	require.NoError(p, err)
	require.Equal(p, want, requestIDs(listed))
	for _, r := range listed {
		require.NotZero(p, r.AsOf)
		p.hasRequest(r)
	}
}

func (p probe) requestsKeepFields() {
	full := pending("a")
	full.Role, full.Subject, full.Conversation, full.Amends = "clerk", "ada", "talk", "earlier"
	full.Needed, full.Votes, full.Causes = 2, one("bob"), one("a cause")
	full.RequestCall = store.RequestCall{First: "first", Scopes: one("pay"), Waiters: []store.Waiter{{Conversation: "talk"}}}
	full.Consent, full.State, full.Approver, full.Reason = sideeffect.Confirmation, approval.Spent, "bob", "a reason"
	full.Operation, full.Attempt = "operation-1", "attempt-1"
	full.ValidUntil, full.Since, full.TTL = longAgo().Add(time.Minute), longAgo(), store.Never+time.Microsecond

	bare := pending("a")
	bare.Version = p.putRequest("", full).Version
	full.Version = p.putRequest("a", bare).Version
	p.putRequest("a", full)
}

func (p probe) requestsKeepBytes() {
	texts := awkwardTexts()
	for i, text := range texts {
		r := pending(fmt.Sprint("request-", i))
		r.Tool, r.Tenant, r.CallerID, r.Subject, r.Description = text, text, text, text, text
		r.Arguments = []byte(text)
		r = p.putRequest("", r)
		r.Approver, r.Reason, r.Votes = text, text, one(text)
		p.putRequest(r.ID, r)
	}
	for i, text := range texts {
		p.showsPending(store.Page{Tenant: text, Limit: 10}, fmt.Sprint("request-", i))
	}
}

func (p probe) requestsShareNothing() {
	given := pending("a")
	given.Votes = one("bob")
	returned := p.putRequest("", given)
	want := returned.Clone()
	listed, err := p.backend.Pending(p.Context(), store.Page{Tenant: "acme", Limit: 1})
	require.NoError(p, err)
	for _, r := range append(listed, given, returned, p.request(store.Query{Requests: one("a")})) {
		r.Arguments[0], r.Votes[0] = '!', "changed"
	}
	p.hasRequest(want)
}

func (p probe) requestsConflict() {
	first := pending("a")
	first.Since = longAgo() // Even an expired request holds its place.
	first = p.putRequest("", first)
	sameID, sameIntent := pending("b"), pending("b")
	sameID.ID, sameIntent.Intent = first.ID, first.Intent
	p.refuses(replacing("", sameID), store.ErrConflict, "a request whose ID is taken")
	p.refuses(replacing("", sameIntent), store.ErrConflict, "a request whose intent is taken")
	p.hasRequest(first)
	p.finds(store.Query{Requests: one("b"), RequestIntents: one("for-b")})
}

func (p probe) requestSwapNeedsVersion() {
	stale := p.putRequest("", pending("a"))
	current := p.putRequest("a", stale)
	stale.State = approval.Approved
	for _, stale.Version = range []int64{0, 1, 3} {
		p.refuses(replacing("a", stale), store.ErrConflict, fmt.Sprint("a swap of version 2 as version ", stale.Version))
		deletion := ofRequests(store.RequestChange{ID: "a", Request: stale, Delete: true})
		p.refuses(deletion, store.ErrConflict, fmt.Sprint("a deletion of version 2 as version ", stale.Version))
	}
	p.hasRequest(current)

	deletion := ofRequests(store.RequestChange{ID: "a", Request: current, Delete: true})
	p.apply(deletion)
	p.refuses(deletion, store.ErrConflict, "a deletion of no request")
	p.refuses(replacing("a", current), store.ErrConflict, "a swap of no request")
	p.finds(store.Query{Requests: one("a"), RequestIntents: one("for-a")})
	p.putRequest("", pending("a"))
}

func (p probe) swapReplacesRequest() {
	void := p.putRequest("", pending("a"))
	next := void
	next.ID, next.Description, next.Arguments = "b", "Pay 2 EUR", []byte(`{"n":1.0}`)
	next = p.putRequest("a", next)
	p.finds(store.Query{Requests: one("a")})
	void.Version = next.Version
	p.refuses(replacing("a", void), store.ErrConflict, "a swap under the old ID")
	p.showsPending(store.Page{Tenant: "acme", Limit: 10}, "b")

	other := p.putRequest("", pending("c"))
	greedy := next
	greedy.ID = other.ID
	p.refuses(replacing("b", greedy), store.ErrConflict, "a swap that takes another's ID")
	p.hasRequest(next)
	p.hasRequest(other)
}

func (p probe) oneWinsARequest() {
	p.race(1, store.ErrConflict, func(round int) func(int) store.Change {
		return func(racer int) store.Change {
			r := pending(fmt.Sprint("created", round, "-", racer))
			r.Intent = fmt.Sprint("shared", round)
			return replacing("", r)
		}
	})
	p.race(1, store.ErrConflict, func(round int) func(int) store.Change {
		r := p.putRequest("", pending(fmt.Sprint("spent", round)))
		return func(racer int) store.Change {
			return replacing(r.ID, r.Spend("operation", fmt.Sprint("attempt-", racer)))
		}
	})
}

func (p probe) requestsUseOwnClock() {
	r := pending("a")
	for _, id := range []string{"", "a"} { // It is created, and then swapped.
		r.Since, r.AsOf = time.Time{}, longAgo()
		r = p.putRequest(id, r)
		p.isFromOwnClock(r.Since, r.AsOf, p.request(store.Query{Requests: one("a")}).AsOf)
	}
}

func (p probe) listsPending() {
	ids := orderedIDs()
	for _, id := range slices.Backward(ids) {
		p.putRequest("", pending(id))
	}
	for _, state := range []approval.State{approval.Approved, approval.Denied, approval.Spent} {
		r := p.putRequest("", pending(string(state)))
		r.State = state
		p.putRequest(r.ID, r)
	}
	old, other := pending("1"), pending("0")
	old.Since, other.Tenant = longAgo(), ""
	p.putRequest("", old)
	p.putRequest("", other)

	after := ""
	for page := range slices.Chunk(ids, 5) {
		p.showsPending(store.Page{Tenant: "acme", After: after, Limit: 5}, page...)
		after = page[len(page)-1]
	}
	p.showsPending(store.Page{Tenant: "acme", After: after, Limit: 5})
	p.showsPending(store.Page{Limit: 5}, "0")

	put := func(id, tenant, subject, tool string) store.Request {
		r := pending(id)
		r.Tenant, r.Subject, r.Tool = tenant, subject, tool
		return p.putRequest("", r)
	}
	put("narrow-1", "shop", "ada", "mail")
	put("narrow-2", "shop", "bob", "mail")
	put("narrow-3", "shop", "ada", "mail_all")
	put("narrow-4", "other shop", "ada", "mail")
	decided := put("narrow-5", "shop", "ada", "mail")
	decided.State = approval.Denied
	p.putRequest(decided.ID, decided)
	ada := store.Key("shop", "ada")
	p.showsPending(store.Page{Tenant: "shop", SubjectKey: ada, Limit: 5}, "narrow-1", "narrow-3")
	p.showsPending(store.Page{Tenant: "shop", SubjectKey: ada, After: "narrow-1", Limit: 5}, "narrow-3")
	p.showsPending(store.Page{Tenant: "shop", Tool: "mail", Limit: 5}, "narrow-1", "narrow-2")
	p.showsPending(store.Page{Tenant: "shop", Tool: "mail", After: "narrow-1", Limit: 5}, "narrow-2")
}

func (p probe) listsExpiredRequests() {
	for i, state := range []approval.State{approval.Pending, approval.Approved, approval.Denied, approval.Spent} {
		fresh, old := pending(fmt.Sprint("fresh-", i)), pending(fmt.Sprint("old-", i))
		fresh.State, fresh.ValidUntil = state, longAgo()
		old.State, old.Since = state, longAgo().Add(-time.Duration(i)*time.Second)
		p.putRequest("", fresh)
		p.putRequest("", old)
	}
	want := []string{"old-3", "old-2", "old-1", "old-0"}
	for _, limit := range []int{3, 10} {
		listed, err := p.backend.ExpiredRequests(p.Context(), limit)
		require.NoError(p, err)
		require.Equal(p, want[:min(limit, len(want))], requestIDs(listed))
		require.True(p, listed[0].Expired())
		p.hasRequest(listed[0])
	}
}

func (p probe) limitsRequests() {
	limited := func(r store.Request) store.RequestChange { return store.RequestChange{Request: r, Most: 2} }
	for id, change := range map[string]func(*store.Request){
		"expired":          func(r *store.Request) { r.Since = longAgo() },
		"denied":           func(r *store.Request) { r.State = approval.Denied },
		"spent":            func(r *store.Request) { r.State = approval.Spent },
		"another caller's": func(r *store.Request) { r.CallerID = "bob" },
		"for a subject":    func(r *store.Request) { r.Subject = "ada" },
		"approved":         func(r *store.Request) { r.State = approval.Approved }, // Only this one counts.
	} {
		r := pending(id)
		change(&r)
		p.putRequest("", r)
	}
	p.refuses(ofRequests(limited(pending("a")), limited(pending("b"))), store.ErrFull, "two more in one change")
	a := p.apply(ofRequests(limited(pending("a")))).Requests[0].Request
	p.refuses(ofRequests(limited(pending("b"))), store.ErrFull, "a third request")
	p.finds(store.Query{Requests: one("b")})

	a.ID = "in place of a"
	p.apply(ofRequests(store.RequestChange{ID: "a", Request: a, Most: 2}))
	p.tick()
	require.Empty(p, p.entries(store.EntryPage{Limit: 10}), "counting must leave nothing for sweeps to do")
}

func (p probe) limitsRacingRequests() {
	p.race(3, store.ErrFull, func(round int) func(int) store.Change {
		return func(racer int) store.Change {
			r := pending(fmt.Sprint(round, "-", racer))
			r.CallerID = fmt.Sprint("caller ", round)
			return ofRequests(store.RequestChange{Request: r, Most: 3})
		}
	})
}
