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
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // The driver "pgx".
	"github.com/stretchr/testify/require"
)

// Server is a server in which tests may create schemas.
type Server struct{ url string }

// Any returns the server that the environment names, or else a new cluster.
func Any(t testing.TB) Server {
	t.Helper()
	if named := os.Getenv("TOOLCONTRACT_POSTGRES"); named != "" {
		return Server{named}
	}
	return Start(t).Server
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
