package sqlstore

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyOrdinaryStatementsStayInTheirTransaction(t *testing.T) {
	for _, query := range []string{
		"", "select 1;", "-- name: Commit :exec\r\nINSERT INTO t VALUES (1);\n", "/* a */ /**/ UPDATE t SET a = CASE WHEN b THEN 1 END",
		"(SELECT 1) UNION (SELECT 2)", "SAVEPOINT a; rollback\nto a; RELEASE a", "INSERT OR ROLLBACK INTO t VALUES (1)",
	} {
		require.True(t, staysInTransaction(query), "%q", query)
	}
	for _, query := range []string{
		"COMMIT", " end", "ABORT", "ROLLBACK", "ROLLBACK AND CHAIN", "PREPARE TRANSACTION 'a'", "SELECT 1;commit", "\ufeffCOMMIT",
		"-- SELECT\nCOMMIT", "--\rCOMMIT --\nSELECT 1", "-- a; SELECT\nCOMMIT", "/* ; SELECT */ COMMIT",
		"/* /* */ SELECT */ COMMIT", "/* /*/ SELECT */ */ COMMIT", "/*/ SELECT */ COMMIT",
	} {
		require.False(t, staysInTransaction(query), "%q", query)
	}
}
