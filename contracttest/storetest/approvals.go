package storetest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type request = approval.Request

func approvalRules() []rule[approvals] {
	return []rule[approvals]{
		{"every field comes back", "an approval is bound to what was stored.", approvals.keepsFields},
		{"any bytes come back", "a description that changes by one byte voids its approval.", approvals.keepsBytes},
		{"requests are copies", "a request changes only by a swap.", approvals.sharesNothing},
		{"create refuses what is taken", "two requests for one call could both be approved and spent.", approvals.createConflicts},
		{"swap needs the version", "a decision must not overwrite a spend, nor a spend a denial.", approvals.swapNeedsVersion},
		{"swap replaces a void request", "the old id must not approve the new description.", approvals.swapReplaces},
		{"one racer wins", "an approval that is spent twice pays twice.", approvals.oneWins},
		{"times are the store's", "nodes with different clocks must agree on when an approval ends.", approvals.usesOwnClock},
		{"list pages through the pending", "approvers must see all of their tenant's requests, and no others.", approvals.lists},
		{"prune removes only what expired", "a spent approval leads a resent call to its operation.", approvals.prunes},
		{"an ended context is an error", "a failure must not be taken for a conflict, or for nothing found.", approvals.heedsContext},
	}
}

type approvals struct {
	probe
	store approval.Store
}

func pending(id string) request {
	return request{
		ID: id, Intent: "for-" + id[:min(len(id), 60)], Tool: "pay", Tenant: "acme", CallerID: "ann", Arguments: []byte(`{"n":1}`),
		Description: "Pay 1 EUR", Consent: sideeffect.Approval, State: approval.Pending, TTL: time.Hour,
	}
}

func (a approvals) create(r request) request {
	a.Helper()
	stored, err := a.store.Create(a.Context(), r)
	a.ok("Create", err)
	return a.written("Create", r, stored, 1)
}

func (a approvals) swap(id string, r request) request {
	a.Helper()
	stored, err := a.store.Swap(a.Context(), id, r)
	a.ok("Swap", err)
	return a.written("Swap", r, stored, r.Version+1)
}

// written checks both a write's answer and what is then read.
func (a approvals) written(method string, want, stored request, version int64) request {
	a.Helper()
	a.holds(!stored.AsOf.IsZero() && !stored.Since.IsZero(), "%s returned a request without AsOf or Since", method)
	if want.Version = version; want.Since.IsZero() {
		want.Since = stored.Since
	}
	a.equal("the answer of "+method, stored, want)
	a.has(want)
	return stored
}

func (a approvals) get(q approval.Query) request {
	a.Helper()
	r, err := a.store.Get(a.Context(), q)
	a.ok(fmt.Sprintf("Get of %+q", q), err)
	a.holds(!r.AsOf.IsZero(), "request %s has no AsOf", r.ID)
	return r
}

func (a approvals) has(want request) {
	a.Helper()
	a.equal("the request found by ID", a.get(approval.Query{ID: want.ID}), want)
	a.equal("the request found by Intent", a.get(approval.Query{Intent: want.Intent}), want)
}

func (a approvals) lacks(q approval.Query) {
	a.Helper()
	_, err := a.store.Get(a.Context(), q)
	a.fails(fmt.Sprintf("Get of %+.80q", q), err, approval.ErrNotFound)
}

func (a approvals) refusesSwap(what, id string, r request) {
	a.Helper()
	_, err := a.store.Swap(a.Context(), id, r)
	a.fails(what, err, approval.ErrConflict)
}

func (a approvals) shows(p approval.Page, want ...string) {
	a.Helper()
	page, err := a.store.List(a.Context(), p)
	a.ok("List", err)
	var ids []string
	for _, r := range page {
		a.holds(!r.AsOf.IsZero(), "request %s has no AsOf", r.ID)
		a.has(r)
		ids = append(ids, r.ID)
	}
	a.equal(fmt.Sprintf("the page %+.80v", p), ids, want)
}

func (a approvals) keepsFields() {
	full := pending("a")
	full.Consent, full.State, full.Approver, full.Reason = sideeffect.Confirmation, approval.Spent, "bob", "a reason"
	full.Operation, full.Attempt = "operation-1", "attempt-1"
	full.ValidUntil, full.Since, full.TTL = someTime().Add(time.Minute), someTime(), 200*365*24*time.Hour+time.Microsecond
	bare := pending("a")
	bare.Version = a.create(full).Version
	full.Version = a.swap("a", bare).Version
	a.swap("a", full)
}

func (a approvals) keepsBytes() {
	texts := awkwardTexts()
	for i, text := range texts {
		r := pending(fmt.Sprint("request-", i))
		r.Tool, r.Tenant, r.CallerID, r.Arguments, r.Description = text, text, text, []byte(text), text
		r = a.create(r)
		r.Approver, r.Reason = text, text
		a.swap(r.ID, r)
	}
	for i, text := range texts {
		a.shows(approval.Page{Tenant: text, Limit: 10}, fmt.Sprint("request-", i))
		a.lacks(approval.Query{ID: text})
	}
}

func (a approvals) sharesNothing() {
	given := pending("a")
	returned := a.create(given)
	listed, err := a.store.List(a.Context(), approval.Page{Tenant: "acme", Limit: 1})
	a.ok("List", err)
	for _, r := range append(listed, given, returned, a.get(approval.Query{ID: "a"})) {
		r.Arguments[0] = '!'
	}
	returned.Arguments = pending("a").Arguments
	a.has(returned)
}

