package stores

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/integration/internal/pgtest"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// reconfigure changes a setting of the server, and waits until db has it.
func reconfigure(t *testing.T, db *sql.DB, name, setting string) {
	execute(t, db, fmt.Sprintf("ALTER SYSTEM SET %s = '%s'", name, setting))
	execute(t, db, "SELECT pg_reload_conf()")
	require.Eventually(t, func() bool { return value[string](t, db, "SHOW "+name) == setting }, time.Minute, time.Millisecond)
}

func TestWritesSurviveACrashAfterSynchronousCommitIsTurnedOff(t *testing.T) {
	t.Parallel()
	cluster := pgtest.Start(t)
	s := source{"pgx", cluster.URL()}
	db := s.db(t)
	db.SetMaxIdleConns(0) // No connection outlives a crash.
	opened, err := s.open(t.Context(), db)
	require.NoError(t, err)
	reconfigure(t, db, "wal_writer_delay", "10s") // Only a commit syncs in time.
	reconfigure(t, db, "synchronous_commit", "off")

	// A synced write also syncs all before it, so each has a crash of its own.
	const versions = `SELECT coalesce(sum(version), 0) FROM (SELECT version FROM toolcontract_operations
		UNION ALL SELECT version FROM toolcontract_approvals UNION ALL SELECT version FROM toolcontract_entries) written`
	for i, c := range everyKindOfWrite() {
		apply(t, opened, c)
		written := value[int](t, db, versions)
		cluster.Crash(t)
		require.Equal(t, written, value[int](t, db, versions), "write %d", i)
	}
}

func TestWriteRaisesOnlyOffAndOnlyForItself(t *testing.T) {
	s := newPostgres(t)
	db := s.db(t)
	db.SetMaxOpenConns(1)
	opened, err := s.open(t.Context(), db)
	require.NoError(t, err)
	execute(t, db, `CREATE TABLE seen (setting text);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN INSERT INTO seen VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON toolcontract_operations INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()`)
	for setting, atCommit := range map[string]string{"off": "on", "local": "local", "on": "on", "remote_apply": "remote_apply"} {
		execute(t, db, "SET synchronous_commit = "+setting)
		claim(t, opened, setting)
		require.Equal(t, atCommit, value[string](t, db, "DELETE FROM seen RETURNING setting"))
		require.Equal(t, setting, value[string](t, db, "SHOW synchronous_commit"))
	}
}

func TestFsyncOffIsRefused(t *testing.T) {
	s := source{"pgx", pgtest.Start(t).URL()}
	s.store(t)
	reconfigure(t, s.db(t), "fsync", "off")
	_, err := s.open(t.Context(), s.db(t))
	require.ErrorContains(t, err, "fsync=off")
}

func (s source) schema(t *testing.T) string {
	return value[string](t, s.db(t), "SELECT current_schema()")
}

func (s source) withPath(t *testing.T, schemas ...string) source {
	u, err := url.Parse(s.DSN)
	require.NoError(t, err)
	query := u.Query()
	query.Set("search_path", strings.Join(schemas, ","))
	u.RawQuery = query.Encode()
	return source{s.Driver, u.String()}
}

func TestSearchPathKeepsTheTablesInUse(t *testing.T) {
	first, later := newPostgres(t), newPostgres(t)
	both := first.withPath(t, first.schema(t), later.schema(t))
	claim(t, later.store(t), "a")
	require.ErrorIs(t, tryApply(t.Context(), both.store(t), ofRecord(running("a"))), store.ErrConflict)

	claim(t, both.store(t, sqlstore.WithPrefix("own_")), "a")
	require.Equal(t, 1, value[int](t, first.db(t), "SELECT count(*) FROM own_operations"), "new tables go in the first schema")
}

func TestTablesInSeveralSchemasAreRefusedBeforeAnyIsMigrated(t *testing.T) {
	first, later := newPostgres(t), newPostgres(t)
	db := migrateByHand(t, first, 2)
	later.store(t)
	both := first.withPath(t, first.schema(t), later.schema(t))
	_, err := both.open(t.Context(), both.db(t))
	require.ErrorContains(t, err, "several schemas")
	require.ErrorContains(t, err, first.schema(t))
	require.ErrorContains(t, err, later.schema(t))
	require.Equal(t, 2, value[int](t, db, "SELECT max(version) FROM toolcontract_migrations"))
}

func TestRowDeletedFromAnotherSearchPathFreesItsOwnKeys(t *testing.T) {
	s, other := newPostgres(t), newPostgres(t)
	migrateByHand(t, s, 2)
	// The step is run by hand too, and the tables' schema is not the first on its path.
	execute(t, s.withPath(t, newPostgres(t).schema(t), s.schema(t)).db(t), s.migrations(t)[2].SQL)
	opened := s.store(t)
	claim(t, other.store(t), "a")
	claim(t, opened, "a")
	for _, path := range []string{"pg_catalog", other.schema(t)} {
		db := s.withPath(t, path).db(t)
		db.SetMaxOpenConns(1)
		execute(t, db, "DELETE FROM "+s.schema(t)+".toolcontract_operations")
		require.Equal(t, path, value[string](t, db, "SHOW search_path"))
		claim(t, opened, "a")
		require.Equal(t, 1, value[int](t, other.db(t), "SELECT count(*) FROM toolcontract_keys"))
	}
}

func TestCallersWhoCancelDuringTheClaimLeaveNothingUnknown(t *testing.T) {
	s := newPostgres(t)
	opened := s.store(t)
	exec, err := toolcontract.New(toolcontract.Config{
		Store: store.WithManualSweeps(opened), Logger: slog.New(slog.DiscardHandler),
		Tools: []*contract.Tool{contract.MustNew(contract.Spec[struct{ N int }, int]{
			Name: "note", Effect: sideeffect.Reversible, Recovery: "Delete it.",
			Handler: func(context.Context, struct{ N int }) (int, error) { return 1, nil },
		})},
	})
	require.NoError(t, err)
	for i := range 300 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*5*time.Microsecond)
		exec.Execute(ctx, contract.Caller{ID: "ann"}, contract.Call{Name: "note", Key: fmt.Sprint(i), Arguments: fmt.Appendf(nil, `{"N":%d}`, i)})
		cancel()
	}
	require.NoError(t, exec.Shutdown(t.Context()))
	require.Zero(t, value[int](t, s.db(t), "SELECT count(*) FROM toolcontract_operations WHERE state IN ('running', 'unknown')"))
	require.Positive(t, value[int](t, s.db(t), "SELECT count(*) FROM toolcontract_operations WHERE state = 'released'"), "no cancellation met a claim")
}
