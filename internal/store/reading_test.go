package store_test

import (
	"context"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/store/memory"
)

// watched is a memory store that keeps the queries which it is given.
type watched struct {
	store.Backend
	queries []store.Query
	// afterRead, if set, is called once after the next Read.
	afterRead func()
}

func newWatched(t *testing.T, rows store.Change) *watched {
	w := &watched{Backend: store.BackendOf(memory.New())}
	w.put(t, rows)
	return w
}

func (w *watched) put(t *testing.T, rows store.Change) {
	_, err := w.Apply(t.Context(), rows)
	require.NoError(t, err)
}

func (w *watched) Read(ctx context.Context, q store.Query) (store.Snapshot, error) {
	w.queries = append(w.queries, q)
	snapshot, err := w.Backend.Read(ctx, q)
	if after := w.afterRead; after != nil {
		w.afterRead = nil
		after()
	}
	return snapshot, err
}

// links stores an entry under each key, which leads to its value.
func links(to map[string]string) (rows store.Change) {
	for key, intent := range to {
		rows.Entries = append(rows.Entries, store.Overwrite(store.AmendsEntry+key, store.LinkFacts{Intent: intent}, time.Hour))
	}
	return rows
}

func follow(r *store.Reading, key string) string {
	return store.EntryOf[store.LinkFacts](r, store.AmendsEntry, key).Value.Intent
}

func TestReadFindsEveryKindOfRowInOneQuery(t *testing.T) {
	rows := links(map[string]string{"b": "x", "a": "y"})
	rows.Records = []store.Record{
		{ID: "open", Intent: "intent", Keys: []string{"key"}, Open: true, State: idempotency.Running},
		{ID: "closed", Intent: "intent", State: idempotency.Done},
	}
	rows.Requests = []store.RequestChange{{Request: store.Request{ID: "request", Intent: "asked", State: approval.Pending}}}
	w := newWatched(t, rows)

	found, err := store.Read(t.Context(), w, func(r *store.Reading) (found []string) {
		for _, record := range []*store.Record{r.Record("closed"), r.RecordByKey("key"), r.OpenRecord("intent"), r.Record("key"), r.RecordByKey("")} {
			if record != nil {
				found = append(found, record.ID)
			}
		}
		for _, request := range []*store.Request{r.Request("request"), r.RequestFor("asked"), r.RequestFor("intent")} {
			if request != nil {
				found = append(found, request.ID)
			}
		}
		for _, e := range r.WithPrefix(store.AmendsEntry) {
			found = append(found, e.Key)
		}
		return append(found, follow(r, "b"), follow(r, "missing"))
	})
	require.NoError(t, err)
	require.Equal(t, []string{"closed", "open", "open", "request", "request", "amends a", "amends b", "x", ""}, found)
	require.Len(t, w.queries, 1)
}

func TestReadOfNothingMakesNoQuery(t *testing.T) {
	w := newWatched(t, store.Change{})
	guard, err := store.Read(t.Context(), w, func(r *store.Reading) store.SubjectVersion { return r.Subject("shop", follow(r, "")) })
	require.NoError(t, err)
	require.Zero(t, guard)
	require.Empty(t, w.queries)
}

func TestReadGivesOneSnapshotThoughItsRowsMoveBetweenQueries(t *testing.T) {
	w := newWatched(t, links(map[string]string{"start": "old", "old": "1"}))
	w.afterRead = func() { w.put(t, links(map[string]string{"start": "new", "old": "torn", "new": "2"})) }
	end, err := store.Read(t.Context(), w, func(r *store.Reading) string { return follow(r, follow(r, "start")) })
	require.NoError(t, err)
	require.Equal(t, "2", end)
	require.Equal(t, []string{"amends start", "amends old", "amends new"}, w.queries[len(w.queries)-1].Entries)
}

func TestReadFailsOnlyOnACompleteSnapshot(t *testing.T) {
	w := newWatched(t, links(map[string]string{"a": "b"}))
	insistOn := func(key string) error {
		_, err := store.Read(t.Context(), w, func(r *store.Reading) bool {
			if follow(r, key) == "" {
				r.Fail(io.EOF)
				r.Fail(io.ErrClosedPipe)
			}
			return true
		})
		return err
	}
	require.NoError(t, insistOn("a"))
	require.Equal(t, io.EOF, insistOn("missing"))

	w.put(t, store.Change{Entries: []store.Entry{{Key: store.AmendsEntry + "damaged", Facts: []byte("{")}}})
	_, err := store.Read(t.Context(), w, func(r *store.Reading) string { return follow(r, "damaged") })
	require.Error(t, err, "a damaged row must not read as a missing one")
}

func TestRetryGoesRoundOnlyWhenAFreshReadMayHelp(t *testing.T) {
	for first, rounds := range map[error]int{
		store.ErrStale: 2, store.ErrConflict: 2, store.ErrOverBudget: 2, fmt.Errorf("claim: %w", store.ErrConflict): 2,
		nil: 1, store.ErrErased: 1, store.ErrFull: 1, context.Canceled: 1,
	} {
		made := 0
		last, err := store.Retry(func() (int, error) {
			made++
			if made == 1 {
				return made, first
			}
			return made, nil
		})
		require.Equal(t, rounds, last, first)
		require.Equal(t, rounds == 1 && first != nil, err != nil, first)
	}
}

func appendTo(r *store.Reading) store.Change {
	e := store.EntryOf[store.LinkFacts](r, store.AmendsEntry, "a")
	e.Value.Intent += "+"
	return store.Change{Entries: []store.Entry{e.Put(time.Hour)}}
}

func TestUpdateDecidesAgainAfterAConflict(t *testing.T) {
	w := newWatched(t, links(map[string]string{"a": "old"}))
	w.afterRead = func() { w.put(t, links(map[string]string{"a": "new"})) }
	_, err := store.Update(t.Context(), w, appendTo)
	require.NoError(t, err)
	stored, err := store.Read(t.Context(), w, func(r *store.Reading) string { return follow(r, "a") })
	require.NoError(t, err)
	require.Equal(t, "new+", stored)
}

func TestUpdateThatAlwaysConflictsEndsWithItsContext(t *testing.T) {
	w := newWatched(t, links(map[string]string{"a": "old"}))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := store.Update(ctx, w, func(r *store.Reading) store.Change {
		if len(w.queries) == 5 {
			cancel()
		}
		change := appendTo(r)
		change.Entries[0].Version = 99
		return change
	})
	require.ErrorIs(t, err, context.Canceled)
}
