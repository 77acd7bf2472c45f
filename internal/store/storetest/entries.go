package storetest

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/store"
)

func entryRules() []rule {
	return []rule{
		{"every field of an entry comes back", "a grant or a turn's answer is read as it was written.", probe.entriesKeepFields},
		{"entries are copies", "an entry changes only by a swap.", probe.entriesShareNothing},
		{"an entry's swap needs its version", "a grant that was revoked, or has been pruned, must not come back.", probe.entrySwapNeedsVersion},
		{"an entry's deletion needs its version", "a sweep must not delete an entry that was just renewed.", probe.entryDeletionNeedsVersion},
		{"one racer wins an entry", "one worker holds a conversation.", probe.oneWinsAnEntry},
		{"uses add up beside the version", "a grant that was revoked is not used, and a swap gives back no use.", probe.countsUses},
		{"racers share an entry's uses", "calls under a grant do not conflict, and its last use is spent once.", probe.racersShareUses},
		{"entries are listed by prefix", "an approver sees all of the tenant's grants, and no others.", probe.listsEntriesByPrefix},
		{"entries are listed when due", "a sweep looks only at what may have ended.", probe.listsDueEntries},
		{"a change may hold hundreds of entries", "a long turn is recorded whole or not at all.", probe.writesManyEntries},
	}
}

func entry(key string) store.Entry {
	return store.Entry{Key: key, Facts: []byte("facts of " + key), TTL: time.Hour}
}

func atVersion(e store.Entry, version int64) store.Entry {
	e.Version = version
	return e
}

func ofEntries(entries ...store.Entry) store.Change { return store.Change{Entries: entries} }

func entryKeys(entries []store.Entry) []string {
	return namesOf(entries, func(e store.Entry) string { return e.Key })
}

func (p probe) entry(key string) store.Entry {
	p.Helper()
	return p.read(store.Query{Entries: one(key)}).Entry(key)
}

func (p probe) entries(page store.EntryPage) []store.Entry {
	p.Helper()
	listed, err := p.backend.Entries(p.Context(), page)
	require.NoError(p, err)
	return listed
}

// putEntry checks the entry as it is then read, when it must have that version.
func (p probe) putEntry(e store.Entry, version int64) store.Entry {
	p.Helper()
	p.apply(ofEntries(e))
	stored := p.entry(e.Key)
	require.WithinRange(p, stored.Due.Add(-e.TTL), stored.AsOf.Add(-time.Minute), stored.AsOf, "Due is TTL after the write")
	e.Version, e.Due, e.TTL = version, stored.Due, 0
	p.same("the stored entry", e, stored)
	return stored
}

func (p probe) entriesKeepFields() {
	for i, text := range awkwardTexts() {
		bare := entry(fmt.Sprint(`a "key" \ 'of' % $1 `, i))
		full := bare
		full.SubjectKey, full.Keeps, full.TTL = store.Key("acme", "ada"), "operation-1", store.Never
		full.Facts, full.Personal = []byte(text), []byte("personal "+text)
		p.putEntry(full, 1)
		p.putEntry(atVersion(bare, 1), 2)
		p.putEntry(atVersion(full, store.AnyVersion), 3)
	}
}

func (p probe) entriesShareNothing() {
	given := entry("a")
	p.apply(ofEntries(given))
	for _, e := range append(p.entries(store.EntryPage{Prefix: "a", Limit: 1}), given, p.entry("a")) {
		e.Facts[0] = '!'
	}
	require.Equal(p, entry("a").Facts, p.entry("a").Facts)
}

func (p probe) entrySwapNeedsVersion() {
	p.refuses(ofEntries(atVersion(entry("a"), 1)), store.ErrConflict, "a swap of no entry")
	p.putEntry(entry("a"), 1)
	current := p.putEntry(atVersion(entry("a"), 1), 2)
	for _, version := range []int64{0, 1, 3} {
		p.refuses(ofEntries(store.Entry{Key: "a", Version: version}), store.ErrConflict, fmt.Sprint("a swap of version 2 as version ", version))
	}
	p.same("the entry after refused swaps", current, p.entry("a"))
	p.putEntry(atVersion(entry("a"), store.AnyVersion), 3)
	p.putEntry(atVersion(entry("b"), store.AnyVersion), 1)
}

