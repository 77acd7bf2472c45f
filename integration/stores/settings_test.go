package stores

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/integration/internal/pgtest"
	"github.com/toolcontract/toolcontract/internal/store"
)

func TestSQLiteInMemoryIsRefusedByName(t *testing.T) {
	for _, dsn := range []string{":memory:", "", "file::memory:?cache=shared", "file:x?mode=memory&cache=shared", "file:/x?vfs=memdb"} {
		_, err := sqlstore.SQLite(t.Context(), source{"sqlite", dsn}.db(t))
		require.ErrorContains(t, err, "in-memory or temporary", "%q", dsn)
	}
}

func TestSQLiteFileThatIsNoDatabaseIsLeftAlone(t *testing.T) {
	s, text := newSQLite(t), []byte("These are somebody's notes, and no database at all.")
	require.NoError(t, os.WriteFile(s.DSN, text, 0o600))
	_, err := sqlstore.SQLite(t.Context(), s.db(t))
	require.ErrorContains(t, err, "not a database")
	after, err := os.ReadFile(s.DSN)
	require.NoError(t, err)
	require.Equal(t, text, after)
}

func TestSQLiteSyncsOnEveryConnectionThatItWritesThrough(t *testing.T) {
	s := newSQLite(t)
	s.DSN += "?_pragma=synchronous(OFF)"
	db := s.db(t)
	db.SetMaxOpenConns(1)
	opened, err := sqlstore.SQLite(t.Context(), db)
	require.NoError(t, err)
	require.Equal(t, "wal", value[string](t, db, "PRAGMA journal_mode"))

	for i, c := range everyKindOfWrite() {
		db.SetMaxIdleConns(0) // The pool now has to open a new one.
		db.SetMaxIdleConns(1)
		require.Zero(t, value[int](t, db, "PRAGMA synchronous"))
		apply(t, opened, c)
		require.Equal(t, 2, value[int](t, db, "PRAGMA synchronous"), "write %d", i)
		require.True(t, value[bool](t, db, "PRAGMA fullfsync"), "write %d", i)
	}
}

func TestSQLiteSyncsInEveryTransaction(t *testing.T) {
	for _, settings := range []string{"synchronous(NORMAL)&_pragma=fullfsync(1)", "synchronous(FULL)&_pragma=fullfsync(0)"} {
		s := newSQLite(t)
		s.DSN += "?_pragma=" + settings
		j := newJournal(t, s)
		j.db.SetMaxIdleConns(0) // The transaction gets a new connection.
		j.after = func(ctx context.Context) (syncing int, err error) {
			err = sqlstore.Tx(ctx).QueryRowContext(ctx, "SELECT synchronous * fullfsync FROM pragma_synchronous, pragma_fullfsync").Scan(&syncing)
			return syncing, err
		}
		require.Equal(t, "2", string(j.Execute(t.Context(), clerk(), contract.Call{Name: "add", Arguments: []byte(`{"name":"a"}`)}).Output), settings)
	}
}

func TestSQLiteWaitsForALockUntilTheContextEnds(t *testing.T) {
	s := newSQLite(t)
	opened := s.store(t)
	tx, err := s.db(t).Begin()
	require.NoError(t, err)
	_, err = tx.Exec("CREATE TABLE mine (x)")
	require.NoError(t, err)

	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, tryApply(brief, opened, ofRecord(running("a"))), context.DeadlineExceeded)
	require.Empty(t, snapshot(t, opened, store.Query{Operations: []string{"a"}}).Records, "a read needs no lock")

	time.AfterFunc(50*time.Millisecond, func() { _ = tx.Rollback() })
	claim(t, opened, "a")
}

func TestSQLiteServesManyPoolsAndConnections(t *testing.T) {
	s := newSQLite(t)
	errs := make([]error, 64)
	var writers sync.WaitGroup
	var opened *sqlstore.Store
	for i := range errs {
		if i%16 == 0 {
			opened = s.store(t)
		}
		backend := store.BackendOf(opened)
		writers.Go(func() {
			for n := 0; n < 5 && errs[i] == nil; n++ {
				r := running(fmt.Sprint(i, "-", n))
				if _, errs[i] = backend.Apply(t.Context(), ofRecord(r)); errs[i] == nil {
					_, errs[i] = backend.Read(t.Context(), store.Query{Operations: []string{r.ID}})
				}
			}
		})
	}
	writers.Wait()
	require.Equal(t, make([]error, len(errs)), errs)
	require.Equal(t, 64*5, value[int](t, s.db(t), "SELECT count(*) FROM toolcontract_keys"))
}

func TestPostgresThatMayLoseCommitsIsRefused(t *testing.T) {
	s := newPostgres(t)
	s.DSN += "&synchronous_commit=off"
	_, err := sqlstore.Postgres(t.Context(), s.db(t))
	require.ErrorContains(t, err, "synchronous_commit is off")
}

func TestAStandbyIsRefused(t *testing.T) {
	cluster := pgtest.Start(t)
	cluster.Demote(t)
	_, err := sqlstore.Postgres(t.Context(), source{Driver: "pgx", DSN: cluster.URL()}.db(t))
	require.ErrorContains(t, err, "standby")
}

func TestWrongKindOfDatabaseIsRefused(t *testing.T) {
	_, err := sqlstore.Postgres(t.Context(), newSQLite(t).db(t))
	require.ErrorContains(t, err, "opening the database as PostgreSQL")
	_, err = sqlstore.SQLite(t.Context(), newPostgres(t).db(t))
	require.ErrorContains(t, err, "opening the database as SQLite")
}

func TestClosedDatabaseIsAnErrorAndNoConflict(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		db, err := sql.Open(s.Driver, s.DSN)
		require.NoError(t, err)
		opened, err := s.open(t.Context(), db)
		require.NoError(t, err)
		require.NoError(t, db.Close())

		err = tryApply(t.Context(), opened, ofRecord(running("a")))
		require.ErrorContains(t, err, "closed")
		require.NotErrorIs(t, err, store.ErrConflict)
		_, err = store.BackendOf(opened).Read(t.Context(), store.Query{Requests: []string{"a"}})
		require.ErrorContains(t, err, "closed")
	})
}

func TestWriteCutOffAtAnyMomentIsWholeOrAbsent(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		opened, witness := s.store(t), s.store(t)
		acknowledged := map[string]bool{}
		// The patience swings about the time that a write takes on this machine.
		for i, patience := 0, time.Millisecond; i < 200; i++ {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			err := tryApply(ctx, opened, ofRecord(running(fmt.Sprint(i))))
			cancel()
			require.NotErrorIs(t, err, store.ErrConflict)
			if acknowledged[fmt.Sprint(i)] = err == nil; err == nil {
				patience = patience * 3 / 4
			} else {
				patience = patience*3/2 + time.Microsecond
			}
		}
		claim(t, witness, "no lock is left")
		for id, acknowledged := range acknowledged {
			byID := snapshot(t, witness, store.Query{Operations: []string{id}}).Records
			byKey := snapshot(t, witness, store.Query{Keys: []string{"key-" + id}}).Records
			require.True(t, len(byID) == 1 || !acknowledged, "claim %s was acknowledged and lost", id)
			require.GreaterOrEqual(t, len(byKey), len(byID), "claim %s has no key", id)
		}
	})
}
