package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// Transactor is a Backend whose transactions an atomic tool can share.
type Transactor interface {
	// Begin starts a transaction, which is rolled back when ctx ends.
	Begin(ctx context.Context, b Beginning) (Tx, error)
}

// Beginning says what an atomic tool's transaction is for.
type Beginning struct {
	// Operation is the ID of the running record. If the handler commits by itself, that
	// record stops being Atomic in the same commit, so that a crash leaves it unknown.
	Operation string
	// IsRerun says that the handler has met [ErrTxConflict]. A waiter's change to the record is
	// one cause of that, so such changes are now held up until the transaction ends.
	IsRerun bool
	// Limit is how long the client may be silent before a server ends the transaction.
	Limit time.Duration
}

// Tx is an atomic tool's transaction. It loses no update to another transaction.
type Tx interface {
	Querier() Querier
	// Commit applies the change, and commits it with the tool's own work.
	// Its error may be [ErrTxEnded] or [ErrTxConflict]. Any other leaves open whether it committed.
	Commit(ctx context.Context, c Commit) (Change, error)
	// Rollback ends the transaction of a handler that has failed with the cause, or is still
	// running. It returns [ErrTxEnded] or [ErrTxConflict], or else nil: nothing was committed.
	Rollback(ctx context.Context, cause error) error
}

// Commit is the change that ends an atomic tool's transaction.
type Commit struct {
	Change
	// Redo is given the first record as it stands, if that has changed and is still
	// running. It returns the change to make instead, or false.
	Redo func(Record) (Change, bool)
}

// ErrTxEnded says that a transaction ended under its handler, whose later statements may have been committed.
var ErrTxEnded = errors.New("the transaction was ended by a statement of the handler")

// ErrTxConflict says that a transaction lost to a concurrent one. It was rolled back, so its handler may run again.
var ErrTxConflict = errors.New("the transaction conflicted with another")

// Querier is sqlstore.Querier.
type Querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// QuerierKey is the context key of the running handler's [Querier].
type QuerierKey struct{}
