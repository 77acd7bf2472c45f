package stores

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// These helpers are for the tests that write rows themselves, with no Executor.

func running(id string) store.Record {
	return store.Record{ID: id, Keys: []string{"key-" + id}, Intent: "for-" + id, Open: true, State: idempotency.Running}
}

func tryApply(ctx context.Context, s store.Store, c store.Change) error {
	_, err := store.BackendOf(s).Apply(ctx, c)
	return err
}

func apply(t testing.TB, s store.Store, c store.Change) store.Change {
	t.Helper()
	stored, err := store.BackendOf(s).Apply(t.Context(), c)
	require.NoError(t, err)
	return stored
}

func ofRecord(r store.Record) store.Change { return store.Change{Records: []store.Record{r}} }

func ofRequest(c store.RequestChange) store.Change {
	return store.Change{Requests: []store.RequestChange{c}}
}

func ofEntry(e store.Entry) store.Change { return store.Change{Entries: []store.Entry{e}} }

// withEvent is the commonest change, which PostgreSQL makes in one statement.
func withEvent(r store.Record) store.Change {
	e := history.Event{Kind: history.Kind(r.State), Tenant: r.Tenant, Operation: r.ID, Subject: r.Subject, Reason: r.Note}
	return store.Change{Records: []store.Record{r}, Events: []store.Event{{Event: e}}}
}

func claim(t testing.TB, s store.Store, id string) {
	t.Helper()
	apply(t, s, ofRecord(running(id)))
}

func snapshot(t testing.TB, s store.Store, q store.Query) store.Snapshot {
	t.Helper()
	found, err := store.BackendOf(s).Read(t.Context(), q)
	require.NoError(t, err)
	return found
}

func storedRecord(t testing.TB, s store.Store, id string) store.Record {
	t.Helper()
	r := snapshot(t, s, store.Query{Operations: []string{id}}).Record(id)
	require.NotNil(t, r, "there is no record %s", id)
	return *r
}

// everyKindOfWrite returns changes, to be applied in order, that take each path by which a store commits.
func everyKindOfWrite() []store.Change {
	swapped := func(id string) store.Record {
		r := running(id)
		r.Version = 1
		return r
	}
	return []store.Change{
		ofRecord(running("a")),
		ofRecord(swapped("a")),
		withEvent(running("b")),
		withEvent(swapped("b")),
		ofRequest(store.RequestChange{Request: store.Request{ID: "a", Intent: "a"}}),
		ofRequest(store.RequestChange{ID: "a", Request: store.Request{ID: "a", Intent: "a", Version: 1}}),
		ofRequest(store.RequestChange{ID: "a", Request: store.Request{ID: "a", Intent: "a", Version: 2}, Delete: true}),
		ofEntry(store.Entry{Key: "a"}),
		ofEntry(store.Entry{Key: "a", Version: 1}),
		ofEntry(store.Entry{Key: "a", Version: store.AnyVersion}),
		ofEntry(store.Entry{Key: "a", Version: 3, Delete: true}),
	}
}
