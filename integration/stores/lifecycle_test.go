package stores

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/internal/selftest/lifecycle"
)

func TestLifecycle(t *testing.T) { runLifecycle(t, sqlstore.WithPlainSecrets()) }

func TestLifecycleWithKeys(t *testing.T) { runLifecycle(t, onlyUnder(newKey())...) }

func runLifecycle(t *testing.T, opts ...sqlstore.Option) {
	t.Parallel()
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		empty = recycled(t, empty(t))
		lifecycle.Run(t, false, func(t *testing.T) toolcontract.Store { return pooled(t, empty(t), 16, opts...) })
	})
}

// everyCell returns all that the store's tables hold, as text.
func everyCell(t *testing.T, s source) string {
	db := s.db(t)
	var text strings.Builder
	for _, table := range s.tables(t, db) {
		rows, err := db.Query("SELECT * FROM " + table)
		require.NoError(t, err)
		columns, err := rows.Columns()
		require.NoError(t, err)
		for rows.Next() {
			var cells []any
			for range columns {
				cells = append(cells, new(sql.NullString))
			}
			require.NoError(t, rows.Scan(cells...))
			fmt.Fprint(&text, "\n", table)
			for _, cell := range cells {
				fmt.Fprintf(&text, " %q", cell.(*sql.NullString).String)
			}
		}
		require.NoError(t, rows.Err())
	}
	return text.String()
}

func TestAfterEraseNoRowHoldsTheSubject(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		o := newOffice(t, s.store(t), century)
		o.caller.Subject = "Lovelace"
		o.populateSubject("Lovelace")
		before := everyCell(t, s)
		for _, table := range []string{"operations", "approvals", "events", "entries"} {
			require.Regexp(t, "toolcontract_"+table+".*Lovelace", before)
		}
		require.NoError(t, o.Erase(t.Context(), fixtureManager(), "Lovelace"))
		require.NotContains(t, everyCell(t, s), "Lovelace")

		runs := o.runs
		o.call("note", "Lovelace done", "done", "key_reused")
		o.call("draft", "Lovelace identity", "", "key_reused")
		o.call("pay", "Lovelace spent", "spent", "key_reused")
		require.Equal(t, runs, o.runs)
	})
}
