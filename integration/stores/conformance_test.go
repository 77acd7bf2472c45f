package stores

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/store/storetest"
)

// pooled keeps its connections, which spares the races a login for each write.
func pooled(t *testing.T, s source, connections int, opts ...sqlstore.Option) *sqlstore.Store {
	db := s.db(t)
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	opened, err := s.open(t.Context(), db, opts...)
	require.NoError(t, err)
	return opened
}

func TestSQLiteConforms(t *testing.T) {
	t.Parallel()
	t.Run("no settings", func(t *testing.T) {
		empty := recycled(t, newSQLite(t))
		storetest.Run(t, func(t *testing.T) store.Store { return empty(t).store(t) })
	})
	t.Run("one connection", func(t *testing.T) {
		empty := recycled(t, newSQLite(t))
		storetest.Run(t, func(t *testing.T) store.Store { return pooled(t, empty(t), 1) })
	})
}

func TestAStoreWithKeysConforms(t *testing.T) {
	t.Parallel()
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		empty = recycled(t, empty(t))
		storetest.Run(t, func(t *testing.T) store.Store { return pooled(t, empty(t), 8, onlyUnder(newKey())...) })
	})
}

func TestPostgresConforms(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{
		"no settings":            "",
		"serializable":           "&default_transaction_isolation=serializable",
		"no prepared statements": "&default_query_exec_mode=exec",
	} {
		t.Run(name, func(t *testing.T) {
			s := newPostgres(t)
			s.DSN += settings
			empty := recycled(t, s)
			storetest.Run(t, func(t *testing.T) store.Store { return pooled(t, empty(t), 8) })
		})
	}
}
