package storetest

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

func recordRules() []rule {
	return []rule{
		{"every field of a record comes back", "replays, Reconcile and operators read what was stored.", probe.recordsKeepFields},
		{"a record holds any bytes", "tenants and arguments are users' text, and an output is replayed byte for byte.", probe.recordsKeepBytes},
		{"records are copies", "a record changes only by a swap.", probe.recordsShareNothing},
		{"a claim is refused what is taken", "a second claim is a second effect.", probe.claimsConflict},
		{"a claim is refused while the entry that it names is there", "a paused tool starts no attempt.", probe.claimsHeedUnless},
		{"a record's swap needs its version", "an older attempt must not overwrite a newer one.", probe.recordSwapNeedsVersion},
		{"a swap moves keys and the intent", "a key that joined an operation must lead to it, and to no other.", probe.swapMovesKeys},
		{"one racer wins a record", "two nodes that both win both run the handler.", probe.oneWinsARecord},
		{"a record's times are the store's", "nodes with different clocks must agree on when a lease ends.", probe.recordsUseOwnClock},
		{"the unsettled are listed in pages", "an unknown outcome that is not listed is never resolved.", probe.listsUnsettled},
	}
}

func running(id string) store.Record {
	return store.Record{
		ID: id, Keys: one("key-" + id), Intent: "for-" + id, Open: true,
		Tool: "pay", Tenant: "acme", CallerID: "ann", Role: "clerk", Scopes: []string{"b", "a"}, Arguments: []byte(`{"n":1}`),
		State: idempotency.Running, Attempt: "attempt-1", TTL: time.Hour,
	}
}

// expired returns a record whose TTL ran out long ago.
func expired(id string, state idempotency.State) store.Record {
	r := running(id)
	r.State, r.Since = state, longAgo()
	r.Open = !r.Settled()
	return r
}

func ofRecords(records ...store.Record) store.Change { return store.Change{Records: records} }

// withEvent gives the change the commonest shape, for which a store may have a path of its own.
func withEvent(r store.Record) store.Change {
	return store.Change{Records: []store.Record{r}, Events: []store.Event{event(r.ID)}}
}

func (p probe) claimsHeedUnless() {
	p.apply(ofEntries(entry("there")))
	for _, c := range []store.Change{ofRecords(running("a")), withEvent(running("b")), ofEveryKind("c")} {
		c.Unless = "there"
		p.refuses(c, store.ErrConflict, "a claim whose entry is there")
		c.Unless = "not there"
		p.apply(c)
	}
}

func recordIDs(records []store.Record) []string {
	return namesOf(records, func(r store.Record) string { return r.ID })
}

func (p probe) putRecord(r store.Record) store.Record {
	p.Helper()
	return p.applyRecord(ofRecords(r))
}

// applyRecord checks the change's first record, both in the answer and as it is then read.
func (p probe) applyRecord(c store.Change) store.Record {
	p.Helper()
	want := c.Records[0]
	stored := p.apply(c).Records[0]
	require.NotZero(p, stored.AsOf)
	require.NotZero(p, stored.Since)
	want.Version++
	if want.Since.IsZero() {
		want.Since = stored.Since
	}
	p.same("the record in the answer", want, stored)
	p.hasRecord(want)
	return stored
}

func (p probe) record(id string) store.Record {
	p.Helper()
	found := p.read(store.Query{Operations: one(id)})
	require.Equal(p, one(id), recordIDs(found.Records))
	require.NotZero(p, found.Records[0].AsOf)
	return found.Records[0]
}

func (p probe) hasRecord(want store.Record) {
	p.Helper()
	p.same("the stored record", want, p.record(want.ID))
}

func (p probe) showsUnsettled(page store.Page, want ...string) {
	p.Helper()
	listed, err := p.backend.Unsettled(p.Context(), page)
	require.NoError(p, err)
	require.Equal(p, want, recordIDs(listed))
	for _, r := range listed {
		require.NotZero(p, r.AsOf)
		p.hasRecord(r)
	}
}

