package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Postgres opens the store in a PostgreSQL database. It uses the tables of the
// first schema on the search path that has them, and otherwise creates them in
// the first schema. The driver's errors must have a SQLState method, as those of
// pgx and lib/pq do.
//
// It refuses a standby, a server with fsync off, connections with synchronous_commit
// off, and a search path on which several schemas have the tables. If synchronous_commit
// is turned off later, the store's writes are still synced. A failover to an
// asynchronous replica can lose records, and so repeat an effect.
//
// Size the pool, because database/sql keeps only two idle connections by default. Behind PgBouncer in
// transaction mode, add default_query_exec_mode=exec to pgx's URL. The store keeps nothing on a
// connection: its advisory locks end with their transactions, and the server ends a transaction whose
// client freezes for five seconds.
//
// Any default isolation level works. Above READ COMMITTED, writes for a subject do not share a commit,
// and the server logs an error with the code TC002 when the store finds that out.
//
// Every table has a primary key, so the tables can be in a publication. What Executor.Erase removes
// stays in the server's files until it vacuums the tables and reuses that space and its WAL.
func Postgres(ctx context.Context, db *sql.DB, opts ...Option) (*Store, error) {
	return open(ctx, db, postgres(), opts)
}

func postgres() dialect {
	return dialect{
		name: "postgres",
		macros: []string{
			"{now}", "(date_part('epoch', statement_timestamp()) * 1000000)::bigint",
			"{one}", oneAndSync,
			// The index would refuse the claim as well, but with an error in
			// the server's log for every replay.
			"{unless key taken}", "WHERE NOT EXISTS (SELECT FROM toolcontract_keys WHERE digest = $2::text::json ->> 0)",
			// As an array the batch is chosen once, and is never joined by a scan.
			"{among}", "= ANY (ARRAY (",
			"{unlocked}", "FOR UPDATE SKIP LOCKED))",
			"{unless locked}", "FOR UPDATE SKIP LOCKED",
			"{row by row}", "OFFSET 0",
			"{keys readable}", "key_list ~ E'" + strings.ReplaceAll(keyListPattern, `\`, `\\`) + "'",
		},
		// The condition always holds. It makes the planner expect one row in place of a hundred, and so a cost
		// at which it neither builds a cache for each join nor compiles the statement to machine code.
		listMembers: "json_each_text(%s::text::json) WHERE length(key) * 0 = 0",
		// OFFSET 0 keeps a subquery from becoming a join. A join that was planned
		// for an empty table would go on scanning it, however large it grew.
		joinEach: "CROSS JOIN LATERAL (SELECT * FROM %s WHERE %s OFFSET 0) AS found",
		// The planner takes any range to hold a fixed share of the table. This limit is none, but makes it expect few rows.
		joinRange:      "CROSS JOIN LATERAL (SELECT * FROM %s WHERE %s ORDER BY entry_key LIMIT (SELECT NULL::bigint)) AS found",
		hasServer:      true,
		hasManyWriters: true,
		nestsWrites:    true,
		limitLockWaits: "SET LOCAL lock_timeout = '" + groupLockWait + "'",
		hasMigrations:  "SELECT count(*) FROM pg_catalog.pg_tables WHERE tablename = 'toolcontract_migrations' AND schemaname = ANY (current_schemas(false))",
		beginMigration: "BEGIN ISOLATION LEVEL READ COMMITTED; " + lockMigrations + "; " + putOwnSchemaFirst,
		busy:           lostToRival,
		lostToRival:    lostToRival,
		duplicate:      func(err error) bool { return sqlState(err) == uniqueViolation },
		badData:        func(err error) bool { return strings.HasPrefix(sqlState(err), dataExceptionClass) },
		ownOptions:     &sql.TxOptions{Isolation: sql.LevelReadCommitted},
		check:          checkPostgres,
		connect:        connectPostgres,
	}
}

// The number is "toolcont" in ASCII. Every release must take the same lock.
const lockMigrations = "SELECT pg_advisory_xact_lock(8390047142129921652)"

// oneAndSync is 1, and fixes synchronous_commit until its own transaction ends:
// at "on" if it was off, and otherwise at the value that it had, so that a reload
// of the server's settings just before the commit changes nothing. As part of
// the write it cannot reach another connection, and leaves nothing on this one.
const oneAndSync = `CASE WHEN set_config('synchronous_commit',
	coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on'), true) <> 'off' THEN 1 END`

// keyListPattern matches what keyListOf writes. Before version 16, PostgreSQL
// cannot test whether text is JSON without failing the statement.
const (
	keyPattern     = `"([^"\\[:cntrl:]]|\\["\\]|\\u00[2-7][0-9a-f])*"`
	keyListPattern = `^\[(` + keyPattern + `(,` + keyPattern + `)*)?\]$`
)

const (
	dataExceptionClass   = "22"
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

func lostToRival(err error) bool {
	state := sqlState(err)
	return state == serializationFailure || state == deadlockDetected
}

func checkPostgres(ctx context.Context, db *sql.DB, s settings) error {
	var commit string
	var standby, fsync bool
	err := db.QueryRowContext(ctx, "SELECT current_setting('synchronous_commit'), pg_is_in_recovery(), current_setting('fsync')::boolean").Scan(&commit, &standby, &fsync)
	switch {
	case err != nil:
		return fmt.Errorf("opening the database as PostgreSQL: %w", err)
	case standby:
		return errors.New("the server is a standby: connect to the primary")
	case commit == "off":
		return errors.New("synchronous_commit is off, so a crash of the server could lose a claim and repeat its effect: add synchronous_commit=on to the URL")
	case !fsync:
		return errors.New("the server has fsync=off, so a crash of its machine could lose a claim and repeat its effect: turn fsync on")
	}
	return checkSearchPath(ctx, db, s.prefix)
}

// connectPostgres leaves it to the driver to prepare statements, since only its
// settings say whether a pooler in between allows that.
func connectPostgres(ctx context.Context, db *sql.DB, texts *statementTexts) (connection, error) {
	var isSerializable bool
	err := db.QueryRowContext(ctx, "SELECT pg_catalog.current_setting('default_transaction_isolation') = 'serializable'").Scan(&isSerializable)
	if err != nil {
		return connection{}, fmt.Errorf("reading the default isolation level: %w", err)
	}
	// Under READ COMMITTED, two handlers that read a balance and write it back would lose an update.
	toolOptions := &sql.TxOptions{Isolation: sql.LevelRepeatableRead}
	if isSerializable {
		toolOptions.Isolation = sql.LevelSerializable
	}

	begin := func(ctx context.Context, limit time.Duration, o *sql.TxOptions, first string) (transaction, error) {
		tx, err := db.BeginTx(ctx, cmp.Or(o, toolOptions))
		if err != nil {
			return transaction{}, err
		}
		// Without the timeout, a frozen client would hold its locks for good.
		milliseconds := strconv.FormatInt(min(max(limit.Milliseconds(), 1), math.MaxInt32), 10)
		if _, err := tx.ExecContext(ctx, "SET LOCAL idle_in_transaction_session_timeout = "+milliseconds+"; SELECT "+oneAndSync+"; "+first); err != nil {
			_ = tx.Rollback()
			return transaction{}, err
		}
		return transaction{tx, runnerOn(tx, texts), func() { _ = tx.Rollback() }}, nil
	}
	return connection{runOnce: runnerOn(db, texts), begin: begin}, nil
}

func runnerOn(q Querier, texts *statementTexts) runner {
	return func(ctx context.Context, s statement, args []any, scan scanner) error {
		rows, err := q.QueryContext(ctx, texts[s], args...)
		if err != nil {
			return err
		}
		return drain(rows, scan)
	}
}
