// Package pgtest gives tests a real PostgreSQL server: the one at the URL in
// TOOLCONTRACT_POSTGRES, or else a throwaway cluster on loopback. Without either
// a test is skipped, or fails if CI is "true".
package pgtest

import (
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // The driver "pgx".
	"github.com/stretchr/testify/require"
)

// Server is a server in which tests may create schemas.
type Server struct{ url string }

const urlVariable = "TOOLCONTRACT_POSTGRES"

// Shared is one server for many tests. The zero value is ready to use, and
// whoever holds it must Close it.
type Shared struct {
	mu      sync.Mutex
	cluster *Cluster
}

// Server returns the server that the environment names, or else a cluster that
// is started on first use.
func (s *Shared) Server(t testing.TB) Server {
	t.Helper()
	if named := os.Getenv(urlVariable); named != "" {
		return Server{named}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cluster == nil {
		s.cluster = start(t)
	}
	return s.cluster.Server
}

// Close ends the cluster, if one was started.
func (s *Shared) Close() error {
	if s.cluster == nil {
		return nil
	}
	return s.cluster.stop()
}

// Schema returns a URL whose search path is a new, empty schema, which is
// dropped when the test ends.
func (s Server) Schema(t testing.TB) string {
	t.Helper()
	u, err := url.Parse(s.url)
	require.NoError(t, err)
	name := "test_" + strings.ToLower(rand.Text())
	s.exec(t, "CREATE SCHEMA "+name)
	t.Cleanup(func() { s.exec(t, "DROP SCHEMA "+name+" CASCADE") })
	query := u.Query()
	query.Set("search_path", name)
	u.RawQuery = query.Encode()
	return u.String()
}

func (s Server) exec(t testing.TB, statement string) {
	t.Helper()
	db, err := sql.Open("pgx", s.url)
	require.NoError(t, err)
	defer func() { require.NoError(t, db.Close()) }()
	_, err = db.Exec(statement)
	require.NoError(t, err)
}

func missing(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal("CI needs PostgreSQL: " + why)
	}
	t.Skip("this test needs PostgreSQL: " + why)
}
