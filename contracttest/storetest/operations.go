package storetest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/idempotency"
)

type record = idempotency.Record

func operationRules() []rule[operations] {
	return []rule[operations]{
		{"every field comes back", "replays, Reconcile and operators read what was stored.", operations.keepsFields},
		{"any bytes come back", "tenants and arguments are users' text, and an output is replayed byte for byte.", operations.keepsBytes},
		{"records are copies", "a record changes only by a swap.", operations.sharesNothing},
		{"get matches any field", "a call finds its earlier operation by key or by intent.", operations.gets},
		{"claim refuses what is taken", "a second claim is a second effect.", operations.claimConflicts},
		{"swap needs the version", "an older attempt must not overwrite a newer one.", operations.swapNeedsVersion},
		{"swap moves keys and the intent", "a key that joined an operation must lead to it, and to no other.", operations.swapMovesKeys},
		{"one racer wins", "two nodes that both win both run the handler.", operations.oneWins},
		{"get reads one moment", "a record that slips between two lookups would run again.", operations.readsOneMoment},
		{"times are the store's", "nodes with different clocks must agree on when a lease ends.", operations.usesOwnClock},
		{"list pages through the unsettled", "an unknown outcome that is not listed is never resolved.", operations.lists},
		{"prune removes only what expired", "a key whose record is gone runs again.", operations.prunes},
		{"prune leaves tombstones", "a paid draft must never be paid again.", operations.buries},
		{"an ended context is an error", "a failure must not be taken for a conflict, or for nothing found.", operations.heedsContext},
	}
}

type operations struct {
	probe
	store idempotency.Store
}

func running(id string) record {
	return record{
		ID: id, Keys: []string{"key-" + id[:min(len(id), 60)]}, Intent: "for-" + id[:min(len(id), 60)], Open: true,
		Tool: "pay", Tenant: "acme", CallerID: "ann", Role: "clerk", Scopes: []string{"b", "a"}, Arguments: []byte(`{"n":1}`),
		State: idempotency.Running, Attempt: "attempt-1", TTL: time.Hour,
	}
}

// old returns a record whose TTL ran out long ago.
func old(id string, state idempotency.State) record {
	r := running(id)
	r.State, r.Since = state, someTime()
	r.Open = !r.Settled()
	return r
}

func (o operations) claim(r record) record {
	o.Helper()
	stored, err := o.store.Claim(o.Context(), r)
	o.ok("Claim", err)
	return o.written("Claim", r, stored, 1)
}

func (o operations) swap(r record) record {
	o.Helper()
	stored, err := o.store.Swap(o.Context(), r)
	o.ok("Swap", err)
	return o.written("Swap", r, stored, r.Version+1)
}

// written checks both a write's answer and what is then read.
func (o operations) written(method string, want, stored record, version int64) record {
	o.Helper()
	o.holds(!stored.AsOf.IsZero() && !stored.Since.IsZero(), "%s returned a record without AsOf or Since", method)
	if want.Version = version; want.Since.IsZero() {
		want.Since = stored.Since
	}
	o.equal("the answer of "+method, stored, want)
	o.equal("the record after "+method, o.byID(want.ID), want)
	return stored
}

func (o operations) byID(id string) record {
	o.Helper()
	found, err := o.store.Get(o.Context(), idempotency.Query{ID: id})
	o.ok("Get", err)
	o.equal("what Get finds by ID", o.ids(found), []string{id})
	return found[0]
}

func (o operations) ids(records []record) (ids []string) {
	o.Helper()
	for _, r := range records {
		o.holds(!r.AsOf.IsZero(), "record %s has no AsOf", r.ID)
		ids = append(ids, r.ID)
	}
	return ids
}

func (o operations) finds(q idempotency.Query, want ...string) {
	o.Helper()
	found, err := o.store.Get(o.Context(), q)
	o.ok("Get", err)
	o.equal(fmt.Sprintf("what Get finds for %+.80q", q), slices.Sorted(slices.Values(o.ids(found))), want)
}

func (o operations) shows(p idempotency.Page, want ...string) {
	o.Helper()
	page, err := o.store.List(o.Context(), p)
	o.ok("List", err)
	o.equal(fmt.Sprintf("the page %+.80v", p), o.ids(page), want)
	for _, r := range page {
		o.equal("a listed record", r, o.byID(r.ID))
	}
}

func (o operations) pruned(limit, want int) {
	o.Helper()
	n, err := o.store.Prune(o.Context(), limit)
	o.ok("Prune", err)
	o.equal(fmt.Sprintf("the count of Prune(%d)", limit), n, want)
}

