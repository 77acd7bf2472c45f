package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Querier runs SQL in an atomic tool's transaction. It has the methods that sqlc's DBTX asks for.
type Querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Tx returns the transaction, inside the handler or Undo of an Atomic tool, and
// nil elsewhere. What is written through it is committed together with the
// operation's record, or not at all. Never send it COMMIT or ROLLBACK.
func Tx(ctx context.Context) Querier {
	q, _ := ctx.Value(store.QuerierKey{}).(Querier)
	return q
}

// beginner starts a transaction that is synced when it commits and rolled back
// when ctx ends. If the client is silent for longer than limit, a server ends it.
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
	tx.runOnce, tx.busy, tx.groupers = run, func(error) bool { return false }, nil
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

// toolTx is the transaction of an atomic tool. Its savepoint shows, at the end, that it is still the same one.
type toolTx struct {
	tx transaction
	db *database
}

func (b backend) Begin(ctx context.Context, limit time.Duration) (store.Tx, error) {
	var t toolTx
	err := b.db.whileBusy(ctx, func() error {
		tx, err := b.db.begin(ctx, limit, nil, "SAVEPOINT toolcontract_handler")
		t = toolTx{tx, b.db.inside(tx.run)}
		return err
	})
	return t, err
}

// Querier hides the *sql.Tx, and with it Commit.
func (t toolTx) Querier() store.Querier { return struct{ Querier }{t.tx} }

func (t toolTx) Commit(ctx context.Context, c store.Change) (store.Change, error) {
	defer t.tx.end()
	_, err := t.tx.ExecContext(ctx, "RELEASE SAVEPOINT toolcontract_handler")
	if err != nil && t.db.noSavepoint(err) {
		err = errors.Join(store.ErrTxEnded, err)
	}
	for err == nil {
		var stored store.Change
		if stored, err = (backend{t.db}).apply(ctx, c); err == nil {
			return stored, t.tx.Commit()
		}
		if !errors.Is(err, idempotency.ErrConflict) {
			break
		}
		// If it is the first record that has changed, nothing was written.
		found, _ := operations{t.db}.Get(ctx, idempotency.Query{ID: c.Records[0].ID})
		if len(found) == 1 && found[0].Version != c.Records[0].Version && found[0].State == idempotency.Running {
			if next, ok := c.Redo(found[0]); ok {
				c, err = next, nil
			}
		}
	}
	return c, err
}
