package sqlstore

import (
	"context"
	"database/sql"
	"sync"

	"github.com/toolcontract/toolcontract/internal/guard"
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
// operation's record, or not at all. A COMMIT or ROLLBACK makes the outcome unknown.
//
// On PostgreSQL it is REPEATABLE READ, or SERIALIZABLE if that is the connections'
// default. After a serialization failure or a deadlock, the handler is run again.
func Tx(ctx context.Context) Querier {
	q, _ := ctx.Value(store.QuerierKey{}).(Querier)
	return q
}

// handlerQuerier passes a handler's statements to its transaction, and notes what they may
// have done to it. The database cannot always be asked: a timeout may close the connection.
type handlerQuerier struct {
	tx        *sql.Tx
	db        *database
	operation string
	// open ends when the handler's time is over, and stops its statements.
	open context.Context
	stop context.CancelFunc

	// running is held while a statement is checked and sent. It guards prepared.
	running  sync.Mutex
	prepared []*sql.Stmt

	mu sync.Mutex
	// mayHaveEscaped says that a statement may have ended the transaction, or run after its end.
	mayHaveEscaped bool
	// loss is the error of a statement that lost to a concurrent transaction. The handler may not pass it on.
	loss error
}

func newHandlerQuerier(ctx context.Context, tx *sql.Tx, db *database, operation string) *handlerQuerier {
	open, stop := context.WithCancel(ctx)
	return &handlerQuerier{tx: tx, db: db, operation: operation, open: open, stop: stop}
}

func (h *handlerQuerier) ExecContext(ctx context.Context, query string, args ...any) (result sql.Result, err error) {
	release := h.send(ctx, query, false, func(ctx context.Context) error {
		result, err = h.tx.ExecContext(ctx, query, args...)
		return err
	})
	release()
	return result, err
}

func (h *handlerQuerier) PrepareContext(ctx context.Context, query string) (stmt *sql.Stmt, err error) {
	// Nothing can be checked before each run of a *sql.Stmt.
	isUnguarded := h.db.isOver != nil
	h.send(ctx, query, isUnguarded, func(ctx context.Context) error {
		stmt, err = h.tx.PrepareContext(ctx, query)
		if err == nil {
			h.prepared = append(h.prepared, stmt)
		}
		return err
	})
	return stmt, err
}

func (h *handlerQuerier) QueryContext(ctx context.Context, query string, args ...any) (rows *sql.Rows, err error) {
	h.send(ctx, query, false, func(ctx context.Context) error {
		rows, err = h.tx.QueryContext(ctx, query, args...) //nolint:rowserrcheck // The handler reads them.
		return err
	})
	return rows, err
}

func (h *handlerQuerier) QueryRowContext(ctx context.Context, query string, args ...any) (row *sql.Row) {
	h.send(ctx, query, false, func(ctx context.Context) error {
		row = h.tx.QueryRowContext(ctx, query, args...)
		return row.Err()
	})
	return row
}

// send calls run with a context that also ends when the handler's time is over.
// release frees that context sooner, for a statement that leaves no rows to read.
func (h *handlerQuerier) send(ctx context.Context, query string, isUnguarded bool, run func(context.Context) error) (release func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(h.open, cancel)
	mayEnd := !staysInTransaction(query)

	h.running.Lock()
	defer h.running.Unlock()
	switch {
	case !h.admit(mayEnd || isUnguarded):
		cancel() // So run fails before it reaches the database.
	case h.db.isOver != nil && h.db.isOver(ctx, h.tx):
		_ = h.tx.Rollback() // So run fails, and so does all that follows.
	case mayEnd:
		h.note(h.giveUpAtomicity(ctx))
	}
	h.note(run(ctx))
	return func() {
		stop()
		cancel()
	}
}

// admit reports whether the handler may still send a statement.
func (h *handlerQuerier) admit(mayEscape bool) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.open.Err() != nil {
		return false
	}
	h.mayHaveEscaped = h.mayHaveEscaped || mayEscape
	return true
}

// giveUpAtomicity writes, in the transaction, that the record is not atomic. That lasts only if the
// handler commits. If the process then dies, the operation becomes unknown rather than released.
func (h *handlerQuerier) giveUpAtomicity(ctx context.Context) error {
	b := backend{h.db}
	found, err := b.Read(ctx, store.Query{Operations: []string{h.operation}})
	r := found.Record(h.operation)
	if err != nil || r == nil || !r.Atomic {
		return err
	}
	r.Atomic = false
	_, err = b.putRecord(ctx, *r, "")
	return err
}

func (h *handlerQuerier) note(err error) {
	if h.db.lostToRival(err) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.loss = err
	}
}

// lossAmong returns the error, among those of the statements and the cause, that lost to a concurrent transaction, or nil.
func (h *handlerQuerier) lossAmong(cause error) error {
	// The cause's methods are the user's code, and may panic.
	_ = guard.Do(func() error {
		h.note(cause)
		return nil
	})
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.loss
}

// close cancels the handler's statements and refuses further ones. It does not wait.
func (h *handlerQuerier) close() (mayHaveEscaped bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stop()
	return h.mayHaveEscaped
}

// awaitStatements returns, after close, when no statement of the handler runs or can start.
func (h *handlerQuerier) awaitStatements() {
	h.running.Lock()
	defer h.running.Unlock()
	for _, stmt := range h.prepared {
		_ = stmt.Close()
	}
}