func (a approvals) createConflicts() {
	first := pending("a")
	first.Since = someTime() // Even an expired request holds its place.
	first = a.create(first)
	sameID, sameIntent := pending("b"), pending("b")
	sameID.ID, sameIntent.Intent = first.ID, first.Intent
	for _, r := range []request{sameID, sameIntent} {
		_, err := a.store.Create(a.Context(), r)
		a.fails(fmt.Sprintf("Create of ID %s and Intent %s", r.ID, r.Intent), err, approval.ErrConflict)
	}
	a.has(first)
	a.lacks(approval.Query{ID: "b"})
	a.lacks(approval.Query{Intent: "for-b"})
}

func (a approvals) swapNeedsVersion() {
	stale := a.create(pending("a"))
	current := a.swap("a", stale)
	stale.State = approval.Approved
	for _, stale.Version = range []int64{0, 1, 3} {
		a.refusesSwap(fmt.Sprint("a swap of version 2 as version ", stale.Version), "a", stale)
	}
	a.has(current)
	a.refusesSwap("a swap of no request", "b", pending("b"))
	a.lacks(approval.Query{ID: "b"})
}

func (a approvals) swapReplaces() {
	void := a.create(pending("a"))
	next := void
	next.ID, next.Description, next.Arguments = "b", "Pay 2 EUR", []byte(`{"n":1.0}`)
	next = a.swap("a", next)
	a.lacks(approval.Query{ID: "a"})
	void.Version = next.Version
	a.refusesSwap("a swap under the old id", "a", void)
	a.shows(approval.Page{Tenant: "acme", Limit: 10}, "b")

	other := a.create(pending("c"))
	greedy := next
	greedy.ID = other.ID
	a.refusesSwap("a swap that takes another's id", "b", greedy)
	a.has(next)
	a.has(other)
}

func (a approvals) oneWins() {
	a.race(approval.ErrConflict, func(round int) func(int) error {
		return func(racer int) error {
			r := pending(fmt.Sprint("created", round, "-", racer))
			r.Intent = fmt.Sprint("shared", round)
			_, err := a.store.Create(a.Context(), r)
			return err
		}
	})
	a.race(approval.ErrConflict, func(round int) func(int) error {
		r := a.create(pending(fmt.Sprint("spent", round)))
		return func(racer int) error {
			_, err := a.store.Swap(a.Context(), r.ID, r.Spend("operation", fmt.Sprint("attempt-", racer)))
			return err
		}
	})
}

func (a approvals) usesOwnClock() {
	r := pending("a")
	r.AsOf = someTime()
	for _, write := range []func(request) request{a.create, func(r request) request { return a.swap("a", r) }} {
		r = write(r)
		read := a.get(approval.Query{ID: "a"})
		a.holds(r.Since.After(someTime()) && !r.AsOf.Before(r.Since) && !read.AsOf.Before(r.AsOf) && read.AsOf.Sub(r.Since) < time.Minute,
			"Since is %v, AsOf of the write %v, and AsOf of a later read %v: want the store's clock, in that order", r.Since, r.AsOf, read.AsOf)
		r.Since, r.AsOf = time.Time{}, someTime()
	}
}

func (a approvals) lists() {
	ids := orderedIDs()
	for _, id := range slices.Backward(ids) {
		a.create(pending(id))
	}
	for _, state := range []approval.State{approval.Approved, approval.Denied, approval.Spent} {
		r := a.create(pending(string(state)))
		r.State = state
		a.swap(r.ID, r)
	}
	expired, other := pending("1"), pending("0")
	expired.Since, other.Tenant = someTime(), ""
	a.create(expired)
	a.create(other)

	after := ""
	for page := range slices.Chunk(ids, 5) {
		a.shows(approval.Page{Tenant: "acme", After: after, Limit: 5}, page...)
		after = page[len(page)-1]
	}
	a.shows(approval.Page{Tenant: "acme", After: after, Limit: 5})
	a.shows(approval.Page{Limit: 5}, "0")
}

func (a approvals) prunes() {
	var kept, expired []request
	for _, state := range []approval.State{approval.Pending, approval.Approved, approval.Denied, approval.Spent} {
		fresh, stale := pending("fresh-"+string(state)), pending("old-"+string(state))
		fresh.State, fresh.ValidUntil, stale.State, stale.Since = state, someTime(), state, someTime()
		kept, expired = append(kept, a.create(fresh)), append(expired, a.create(stale))
	}
	for _, want := range []int{3, 1, 0} {
		n, err := a.store.Prune(a.Context(), 3)
		a.ok("Prune", err)
		a.equal("the count of Prune(3)", n, want)
	}
	for _, r := range kept {
		a.has(r)
	}
	for _, r := range expired {
		a.lacks(approval.Query{ID: r.ID})
		a.lacks(approval.Query{Intent: r.Intent})
		a.create(r)
	}
}

func (a approvals) heedsContext() {
	r := a.create(pending("a"))
	ctx, cancel := context.WithCancel(a.Context())
	cancel()
	_, err := a.store.Create(ctx, pending("b"))
	a.fails("Create", err, context.Canceled)
	_, err = a.store.Swap(ctx, "a", r)
	a.fails("Swap", err, context.Canceled)
	_, err = a.store.Get(ctx, approval.Query{ID: "a"})
	a.fails("Get", err, context.Canceled)
	_, err = a.store.List(ctx, approval.Page{Limit: 1})
	a.fails("List", err, context.Canceled)
	_, err = a.store.Prune(ctx, 1)
	a.fails("Prune", err, context.Canceled)
}
