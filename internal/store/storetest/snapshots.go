package storetest

import (
	"fmt"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

func snapshotRules() []rule {
	return []rule{
		{"a query matches any of its names", "a call finds its earlier operation by key or by intent.", probe.matchesNames},
		{"a query may mix kinds of row", "a call decides from one snapshot of all that it needs.", probe.mixesKinds},
		{"a query may have thousands of names", "a long turn is read at once.", probe.readsLongLists},
		{"a record is read at one moment", "a record that slips between two lookups would run again.", probe.readsRecordAtOneMoment},
		{"all kinds are read at one moment", "a spent approval without its operation would look free to spend.", probe.readsAllAtOneMoment},
	}
}

func (p probe) matchesNames() {
	for _, id := range []string{"a", "b", "c"} {
		p.putRecord(running(id))
	}
	p.putRecord(expired("closed", idempotency.Done))
	p.putRequest("", pending("r"))
	p.putRequest("", pending("s"))
	p.apply(ofEntries(entry("e"), entry("e1")))

	p.finds(store.Query{})
	p.finds(store.Query{Operations: one("A"), Keys: one("KEY-A"), Intents: one("FOR-A"), Requests: one("R"), Entries: one("E")})
	p.finds(store.Query{Operations: one("key-a"), Keys: one("for-a"), Intents: one("a"), Requests: one("for-r"), RequestIntents: one("r")})
	p.finds(store.Query{Keys: []string{"", "none", "key-b"}}, "b")
	p.finds(store.Query{Keys: one("none"), Intents: one("for-c")}, "c")
	p.finds(store.Query{Operations: []string{"a", "a"}, Keys: one("key-a"), Intents: one("for-a")}, "a")
	p.finds(store.Query{Operations: one("a"), Keys: one("key-b"), Intents: one("for-c")}, "a", "b", "c")
	p.finds(store.Query{Intents: one("for-closed")})
	p.finds(store.Query{Keys: one("key-closed")}, "closed")
	p.finds(store.Query{Requests: one("r"), RequestIntents: []string{"for-r", "for-s"}}, "r", "s")
	p.finds(store.Query{Entries: []string{"e", "e"}, Prefix: "e"}, "e", "e1")

	odd := awkwardTexts()
	p.finds(store.Query{Operations: append(odd, "a"), Keys: odd, Intents: odd, Requests: odd, RequestIntents: odd, Entries: odd}, "a")
	for _, text := range odd {
		p.finds(store.Query{Prefix: text})
	}
}

func (p probe) mixesKinds() {
	stored := p.apply(ofEveryKind("a"))
	named, prefixed := p.entry("a"), p.putEntry(entry("b1"), 1)
	for kinds := range 16 {
		var q store.Query
		var checks []func(store.Snapshot)
		if kinds&1 != 0 {
			q.Keys = one("key-a")
			checks = append(checks, func(s store.Snapshot) { p.same("the record", stored.Records[0], s.Records[0]) })
		}
		if kinds&2 != 0 {
			q.RequestIntents = one("for-a")
			checks = append(checks, func(s store.Snapshot) { p.same("the request", stored.Requests[0].Request, s.Requests[0]) })
		}
		if kinds&4 != 0 {
			q.Entries = one("a")
			checks = append(checks, func(s store.Snapshot) { p.same("the named entry", named, s.Entry("a")) })
		}
		if kinds&8 != 0 {
			q.Prefix = "b"
			checks = append(checks, func(s store.Snapshot) { p.same("the entry with the prefix", prefixed, s.Entry("b1")) })
		}
		found := p.read(q)
		require.Equal(p, len(checks), len(found.Records)+len(found.Requests)+len(found.Entries), "%+q", q)
		for _, check := range checks {
			check(found)
		}
	}
}

func (p probe) readsLongLists() {
	// That is more names than either database takes parameters.
	const names, step = 12_000, 1000
	var q store.Query
	var want []string
	for i := range names {
		name := fmt.Sprint(i)
		q.Operations, q.Keys, q.Intents = append(q.Operations, name), append(q.Keys, "key-"+name), append(q.Intents, "for-"+name)
		if i%step == step-1 {
			p.apply(ofEveryKind(name))
			want = append(want, name, name, name)
		}
	}
	q.Requests, q.RequestIntents, q.Entries = q.Operations, q.Intents, q.Operations
	p.finds(q, want...)
}

func (p probe) readsRecordAtOneMoment() {
	// The record is found by its key or by its intent, and never by both.
	r := p.putRecord(expired("a", idempotency.Released))
	check := func() {
		found := p.read(store.Query{Keys: one("key-a"), Intents: one("for-a")}).Records
		require.Equal(p, one("a"), recordIDs(found))
		require.Equal(p, found[0].Open, len(found[0].Keys) == 0, "the keys of one version came with the fields of another")
	}
	p.during(check, 1, func(int) error {
		for range 60 {
			r.Open, r.Keys = !r.Open, nil
			if !r.Open {
				r.Keys = one("key-a")
			}
			if err := p.try(ofRecords(r)); err != nil {
				return err
			}
			r.Version++
		}
		return nil
	})
}

func (p probe) readsAllAtOneMoment() {
	// Each writer swaps a record, a request and two entries together, so their versions stay equal.
	names := []string{"a", "b"}
	rows := func(name string, version int64) store.Change {
		r, request := running(name), store.RequestChange{Request: pending(name)}
		r.Version, request.Request.Version = version, version
		if version > 0 {
			request.ID = name
		}
		c := ofEntries(atVersion(entry(name), version), atVersion(entry("prefixed "+name), version))
		c.Records, c.Requests = []store.Record{r}, []store.RequestChange{request}
		return c
	}
	for _, name := range names {
		p.apply(rows(name, 0))
	}
	check := func() {
		found := p.read(store.Query{Operations: names, Requests: names, Entries: names, Prefix: "prefixed "})
		for _, name := range names {
			version := found.Record(name).Version
			others := []int64{found.Request(name).Version, found.Entry(name).Version, found.Entry("prefixed " + name).Version}
			require.Equal(p, []int64{version, version, version}, others)
		}
	}
	p.during(check, len(names), func(writer int) error {
		for version := range int64(30) {
			if err := p.try(rows(names[writer], version+1)); err != nil {
				return err
			}
		}
		return nil
	})
}
