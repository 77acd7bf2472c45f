package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// Postgres opens the store in a PostgreSQL database, and creates or migrates
// its tables, in the first schema of the search path. The driver's errors must
// have a SQLState method, as those of pgx do.
//
// It refuses a standby, and connections with synchronous_commit off. A failover
// to an asynchronous replica can lose records, and so repeat an effect.
func Postgres(ctx context.Context, db *sql.DB, opts ...Option) (*Store, error) {
	return open(ctx, db, postgres(), opts)
}

func postgres() dialect {
	return dialect{
		name: "postgres",
		macros: []string{
			"{now}", "(date_part('epoch', statement_timestamp()) * 1000000)::bigint",
			"{one}", "1",
			// The index would refuse the claim as well, but with an error in
			// the server's log for every replay.
			"{row}", "SELECT",
			"{unless key taken}", "WHERE NOT EXISTS (SELECT FROM toolcontract_keys WHERE digest = $2::text::json ->> 0)",
			// As an array the batch is chosen once, and is never joined by a scan.
			"{among}", "= ANY (ARRAY (",
			"{unlocked}", "FOR UPDATE SKIP LOCKED))",
		},
		hasMigrations: "SELECT count(*) FROM pg_catalog.pg_tables WHERE tablename = 'toolcontract_migrations' AND schemaname = ANY (current_schemas(false))",
		// The number is "toolcont" in ASCII. Every release must take the same lock.
		beginMigration: "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(8390047142129921652)",
		busy: func(err error) bool {
			state := sqlState(err)
			return state == serializationFailure || state == deadlockDetected
		},
		duplicate: func(err error) bool { return sqlState(err) == uniqueViolation },
		check:     checkPostgres,
		connect:   connectPostgres,
	}
}

const (
	uniqueViolation      = "23505"
	serializationFailure = "40001"
	deadlockDetected     = "40P01"
)

func sqlState(err error) string {
	var coded interface{ SQLState() string }
	if errors.As(err, &coded) {
		return coded.SQLState()
	}
	return ""
}

func checkPostgres(ctx context.Context, db *sql.DB) error {
	var commit string
	var standby bool
	err := db.QueryRowContext(ctx, "SELECT current_setting('synchronous_commit'), pg_is_in_recovery()").Scan(&commit, &standby)
	switch {
	case err != nil:
		return fmt.Errorf("opening the database as PostgreSQL: %w", err)
	case standby:
		return errors.New("the server is a standby: connect to the primary")
	case commit == "off":
		return errors.New("synchronous_commit is off, so a crash of the server could lose a claim and repeat its effect: add synchronous_commit=on to the URL")
	}
	return nil
}

// connectPostgres leaves it to the driver to prepare statements, since only its
// settings say whether a pooler in between allows that.
func connectPostgres(_ context.Context, db *sql.DB, texts *statementTexts) (runner, error) {
	return func(ctx context.Context, s statement, args []any, scan scanner) error {
		rows, err := db.QueryContext(ctx, texts[s], args...)
		if err != nil {
			return err
		}
		return drain(rows, scan)
	}, nil
}
