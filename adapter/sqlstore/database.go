package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/store"
)

// dialect is all that differs between the databases.
type dialect struct {
	// name is the folder of its migrations.
	name string
	// macros are pairs of a word in the statements and what it stands for.
	macros []string
	// listMembers is a format for a FROM clause, with a row for each member of the JSON object %s, in the columns "key" and "value".
	listMembers string
	// joinEach is a format that joins to each row of "wanted" the rows of the table %s that meet the condition %s.
	joinEach string
	// joinRange is like joinEach, for a condition that selects a range of entry_key.
	joinRange string
	// hasServer says that each statement costs a round trip.
	hasServer bool
	// hasManyWriters says that transactions which write can overlap.
	hasManyWriters bool
	// nestsWrites says that one statement can write to two tables.
	nestsWrites bool
	// limitLockWaits makes a transaction fail if it waits long for a lock. It is empty if one never waits once it has begun.
	limitLockWaits string
	// hasMigrations counts the tables of the name toolcontract_migrations.
	hasMigrations string
	// beginMigration starts a transaction that excludes all other migrations.
	beginMigration string
	// busy reports an error that changed nothing, and may pass if tried again.
	busy func(error) bool
	// duplicate reports that a unique index refused a write.
	duplicate func(error) bool
	// badData reports that a statement failed on a value stored in some row.
	badData func(error) bool
	// lostToRival reports that a transaction was failed because of a concurrent one.
	lostToRival func(error) bool
	// isOver reports whether the database has ended a transaction by itself. It is nil
	// if the database never does so without refusing the statements that follow.
	isOver func(context.Context, *sql.Tx) bool
	// ownOptions are those of the store's own transactions.
	ownOptions *sql.TxOptions
	// check refuses a database that cannot keep the store's promises.
	check func(context.Context, *sql.DB, settings) error
	// connect returns the connection to a database whose tables are up to date.
	connect func(context.Context, *sql.DB, *statementTexts) (connection, error)
}

// connection is how an open store reaches its database.
type connection struct {
	runOnce runner
	begin   beginner
	// scrub removes from the database's files what is no longer in its rows. It is nil if that is up to a server.
	scrub func(context.Context) error
}

// runner runs a statement once, as a transaction of its own, and calls scan for
// each row.
type runner func(ctx context.Context, s statement, args []any, scan scanner) error

type scanner func(*sql.Rows) error

// scanFunc copies the columns of one row to the targets, as [sql.Rows.Scan] does.
type scanFunc func(targets ...any) error

type database struct {
	dialect
	connection
	keys keyring
	// groupers has the statements that concurrent writes may share. A transaction has none.
	groupers map[statement]*grouper[*nestedWrite]
	// transactions lets concurrent changes share one.
	transactions *grouper[*store.Change]
	// reads lets concurrent reads share a statement. It is nil if there is no round trip to save.
	reads *grouper[*reading]
	// hasStrictIsolation is set once a connection's default isolation level is found to be above READ COMMITTED.
	hasStrictIsolation *atomic.Bool
}

func open(ctx context.Context, db *sql.DB, d dialect, opts []Option) (*Store, error) {
	s, err := newSettings(opts)
	if err != nil {
		return nil, err
	}
	keys, err := newKeyring(s)
	if err != nil {
		return nil, err
	}
	if db == nil {
		return nil, errors.New("sqlstore: the *sql.DB is nil")
	}
	opened := &database{dialect: d, keys: keys, hasStrictIsolation: new(atomic.Bool)}
	err = d.whileBusy(ctx, func() (err error) {
		if err := d.check(ctx, db, s); err != nil {
			return err
		}
		if err := d.migrate(ctx, db, s); err != nil {
			return err
		}
		opened.connection, err = d.connect(ctx, db, d.render(s.prefix))
		return err
	})
	if err == nil {
		err = backend{opened}.backfill(ctx)
	}
	if err != nil {
		if ctx.Err() != nil && !errors.Is(err, ctx.Err()) { // A driver may report only that it was interrupted.
			err = fmt.Errorf("%w: %w", ctx.Err(), err)
		}
		return nil, fmt.Errorf("sqlstore: %w", err)
	}
	opened.transactions = newGrouper(togetherWait, opened.sendTogether)
	if d.nestsWrites {
		opened.groupers = map[statement]*grouper[*nestedWrite]{
			claimWithEvent: newGrouper(groupWait, opened.groupSender(claimGroup)),
			swapWithEvent:  newGrouper(groupWait, opened.groupSender(swapGroup)),
		}
	}
	if d.hasServer {
		opened.reads = newGrouper(groupWait, opened.sendReads)
	}
	handle := store.NewHandle(backend{opened})
	if !keys.encrypts() && !s.allowsPlainSecrets {
		handle = store.WithoutSecrets(handle)
	}
	return &Store{handle, opened}, nil
}

