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
	Begin(ctx context.Context, limit time.Duration) (Tx, error)
}

// Tx is an atomic tool's transaction.
type Tx interface {
	Querier() Querier
	// Commit applies the change, and commits it with the tool's own work.
	Commit(ctx context.Context, c Commit) (Change, error)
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

// Querier is sqlstore.Querier.
type Querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// QuerierKey is the context key of the running handler's [Querier].
type QuerierKey struct{}