func (o operations) refuses(what string, write func(context.Context, record) (record, error), r record) {
	o.Helper()
	_, err := write(o.Context(), r)
	o.fails(what, err, idempotency.ErrConflict)
}

func (o operations) keepsFields() {
	// One change at a time shows up two fields that were crossed.
	changes := []func(*record){
		func(r *record) { r.Keys = append(slices.Clip(r.Keys), "0-"+r.ID, `"\'`+r.ID) },
		func(r *record) { r.Keys = nil },
		func(r *record) { r.State = idempotency.Unknown },
		func(r *record) { r.State, r.Open = idempotency.Done, false },
		func(r *record) { r.Attempt = "attempt-2" },
		func(r *record) { r.InDoubt = true },
		func(r *record) { r.WasUnknown = true },
		func(r *record) { r.Permanent = true },
		func(r *record) { r.LeaseEnd = someTime().Add(time.Minute) },
		func(r *record) { r.Output, r.Content = []byte(`{"paid":true}`), []byte(`[{"type":"text"}]`) },
		func(r *record) { r.Approval, r.Approver, r.Note = "request-1", "bob", "a note" },
		func(r *record) { r.Since, r.TTL = someTime(), 200*365*24*time.Hour+time.Microsecond },
	}
	for i, change := range changes {
		claimed := running(fmt.Sprint("claimed-", i))
		change(&claimed)
		o.claim(claimed)

		before := o.claim(running(fmt.Sprint("swapped-", i)))
		after := before
		change(&after)
		before.Version = o.swap(after).Version
		o.swap(before)
	}
}

func (o operations) keepsBytes() {
	texts := awkwardTexts()
	for i, text := range texts {
		r := running(fmt.Sprint("op-", i))
		r.Tool, r.Tenant, r.CallerID, r.Role, r.Scopes, r.Arguments = text, text, text, text, []string{text, "", text}, []byte(text)
		r = o.claim(r)
		r.Output, r.Content, r.Approval, r.Approver, r.Note = []byte(text), []byte(text), text, text, text
		o.swap(r)
	}
	for i, text := range texts {
		o.shows(idempotency.Page{Tenant: text, Limit: 10}, fmt.Sprint("op-", i))
		o.finds(idempotency.Query{ID: text})
	}
}

func (o operations) sharesNothing() {
	given := running("a")
	returned := o.claim(given)
	listed, err := o.store.List(o.Context(), idempotency.Page{AllTenants: true, Limit: 1})
	o.ok("List", err)
	for _, r := range append(listed, given, returned, o.byID("a")) {
		r.Keys[0], r.Scopes[0], r.Arguments[0] = "changed", "changed", '!'
	}
	want := running("a")
	want.Version, want.Since = 1, returned.Since
	o.equal("the record after its copies changed", o.byID("a"), want)
}

func (o operations) gets() {
	for _, id := range []string{"a", "b", "c"} {
		o.claim(running(id))
	}
	o.claim(old("closed", idempotency.Done))
	o.finds(idempotency.Query{})
	o.finds(idempotency.Query{ID: "A", Key: "KEY-A", Intent: "FOR-A"})
	o.finds(idempotency.Query{ID: "key-a", Key: "for-a", Intent: "a"})
	o.finds(idempotency.Query{Key: "key-b"}, "b")
	o.finds(idempotency.Query{Key: "none", Intent: "for-c"}, "c")
	o.finds(idempotency.Query{ID: "a", Key: "key-a", Intent: "for-a"}, "a")
	o.finds(idempotency.Query{ID: "a", Key: "key-b", Intent: "for-c"}, "a", "b", "c")
	o.finds(idempotency.Query{Intent: "for-closed"})
	o.finds(idempotency.Query{Key: "key-closed"}, "closed")
}

func (o operations) claimConflicts() {
	first := o.claim(old("a", idempotency.Running)) // Even an expired lease holds.
	for what, take := range map[string]func(*record){
		"ID":          func(r *record) { r.ID = "a" },
		"first key":   func(r *record) { r.Keys = []string{"key-a", "key-b"} },
		"second key":  func(r *record) { r.Keys = []string{"key-b", "key-a"} },
		"open intent": func(r *record) { r.Intent = "for-a" },
	} {
		r := running("b")
		take(&r)
		o.refuses("a claim whose "+what+" is taken", o.store.Claim, r)
		o.finds(idempotency.Query{ID: "b", Key: "key-b", Intent: "for-b"})
		o.equal("the record that held the "+what, o.byID("a"), first)
	}
	first.State, first.Open = idempotency.Done, false
	o.swap(first)
	again := running("b")
	again.Intent, again.Version = "for-a", 7
	o.claim(again)
}

