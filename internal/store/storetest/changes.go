package storetest

import (
	"context"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/store"
)

func changeRules() []rule {
	return []rule{
		{"a change is made whole or not at all", "a claim without its spent approval, or its charge, breaks both promises.", probe.changesAreAtomic},
		{"an ended context is an error", "a failure must not be taken for a conflict, or for nothing found.", probe.heedsContext},
	}
}

// ofEveryKind is a change with a new row of each kind.
func ofEveryKind(name string) store.Change {
	c := withEvent(running(name))
	c.Add(replacing("", pending(name)))
	c.Add(ofEntries(entry(name)))
	c.Add(ofCharges(charge(name, name, 1)))
	return c
}

func (p probe) changesAreAtomic() {
	p.apply(ofEveryKind("old"))
	p.erase("ada")
	events := p.allEvents()
	all := store.Query{Operations: one("new"), Keys: one("key-new"), Requests: []string{"new", "third"}, Entries: one("new")}

	for _, spoiler := range []struct {
		what string
		rows store.Change
		want error
	}{
		{"a second record that is stale", ofRecords(store.Record{ID: "old", Version: 7}), store.ErrConflict},
		{"a request that is taken", replacing("", pending("old")), store.ErrConflict},
		{"an entry that is taken", ofEntries(entry("old")), store.ErrConflict},
		{"one request too many", ofRequests(store.RequestChange{Request: pending("third"), Most: 2}), store.ErrFull},
		{"a charge that does not fit", ofCharges(charge("old", "new", 10)), store.ErrOverBudget},
		{"an erased subject", store.Change{Subject: store.SubjectVersion{Key: store.Key("acme", "ada")}}, store.ErrErased},
	} {
		c := ofEveryKind("new")
		c.Add(spoiler.rows)
		p.refuses(c, spoiler.want, spoiler.what)
		p.finds(all)
		p.hasSpent("new", 0)
		require.Len(p, p.allEvents(), len(events), spoiler.what)
	}

	c := ofEveryKind("new")
	p.apply(c)
	require.Equal(p, ofEveryKind("new"), c, "the caller's change must be left as it was")
	p.finds(all, "new", "new", "new")
	p.hasSpent("new", 1)
	require.Len(p, p.allEvents(), len(events)+1)
	p.apply(store.Change{})
}

func errorOf[T any](_ T, err error) error { return err }

func (p probe) heedsContext() {
	ctx, cancel := context.WithCancel(p.Context())
	cancel()
	b := p.backend
	for method, err := range map[string]error{
		"Read":                errorOf(b.Read(ctx, store.Query{Operations: one("a")})),
		"Apply of a record":   errorOf(b.Apply(ctx, ofRecords(running("a")))),
		"Apply with an event": errorOf(b.Apply(ctx, withEvent(running("a")))),
		"Apply of every kind": errorOf(b.Apply(ctx, ofEveryKind("a"))),
		"Unsettled":           errorOf(b.Unsettled(ctx, store.Page{Limit: 1})),
		"Pending":             errorOf(b.Pending(ctx, store.Page{Limit: 1})),
		"ExpiredRequests":     errorOf(b.ExpiredRequests(ctx, 1)),
		"Entries":             errorOf(b.Entries(ctx, store.EntryPage{Due: true, Limit: 1})),
		"Quote":               errorOf(b.Quote(ctx, charge("x", "a", 1))),
		"Prune":               errorOf(b.Prune(ctx, store.Pruning{Table: store.Records, Limit: 1})),
		"Erase":               errorOf(b.Erase(ctx, erasure("ada"))),
		"Events":              errorOf(b.Events(ctx, selection(store.ByTenant, "x"))),
		"Following":           errorOf(b.Following(ctx, 0)),
		"Hold":                errorOf(b.Hold(ctx, store.Hold{Name: "a", Holder: "a"})),
	} {
		require.ErrorIs(p, err, context.Canceled, method)
		require.False(p, store.IsRefused(err), method)
	}
	p.finds(store.Query{Operations: one("a")})
}
