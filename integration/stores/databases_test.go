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
