package stores

import (
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

func damagedIDs(t *testing.T, err error) []string {
	t.Helper()
	if err == nil {
		return nil
	}
	var damaged *store.Damaged
	require.ErrorAs(t, err, &damaged)
	require.Error(t, damaged.Err)
	return damaged.IDs
}

// requirePages pages through the rows a to g, of which a, c, d and g are damaged.
func requirePages(t *testing.T, list func(after string, limit int) ([]string, error)) {
	t.Helper()
	for _, page := range []struct {
		after        string
		limit        int
		ids, damaged []string
	}{
		{"", 2, []string{"b", "e"}, []string{"a", "c", "d"}},
		{"e", 2, []string{"f"}, []string{"g"}},
		{"e", 1, []string{"f"}, nil},
		{"f", 1, nil, []string{"g"}},
		{"", 100, []string{"b", "e", "f"}, []string{"a", "c", "d", "g"}},
	} {
		ids, err := list(page.after, page.limit)
		require.Equal(t, page.ids, ids, "%+v", page)
		require.Equal(t, page.damaged, damagedIDs(t, err), "%+v", page)
	}
}

func TestListOfOperationsPassesOverDamagedRowsAndNamesThem(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		opened, db := s.store(t), s.db(t)
		for _, id := range "abcdefg" {
			r := running(string(id))
			r.Tenant = "acme"
			apply(t, opened, ofRecord(r))
		}
		execute(t, db, "UPDATE toolcontract_operations SET scopes = 'cut short' WHERE id IN ('a', 'c', 'g')")
		execute(t, db, "UPDATE toolcontract_operations SET key_list = '[1]' WHERE id = 'd'")

		for _, all := range []bool{true, false} {
			requirePages(t, func(after string, limit int) (ids []string, err error) {
				page, err := store.BackendOf(opened).Unsettled(t.Context(), store.Page{Tenant: "acme", AllTenants: all, After: after, Limit: limit})
				for _, r := range page {
					ids = append(ids, r.ID)
				}
				return ids, err
			})
		}
		_, err := store.BackendOf(opened).Read(t.Context(), store.Query{Keys: []string{"key-a"}})
		require.ErrorContains(t, err, "damaged", "a call must not take its damaged record for none")
	})
}

func TestListOfApprovalsPassesOverDamagedRowsAndNamesThem(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		opened := s.store(t)
		for _, id := range "abcdefg" {
			r := store.Request{ID: string(id), Intent: string(id), State: approval.Pending, TTL: time.Hour}
			apply(t, opened, ofRequest(store.RequestChange{Request: r}))
		}
		execute(t, s.db(t), "UPDATE toolcontract_approvals SET consent = -1 WHERE id IN ('a', 'c', 'd', 'g')")

		requirePages(t, func(after string, limit int) (ids []string, err error) {
			page, err := store.BackendOf(opened).Pending(t.Context(), store.Page{After: after, Limit: limit})
			for _, r := range page {
				ids = append(ids, r.ID)
			}
			return ids, err
		})
	})
}

func TestDamagedRequestsDoNotHideThoseThatExpiredLater(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		opened := s.store(t)
		for _, id := range "abcdef" {
			r := store.Request{ID: string(id), Intent: string(id), Since: time.Unix(int64(id), 0)}
			apply(t, opened, ofRequest(store.RequestChange{Request: r}))
		}
		execute(t, s.db(t), "UPDATE toolcontract_approvals SET consent = -1 WHERE id IN ('a', 'b', 'c')")

		page, err := store.BackendOf(opened).ExpiredRequests(t.Context(), 2)
		require.Equal(t, []string{"a", "b", "c"}, damagedIDs(t, err))
		require.Len(t, page, 2)
		require.Equal(t, []string{"d", "e"}, []string{page[0].ID, page[1].ID})
	})
}

