package stores

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/integration/internal/pgtest"
	"github.com/toolcontract/toolcontract/internal/store"
)

// migrateByHand makes the tables of an earlier format.
func migrateByHand(t *testing.T, s source, format int) *sql.DB {
	db := s.db(t)
	for _, step := range s.migrations(t)[:format] {
		execute(t, db, step.SQL)
	}
	return db
}

func TestEveryTableHasAPrimaryKey(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		s.store(t)
		tables := `SELECT name || ' ' || EXISTS (SELECT 1 FROM pragma_table_info(t.name) WHERE pk > 0)
			FROM sqlite_master AS t WHERE type = 'table' AND name NOT LIKE 'sqlite%'`
		if s.Driver == "pgx" {
			tables = `SELECT relname || ' ' || (SELECT count(*) FROM pg_index WHERE indrelid = t.oid AND indisprimary)
				FROM pg_class AS t WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace`
		}
		require.Regexp(t, `^(toolcontract_\w+ 1\n)+$`, lastColumn(t, s.db(t), tables, nil))
	})
}

func TestSubscribeWorksUnderAPublicationOfAllTables(t *testing.T) {
	s := source{"pgx", pgtest.Start(t).URL()}
	s.restore(t, inFlightDir)
	db := s.db(t)
	execute(t, db, "CREATE PUBLICATION everything FOR ALL TABLES")
	opened := store.WithManualSweeps(s.store(t))
	apply(t, opened, withEvent(running("after the migration")))
	exec, err := toolcontract.New(toolcontract.Config{Store: opened, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)

	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	heard := 0
	require.NoError(t, exec.Subscribe(ctx, "new", func(_ context.Context, e history.Event) error {
		heard++
		if e.Operation == "after the migration" {
			stop()
		}
		return nil
	}))
	require.Equal(t, value[int](t, db, "SELECT count(*) FROM toolcontract_events"), heard)
}

func TestTheCountOfReleasesIsTakenFromTheAttempt(t *testing.T) {
	const attempt = "0b0f3c1e-8f4e-4d0a-9a57-3c1f5f1b7a11"
	counts := map[string]int{attempt: 0, attempt + ".1": 1, attempt + ".12": 12, "": 0, "odd.": 0, "odd.x": 0}
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		db := migrateByHand(t, s, 2)
		for attempt := range counts {
			execute(t, db, fmt.Sprintf(`INSERT INTO toolcontract_operations
				(id, version, guard, state, since, ttl, is_open, in_doubt, was_unknown, permanent, tombstone, attempt, intent, key_list)
				VALUES ('of %[1]s', 1, 1, 'released', 0, 0, FALSE, FALSE, FALSE, FALSE, FALSE, '%[1]s', 'i', '[]')`, attempt))
		}
		opened := s.store(t)
		for attempt, want := range counts {
			r := storedRecord(t, opened, "of "+attempt)
			require.Equal(t, want, r.Releases, attempt)
			require.Equal(t, attempt, r.Attempt, "requests and operators still name it so")
		}
	})
}

func TestEntriesOfFormat2KeepTheirRecordsAndHoldersGo(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		db := migrateByHand(t, s, 2)
		for key, facts := range map[string]string{
			"holder 0123": "",
			"key keeping": `{"Life":{"Parent":"turn","Keeps":"0b0f3c1e-8f4e"},"Final":true}`,
			"key plain":   `{"Life":{"Owner":"o"},"Message":"%22Keeps%22%3A%22x%22"}`,
			"key damaged": "{\xff\x00",
		} {
			const insert = "INSERT INTO toolcontract_entries (entry_key, version, due, facts) VALUES ($1, 1, 0, $2)"
			_, err := db.ExecContext(t.Context(), insert, key, []byte(facts))
			require.NoError(t, err)
		}
		entries, err := store.BackendOf(s.store(t)).Entries(t.Context(), store.EntryPage{Due: true, Limit: 10})
		require.NoError(t, err)
		keeps := map[string]string{}
		for _, e := range entries {
			keeps[e.Key] = e.Keeps
		}
		require.Equal(t, map[string]string{"key keeping": "0b0f3c1e-8f4e", "key plain": "", "key damaged": ""}, keeps)
	})
}

// A node of format 1 could put a new request in a row, and leave there the details of the one before.
func TestARequestDoesNotInheritTheDetailsOfAnother(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		db := migrateByHand(t, s, 2)
		details := []byte(`{"Conversation":"talk","Votes":["bob"],"ID":"own"}`)
		for id, details := range map[string][]byte{"own": details, "replaced": details, "format 1": nil} {
			_, err := db.ExecContext(t.Context(), `INSERT INTO toolcontract_approvals
				(id, intent, version, state, since, ttl, consent, operation, attempt, tenant_digest, details)
				VALUES ($1, $1, 1, 'pending', 0, 0, 3, '', '', '', $2)`, id, details)
			require.NoError(t, err)
		}
		found := snapshot(t, s.store(t), store.Query{Requests: []string{"own", "replaced", "format 1"}})
		require.Equal(t, []string{"bob"}, found.Request("own").Votes)
		for _, id := range []string{"replaced", "format 1"} {
			require.Empty(t, found.Request(id).Votes, id)
			require.Empty(t, found.Request(id).Conversation, id)
		}
	})
}

func TestAMigrationAddsItsTablesBesideTheOldOnes(t *testing.T) {
	first, later := newPostgres(t), newPostgres(t)
	migrateByHand(t, later, 1)
	first.withPath(t, first.schema(t), later.schema(t)).store(t)

	const objects = `SELECT (SELECT count(*) FROM pg_class WHERE relnamespace = current_schema()::regnamespace)
		+ (SELECT count(*) FROM pg_proc WHERE pronamespace = current_schema()::regnamespace)`
	require.Zero(t, value[int](t, first.db(t), objects))
	apply(t, later.store(t), withEvent(running("a")))
}
