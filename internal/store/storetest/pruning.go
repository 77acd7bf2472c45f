package storetest

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

func pruningRules() []rule {
	return []rule{
		{"only expired, settled records are pruned", "a key whose record is gone runs again.", probe.prunesRecords},
		{"pruning leaves tombstones", "a paid draft must never be paid again.", probe.leavesTombstones},
		{"an entry keeps its record", "a turn that still waits must find the calls that it has made.", probe.keepsRecordOfEntry},
		{"a parent keeps its children", "a handler that is run again must not repeat its own calls.", probe.keepsChildren},
		{"an event is pruned by its own retention", "an Executor with other settings must prune nothing early.", probe.prunesEvents},
		{"pruning charges changes no total", "only what has left its window may go.", probe.prunesCharges},
	}
}

func (p probe) prune(pruning store.Pruning) int {
	p.Helper()
	count, err := p.backend.Prune(p.Context(), pruning)
	require.NoError(p, err)
	return count
}

func (p probe) pruneRecords(limit int) int {
	p.Helper()
	return p.prune(store.Pruning{Table: store.Records, Limit: limit})
}

func (p probe) prunesRecords() {
	fresh := expired("fresh", idempotency.Done)
	fresh.Since = time.Time{}
	kept := []store.Record{
		p.putRecord(fresh),
		p.putRecord(expired("running", idempotency.Running)),
		p.putRecord(expired("unknown", idempotency.Unknown)),
	}
	var pruned []store.Record
	for i := range 5 {
		r := expired(fmt.Sprint("old-", i), []idempotency.State{idempotency.Done, idempotency.Released}[i%2])
		r.Open, r.Permanent, r.Keys = i < 2, r.State == idempotency.Released, append(r.Keys, "alias-"+r.ID)
		pruned = append(pruned, p.putRecord(r))
	}
	for _, want := range []int{3, 2, 0} {
		require.Equal(p, want, p.pruneRecords(3))
	}
	for _, r := range kept {
		p.hasRecord(r)
	}
	for _, r := range pruned {
		p.finds(store.Query{Operations: one(r.ID), Keys: r.Keys, Intents: one(r.Intent)})
		p.refuses(ofRecords(r), store.ErrConflict, "a swap of a pruned record")
		r.ID, r.Version = r.ID+"-again", 0
		p.putRecord(r)
	}
}

func (p probe) leavesTombstones() {
	r := expired("a", idempotency.Done)
	r.Permanent, r.Open, r.Approval, r.Approver, r.Subject = true, true, "request-1", "bob", "ada"
	r.Output, r.Content, r.Note = []byte(`{}`), []byte(`[]`), "a note"
	r = p.putRecord(r)
	fresh := expired("fresh", idempotency.Done)
	fresh.Permanent, fresh.Since = true, time.Time{}
	fresh = p.putRecord(fresh)
	p.putRecord(expired("b", idempotency.Done))
	require.Equal(p, []int{1, 1, 0}, []int{p.pruneRecords(1), p.pruneRecords(10), p.pruneRecords(10)})

	p.refuses(ofRecords(r), store.ErrConflict, "a swap from before the tombstone")
	r.Version++
	p.hasRecord(r.AsTombstone())
	p.hasRecord(fresh)
	p.finds(store.Query{Keys: one("key-a")}, "a")
	p.finds(store.Query{Intents: one("for-a")})
	again := running("c")
	again.Keys = r.Keys
	p.refuses(ofRecords(again), store.ErrConflict, "a claim of a tombstone's key")
}

func (p probe) keepsRecordOfEntry() {
	keeper := func(key, id string) store.Entry { return store.Entry{Key: key, Keeps: id} } // It is due at once.
	permanent, free := expired("permanent", idempotency.Done), expired("free", idempotency.Done)
	permanent.Permanent, free.TTL = true, 2*time.Hour
	plain := p.putRecord(expired("plain", idempotency.Done))
	permanent = p.putRecord(permanent)
	p.putRecord(free)
	p.apply(ofEntries(keeper("a", "plain"), keeper("b", "plain"), keeper("c", "permanent")))

	require.Equal(p, 1, p.pruneRecords(1), "kept records must not hold up those that expire later")
	p.finds(store.Query{Operations: one("free")})
	p.apply(ofEntries(store.Entry{Key: "a", Version: 1, Delete: true}))
	require.Zero(p, p.pruneRecords(10))
	p.hasRecord(plain)
	p.hasRecord(permanent)

	p.apply(ofEntries(store.Entry{Key: "b", Version: 1, Delete: true}, store.Entry{Key: "c", Version: 1}))
	require.Equal(p, 2, p.pruneRecords(10))
	p.finds(store.Query{Operations: one("plain")})
	require.True(p, p.record("permanent").Tombstone)
}

func (p probe) keepsChildren() {
	family := []string{"parent", "child", "grandchild", "orphan"}
	parent := expired("parent", idempotency.Unknown)
	parent.Permanent = true
	parent = p.putRecord(parent)
	for id, parentID := range map[string]string{"child": "parent", "grandchild": "child", "orphan": "gone"} {
		r := expired(id, idempotency.Done)
		r.Parent = parentID
		p.putRecord(r)
	}
	pruneAll := func() {
		for range family {
			p.pruneRecords(10)
		}
	}
	pruneAll()
	p.finds(store.Query{Operations: family}, "parent", "child", "grandchild")

	parent.State = idempotency.Done
	p.putRecord(parent)
	pruneAll()
	p.finds(store.Query{Operations: family}, "parent")
	require.True(p, p.record("parent").Tombstone)
}

func (p probe) prunesEvents() {
	keptFor := func(name string, retention time.Duration) store.Event {
		e := event(name)
		e.Retention = retention
		return e
	}
	pruneEvents := func(limit int, age time.Duration) int {
		return p.prune(store.Pruning{Table: store.Events, Limit: limit, Age: age})
	}
	brief := keptFor("brief", time.Microsecond)
	p.apply(ofEvents(keptFor("long", time.Hour), keptFor("unstated", 0), brief, brief))
	p.apply(store.Change{Records: []store.Record{running("a")}, Events: []store.Event{brief}})
	last := p.following(0)[4].Position
	p.tick()

	require.Equal(p, []int{2, 1, 0}, []int{pruneEvents(2, time.Hour), pruneEvents(2, time.Hour), pruneEvents(2, time.Hour)})
	require.Equal(p, []string{"unstated", "long"}, operationsOf(p.allEvents()))
	require.Equal(p, 1, pruneEvents(10, time.Microsecond))
	require.Equal(p, one("long"), operationsOf(p.allEvents()))
	require.Equal(p, one("long"), operationsOf(p.following(0)))

	p.apply(ofEvents(event("later")))
	require.Equal(p, one("later"), operationsOf(p.following(last)), "a pruned event's position is not given again")
}

func (p probe) prunesCharges() {
	p.apply(ofCharges(charge("x", "lasting", 2)))
	for i := range 3 {
		x, y := charge("x", fmt.Sprint(i), 1), charge("y", fmt.Sprint(i), 1)
		x.Window, y.Window = time.Microsecond, time.Microsecond
		p.apply(ofCharges(x, y))
	}
	p.tick()
	for batches := 0; p.prune(store.Pruning{Table: store.Charges, Limit: 1}) == 1; batches++ {
		require.Less(p, batches, 6, "pruning does not end")
	}
	p.hasSpent("x", 2)
	p.hasSpent("y", 0)
}