func TestADamagedRowFailsOnlyTheReadsThatWantIt(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		opened := s.store(t)
		records := manyRunning(0, 24)
		for _, r := range records {
			apply(t, opened, store.Change{Records: []store.Record{r}, Entries: []store.Entry{{Key: r.ID + " entry"}}})
		}
		execute(t, s.db(t), "UPDATE toolcontract_operations SET scopes = 'cut short' WHERE id = '0-5'")

		for range 10 { // On PostgreSQL these share statements.
			found, failures := make([]store.Snapshot, len(records)), make([]error, len(records))
			var readers sync.WaitGroup
			for i, r := range records {
				readers.Go(func() {
					found[i], failures[i] = store.BackendOf(opened).Read(t.Context(), store.Query{Keys: r.Keys, Prefix: r.ID + " "})
				})
			}
			readers.Wait()
			for i, r := range records {
				if r.ID == "0-5" {
					require.ErrorIs(t, failures[i], store.ErrUnreadable)
					continue
				}
				require.NoError(t, failures[i])
				require.Len(t, found[i].Records, 1)
				require.Len(t, found[i].Entries, 1)
				require.Equal(t, []string{r.ID, r.ID + " entry"}, []string{found[i].Records[0].ID, found[i].Entries[0].Key})
				require.NotZero(t, found[i].AsOf)
			}
		}
	})
}

func TestAnEntryWhoseOwnerIsDamagedIsKeptAndHoldsUpNoOther(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		opened := store.WithManualSweeps(s.store(t))
		claim(t, opened, "damaged")
		execute(t, s.db(t), "UPDATE toolcontract_operations SET scopes = 'cut short'")
		for _, owner := range []string{"a", "b", "damaged", "y", "z"} {
			apply(t, opened, ofEntry(store.Overwrite("of "+owner, store.LinkFacts{Life: store.Lifetime{Owner: owner}}, -time.Second)))
		}

		exec, err := toolcontract.New(toolcontract.Config{Store: opened, Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		require.NoError(t, exec.Sweep(t.Context()))
		left := snapshot(t, opened, store.Query{Prefix: "of "})
		require.Len(t, left.Entries, 1)
		require.Greater(t, left.Entry("of damaged").Due, left.AsOf)
	})
}

func TestListEndsAtASQLiteIDThatIsNotText(t *testing.T) {
	s := newSQLite(t)
	opened := s.store(t)
	claim(t, opened, "a")
	execute(t, s.db(t), "UPDATE toolcontract_operations SET id = CAST(id AS BLOB), scopes = 'cut short'")
	page, err := store.BackendOf(opened).Unsettled(t.Context(), store.Page{AllTenants: true, Limit: 1})
	require.Empty(t, page)
	require.Contains(t, damagedIDs(t, err), "a")
}

func TestPruneGoesOnAroundDamagedRows(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		opened, db := s.store(t), s.db(t)
		for i := range 7 {
			r := running(fmt.Sprint(i))
			r.State, r.Since, r.Permanent = idempotency.Done, time.Unix(int64(1+i), 0), i >= 5
			r.Keys = append(r.Keys, `"<\`+r.ID)
			apply(t, opened, ofRecord(r))
		}
		if s.Driver == "sqlite" {
			execute(t, db, "DROP TRIGGER toolcontract_keys_update")
		} else {
			execute(t, db, "DROP TRIGGER toolcontract_keys_update ON toolcontract_operations")
		}
		execute(t, db, `UPDATE toolcontract_operations SET key_list = '["cut' WHERE id = '0'`)
		execute(t, db, "UPDATE toolcontract_operations SET version = 9223372036854775807 WHERE id = '5'")

		pruned, err := store.BackendOf(opened).Prune(t.Context(), store.Pruning{Table: store.Records, Limit: 3})
		require.NoError(t, err, "an error would stop the caller before the last batch")
		require.Equal(t, 3, pruned)
		pruned, err = store.BackendOf(opened).Prune(t.Context(), store.Pruning{Table: store.Records, Limit: 3})
		require.Equal(t, []string{"0"}, damagedIDs(t, err))
		require.Equal(t, 2, pruned)
		require.Equal(t, "0\n5\n", lastColumn(t, db, "SELECT id FROM toolcontract_operations WHERE NOT tombstone ORDER BY id", nil))
	})
}
