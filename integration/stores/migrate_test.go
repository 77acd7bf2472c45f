package stores

import (
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/integration/internal/pgtest"
)

func (s source) migrations(t *testing.T, opts ...sqlstore.Option) []sqlstore.Migration {
	list := sqlstore.PostgresMigrations
	if s.Driver == "sqlite" {
		list = sqlstore.SQLiteMigrations
	}
	steps, err := list(opts...)
	require.NoError(t, err)
	return steps
}

func TestManyMayMigrateAtOnce(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		for range 5 {
			s := empty(t)
			errs := make([]error, 8)
			var starting sync.WaitGroup
			for i := range errs {
				db := s.db(t)
				db.SetMaxIdleConns(0)
				starting.Go(func() { _, errs[i] = s.open(t.Context(), db) })
			}
			starting.Wait()
			require.Equal(t, make([]error, len(errs)), errs)
			require.Equal(t, len(s.migrations(t)), value[int](t, s.db(t), "SELECT count(*) FROM toolcontract_migrations"))
		}
	})
}

func TestNewerDatabaseIsRefused(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		s.store(t)
		db := s.db(t)
		execute(t, db, "INSERT INTO toolcontract_migrations (version) VALUES (99)")
		_, err := s.open(t.Context(), db)
		require.ErrorContains(t, err, "at version 99, which is newer than this release knows")
	})
}

func TestFailedMigrationLeavesNothingBehind(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		db := s.db(t)
		db.SetMaxOpenConns(1)
		execute(t, db, "CREATE TABLE toolcontract_approvals (mine text)")
		_, err := s.open(t.Context(), db)
		require.ErrorContains(t, err, "migrating the tables toolcontract_* to version 1")

		execute(t, db, "DROP TABLE toolcontract_approvals")
		claim(t, s.store(t), "a")
	})
}

func TestMigrationsCanBeRunByHand(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s, opts := empty(t), []sqlstore.Option{sqlstore.WithPrefix("agent_"), sqlstore.WithoutMigrating()}
		db := s.db(t)
		_, err := s.open(t.Context(), db, opts...)
		require.ErrorContains(t, err, "the tables agent_* are at version 0")

		for i, step := range s.migrations(t, opts...) {
			require.Equal(t, i+1, step.Version)
			require.NotContains(t, step.SQL, "toolcontract_")
			execute(t, db, step.SQL)
		}
		claim(t, s.store(t, opts...), "a")
	})
}

func TestPrefixesShareNothing(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		db := s.db(t)
		for _, prefix := range []string{"a", "toolcontract_", "toolcontract_toolcontract_", strings.Repeat("z", 32)} {
			claim(t, s.store(t, sqlstore.WithPrefix(prefix)), "same")
			require.Equal(t, 1, value[int](t, db, "SELECT count(*) FROM "+prefix+"keys"))
		}
	})
}

func TestDeletedRowFreesItsKeys(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		store := s.store(t)
		claim(t, store, "a")
		execute(t, s.db(t), "DELETE FROM toolcontract_operations")
		claim(t, store, "a")
	})
}

func TestPostgresNeedsNoRightToCreateOnceMigrated(t *testing.T) {
	s := source{"pgx", pgtest.Start(t).URL()}
	db := s.db(t)
	execute(t, db, "ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC")
	s.store(t)
	execute(t, db, "CREATE ROLE app; REVOKE CREATE ON SCHEMA public FROM PUBLIC; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO app")
	s.DSN += "&role=app"
	require.Equal(t, "app", value[string](t, s.db(t), "SELECT current_user"))
	opened := s.store(t)
	for _, c := range everyKindOfWrite() {
		c.Subject.Key = "ada"
		apply(t, opened, c)
	}
}

func TestWithoutMigratingRefusesAnOlderFormat(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		db := migrateByHand(t, s, 2)
		_, err := s.open(t.Context(), db, sqlstore.WithoutMigrating())
		require.ErrorContains(t, err, "at version 2, and this release needs version 3")
		require.Equal(t, 2, value[int](t, db, "SELECT max(version) FROM toolcontract_migrations"))
	})
}
