// Package store says what Config.Store is, and has its memory form.
//
// A [Backend] knows no rules. It applies a [Change] whole or not at all, and
// keeps events in order.
package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
)

// Store is sealed, so that [Backend] can grow.
type Store interface {
	open(context.Context) (Backend, error)
}

// Opener makes a Store of the type that embeds it.
type Opener struct {
	prepare *func(context.Context) (Backend, error) // A pointer, so that the embedding type stays comparable.
}

// NewOpener returns an Opener whose backend is made by prepare, when an Executor first needs it.
func NewOpener(prepare func(context.Context) (Backend, error)) Opener { return Opener{&prepare} }

func (o Opener) open(ctx context.Context) (Backend, error) { return (*o.prepare)(ctx) }

// Open returns the backend of s, after any migration that it needs. A Store that was never opened is an error.
func Open(ctx context.Context, s Store) (b Backend, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it is a nil or zero value: make it with NewMemoryStore or package sqlstore")
		}
	}()
	return s.open(ctx)
}

// Backend holds operations, requests and events. Its methods are atomic and safe for concurrent use.
type Backend interface {
	// Operations and Approvals are for reading and for pruning operations. Other writes go through Apply.
	Operations() idempotency.Store
	Approvals() approval.Store
	// Apply returns the change with its rows as stored. If a row has changed
	// since it was read, the error is its package's ErrConflict.
	Apply(ctx context.Context, c Change) (Change, error)
	// ExpiredRequests returns up to limit requests whose time has run out.
	ExpiredRequests(ctx context.Context, limit int) ([]approval.Request, error)
	// Entries returns the selected entries.
	Entries(ctx context.Context, q EntryQuery) ([]Entry, error)
	// Quote says where the charge's total stands, and changes nothing.
	Quote(ctx context.Context, c Charge) (Quote, error)
	// PruneCharges removes expired charges. It returns limit if there may be more.
	PruneCharges(ctx context.Context, limit int) (int, error)
	// Erase removes a subject's data, unless it has unsettled operations, which it then returns.
	Erase(ctx context.Context, e Erasure) (unsettled []string, err error)

	// Events returns the selected events, newest first.
	Events(ctx context.Context, s Selection) ([]Event, error)
	// PruneEvents removes old events, and counts them.
	PruneEvents(ctx context.Context, p Pruning) (int, error)
	// Following returns up to [FollowingPage] events in order of Position, from after that one.
	// No event ever gets a position below one that has been returned.
	Following(ctx context.Context, position int64) ([]Event, error)
	// Hold takes or renews the lease on a subscription, saves the holder's position,
	// and returns the one that is stored. It returns nil if another holder has the lease.
	Hold(ctx context.Context, h Hold) (position *int64, err error)
}

// FollowingPage is the most events that a subscriber reads at once.
const FollowingPage = 100

// Pruning selects up to Limit events that are older than Age.
type Pruning struct {
	Age   time.Duration
	Limit int
}

// Change is what one transaction writes.
type Change struct {
	// Records are claimed if their Version is zero, and otherwise swapped. Only
	// the first may take a key or open an intent.
	Records  []idempotency.Record
	Requests []RequestChange
	// Entries have different keys, and so have Charges.
	Entries []Entry
	Charges []Charge
	// Events get their ID and Time from the store.
	Events []history.Event
	// Redo is for [Tx.Commit]. If the first record has changed, it is given that
	// record, and returns the change to make instead, or false.
	Redo func(idempotency.Record) (Change, bool)
}

// RequestChange creates a request if ID is empty. Otherwise it replaces or deletes the one with that ID.
type RequestChange struct {
	ID      string
	Request approval.Request
	Delete  bool
	// Most, if it is not zero, refuses the change with [ErrFull] if the request's
	// holder would then have more that are unused and have not expired.
	Most int
}

// Erasure names a subject, and the events that record its erasing.
type Erasure struct {
	Tenant, Subject string
	// Events returns them, given the unused requests that are deleted and the
	// entries that are stripped. The store strips the events too.
	Events func(withdrawn []approval.Request, stripped []Entry) []history.Event
}

// Hold is a subscriber's claim on its name.
type Hold struct {
	Name, Holder string
	Position     int64
	Lease        time.Duration
}

// Transactor is a Backend whose transactions an atomic tool can share.
type Transactor interface {
	// Begin starts a transaction, which is rolled back when ctx ends.
	Begin(ctx context.Context, limit time.Duration) (Tx, error)
}

// Tx is an atomic tool's transaction.
type Tx interface {
	Querier() Querier
	// Commit applies the change, and commits it with the tool's own work.
	Commit(ctx context.Context, c Change) (Change, error)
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