func (p probe) recordsKeepFields() {
	// One change at a time shows up two fields that were crossed.
	changes := []func(*store.Record){
		func(r *store.Record) { r.Keys = append(slices.Clip(r.Keys), "0-"+r.ID, `"\'`+r.ID) },
		func(r *store.Record) { r.Keys = nil },
		func(r *store.Record) { r.State = idempotency.Unknown },
		func(r *store.Record) { r.State, r.Open = idempotency.Done, false },
		func(r *store.Record) { r.Attempt, r.Releases = "attempt-2", 3 },
		func(r *store.Record) { r.InDoubt = true },
		func(r *store.Record) { r.WasUnknown = true },
		func(r *store.Record) { r.Permanent = true },
		func(r *store.Record) { r.LeaseEnd = longAgo().Add(time.Minute) },
		func(r *store.Record) { r.Output, r.Content = []byte(`{"paid":true}`), []byte(`[{"type":"text"}]`) },
		func(r *store.Record) { r.Approval, r.Approver, r.Note = "request-1", "bob", "a note" },
		func(r *store.Record) { r.Since, r.TTL = longAgo(), store.Never+time.Microsecond },
		func(r *store.Record) { r.Subject, r.Conversation, r.Atomic = "ada", "talk", true },
		func(r *store.Record) { r.Waiters, r.Underway.Until = []store.Waiter{{Conversation: "talk"}}, longAgo() },
	}
	for i, change := range changes {
		shape := []func(store.Record) store.Change{withEvent, func(r store.Record) store.Change { return ofRecords(r) }}
		claimed := running(fmt.Sprint("claimed-", i))
		claimed.Parent = "parent"
		change(&claimed)
		p.applyRecord(shape[i%2](claimed))

		before := p.putRecord(running(fmt.Sprint("swapped-", i)))
		after := before
		change(&after)
		before.Version = p.applyRecord(shape[1-i%2](after)).Version
		p.applyRecord(shape[i%2](before))
	}

	done := p.putRecord(expired("done", idempotency.Done))
	p.putRecord(done.AsTombstone())
}

func (p probe) recordsKeepBytes() {
	texts := awkwardTexts()
	for i, text := range texts {
		r := running(fmt.Sprint("op-", i))
		r.Tool, r.Tenant, r.CallerID, r.Role, r.Subject = text, text, text, text, text
		r.Scopes, r.Arguments = []string{text, "", text}, []byte(text)
		r = p.putRecord(r)
		r.Output, r.Content, r.Approval, r.Approver, r.Note = []byte(text), []byte(text), text, text, text
		p.putRecord(r)
	}
	for i, text := range texts {
		p.showsUnsettled(store.Page{Tenant: text, Limit: 10}, fmt.Sprint("op-", i))
	}
}

func (p probe) recordsShareNothing() {
	given := running("a")
	returned := p.putRecord(given)
	listed, err := p.backend.Unsettled(p.Context(), store.Page{AllTenants: true, Limit: 1})
	require.NoError(p, err)
	for _, r := range append(listed, given, returned, p.record("a")) {
		r.Keys[0], r.Scopes[0], r.Arguments[0] = "changed", "changed", '!'
	}
	want := running("a")
	want.Version, want.Since = 1, returned.Since
	p.hasRecord(want)
}

func (p probe) claimsConflict() {
	first := p.putRecord(expired("a", idempotency.Running)) // Even an expired lease holds.
	for what, take := range map[string]func(*store.Record){
		"ID":          func(r *store.Record) { r.ID = "a" },
		"first key":   func(r *store.Record) { r.Keys = []string{"key-a", "key-b"} },
		"second key":  func(r *store.Record) { r.Keys = []string{"key-b", "key-a"} },
		"open intent": func(r *store.Record) { r.Intent = "for-a" },
	} {
		r := running("b")
		take(&r)
		p.refuses(ofRecords(r), store.ErrConflict, "a claim whose "+what+" is taken")
		p.refuses(withEvent(r), store.ErrConflict, "a claim whose "+what+" is taken")
		p.finds(store.Query{Operations: one("b"), Keys: one("key-b"), Intents: one("for-b")})
		p.hasRecord(first)
	}
	require.Empty(p, p.allEvents())

	first.State, first.Open = idempotency.Done, false
	p.putRecord(first)
	again := running("b")
	again.Intent = "for-a"
	p.putRecord(again)
}

func (p probe) recordSwapNeedsVersion() {
	stale := p.putRecord(running("a"))
	current := p.putRecord(stale)
	stale.Attempt, stale.Keys = "stale", one("stale")
	for _, stale.Version = range []int64{0, 1, 3} {
		p.refuses(ofRecords(stale), store.ErrConflict, fmt.Sprint("a swap of version 2 as version ", stale.Version))
		p.refuses(withEvent(stale), store.ErrConflict, fmt.Sprint("a swap of version 2 as version ", stale.Version))
	}
	p.hasRecord(current)
	p.finds(store.Query{Keys: one("stale")})

	absent := running("b")
	absent.Version = 1
	p.refuses(ofRecords(absent), store.ErrConflict, "a swap of no record")
	p.finds(store.Query{Operations: one("b")})
}

