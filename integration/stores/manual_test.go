package stores

import (
	"database/sql"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/sqlstore"
)

// docs/stores.md quotes this test. An Example could not run, since it has no server.
func TestPostgresOpensAsTheManualShows(t *testing.T) {
	t.Parallel()
	ctx, url := t.Context(), newPostgres(t).DSN

	db, err := sql.Open("pgx", url)
	require.NoError(t, err)
	defer func() { require.NoError(t, db.Close()) }()
	db.SetMaxOpenConns(16)
	db.SetMaxIdleConns(16)
	store, err := sqlstore.Postgres(ctx, db)
	require.NoError(t, err)

	exec, err := toolcontract.New(toolcontract.Config{Store: store})
	require.NoError(t, err)
	require.NoError(t, exec.Shutdown(ctx))
}
