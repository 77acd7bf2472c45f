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

func (t toolTx) Commit(ctx context.Context, c store.Commit) (store.Change, error) {
	defer t.tx.end()
	if _, err := t.tx.ExecContext(ctx, "RELEASE SAVEPOINT toolcontract_handler"); err != nil {
		if t.db.noSavepoint(err) {
			err = errors.Join(store.ErrTxEnded, err)
		}
		return c.Change, err
	}
	change := c.Change
	for {
		stored, err := backend{t.db}.apply(ctx, change)
		if err == nil {
			return stored, t.tx.Commit()
		}
		if !errors.Is(err, errFirstRecord) || c.Redo == nil {
			return change, err
		}
		current, hasChanged := t.changedWhileRunning(ctx, change.Records[0])
		if !hasChanged {
			return change, err
		}
		next, ok := c.Redo(current)
		if !ok {
			return change, err
		}
		change = next
	}
}

// changedWhileRunning returns r as it stands, if it has another version and is still running.
func (t toolTx) changedWhileRunning(ctx context.Context, r store.Record) (store.Record, bool) {
	found, err := backend{t.db}.Read(ctx, store.Query{Operations: []string{r.ID}})
	current := found.Record(r.ID)
	if err != nil || current == nil {
		return r, false
	}
	return *current, current.Version != r.Version && current.State == idempotency.Running
}