func (o operations) swapNeedsVersion() {
	stale := o.claim(running("a"))
	current := o.swap(stale)
	stale.Attempt, stale.Keys = "stale", []string{"stale"}
	for _, stale.Version = range []int64{0, 1, 3} {
		o.refuses(fmt.Sprint("a swap of version 2 as version ", stale.Version), o.store.Swap, stale)
	}
	o.equal("the record after refused swaps", o.byID("a"), current)
	o.finds(idempotency.Query{Key: "stale"})
	o.refuses("a swap of no record", o.store.Swap, running("b"))
	o.finds(idempotency.Query{ID: "b"})
}

func (o operations) swapMovesKeys() {
	a, b := o.claim(running("a")), o.claim(running("b"))
	greedy := a
	greedy.Keys, greedy.Note = []string{"alias", "key-b"}, "refused"
	o.refuses("a swap that takes another's key", o.store.Swap, greedy)
	o.equal("the record after a refused swap", o.byID("a"), a)
	o.finds(idempotency.Query{Key: "alias"})
	o.finds(idempotency.Query{Key: "key-a"}, "a")

	b.Keys = nil
	o.swap(b)
	o.finds(idempotency.Query{Key: "key-b"})
	a = o.swap(greedy)
	o.finds(idempotency.Query{Key: "alias"}, "a")
	o.finds(idempotency.Query{Key: "key-b"}, "a")
	o.finds(idempotency.Query{Key: "key-a"})

	twin := old("twin", idempotency.Released)
	twin.Intent = a.Intent
	twin = o.claim(twin)
	twin.State, twin.Open = idempotency.Running, true
	o.refuses("a swap that opens an intent twice", o.store.Swap, twin)
	a.State, a.Open = idempotency.Released, false
	o.swap(a)
	o.swap(twin)
	o.finds(idempotency.Query{Intent: a.Intent}, "twin")
}

func (o operations) oneWins() {
	claims := func(name string, share func(r *record, shared string)) {
		o.race(idempotency.ErrConflict, func(round int) func(int) error {
			return func(racer int) error {
				r := running(fmt.Sprint(name, round, "-", racer))
				share(&r, fmt.Sprint("shared-", name, round))
				_, err := o.store.Claim(o.Context(), r)
				return err
			}
		})
	}
	claims("key", func(r *record, shared string) { r.Keys = []string{shared} })
	claims("intent", func(r *record, shared string) { r.Intent = shared })
	o.race(idempotency.ErrConflict, func(round int) func(int) error {
		r := o.claim(running(fmt.Sprint("version", round)))
		return func(int) error {
			_, err := o.store.Swap(o.Context(), r)
			return err
		}
	})
	o.race(idempotency.ErrConflict, func(round int) func(int) error {
		return func(racer int) error {
			r, err := o.store.Claim(o.Context(), running(fmt.Sprint("alias", round, "-", racer)))
			if r.Keys = append(r.Keys, fmt.Sprint("shared-alias", round)); err == nil {
				_, err = o.store.Swap(o.Context(), r)
			}
			return err
		}
	})
}

func (o operations) readsOneMoment() {
	// The record is found by its key or by its intent, and never by both.
	r := o.claim(old("a", idempotency.Released))
	flipped := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < 100 && err == nil; i++ {
			if r.Open, r.Keys = !r.Open, nil; !r.Open {
				r.Keys = []string{"key-a"}
			}
			r, err = o.store.Swap(o.Context(), r)
		}
		flipped <- err
	}()
	for len(flipped) == 0 {
		found, err := o.store.Get(o.Context(), idempotency.Query{Key: "key-a", Intent: "for-a"})
		o.ok("Get", err)
		o.equal("what Get finds during swaps", o.ids(found), []string{"a"})
		o.holds(found[0].Open == (len(found[0].Keys) == 0), "Get returned the keys of one version with the fields of another")
	}
	o.ok("Swap", <-flipped)
}

