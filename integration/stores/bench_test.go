package stores

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

const (
	benchArguments = `{"draft_id":"0b0f3c1e-8f4e-4d0a-9a57-3c1f5f1b7a11","version":3}`
	benchOutput    = `{"payment_id":"7d1c5a52-1c0e-4a8e-8a43-52f0c9a7e1b4","status":"submitted"}`
)

// BenchmarkWrites measures the whole Execute of a write with an empty handler,
// beside a bare INSERT and UPDATE of the same arguments and output with the same
// durability. The contenders take turns in short bursts, so that the ratios
// hold on a machine whose load changes.
func BenchmarkWrites(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchmarkWrites(b, newSQLite) })
	b.Run("postgres", func(b *testing.B) { benchmarkWrites(b, newPostgres) })
}

func benchmarkWrites(b *testing.B, empty func(testing.TB) source) {
	contenders := []func() error{bareWrite(b, empty(b)), storeWrite(b, empty(b), 1_000), storeWrite(b, empty(b), 1_000_000)}
	for _, writers := range []int{1, 8} {
		b.Run(fmt.Sprint("writers=", writers), func(b *testing.B) {
			const burst = 200
			var took [3]time.Duration
			for b.Loop() {
				for i, write := range contenders {
					began := time.Now()
					var running sync.WaitGroup
					for range writers {
						running.Go(func() {
							for range burst / writers {
								if err := write(); err != nil {
									b.Error(err)
								}
							}
						})
					}
					running.Wait()
					took[i] += time.Since(began)
				}
			}
			rate := func(i int) float64 { return float64(b.N*burst) / took[i].Seconds() }
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(rate(0), "bare/s")
			b.ReportMetric(rate(1), "store/s")
			b.ReportMetric(rate(2), "million/s")
			b.ReportMetric(rate(1)/rate(0), "store/bare")
			b.ReportMetric(rate(2)/rate(1), "million/store")
		})
	}
}

func benchDB(b *testing.B, s source) *sql.DB {
	db := s.db(b)
	db.SetMaxIdleConns(8)
	return db
}

func bareWrite(b *testing.B, s source) func() error {
	db := benchDB(b, s)
	if s.Driver == "sqlite" {
		db.SetMaxOpenConns(1) // The fastest way to share the file's one lock.
		execute(b, db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
	}
	execute(b, db, "CREATE TABLE bare (id text PRIMARY KEY, state text, arguments text, output text)")
	insert, err := db.Prepare("INSERT INTO bare VALUES ($1, 'running', $2, NULL)")
	require.NoError(b, err)
	update, err := db.Prepare("UPDATE bare SET state = 'done', output = $1 WHERE id = $2")
	require.NoError(b, err)
	return func() error {
		id := uuid.Must(uuid.NewV7()).String()
		if _, err := insert.ExecContext(b.Context(), id, benchArguments); err != nil {
			return err
		}
		_, err := update.ExecContext(b.Context(), benchOutput, id)
		return err
	}
}

func storeWrite(b *testing.B, s source, records int) func() error {
	db := benchDB(b, s)
	store, err := s.open(b.Context(), db)
	require.NoError(b, err)
	fill(b, s, db, records)
	type draft struct {
		ID      string `json:"draft_id"`
		Version int    `json:"version"`
	}
	exec, err := toolcontract.New(toolcontract.Config{
		Tools: []*contract.Tool{contract.MustNew(contract.Spec[draft, json.RawMessage]{
			Name: "submit_payment", Description: "Pays a draft.", Effect: sideeffect.Reversible, Recovery: "Ask for a refund.",
			Handler: func(context.Context, draft) (json.RawMessage, error) { return []byte(benchOutput), nil },
		})},
		Operations: store.Operations(), Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(b, err)
	return func() error {
		id := uuid.NewString()
		call := contract.Call{Name: "submit_payment", Key: id, Arguments: fmt.Appendf(nil, `{"draft_id":%q,"version":3}`, id)}
		return exec.Execute(b.Context(), clerk(), call).Err
	}
}

// fill adds records that are done and not yet due, with keys as scattered as real ones.
func fill(t testing.TB, s source, db *sql.DB, records int) {
	random, bytes, after := "lower(hex(randomblob(32)))", "BLOB", "PRAGMA wal_checkpoint(TRUNCATE)"
	if s.Driver == "pgx" {
		random, bytes, after = "encode(sha256(random()::text::bytea), 'hex')", "bytea", "VACUUM ANALYZE toolcontract_operations, toolcontract_keys"
	}
	execute(t, db, fmt.Sprintf(`
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %[1]d)
		INSERT INTO toolcontract_operations (id, version, state, since, ttl, is_open, in_doubt, was_unknown, permanent, tombstone,
			attempt, intent, key_list, tool, tenant, arguments, output)
		SELECT '00000000-0000-7000-8000-' || (100000000000 + i), 2, 'done', %[2]d + i, 604800000000, FALSE, FALSE, FALSE, i %% 2 = 0, FALSE,
			'00000000-0000-4000-8000-000000000000', %[3]s, '["' || %[3]s || '"]',
			CAST('submit_payment' AS %[4]s), CAST('acme' AS %[4]s), CAST('%[5]s' AS %[4]s), CAST('%[6]s' AS %[4]s) FROM n`,
		records, time.Now().Add(-time.Hour).UnixMicro(), random, bytes, benchArguments, benchOutput))
	execute(t, db, after)
}
