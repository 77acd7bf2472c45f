package stores

import (
	"context"
	"database/sql"
	"flag"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/integration/internal/pgtest"
)

// source is what sql.Open takes.
type source struct{ Driver, DSN string }

func newSQLite(t testing.TB) source { return source{"sqlite", filepath.Join(t.TempDir(), "ops.db")} }

func newPostgres(t testing.TB) source { return source{"pgx", postgres.Server(t).Schema(t)} }

var postgres pgtest.Shared

// workerVariable, when set, makes the test binary a worker of the crash test.
const workerVariable = "TOOLCONTRACT_TEST_WORKER"

// storyVariable makes it a process of the support story.
const storyVariable = "TOOLCONTRACT_TEST_STORY"

// agentVariable makes it a node of the agent tests.
const agentVariable = "TOOLCONTRACT_TEST_AGENT"

func TestMain(m *testing.M) {
	if setup := os.Getenv(agentVariable); setup != "" {
		runAgentNode(setup)
	}
	if setup := os.Getenv(storyVariable); setup != "" {
		tellStory(setup)
	}
	if setup := os.Getenv(workerVariable); setup != "" {
		work(setup)
		return
	}
	// Many tests mostly wait, for a lease, a timer or the disk. The command line can still say otherwise.
	must(flag.Set("test.parallel", strconv.Itoa(max(runtime.GOMAXPROCS(0), 4))))
	m.Run()
	must(postgres.Close())
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// onEachDatabase runs test with a maker of empty databases of each kind. The kinds run in parallel,
// once the caller has returned. So test must not call t.Parallel, or change variables outside itself.
func onEachDatabase(t *testing.T, test func(t *testing.T, empty func(testing.TB) source)) {
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, newSQLite)
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, newPostgres)
	})
}

// recycled returns a maker that gives the same database each time, with the rows of the test before deleted.
// It is for a suite of tests that run one after another, since making the tables takes longer than most of them.
func recycled(t *testing.T, s source) func(testing.TB) source {
	db := s.db(t)
	_, err := s.open(t.Context(), db)
	require.NoError(t, err)
	tables := s.tables(t, db)
	return func(t testing.TB) source {
		var statements strings.Builder
		for _, table := range tables {
			if table != "toolcontract_migrations" && table != "toolcontract_positions" {
				statements.WriteString("DELETE FROM " + table + "; ")
			}
		}
		execute(t, db, statements.String()+"UPDATE toolcontract_positions SET latest = 0")
		return s
	}
}

func (s source) tables(t *testing.T, db *sql.DB) []string {
	list := "SELECT name FROM sqlite_master WHERE type = 'table'"
	if s.Driver == "pgx" {
		list = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
	}
	return strings.Fields(lastColumn(t, db, list, nil))
}

func (s source) db(t testing.TB) *sql.DB {
	t.Helper()
	db, err := sql.Open(s.Driver, s.DSN)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

func (s source) open(ctx context.Context, db *sql.DB, opts ...sqlstore.Option) (*sqlstore.Store, error) {
	if s.Driver == "sqlite" {
		return sqlstore.SQLite(ctx, db, opts...)
	}
	return sqlstore.Postgres(ctx, db, opts...)
}

func (s source) store(t testing.TB, opts ...sqlstore.Option) *sqlstore.Store {
	t.Helper()
	store, err := s.open(t.Context(), s.db(t), opts...)
	require.NoError(t, err)
	return store
}

func execute(t testing.TB, db *sql.DB, statement string) {
	t.Helper()
	_, err := db.ExecContext(t.Context(), statement)
	require.NoError(t, err)
}

func value[T any](t testing.TB, db *sql.DB, query string) (v T) {
	t.Helper()
	require.NoError(t, db.QueryRowContext(t.Context(), query).Scan(&v))
	return v
}
