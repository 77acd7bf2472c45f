package stores

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/internal/store"
)

func TestOpeningIndexesTheOperationsOfOlderFormats(t *testing.T) {
	const unknown = 520 // That is more than one batch.
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		db := migrateByHand(t, s, 2)
		insert := func(name string, count int, state string, isOpen bool, details string) {
			execute(t, db, fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %[2]d)
				INSERT INTO toolcontract_operations (id, intent, version, state, since, ttl, is_open, was_unknown,
					in_doubt, permanent, tombstone, attempt, key_list, tenant, caller_id, details)
				SELECT '%[1]s' || i, '%[1]s' || i, 1, '%[3]s', %[6]d, 3600000000, %[4]t, %[4]t AND '%[3]s' <> 'running',
					FALSE, FALSE, FALSE, 'a', '[]', 'acme', 'ann', %[5]s FROM n`, name, count, state, isOpen, details, time.Now().UnixMicro()))
		}
		const inTalk = `'{"Subject":"ada","Conversation":"talk"}'`
		insert("damaged", 1, "unknown", true, `'{'`)
		insert("unknown", unknown, "unknown", true, inTalk)
		insert("unheard", 1, "done", true, inTalk)
		insert("running", 1, "running", true, inTalk)
		insert("closed", 1, "done", false, inTalk)
		insert("format", 1, "unknown", true, "NULL")
		execute(t, db, s.migrations(t)[2].SQL)

		errs := make([]error, 2)
		var nodes sync.WaitGroup
		for i := range errs {
			nodes.Go(func() { _, errs[i] = s.open(t.Context(), db, sqlstore.WithoutMigrating()) })
		}
		nodes.Wait()
		require.Equal(t, []error{nil, nil}, errs)
		require.Equal(t, "damaged1\n", lastColumn(t, db, "SELECT id FROM toolcontract_operations WHERE holder = ''", nil))

		// A row that is still marked, as after a kill or a repair, is taken up by the next open.
		execute(t, db, "UPDATE toolcontract_operations SET details = "+inTalk+" WHERE id = 'damaged1'")
		opened := s.store(t)
		repeats := func(q store.Repeats) []store.Record { return snapshot(t, opened, store.Query{Repeats: q}).Records }
		require.Len(t, repeats(store.Repeats{Origin: store.ConversationKey("acme", "ann", "ada", "talk")}), unknown+2)
		require.Len(t, repeats(store.Repeats{Holder: store.HolderKey("acme", "ann", "")}), 1)
		require.Equal(t, storedRecord(t, opened, "running1").Indexed().RecordIndex, storedRecord(t, opened, "running1").RecordIndex)
		require.Zero(t, storedRecord(t, opened, "closed1").RecordIndex)
	})
}

// relatedQuery names every index of the rows that [fillRelated] makes, and selects none of them.
func relatedQuery() store.Query {
	return store.Query{
		Aliases: []string{"alias"}, Parents: []string{"parent"},
		Repeats: store.Repeats{Origin: "talk", Holder: "ann", SameCall: "call"},
	}
}

// fillRelated adds operations of one caller and conversation, which finished cleanly an hour ago.
func fillRelated(t testing.TB, s source, records int) {
	db := s.db(t)
	fill(t, s, db, records)
	execute(t, db, `UPDATE toolcontract_operations SET
		holder = 'ann', origin = 'talk', same_call = 'call', sent_intent = 'alias', bare_intent = 'alias'`)
	if s.Driver == "pgx" {
		execute(t, db, "VACUUM ANALYZE toolcontract_operations")
	}
}

func TestEachRelatedLookupUsesItsOwnIndex(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		opened, tap := openTapped(t, s)
		requireIndexes := func(indexes ...string) {
			require.Len(t, tap.heard, 1)
			for query, args := range tap.heard {
				explain := map[string]string{"sqlite": "EXPLAIN QUERY PLAN ", "pgx": "EXPLAIN "}[s.Driver]
				plan := lastColumn(t, s.db(t), explain+query, args)
				for _, index := range indexes {
					require.Contains(t, plan, "toolcontract_operations_"+index)
				}
				require.NotRegexp(t, "Seq Scan|SCAN toolcontract_|operations_(open|unsettled)", plan)
			}
		}
		check := func() {
			clear(tap.heard)
			require.Empty(t, snapshot(t, opened, relatedQuery()).Records)
			requireIndexes("sent_intent", "bare_intent", "parent", "origin", "holder", "same_call")
			clear(tap.heard)
			_, err := store.BackendOf(opened).Unsettled(t.Context(), store.Page{Holder: "ann", Limit: 10})
			require.NoError(t, err)
			requireIndexes("holder")
		}
		check()
		fillRelated(t, s, 5000)
		check()
	})
}

// BenchmarkRepeats times the lookups for possible repeats after 100,000 operations of the same caller and conversation, against 100.
func BenchmarkRepeats(b *testing.B) {
	for name, empty := range map[string]func(testing.TB) source{"sqlite": newSQLite, "postgres": newPostgres} {
		stores := map[int]store.Store{}
		for _, finished := range []int{100, 100_000} {
			s := empty(b)
			stores[finished] = s.store(b)
			fillRelated(b, s, finished)
		}
		b.Run(name, func(b *testing.B) {
			took := map[int]time.Duration{}
			for b.Loop() {
				for finished, opened := range stores {
					began := time.Now()
					require.Empty(b, snapshot(b, opened, relatedQuery()).Records)
					_, err := store.BackendOf(opened).Unsettled(b.Context(), store.Page{Holder: "ann", Limit: 10})
					require.NoError(b, err)
					took[finished] += time.Since(began)
				}
			}
			b.ReportMetric(took[100_000].Seconds()/took[100].Seconds(), "100k/100")
		})
	}
}