func (p probe) entryDeletionNeedsVersion() {
	deletion := func(key string, version int64) store.Change {
		return ofEntries(store.Entry{Key: key, Version: version, Delete: true})
	}
	p.apply(ofEntries(entry("a"), entry("b")))
	p.refuses(deletion("a", 0), store.ErrConflict, "a deletion of an entry that was read as absent")
	p.refuses(deletion("a", 2), store.ErrConflict, "a deletion of version 1 as version 2")
	p.refuses(deletion("c", 1), store.ErrConflict, "a deletion of no entry")
	p.apply(deletion("c", 0))
	p.apply(deletion("c", store.AnyVersion))
	p.finds(store.Query{Entries: []string{"a", "b", "c"}}, "a", "b")

	p.apply(deletion("a", 1))
	p.apply(deletion("b", store.AnyVersion))
	p.finds(store.Query{Entries: []string{"a", "b", "c"}})
}

func (p probe) oneWinsAnEntry() {
	for version := range int64(2) { // They race to create it, and then to swap it.
		p.race(1, store.ErrConflict, func(round int) func(int) store.Change {
			return func(racer int) store.Change {
				// The entries are in either order, which must not make two changes wait for each other.
				c := ofEntries(atVersion(entry(fmt.Sprint("a", round)), version), atVersion(entry(fmt.Sprint("b", round)), version))
				if racer%2 == 1 {
					slices.Reverse(c.Entries)
				}
				return c
			}
		})
	}
}

func ofUse(key string, version, count int64) store.Change {
	return store.Change{Uses: []store.Use{{Key: key, Version: version, Count: count, Most: 3}}}
}

func (p probe) countsUses() {
	p.refuses(ofUse("a", 0, 1), store.ErrConflict, "a use of no entry")
	p.apply(ofEntries(entry("a")))
	p.apply(ofUse("a", 1, 2))
	p.refuses(ofUse("a", 1, 2), store.ErrConflict, "a use past the most")
	p.apply(ofEntries(atVersion(entry("a"), 1)))
	p.refuses(ofUse("a", 1, 0), store.ErrConflict, "a use of an entry that was swapped")
	p.apply(ofUse("a", 2, 1))
	p.apply(ofUse("a", 2, 0))
	require.EqualValues(p, 3, p.entry("a").Uses)
}

func (p probe) racersShareUses() {
	p.race(3, store.ErrConflict, func(round int) func(int) store.Change {
		key := fmt.Sprint("a", round)
		p.apply(ofEntries(entry(key)))
		return func(int) store.Change { return ofUse(key, 1, 1) }
	})
}

func (p probe) listsEntriesByPrefix() {
	keys := []string{"a_", "a_ ", "a_ 1", "a_10", "a_9", "a_B", "a_a", "a_}"}
	var c store.Change
	for _, key := range append([]string{"a", "a^", "a`", "A_1", "ab1"}, keys...) {
		c.Entries = append(c.Entries, entry(key))
	}
	p.apply(c)

	p.finds(store.Query{Prefix: "a_"}, keys...)
	for _, limit := range []int{1, 3} {
		after := ""
		for page := range slices.Chunk(keys, limit) {
			require.Equal(p, page, entryKeys(p.entries(store.EntryPage{Prefix: "a_", After: after, Limit: limit})))
			after = page[len(page)-1]
		}
		require.Empty(p, p.entries(store.EntryPage{Prefix: "a_", After: after, Limit: limit}))
	}
	p.same("a listed entry", p.entry("ab1"), p.entries(store.EntryPage{Prefix: "ab", Limit: 9})[0])
}

func (p probe) listsDueEntries() {
	p.apply(ofEntries(entry("not due")))
	for _, key := range []string{"c", "a", "b"} {
		p.apply(ofEntries(store.Entry{Key: key, TTL: time.Microsecond}))
		p.tick()
	}
	require.Equal(p, []string{"c", "a"}, entryKeys(p.entries(store.EntryPage{Due: true, Limit: 2})))
	p.apply(ofEntries(atVersion(entry("c"), 1)))
	require.Equal(p, []string{"a", "b"}, entryKeys(p.entries(store.EntryPage{Due: true, Limit: 9})))
}

func (p probe) writesManyEntries() {
	var c store.Change
	for i := range 300 {
		c.Entries = append(c.Entries, entry(fmt.Sprint("position ", i)))
	}
	p.apply(c)
	p.finds(store.Query{Prefix: "position "}, entryKeys(c.Entries)...)

	for i := range c.Entries {
		c.Entries[i].Version = 1
	}
	c.Entries[99].Version = 2 // Its key sorts last.
	p.refuses(c, store.ErrConflict, "a change with one stale entry")
	for _, e := range p.read(store.Query{Prefix: "position "}).Entries {
		require.EqualValues(p, 1, e.Version, e.Key)
	}
}