func (o operations) usesOwnClock() {
	r := running("a")
	r.AsOf = someTime()
	for _, write := range []func(record) record{o.claim, o.swap} {
		r = write(r)
		read := o.byID("a")
		o.holds(r.Since.After(someTime()) && !r.AsOf.Before(r.Since) && !read.AsOf.Before(r.AsOf) && read.AsOf.Sub(r.Since) < time.Minute,
			"Since is %v, AsOf of the write %v, and AsOf of a later read %v: want the store's clock, in that order", r.Since, r.AsOf, read.AsOf)
		r.Since, r.AsOf = time.Time{}, someTime()
	}
	o.claim(old("b", idempotency.Running))
	o.holds(!o.byID("a").Expired() && o.byID("b").Expired(), "want a new lease to hold, and an old one to have expired")
}

func (o operations) lists() {
	ids := orderedIDs()
	for i, id := range slices.Backward(ids) {
		o.claim(old(id, []idempotency.State{idempotency.Running, idempotency.Unknown}[i%2]))
	}
	o.claim(old("done", idempotency.Done))
	released := o.claim(running("released"))
	released.State = idempotency.Released
	o.swap(released)
	other := running("0")
	other.Tenant = ""
	o.claim(other)

	after := ""
	for page := range slices.Chunk(ids, 5) {
		o.shows(idempotency.Page{Tenant: "acme", After: after, Limit: 5}, page...)
		after = page[len(page)-1]
	}
	o.shows(idempotency.Page{Tenant: "acme", After: after, Limit: 5})
	o.shows(idempotency.Page{Limit: 5}, "0")
	o.shows(idempotency.Page{AllTenants: true, Limit: 3}, ids[0], "0", ids[1])
}

func (o operations) prunes() {
	fresh := old("fresh", idempotency.Done)
	fresh.Since = time.Time{}
	kept := []record{o.claim(fresh), o.claim(old("running", idempotency.Running)), o.claim(old("unknown", idempotency.Unknown))}
	var expired []record
	for i := range 5 {
		r := old(fmt.Sprint("old-", i), []idempotency.State{idempotency.Done, idempotency.Released}[i%2])
		r.Open, r.Permanent, r.Keys = i < 2, r.State == idempotency.Released, append(r.Keys, "alias-"+r.ID)
		expired = append(expired, o.claim(r))
	}
	o.pruned(3, 3)
	o.pruned(3, 2)
	o.pruned(3, 0)
	for _, r := range kept {
		o.equal("a record that must be kept", o.byID(r.ID), r)
	}
	for _, r := range expired {
		o.finds(idempotency.Query{ID: r.ID, Key: r.Keys[1], Intent: r.Intent})
		o.refuses("a swap of a pruned record", o.store.Swap, r)
		r.ID += "-again"
		o.claim(r)
	}
}

func (o operations) buries() {
	r := old("a", idempotency.Done)
	r.Permanent, r.Open, r.Approval, r.Approver = true, true, "request-1", "bob"
	r.Output, r.Content, r.Note = []byte(`{}`), []byte(`[]`), "a note"
	r = o.claim(r)
	fresh := old("fresh", idempotency.Done)
	fresh.Permanent, fresh.Since = true, time.Time{}
	o.claim(fresh)
	o.claim(old("b", idempotency.Done))
	o.pruned(1, 1)
	o.pruned(10, 1)
	o.pruned(10, 0)

	o.refuses("a swap from before the tombstone", o.store.Swap, r)
	got := o.byID("a")
	r.Tombstone, r.Open, r.Version = true, false, got.Version
	r.Role, r.Scopes, r.Arguments, r.Output, r.Content, r.Note = "", nil, nil, nil, nil, ""
	o.equal("the tombstone", got, r)
	o.finds(idempotency.Query{Key: "key-a"}, "a")
	o.finds(idempotency.Query{Intent: "for-a"})
	again := running("c")
	again.Keys = r.Keys
	o.refuses("a claim of a tombstone's key", o.store.Claim, again)
}

func (o operations) heedsContext() {
	r := o.claim(running("a"))
	ctx, cancel := context.WithCancel(o.Context())
	cancel()
	_, err := o.store.Claim(ctx, running("b"))
	o.fails("Claim", err, context.Canceled)
	_, err = o.store.Swap(ctx, r)
	o.fails("Swap", err, context.Canceled)
	_, err = o.store.Get(ctx, idempotency.Query{ID: "a"})
	o.fails("Get", err, context.Canceled)
	_, err = o.store.List(ctx, idempotency.Page{Limit: 1})
	o.fails("List", err, context.Canceled)
	_, err = o.store.Prune(ctx, 1)
	o.fails("Prune", err, context.Canceled)
}
