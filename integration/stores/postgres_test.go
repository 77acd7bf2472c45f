package stores

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"log"
	"log/slog"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/integration/internal/pgtest"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// warnings collects what the default logger is given until the test ends.
func warnings(t *testing.T) *bytes.Buffer {
	var logged bytes.Buffer
	logger, writer, flags := slog.Default(), log.Writer(), log.Flags()
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelWarn})))
	t.Cleanup(func() {
		slog.SetDefault(logger)
		log.SetOutput(writer) // SetDefault redirects package log, and never undoes that.
		log.SetFlags(flags)
	})
	return &logged
}

// reconfigure changes a setting of the server, and waits until db has it.
func reconfigure(t *testing.T, db *sql.DB, name, setting string) {
	execute(t, db, fmt.Sprintf("ALTER SYSTEM SET %s = '%s'", name, setting))
	execute(t, db, "SELECT pg_reload_conf()")
	require.Eventually(t, func() bool { return value[string](t, db, "SHOW "+name) == setting }, time.Minute, time.Millisecond)
}

func TestWritesSurviveACrashAfterSynchronousCommitIsTurnedOff(t *testing.T) {
	cluster := pgtest.Start(t)
	s := source{"pgx", cluster.URL()}
	db := s.db(t)
	db.SetMaxIdleConns(0) // No connection outlives a crash.
	store, err := s.open(t.Context(), db)
	require.NoError(t, err)
	reconfigure(t, db, "wal_writer_delay", "10s") // Only a commit syncs in time.
	reconfigure(t, db, "synchronous_commit", "off")

	// A synced write also syncs all before it, so each has a crash of its own.
	ctx, record, request := t.Context(), running("a"), approval.Request{ID: "a", Intent: "a"}
	for i, write := range []func(){
		func() { record, err = store.Operations().Claim(ctx, record) },
		func() { record, err = store.Operations().Swap(ctx, record) },
		func() { request, err = store.Approvals().Create(ctx, request) },
		func() { request, err = store.Approvals().Swap(ctx, "a", request) },
	} {
		write()
		require.NoError(t, err)
		cluster.Crash(t)
		require.Equal(t, i+1, value[int](t, db, `SELECT coalesce(sum(version), 0)
			FROM (SELECT version FROM toolcontract_operations UNION ALL SELECT version FROM toolcontract_approvals) written`))
	}
}

func TestWriteRaisesOnlyOffAndOnlyForItself(t *testing.T) {
	s := newPostgres(t)
	db := s.db(t)
	db.SetMaxOpenConns(1)
	store, err := s.open(t.Context(), db)
	require.NoError(t, err)
	execute(t, db, `CREATE TABLE seen (setting text);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN INSERT INTO seen VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON toolcontract_operations INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()`)
	for setting, atCommit := range map[string]string{"off": "on", "local": "local", "on": "on", "remote_apply": "remote_apply"} {
		execute(t, db, "SET synchronous_commit = "+setting)
		claim(t, store, setting)
		require.Equal(t, atCommit, value[string](t, db, "DELETE FROM seen RETURNING setting"))
		require.Equal(t, setting, value[string](t, db, "SHOW synchronous_commit"))
	}
}

func TestFsyncOffIsWarnedOf(t *testing.T) {
	s, logged := source{"pgx", pgtest.Start(t).URL()}, warnings(t)
	s.store(t)
	require.Empty(t, logged.String())
	reconfigure(t, s.db(t), "fsync", "off")
	claim(t, s.store(t), "a")
	require.Contains(t, logged.String(), "fsync=off")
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
	first, later, logged := newPostgres(t), newPostgres(t), warnings(t)
	both := first.withPath(t, first.schema(t), later.schema(t))
	claim(t, later.store(t), "a")
	require.Empty(t, logged.String())

	_, err := both.store(t).Operations().Claim(t.Context(), running("a"))
	require.ErrorIs(t, err, idempotency.ErrConflict)
	require.Contains(t, logged.String(), "using tables from a later schema")
	require.Contains(t, logged.String(), later.schema(t))

	claim(t, both.store(t, sqlstore.WithPrefix("own_")), "a")
	require.Equal(t, 1, value[int](t, first.db(t), "SELECT count(*) FROM own_operations"), "new tables go in the first schema")

	first.store(t)
	claim(t, both.store(t), "a")
	require.Contains(t, logged.String(), "several schemas on the search path have the tables")
}

// migratedByHand returns a schema that holds what the migrations make, and no more.
func migratedByHand(t *testing.T) source {
	s := newPostgres(t)
	for _, step := range s.migrations(t) {
		execute(t, s.db(t), step.SQL)
	}
	return s
}

func TestRowDeletedFromAnotherSearchPathFreesItsOwnKeys(t *testing.T) {
	s, other := migratedByHand(t), newPostgres(t)
	store := s.withPath(t, newPostgres(t).schema(t), s.schema(t)).store(t)
	claim(t, other.store(t), "a")
	claim(t, store, "a")
	for _, path := range []string{"pg_catalog", other.schema(t)} {
		db := s.withPath(t, path).db(t)
		db.SetMaxOpenConns(1)
		execute(t, db, "DELETE FROM "+s.schema(t)+".toolcontract_operations")
		require.Equal(t, path, value[string](t, db, "SHOW search_path"))
		claim(t, store, "a")
		require.Equal(t, 1, value[int](t, other.db(t), "SELECT count(*) FROM toolcontract_keys"))
	}
	require.Equal(t, len(s.migrations(t)), value[int](t, s.db(t), "SELECT max(version) FROM toolcontract_migrations"), "mending the trigger is no migration")
}

func TestWithoutMigratingGivesTheSQLThatMendsTheTrigger(t *testing.T) {
	s, logged := migratedByHand(t), warnings(t)
	claim(t, s.store(t, sqlstore.WithoutMigrating()), "a")
	elsewhere, remove := s.withPath(t, "pg_catalog").db(t), "DELETE FROM "+s.schema(t)+".toolcontract_operations"
	_, err := elsewhere.ExecContext(t.Context(), remove)
	require.ErrorContains(t, err, "does not exist", "the function was left alone")

	_, advice, found := strings.Cut(logged.String(), ` sql="`)
	require.True(t, found, logged.String())
	execute(t, elsewhere, strings.TrimSuffix(advice, "\"\n"))
	execute(t, elsewhere, remove)
	logged.Reset()
	claim(t, s.store(t, sqlstore.WithoutMigrating()), "a")
	require.Empty(t, logged.String())
}

func TestRoleThatMayNotReplaceTheTriggerIsWarned(t *testing.T) {
	s, logged := source{"pgx", pgtest.Start(t).URL()}, warnings(t)
	execute(t, s.db(t), s.migrations(t)[0].SQL+"CREATE ROLE app; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO app")
	s.DSN += "&role=app"
	claim(t, s.store(t), "a")
	require.Contains(t, logged.String(), "ALTER FUNCTION public.toolcontract_keys_follow()")
}

func TestCallersWhoCancelDuringTheClaimLeaveNothingUnknown(t *testing.T) {
	s := newPostgres(t)
	opened := s.store(t)
	exec, err := toolcontract.New(toolcontract.Config{
		Operations: opened.Operations(), Logger: slog.New(slog.DiscardHandler),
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