func (p probe) swapMovesKeys() {
	a, b := p.putRecord(running("a")), p.putRecord(running("b"))
	greedy := a
	greedy.Keys, greedy.Note = []string{"alias", "key-b"}, "refused"
	p.refuses(ofRecords(greedy), store.ErrConflict, "a swap that takes another's key")
	p.hasRecord(a)
	p.finds(store.Query{Keys: one("alias")})
	p.finds(store.Query{Keys: one("key-a")}, "a")

	b.Keys = nil
	p.putRecord(b)
	p.finds(store.Query{Keys: one("key-b")})
	a = p.putRecord(greedy)
	p.finds(store.Query{Keys: one("alias")}, "a")
	p.finds(store.Query{Keys: one("key-b")}, "a")
	p.finds(store.Query{Keys: one("key-a")})

	second := expired("second", idempotency.Released)
	second.Intent = a.Intent
	second = p.putRecord(second)
	second.State, second.Open = idempotency.Running, true
	p.refuses(ofRecords(second), store.ErrConflict, "a swap that opens an intent twice")
	a.State, a.Open = idempotency.Released, false
	p.putRecord(a)
	p.putRecord(second)
	p.finds(store.Query{Intents: one(a.Intent)}, "second")
}

func (p probe) oneWinsARecord() {
	claims := func(name string, share func(r *store.Record, shared string)) {
		p.race(1, store.ErrConflict, func(round int) func(int) store.Change {
			return func(racer int) store.Change {
				r := running(fmt.Sprint(name, round, "-", racer))
				share(&r, fmt.Sprint("shared-", name, round))
				return withEvent(r)
			}
		})
	}
	claims("key", func(r *store.Record, shared string) { r.Keys = one(shared) })
	claims("intent", func(r *store.Record, shared string) { r.Intent = shared })

	p.race(1, store.ErrConflict, func(round int) func(int) store.Change {
		r := p.putRecord(running(fmt.Sprint("version", round)))
		return func(int) store.Change { return withEvent(r) }
	})
	p.race(1, store.ErrConflict, func(round int) func(int) store.Change {
		var own store.Change
		for racer := range 8 {
			own.Records = append(own.Records, p.apply(ofRecords(running(fmt.Sprint("alias", round, "-", racer)))).Records...)
		}
		return func(racer int) store.Change {
			r := own.Records[racer].Clone()
			r.Keys = append(r.Keys, fmt.Sprint("shared-alias", round))
			return ofRecords(r)
		}
	})
}

// isFromOwnClock checks the times of a row that was written with a zero Since, and then read.
func (p probe) isFromOwnClock(since, written, read time.Time) {
	p.Helper()
	require.True(p, since.After(longAgo()), "Since is %v", since)
	require.WithinRange(p, written, since, since.Add(time.Minute), "the write's AsOf")
	require.WithinRange(p, read, written, since.Add(time.Minute), "a later read's AsOf")
}

func (p probe) recordsUseOwnClock() {
	r := running("a")
	for range 2 { // It is claimed, and then swapped.
		r.Since, r.AsOf = time.Time{}, longAgo()
		r = p.putRecord(r)
		p.isFromOwnClock(r.Since, r.AsOf, p.record("a").AsOf)
	}
	p.putRecord(expired("b", idempotency.Running))
	require.False(p, p.record("a").Expired())
	require.True(p, p.record("b").Expired())
}

func (p probe) listsUnsettled() {
	ids := orderedIDs()
	for i, id := range slices.Backward(ids) {
		p.putRecord(expired(id, []idempotency.State{idempotency.Running, idempotency.Unknown}[i%2]))
	}
	p.putRecord(expired("done", idempotency.Done))
	released := p.putRecord(running("released"))
	released.State = idempotency.Released
	p.putRecord(released)
	other := running("0")
	other.Tenant = ""
	p.putRecord(other)

	after := ""
	for page := range slices.Chunk(ids, 5) {
		p.showsUnsettled(store.Page{Tenant: "acme", After: after, Limit: 5}, page...)
		after = page[len(page)-1]
	}
	p.showsUnsettled(store.Page{Tenant: "acme", After: after, Limit: 5})
	p.showsUnsettled(store.Page{Limit: 5}, "0")
	p.showsUnsettled(store.Page{AllTenants: true, Limit: 3}, ids[0], "0", ids[1])
}
