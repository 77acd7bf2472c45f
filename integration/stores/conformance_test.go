package stores

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contracttest/storetest"
	"github.com/toolcontract/toolcontract/idempotency"
)

func runSuites(t *testing.T, newStore func(*testing.T) *sqlstore.Store) {
	t.Run("operations", func(t *testing.T) {
		storetest.Operations(t, func(t *testing.T) idempotency.Store { return newStore(t).Operations() })
	})
	t.Run("approvals", func(t *testing.T) {
		storetest.Approvals(t, func(t *testing.T) approval.Store { return newStore(t).Approvals() })
	})
}

// pooled keeps its connections, which spares the races a login for each write.
func pooled(t *testing.T, s source, connections int) *sqlstore.Store {
	db := s.db(t)
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	store, err := s.open(t.Context(), db)
	require.NoError(t, err)
	return store
}

func TestSQLiteConforms(t *testing.T) {
	t.Run("no settings", func(t *testing.T) {
		runSuites(t, func(t *testing.T) *sqlstore.Store { return newSQLite(t).store(t) })
	})
	t.Run("one connection", func(t *testing.T) {
		runSuites(t, func(t *testing.T) *sqlstore.Store { return pooled(t, newSQLite(t), 1) })
	})
}

func TestPostgresConforms(t *testing.T) {
	for name, settings := range map[string]string{
		"no settings":            "",
		"serializable":           "&default_transaction_isolation=serializable",
		"no prepared statements": "&default_query_exec_mode=exec",
	} {
		t.Run(name, func(t *testing.T) {
			runSuites(t, func(t *testing.T) *sqlstore.Store {
				s := newPostgres(t)
				s.DSN += settings
				return pooled(t, s, 8)
			})
		})
	}
}