// busyLimit ends the wait for a lock when the context does not.
const busyLimit = time.Minute

func (d dialect) whileBusy(ctx context.Context, f func() error) error {
	// Waiters for a lock are not queued, so a long pause would lose to other writers.
	const firstPause, longestPause = 500 * time.Microsecond, 8 * time.Millisecond
	for try, began := 1, time.Now(); ; try++ {
		err := f()
		if err == nil || !d.busy(err) || time.Since(began) > busyLimit {
			return err
		}
		if !retry.Sleep(ctx, retry.Backoff(firstPause, longestPause, try)) {
			return fmt.Errorf("%w while waiting: %w", ctx.Err(), err)
		}
	}
}

// query returns what scan makes of each row of a statement.
func query[T any](ctx context.Context, db *database, s statement, args []any, scan func(scanFunc) (T, error)) ([]T, error) {
	var all []T
	err := db.whileBusy(ctx, func() error {
		all = nil
		return db.runOnce(ctx, s, args, func(rows *sql.Rows) error {
			row, err := scan(rows.Scan)
			all = append(all, row)
			return err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("sqlstore: %w", err)
	}
	return all, nil
}

// stamp is what the database adds to a row that it writes.
type stamp struct {
	version     int64
	since, asOf time.Time
}

// write runs a statement that writes one row, or else returns [store.ErrConflict].
func (db *database) write(ctx context.Context, s statement, args []any) (stamp, error) {
	stamps, err := query(ctx, db, s, args, func(scan scanFunc) (s stamp, err error) {
		err = scan(&s.version, (*instant)(&s.since), (*instant)(&s.asOf))
		return s, err
	})
	switch {
	case err != nil && !db.duplicate(err):
		return stamp{}, err
	case len(stamps) == 0:
		return stamp{}, store.ErrConflict
	}
	return stamps[0], nil
}

// changeOne is [database.write] for a statement that returns no stamp.
func (db *database) changeOne(ctx context.Context, s statement, args ...any) error {
	changed, err := db.count(ctx, s, args...)
	if err == nil && changed == 0 {
		return store.ErrConflict
	}
	return err
}

// count runs a statement, and counts the rows that it returns.
func (db *database) count(ctx context.Context, s statement, args ...any) (int, error) {
	rows, err := query(ctx, db, s, args, func(scanFunc) (struct{}, error) { return struct{}{}, nil })
	return len(rows), err
}

// execAll runs each statement with the same arguments.
func (db *database) execAll(ctx context.Context, args []any, all ...statement) error {
	for _, s := range all {
		if _, err := db.count(ctx, s, args...); err != nil {
			return err
		}
	}
	return nil
}

func scanOne[T any](scan scanFunc) (value T, err error) {
	err = scan(&value)
	return value, err
}

// drain reads to the very end, because only there does a write with RETURNING
// say whether it was committed.
func drain(rows *sql.Rows, scan scanner) (err error) {
	for err == nil && rows.Next() {
		err = scan(rows)
	}
	return errors.Join(err, rows.Err(), rows.Close())
}
