package sqlstore_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/sqlstore"
)

// The tests that need a driver are in integration/stores.

func TestPrefixThatIsNoPlainNameIsRefused(t *testing.T) {
	for _, prefix := range []string{"", "Agent_", "1a", "a b", "a.b", `a"; DROP TABLE x; --`, "a\n", strings.Repeat("a", 33)} {
		_, err := sqlstore.SQLiteMigrations(sqlstore.WithPrefix(prefix))
		require.ErrorContains(t, err, "the prefix", "%q", prefix)
		_, err = sqlstore.Postgres(t.Context(), nil, sqlstore.WithPrefix(prefix))
		require.ErrorContains(t, err, "the prefix", "%q", prefix)
	}
}

func TestNilDatabaseIsRefused(t *testing.T) {
	_, err := sqlstore.SQLite(t.Context(), nil)
	require.ErrorContains(t, err, "nil")
}

func TestBothDatabasesHaveTheSameVersions(t *testing.T) {
	lite, err := sqlstore.SQLiteMigrations()
	require.NoError(t, err)
	postgres, err := sqlstore.PostgresMigrations()
	require.NoError(t, err)
	require.NotEmpty(t, lite)
	require.Len(t, postgres, len(lite))
}
