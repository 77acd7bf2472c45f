package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
)

// SQLite opens the store in a SQLite file, and creates or
// migrates its tables. Any number of connections and processes on one machine
// may share the file, which must not be on a network file system.
//
// The database needs no settings. The store puts the file in WAL mode, turns on
// full syncing for each connection that it writes through, and waits for locks
// until the context ends, for a minute at most. It refuses an in-memory or
// temporary database, and a version of SQLite that has the WAL-reset bug.
//
// That bug is fixed in 3.51.3, 3.50.7 and 3.44.6, and in modernc.org/sqlite from v1.46.2. A
// journal_mode in the DSN other than WAL is refused, except DELETE, which looks like a new file. Leave
// that out too, or each new connection waits to leave WAL. The store's settings also apply to your own
// use of the file and the pool.
//
// Processes do not queue for the file's one write lock. One that writes without pause can starve the
// others, and one that freezes in a write stops their writes until it goes on or dies.
//
// Executor.Erase ends with VACUUM and empties the WAL, so that no old copy of a row stays in either
// file. Writes wait meanwhile, and it needs free space of up to twice the file's size. Rowids may
// change in a table of yours that has no INTEGER PRIMARY KEY. If a reader holds the WAL for three
// seconds, or the context ends, Erase fails and can be repeated. Its error says whether the rows were
// erased by then.
func SQLite(ctx context.Context, db *sql.DB, opts ...Option) (*Store, error) {
	return open(ctx, db, sqlite(), opts)
}

func sqlite() dialect {
	return dialect{
		name: "sqlite",
		macros: []string{
			"$", "?",
			"{now}", "(CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000)",
			"{one}", oneIfSyncing,
			"{unless key taken}", "WHERE TRUE",
			"{among}", "IN (",
			"{unlocked}", ")",
			"{unless locked}", "",
			"{row by row}", "",
			"{keys readable}", "json_valid(key_list)",
		},
		listMembers: "json_each(%s)",
		// SQLite never reorders the tables of a CROSS JOIN.
		joinEach:       "CROSS JOIN %s ON %s",
		joinRange:      "CROSS JOIN %s ON %s",
		hasMigrations:  "SELECT count(*) FROM sqlite_master WHERE type = 'table' AND name = 'toolcontract_migrations'",
		beginMigration: "PRAGMA synchronous = FULL; BEGIN IMMEDIATE",
		// Drivers share no error type, but all include SQLite's message.
		busy: func(err error) bool {
			return says(err, "database is locked") || says(err, "table is locked") || says(err, "locking protocol")
		},
		duplicate: func(err error) bool { return says(err, "UNIQUE constraint failed") },
		badData:   func(err error) bool { return says(err, "malformed JSON") },
		// A transaction holds the file's one write lock from its start.
		lostToRival: func(error) bool { return false },
		isOver:      isOverInSQLite,
		check:       checkSQLite,
		connect:     connectSQLite,
	}
}

func says(err error, words string) bool { return strings.Contains(err.Error(), words) }

// isOverInSQLite asks by a BEGIN, which fails inside a transaction. SQLite rolls one back when a write
// is interrupted, the disk is full or a trigger says so, and would then commit each statement on its own.
func isOverInSQLite(ctx context.Context, tx *sql.Tx) bool {
	_, err := tx.ExecContext(context.WithoutCancel(ctx), "BEGIN")
	return err == nil || !says(err, "within a transaction")
}

// Syncing is a setting of the connection, and the pool opens new ones at any time.
// So each write takes its row's version from oneIfSyncing, which is NULL, and
// fails the write, on a connection that has yet to run startSyncing. Without
// fullfsync, macOS leaves a write in the drive's cache.
const (
	oneIfSyncing = "(SELECT 1 FROM pragma_synchronous, pragma_fullfsync WHERE synchronous >= 2 AND fullfsync)"
	startSyncing = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON"
)

type sqliteRunner struct {
	db       *sql.DB
	texts    *statementTexts
	prepared [statementCount]*sql.Stmt
	// turn lets this store's writers queue, rather than poll for the file's one lock.
	turn chan struct{}
}

func connectSQLite(ctx context.Context, db *sql.DB, texts *statementTexts) (_ connection, err error) {
	r := &sqliteRunner{db: db, texts: texts, turn: make(chan struct{}, 1)}
	for s, text := range texts {
		if text == "" { // Only PostgreSQL has it.
			continue
		}
		if r.prepared[s], err = db.PrepareContext(ctx, text); err != nil {
			return connection{}, fmt.Errorf("preparing a statement: %w", err)
		}
	}
	return connection{runOnce: r.run, begin: r.begin, scrub: r.scrub}, nil
}

func (r *sqliteRunner) run(ctx context.Context, s statement, args []any, scan scanner) error {
	if s.writes() {
		select {
		case r.turn <- struct{}{}:
			defer func() { <-r.turn }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	rows, err := r.prepared[s].QueryContext(ctx, args...)
	if err == nil {
		err = drain(rows, scan)
	}
	if err != nil && says(err, "NOT NULL constraint failed") {
		return r.runSyncing(ctx, s, args, scan)
	}
	return err
}

func (r *sqliteRunner) runSyncing(ctx context.Context, s statement, args []any, scan scanner) error {
	conn, err := r.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // It only goes back to the pool.
	if _, err := conn.ExecContext(ctx, startSyncing); err != nil {
		return err
	}
	rows, err := conn.QueryContext(ctx, r.texts[s], args...)
	if err != nil {
		return err
	}
	return drain(rows, scan)
}

// ensureSyncing asks first, because setting fullfsync makes SQLite prepare every statement of the connection anew.
func ensureSyncing(ctx context.Context, conn *sql.Conn) error {
	const full = 2
	var synchronous, fullfsync int
	err := errors.Join(conn.QueryRowContext(ctx, "PRAGMA synchronous").Scan(&synchronous), conn.QueryRowContext(ctx, "PRAGMA fullfsync").Scan(&fullfsync))
	if err == nil && (synchronous < full || fullfsync == 0) {
		_, err = conn.ExecContext(ctx, startSyncing)
	}
	return err
}

// begin holds the store's turn and a connection until the transaction or ctx ends.
func (r *sqliteRunner) begin(ctx context.Context, _ time.Duration, o *sql.TxOptions, first string) (transaction, error) {
	select {
	case r.turn <- struct{}{}:
	case <-ctx.Done():
		return transaction{}, ctx.Err()
	}
	conn, err := r.db.Conn(ctx)
	if err != nil {
		<-r.turn
		return transaction{}, err
	}
	var tx *sql.Tx
	end := sync.OnceFunc(func() {
		if tx != nil {
			_ = tx.Rollback()
		}
		_ = conn.Close()
		<-r.turn
	})
	if err = ensureSyncing(ctx, conn); err == nil {
		// If its own context ended it, database/sql would throw the connection away.
		tx, err = conn.BeginTx(context.WithoutCancel(ctx), o)
	}
	run := func(ctx context.Context, s statement, args []any, scan scanner) error {
		rows, err := tx.StmtContext(ctx, r.prepared[s]).QueryContext(ctx, args...)
		if err != nil {
			return err
		}
		return drain(rows, scan)
	}
	if err == nil { // A write takes the file's lock now, when it can still be waited for.
		err = run(ctx, lockPositions, nil, nil)
	}
	if err == nil && first != "" {
		_, err = tx.ExecContext(ctx, first)
	}
	if err != nil {
		end()
		return transaction{}, err
	}
	stop := context.AfterFunc(ctx, end)
	return transaction{tx, run, func() { stop(); end() }}, nil
}
