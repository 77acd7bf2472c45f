package stores

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// migratorVariable holds the source that the test binary is to die migrating.
const migratorVariable = "TOOLCONTRACT_TEST_MIGRATOR"

// fatalConnector opens connections that run the first half of one step, and then kill their process.
type fatalConnector struct {
	source
	driver driver.Driver
	step   string
}

func (f fatalConnector) Driver() driver.Driver { return f.driver }

func (f fatalConnector) Connect(context.Context) (driver.Conn, error) {
	conn, err := f.driver.Open(f.DSN)
	return fatalConn{conn, f.step}, err
}

type fatalConn struct {
	driver.Conn
	step string
}

func (c fatalConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	execer := c.Conn.(driver.ExecerContext)
	if query != c.step {
		return execer.ExecContext(ctx, query, args)
	}
	// A comment after an empty line stands between two statements.
	middle := len(query) / 2
	_, err := execer.ExecContext(ctx, query[:middle+strings.Index(query[middle:], "\n\n--")], nil)
	must(err)
	fmt.Print("half way")
	self, err := os.FindProcess(os.Getpid())
	must(err)
	must(self.Kill())
	select {}
}

func dieMigrating(t *testing.T, setup string) {
	var s source
	require.NoError(t, json.Unmarshal([]byte(setup), &s))
	steps := s.migrations(t)
	_, err := s.open(t.Context(), sql.OpenDB(fatalConnector{s, s.db(t).Driver(), steps[len(steps)-1].SQL}))
	t.Fatal("the process is still alive:", err)
}

func TestAMigrationThatIsKilledHalfWayIsFinishedByTheNextOpen(t *testing.T) {
	if setup := os.Getenv(migratorVariable); setup != "" {
		dieMigrating(t, setup)
	}
	name := t.Name()
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		for version, dir := range releasedFixtures() {
			s := empty(t)
			if version == len(s.migrations(t)) {
				continue // It has nothing to migrate.
			}
			s.restore(t, dir)
			before := everyCell(t, s)

			dying := s
			if s.Driver == "sqlite" {
				dying.DSN += "?_pragma=cache_size(1)" // The unfinished work then reaches the disk.
			}
			setup, err := json.Marshal(dying)
			require.NoError(t, err)
			self, err := os.Executable()
			require.NoError(t, err)
			migrator := exec.Command(self, "-test.run=^"+name+"$")
			migrator.Env = append(os.Environ(), migratorVariable+"="+string(setup))
			out, err := migrator.CombinedOutput()
			require.Error(t, err)
			require.Equal(t, "half way", string(out))

			require.Equal(t, before, everyCell(t, s), "no part of the migration may stay")
			checkFixture(t, s, version, dir)
		}
	})
}

func TestOpeningHonoursItsContext(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		s.restore(t, releasedFixtures()[2])
		db := s.db(t)
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := s.open(cancelled, db)
		require.ErrorIs(t, err, context.Canceled)

		// The migration waits for this transaction: on PostgreSQL, only once it has changed other tables.
		tx, err := s.db(t).BeginTx(t.Context(), nil)
		require.NoError(t, err)
		_, err = tx.ExecContext(t.Context(), "UPDATE toolcontract_events SET kind = kind")
		require.NoError(t, err)
		brief, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		_, err = s.open(brief, db)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.NoError(t, tx.Rollback())
		require.Equal(t, 2, value[int](t, db, "SELECT max(version) FROM toolcontract_migrations"))

		claim(t, s.store(t), "a")
	})
}
