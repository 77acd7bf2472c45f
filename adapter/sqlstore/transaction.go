package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// beginner starts a transaction that is synced when it commits and rolled back
// when ctx ends. If the client is silent for longer than limit, a server ends it.
// Nil options are for an atomic tool, and give a transaction that loses no update.
// first, unless it is empty, is SQL to run at once.
type beginner func(ctx context.Context, limit time.Duration, o *sql.TxOptions, first string) (transaction, error)

type transaction struct {
	*sql.Tx
	run runner
	// end rolls back whatever is not committed, and frees the connection.
	end func()
}

// ownLimit is that limit for the store's own transactions.
const ownLimit = 5 * time.Second

// inside returns db with its statements run by a transaction, where none can be tried again.
func (db *database) inside(run runner) *database {
	tx := *db
	tx.runOnce, tx.busy = run, func(error) bool { return false }
	tx.groupers, tx.transactions, tx.reads = nil, nil, nil
	return &tx
}

// transact runs f in a transaction, and again if that met a lock and changed nothing.
func (db *database) transact(ctx context.Context, f func(tx *database) error) error {
	return db.whileBusy(ctx, func() error {
		tx, err := db.begin(ctx, ownLimit, db.ownOptions, "")
		if err != nil {
			return fmt.Errorf("sqlstore: %w", err)
		}
		defer tx.end()
		if err := f(db.inside(tx.run)); err != nil {
			return err
		}
		return tx.Commit()
	})
}
