package stores

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

const (
	benchArguments = `{"draft_id":"0b0f3c1e-8f4e-4d0a-9a57-3c1f5f1b7a11","version":3}`
	benchOutput    = `{"payment_id":"7d1c5a52-1c0e-4a8e-8a43-52f0c9a7e1b4","status":"submitted"}`
)

// postgresRivals holds the other libraries that BenchmarkWrites measures. The build tag
// dbos adds DBOS, which the tests would otherwise have to compile and link.
var postgresRivals = map[string]func(*testing.B, source) func() error{}

// BenchmarkWrites measures the whole Execute of a write, history included, beside
// bare SQL with the same durability. The contenders take turns in short bursts,
// so that the ratios hold on a machine whose load changes.
func BenchmarkWrites(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchmarkWrites(b, contenders(b, newSQLite), 1, 32) })
	b.Run("postgres", func(b *testing.B) {
		all := contenders(b, newPostgres)
		all["turn"] = kindsOfWrite(b, newPostgres(b))["turn"]
		for name, newWrite := range postgresRivals {
			all[name] = newWrite(b, newPostgres(b))
		}
		benchmarkWrites(b, all, 1, 8, 32, 128)
	})
}

func contenders(b *testing.B, empty func(testing.TB) source) map[string]func() error {
	return map[string]func() error{
		"bare": bareWrite(b, empty(b)), "store": storeWrite(b, empty(b), 1_000), "million": storeWrite(b, empty(b), 1_000_000),
		"tx": bareTransaction(b, empty(b)), "atomic": atomicWrite(b, empty(b)),
	}
}

func benchmarkWrites(b *testing.B, contenders map[string]func() error, crowds ...int) {
	for _, writers := range crowds {
		b.Run(fmt.Sprint("writers=", writers), func(b *testing.B) {
			each := max(128/writers, 16)
			for _, write := range contenders { // This opens the connections.
				burst(b, write, writers, 4)
			}
			took := map[string]time.Duration{}
			for b.Loop() {
				for name, write := range contenders {
					took[name] += burst(b, write, writers, each)
				}
			}
			b.ReportMetric(0, "ns/op")
			for name, d := range took {
				b.ReportMetric(float64(b.N*writers*each)/d.Seconds(), name+"/s")
			}
			for _, pair := range [][2]string{{"store", "bare"}, {"store", "dbos"}, {"turn", "dbos"}, {"million", "store"}, {"atomic", "tx"}} {
				if other, ok := took[pair[1]]; ok {
					b.ReportMetric(other.Seconds()/took[pair[0]].Seconds(), pair[0]+"/"+pair[1])
				}
			}
		})
	}
}

// burst returns how long it takes for each writer to write that often.
func burst(b *testing.B, write func() error, writers, each int) time.Duration {
	began := time.Now()
	var running sync.WaitGroup
	for range writers {
		running.Go(func() {
			for range each {
				if err := write(); err != nil {
					b.Error(err)
				}
			}
		})
	}
	running.Wait()
	return time.Since(began)
}

const benchConnections = 32

func benchDB(b *testing.B, s source) *sql.DB {
	db := s.db(b)
	db.SetMaxOpenConns(benchConnections)
	db.SetMaxIdleConns(benchConnections)
	return db
}

const (
	createBare = "CREATE TABLE bare (id text PRIMARY KEY, state text, arguments text, output text)"
	insertBare = "INSERT INTO bare VALUES ($1, 'running', $2, NULL)"
)

func bareDB(b *testing.B, s source) *sql.DB {
	db := benchDB(b, s)
	if s.Driver == "sqlite" {
		db.SetMaxOpenConns(1) // The fastest way to share the file's one lock.
		execute(b, db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
	}
	execute(b, db, createBare)
	return db
}

func bareWrite(b *testing.B, s source) func() error {
	db := bareDB(b, s)
	insert, err := db.Prepare(insertBare)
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

// bareTransaction is what the atomic tool's handler would be by itself.
func bareTransaction(b *testing.B, s source) func() error {
	db := bareDB(b, s)
	return func() error {
		tx, err := db.BeginTx(b.Context(), nil)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(b.Context(), insertBare, uuid.NewString(), benchArguments)
		return errors.Join(err, tx.Commit())
	}
}

type draft struct {
	ID      string `json:"draft_id"`
	Version int    `json:"version"`
}

// storeWrite has an empty handler, and tables that already hold that many records and events.
func storeWrite(b *testing.B, s source, rows int) func() error {
	fillHistory(b, s, rows)
	fill(b, s, s.db(b), rows)
	return toolWrite(b, s, false, func(context.Context, draft) (json.RawMessage, error) { return []byte(benchOutput), nil })
}

func atomicWrite(b *testing.B, s source) func() error {
	execute(b, s.db(b), createBare)
	return toolWrite(b, s, true, func(ctx context.Context, in draft) (json.RawMessage, error) {
		_, err := sqlstore.Tx(ctx).ExecContext(ctx, insertBare, in.ID, benchArguments)
		return []byte(benchOutput), err
	})
}

func toolWrite(b *testing.B, s source, atomic bool, handler func(context.Context, draft) (json.RawMessage, error), opts ...sqlstore.Option) func() error {
	store, err := s.open(b.Context(), benchDB(b, s), opts...)
	require.NoError(b, err)
	exec, err := toolcontract.New(toolcontract.Config{
		Tools: []*contract.Tool{contract.MustNew(contract.Spec[draft, json.RawMessage]{
			Name: "submit_payment", Description: "Pays a draft.", Effect: sideeffect.Reversible, Recovery: "Ask for a refund.",
			Atomic: atomic, Handler: handler,
		})},
		Store: store, Logger: slog.New(slog.DiscardHandler),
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
	addRecords(t, s, db, 1, records)
	execute(t, db, map[string]string{"sqlite": "PRAGMA wal_checkpoint(TRUNCATE)", "pgx": "VACUUM ANALYZE toolcontract_operations, toolcontract_keys"}[s.Driver])
}

// addRecords adds those of [fill] that have the numbers from first to last, and tells the planner nothing of them.
func addRecords(t testing.TB, s source, db *sql.DB, first, last int) {
	random, bytes := "lower(hex(randomblob(32)))", "BLOB"
	if s.Driver == "pgx" {
		random, bytes = "encode(sha256(random()::text::bytea), 'hex')", "bytea"
	}
	execute(t, db, fmt.Sprintf(`
		WITH RECURSIVE n(i) AS (SELECT %[7]d UNION ALL SELECT i + 1 FROM n WHERE i < %[1]d)
		INSERT INTO toolcontract_operations (id, version, state, since, ttl, is_open, in_doubt, was_unknown, permanent, tombstone,
			attempt, intent, key_list, tool, tenant, arguments, output)
		SELECT '00000000-0000-7000-8000-' || (100000000000 + i), 2, 'done', %[2]d + i, 604800000000, FALSE, FALSE, FALSE, i %% 2 = 0, FALSE,
			'00000000-0000-4000-8000-000000000000', %[3]s, '["' || %[3]s || '"]',
			CAST('submit_payment' AS %[4]s), CAST('acme' AS %[4]s), CAST('%[5]s' AS %[4]s), CAST('%[6]s' AS %[4]s) FROM n`,
		last, time.Now().Add(-time.Hour).UnixMicro(), random, bytes, benchArguments, benchOutput, first))
}
