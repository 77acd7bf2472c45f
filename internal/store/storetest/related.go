package storetest

import (
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

func relatedRules() []rule {
	return []rule{
		{"a swap may change a record's index", "a released operation may run again in another conversation.", probe.swapsIndex},
		{"open records are found by their aliases", "a retry must stay one when a deploy adds a default.", probe.findsByAlias},
		{"records are found by their parent", "a parent's outcome depends on what its children did.", probe.findsByParent},
		{"records in doubt are possible repeats", "a reworded retry would otherwise be paid unseen.", probe.findsDoubted},
		{"the same call is a possible repeat for a while", "a model may forget that it has just paid.", probe.findsSameCall},
		{"a change is refused over an unknown repeat", "an operation may come into doubt between a read and a claim.", probe.checksRepeats},
		{"unsettled records are listed by holder", "a caller must not be shown another's operations.", probe.listsByHolder},
		{"a tombstone is no longer doubted", "it stays for good, and would slow every check for repeats.", probe.buriesDoubt},
	}
}

// watched is a record of the holder "ann" in the conversation "talk". It has been in its state for that long, and lasts for an hour.
func (p probe) watched(id string, state idempotency.State, age time.Duration, doubted bool) store.Record {
	r := running(id)
	r.State, r.Since, r.TTL = state, p.read(store.Query{}).AsOf.Add(-age), time.Hour
	r.RecordIndex = store.RecordIndex{Holder: "ann", Origin: "talk", Doubted: doubted}
	return r
}

func (p probe) swapsIndex() {
	r := running("a")
	for _, index := range []store.RecordIndex{
		{Holder: "h1", Origin: "o1", SameCall: "c1", SentIntent: "s1", BareIntent: "b1", Doubted: true},
		{Holder: "h2", Origin: "o2", SameCall: "c2", SentIntent: "s2", BareIntent: "b2"},
		{},
	} {
		r.RecordIndex = index
		// With one event, a store may take a shorter way.
		c := ofRecords(r)
		c.Events = ofEveryKind("a").Events[:1]
		r = p.apply(c).Records[0]
		p.same("the record", r, p.read(store.Query{Operations: one("a")}).Records[0])
	}
	p.finds(store.Query{Aliases: []string{"s1", "b2"}, Repeats: store.Repeats{Holder: "h1", Origin: "o1"}})
}

func (p probe) findsByAlias() {
	a, b, closed := running("a"), running("b"), expired("closed", idempotency.Done)
	a.SentIntent, a.BareIntent = "sent", "bare"
	b.BareIntent = "bare"
	closed.SentIntent, closed.BareIntent = "sent", "bare"
	for _, r := range []store.Record{a, b, closed, running("plain")} {
		p.putRecord(r)
	}
	p.finds(store.Query{Aliases: one("sent")}, "a")
	p.finds(store.Query{Aliases: one("bare")}, "a", "b")
	p.finds(store.Query{Aliases: []string{"sent", "bare"}, Operations: []string{"a", "plain"}}, "a", "b", "plain")
	p.finds(store.Query{Aliases: append(awkwardTexts(), "SENT", "for-a")})
}

func (p probe) findsByParent() {
	a, b, grandchild := running("a"), expired("b", idempotency.Done), running("grandchild")
	a.Parent, b.Parent, grandchild.Parent = "top", "top", "a"
	for _, r := range []store.Record{running("top"), a, b, grandchild} {
		p.putRecord(r)
	}
	p.finds(store.Query{Parents: one("top")}, "a", "b")
	p.finds(store.Query{Parents: []string{"top", "a", "b"}}, "a", "b", "grandchild")
	p.finds(store.Query{Parents: awkwardTexts()})
}

func (p probe) findsDoubted() {
	atomic := p.watched("lapsed atomic", idempotency.Running, 2*time.Hour, false)
	atomic.Atomic = true
	for _, r := range []store.Record{
		atomic,
		p.watched("running", idempotency.Running, 0, false),
		p.watched("underway", idempotency.Unknown, 2*time.Hour, false),
		p.watched("done", idempotency.Done, 0, false),
		p.watched("done long ago", idempotency.Done, store.DoubtWindow+time.Minute, true),
		p.watched("released", idempotency.Released, 0, true),
	} {
		p.putRecord(r)
	}
	var doubted []string
	for _, r := range []store.Record{
		p.watched("lapsed", idempotency.Running, 2*time.Hour, false),
		p.watched("running unheard", idempotency.Running, 0, true),
		p.watched("unknown", idempotency.Unknown, 2*store.DoubtWindow, true),
		p.watched("done unheard", idempotency.Done, store.DoubtWindow-time.Minute, true),
	} {
		doubted = append(doubted, p.putRecord(r).ID)
	}
	unindexed := running("unindexed")
	unindexed.Doubted = true
	p.putRecord(unindexed)

	p.finds(store.Query{Repeats: store.Repeats{Origin: "talk"}}, doubted...)
	p.finds(store.Query{Repeats: store.Repeats{Holder: "ann"}}, doubted...)
	p.finds(store.Query{Repeats: store.Repeats{Origin: "talk", Holder: "ann"}}, doubted...)
	p.finds(store.Query{Repeats: store.Repeats{Origin: "other", Holder: "ann"}}, doubted...)
	p.finds(store.Query{Repeats: store.Repeats{Origin: "ann", Holder: "talk", SameCall: "talk"}})
	p.finds(store.Query{Repeats: store.Repeats{Origin: "talk"}, Operations: one(atomic.ID)}, append(doubted, atomic.ID)...)
}

func (p probe) findsSameCall() {
	for _, r := range []store.Record{
		p.watched("now", idempotency.Done, 0, false),
		p.watched("lately", idempotency.Done, store.SameCallWindow-time.Minute, false),
		p.watched("earlier", idempotency.Done, store.SameCallWindow+time.Minute, false),
		p.watched("running", idempotency.Running, 0, false),
		p.watched("released", idempotency.Released, 0, false),
	} {
		r.SameCall = "pay"
		p.putRecord(r)
	}
	p.putRecord(p.watched("another call", idempotency.Done, 0, false))
	p.finds(store.Query{Repeats: store.Repeats{SameCall: "pay"}}, "now", "lately")
	p.finds(store.Query{Repeats: store.Repeats{SameCall: "PAY", Origin: "talk"}})
}

func (p probe) checksRepeats() {
	p.putRecord(p.watched("first", idempotency.Unknown, 0, true))
	second := p.putRecord(p.watched("second", idempotency.Unknown, 0, true))
	inTalk := store.Repeats{Origin: "talk"}

	withEvent := ofRecords(running("b"))
	withEvent.Events = ofEveryKind("b").Events[:1]
	for _, c := range []store.Change{ofRecords(running("a")), withEvent, ofEveryKind("c")} {
		id := c.Records[0].ID
		c.Repeats, c.KnownRepeats = inTalk, []string{"first", "gone"}
		p.refuses(c, store.ErrConflict, "a change that knows one repeat of two")
		p.finds(store.Query{Operations: one(id), Requests: one(id), Entries: one(id)})
		c.KnownRepeats = []string{"second", "first"}
		p.apply(c)
	}

	own := ofRecords(second)
	own.Repeats, own.KnownRepeats = inTalk, one("first")
	p.apply(own)
}

func (p probe) listsByHolder() {
	others := p.watched("b", idempotency.Running, 0, false)
	others.Holder = "bob"
	for _, r := range []store.Record{
		others,
		p.watched("a", idempotency.Running, 0, false),
		p.watched("c", idempotency.Done, 0, true),
		p.watched("d", idempotency.Unknown, 0, true),
		p.watched("e", idempotency.Released, 0, true),
		p.watched("f", idempotency.Unknown, 0, false),
	} {
		p.putRecord(r)
	}
	for after, want := range map[string][]string{"": {"a", "d"}, "d": {"f"}, "f": nil} {
		page, err := p.backend.Unsettled(p.Context(), store.Page{Tenant: others.Tenant, Holder: "ann", After: after, Limit: 2})
		require.NoError(p, err)
		require.Equal(p, want, recordIDs(page))
	}
}

func (p probe) buriesDoubt() {
	r := p.watched("a", idempotency.Done, 2*time.Hour, true)
	r.Permanent = true
	p.putRecord(r)
	_, err := p.backend.Prune(p.Context(), store.Pruning{Table: store.Records, Limit: 10})
	require.NoError(p, err)
	require.False(p, p.read(store.Query{Operations: one("a")}).Records[0].Doubted)
}
