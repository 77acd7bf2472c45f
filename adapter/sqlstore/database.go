package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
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
	// nestsWrites says that one statement can write to two tables.
	nestsWrites bool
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
	// noSavepoint reports that a transaction no longer has a savepoint.
	noSavepoint func(error) bool
	// ownOptions are those of the store's own transactions.
	ownOptions *sql.TxOptions
	// check refuses a database that cannot keep the store's promises.
	check func(context.Context, *sql.DB) error
	// connect returns the runner for a database whose tables are up to date.
	connect func(context.Context, *sql.DB, settings, *statementTexts) (runner, beginner, error)
}

// runner runs a statement once, as a transaction of its own, and calls scan for
// each row.
type runner func(ctx context.Context, s statement, args []any, scan scanner) error

type scanner func(*sql.Rows) error

type database struct {
	dialect
	// format is the one whose statements are used.
	format  int
	runOnce runner
	begin   beginner
	// groupers has the statements that concurrent writes may share. A transaction has none.
	groupers map[statement]*grouper
}

func open(ctx context.Context, db *sql.DB, d dialect, opts []Option) (*Store, error) {
	s, err := newSettings(opts)
	if err != nil {
		return nil, err
	}
	if db == nil {
		return nil, errors.New("sqlstore: the *sql.DB is nil")
	}
	first, err := d.openFormat(ctx, db, s, 1)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var second *database
	return &Store{db: first, opener: store.NewOpener(func(ctx context.Context) (_ store.Backend, err error) {
		mu.Lock()
		defer mu.Unlock()
		if second == nil {
			second, err = d.openFormat(ctx, db, s, 2)
		}
		return backend{second}, err
	})}, nil
}

// openFormat migrates the tables up to the format, if they are older, and prepares its statements.
func (d dialect) openFormat(ctx context.Context, db *sql.DB, s settings, format int) (*database, error) {
	opened := &database{dialect: d, format: format}
	if err := d.whileBusy(ctx, func() (err error) {
		if format == 1 {
			err = d.check(ctx, db)
		}
		if err == nil {
			err = d.migrate(ctx, db, s, format)
		}
		if err == nil {
			opened.runOnce, opened.begin, err = d.connect(ctx, db, s, d.render(format, s.prefix))
		}
		return err
	}); err != nil {
		return nil, fmt.Errorf("sqlstore: %w", err)
	}
	if d.nestsWrites {
		opened.groupers = map[statement]*grouper{claimWithEvent: newGrouper(opened.groupSender(claimGroup)), swapWithEvent: newGrouper(opened.groupSender(swapGroup))}
	}
	return opened, nil
}

// render returns the statements in this dialect's SQL.
func (d dialect) render(format int, prefix string) *statementTexts {
	texts, macros := statements(format), strings.NewReplacer(d.macros...)
	if !d.nestsWrites {
		texts[claimWithEvent], texts[swapWithEvent], texts[claimGroup], texts[swapGroup] = "", "", "", ""
	}
	for i, text := range texts {
		texts[i] = strings.ReplaceAll(macros.Replace(text), defaultPrefix, prefix)
	}
	return &texts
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
func query[T any](ctx context.Context, db *database, s statement, args []any, scan func(*sql.Rows) (T, error)) ([]T, error) {
	var all []T
	err := db.whileBusy(ctx, func() error {
		all = nil
		return db.runOnce(ctx, s, args, func(rows *sql.Rows) error {
			row, err := scan(rows)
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

// write runs a statement that writes one row, or else returns conflict.
func (db *database) write(ctx context.Context, s statement, args []any, conflict error) (stamp, error) {
	stamps, err := query(ctx, db, s, args, func(rows *sql.Rows) (s stamp, err error) {
		err = rows.Scan(&s.version, (*instant)(&s.since), (*instant)(&s.asOf))
		return s, err
	})
	switch {
	case err != nil && !db.duplicate(err):
		return stamp{}, err
	case len(stamps) == 0:
		return stamp{}, conflict
	}
	return stamps[0], nil
}

// prune runs a statement that takes a limit, and counts the rows that it changed.
func (db *database) prune(ctx context.Context, s statement, limit int) (int, error) {
	changed, err := query(ctx, db, s, []any{max(limit, 0)}, func(*sql.Rows) (struct{}, error) { return struct{}{}, nil })
	return len(changed), err
}

// drain reads to the very end, because only there does a write with RETURNING
// say whether it was committed.
func drain(rows *sql.Rows, scan scanner) (err error) {
	for err == nil && rows.Next() {
		err = scan(rows)
	}
	return errors.Join(err, rows.Err(), rows.Close())
}
