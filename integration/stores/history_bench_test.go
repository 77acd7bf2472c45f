package stores

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/store"
)

// fillHistory adds events of the tenant acme, one a second. Each subject has 100, and each operation two.
func fillHistory(t testing.TB, s source, events int) *toolcontract.Executor {
	exec, err := toolcontract.New(toolcontract.Config{Store: store.WithManualSweeps(s.store(t))})
	require.NoError(t, err)
	db, bytes := s.db(t), map[string]string{"sqlite": "BLOB", "pgx": "bytea"}[s.Driver]
	execute(t, db, fmt.Sprintf(`
		WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < %[1]d - 1)
		INSERT INTO toolcontract_events (happened, position, kind, tenant_key, subject_key, operation_key, facts)
		SELECT CAST(i AS bigint) * 1000000, i + 1, 'done', '%[2]s',
			CASE WHEN i %% (%[1]d / 100) = 0 THEN '%[3]s' ELSE 's' || i %% (%[1]d / 100) END,
			CASE WHEN i < 2 THEN '%[4]s' ELSE 'o' || i / 2 END, CAST('%[5]s' AS %[6]s) FROM n`,
		events, store.TenantKey("acme"), store.Key("acme", "ada"), store.Key("acme", "op"), "\x03pay\x04acme\x03ann\x01r\x01c\x02op", bytes))
	execute(t, db, "ANALYZE toolcontract_events")
	return exec
}

var historyQueries = map[string]history.Query{
	"subject": {Subject: "ada"}, "operation": {Operation: "op"}, "time": {From: time.Unix(1000, 0), To: time.Unix(5000, 0)},
}

func firstPage(t testing.TB, exec *toolcontract.Executor, q history.Query) {
	read := 0
	for _, err := range exec.History(t.Context(), manager(), q) {
		require.NoError(t, err)
		if read++; read == 50 {
			break
		}
	}
	require.Positive(t, read)
}

// BenchmarkHistory times the first page among a million events, against ten thousand.
func BenchmarkHistory(b *testing.B) {
	for name, empty := range map[string]func(testing.TB) source{"sqlite": newSQLite, "postgres": newPostgres} {
		sizes := []*toolcontract.Executor{fillHistory(b, empty(b), 10_000), fillHistory(b, empty(b), 1_000_000)}
		for by, q := range historyQueries {
			b.Run(name+"/"+by, func(b *testing.B) {
				var took [2]time.Duration
				for b.Loop() {
					for i, exec := range sizes {
						began := time.Now()
						firstPage(b, exec, q)
						took[i] += time.Since(began)
					}
				}
				b.ReportMetric(took[1].Seconds()/took[0].Seconds(), "million/10k")
			})
		}
	}
}

func TestHistoryIsReadThroughAnIndex(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		fillHistory(t, s, 10_000)
		db := s.db(t)
		opened, tap := openTapped(t, s)
		exec, err := toolcontract.New(toolcontract.Config{Store: store.WithManualSweeps(opened)})
		require.NoError(t, err)
		for by, q := range historyQueries {
			clear(tap.heard)
			firstPage(t, exec, q)
			require.Len(t, tap.heard, 1)
			for query, args := range tap.heard {
				plan := lastColumn(t, db, map[string]string{"sqlite": "EXPLAIN QUERY PLAN ", "pgx": "EXPLAIN "}[s.Driver]+query, args)
				require.Contains(t, plan, "toolcontract_events_"+strings.Replace(by, "time", "tenant", 1))
				require.NotRegexp(t, "Seq Scan|SCAN toolcontract|TEMP B-TREE", plan)
			}
		}
	})
}
