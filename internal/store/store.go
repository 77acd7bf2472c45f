// Package store says what an Executor keeps, and how it reads and writes that.
//
// There are four kinds of row. A [Record] is an operation, a [Request] asks for
// consent, an [Event] is a line of history, and an [Entry] is a small value under
// a key, for everything else. A [Backend] holds them and knows no rules: it reads
// a [Snapshot], and applies a [Change] whole or not at all.
//
// Whatever has a JSON tag here is a stored format. A tag never changes, and a
// golden value in the tests pins each one.
package store

import (
	"context"
	"errors"
	"time"
)

// Store is what Config.Store holds. Only a type that embeds [Handle] has its method.
type Store interface{ handle() Handle }

// Handle seals a Backend inside a Store.
type Handle struct {
	backend Backend
	// manualSweeps is set by [WithManualSweeps].
	manualSweeps bool
	// refusesSecrets is set by [WithoutSecrets].
	refusesSecrets bool
}

// NewHandle returns the Store over b.
func NewHandle(b Backend) Handle { return Handle{backend: b} }

func (h Handle) handle() Handle { return h }

// handleOf returns the zero Handle for a nil interface or a nil pointer.
func handleOf(s Store) (h Handle) {
	defer func() { _ = recover() }()
	return s.handle()
}

// BackendOf returns the backend of s, or nil if s is a nil or zero value.
func BackendOf(s Store) Backend { return handleOf(s).backend }

// WithManualSweeps returns s, marked so that an Executor sweeps it only when asked. It is for tests.
func WithManualSweeps(s Store) Store {
	h := handleOf(s)
	h.manualSweeps = true
	return h
}

// HasManualSweeps reports whether s came from [WithManualSweeps].
func HasManualSweeps(s Store) bool { return handleOf(s).manualSweeps }

// WithoutSecrets returns h, marked as a store that would write secrets to disk in clear, and has not been allowed to.
func WithoutSecrets(h Handle) Handle {
	h.refusesSecrets = true
	return h
}

// RefusesSecrets reports whether s came from [WithoutSecrets].
func RefusesSecrets(s Store) bool { return handleOf(s).refusesSecrets }

// Backend holds the rows. Each method is atomic, is safe for concurrent use, and
// sees every write that returned before it began. A write is durable before it
// returns. All times come from one clock, the store's.
//
// A listing that passes over unreadable rows returns the others, with a [*Damaged].
type Backend interface {
	// Read returns the rows that q selects, all as they stood at one moment.
	Read(ctx context.Context, q Query) (Snapshot, error)
	// Apply returns the change with its records and requests as stored. After an
	// error for which [IsRefused] holds, nothing was written. Any other error leaves that open.
	Apply(ctx context.Context, c Change) (Change, error)

	// Unsettled returns a page of the records that are running or unknown, in order of ID.
	Unsettled(ctx context.Context, p Page) ([]Record, error)
	// Pending returns a page of one tenant's pending requests that have not expired, in order of ID.
	Pending(ctx context.Context, p Page) ([]Request, error)
	// ExpiredRequests returns up to limit requests whose time has run out, the earliest first.
	ExpiredRequests(ctx context.Context, limit int) ([]Request, error)
	// Entries returns a page of entries.
	Entries(ctx context.Context, p EntryPage) ([]Entry, error)
	// Quote says where the charge's total stands, and changes nothing.
	Quote(ctx context.Context, c Charge) (Quote, error)

	// Prune removes rows whose time has run out. It returns p.Limit if there may be more.
	Prune(ctx context.Context, p Pruning) (int, error)
	// Erase removes a subject's data, unless it has unsettled operations, which it then returns.
	// No change that names the subject is committed while it runs.
	Erase(ctx context.Context, e Erasure) (unsettled []string, err error)

	// Events returns the selected events, newest first.
	Events(ctx context.Context, s Selection) ([]Event, error)
	// Following returns up to [FollowingPage] events in order of Position, from after that one.
	// No event ever gets a position below one that has been returned.
	Following(ctx context.Context, position int64) ([]Event, error)
	// Hold takes or renews the lease on a subscription, saves the holder's position,
	// and returns the one that is stored. It returns nil if another holder has the lease.
	Hold(ctx context.Context, h Hold) (position *int64, err error)
}

// InProcess is a Backend that neither fails nor blocks, so calls to it need no goroutine of their own.
type InProcess interface {
	// IsIdle reports whether a sweep would find nothing: no record is unsettled, and no row's time has run out.
	IsIdle() bool
}

// The ways in which a [Change] is refused. Each promises that nothing was written.
var (
	ErrConflict   = errors.New("a row has changed since it was read")
	ErrOverBudget = errors.New("a charge would pass its limit")
	ErrFull       = errors.New("the caller has too many open requests")
	ErrErased     = errors.New("the subject has been erased")
)

// IsRefused reports whether err promises that a change was not made.
func IsRefused(err error) bool {
	return errors.Is(err, ErrConflict) || errors.Is(err, ErrOverBudget) || errors.Is(err, ErrFull) || errors.Is(err, ErrErased)
}

// Page selects part of a listing.
type Page struct {
	// Tenant selects one tenant, which may be the empty one, unless AllTenants is set.
	Tenant     string
	AllTenants bool
	// Holder, unless it is empty, selects only the tenant's records with that Holder.
	Holder string
	// SubjectKey and Tool select only the tenant's requests for the subject with that [Key], or
	// of that tool. At most one is set. A store may match a Tool of 256 bytes or more with none.
	SubjectKey, Tool string
	// After is the last ID of the page before. IDs are ordered byte by byte.
	After string
	// Limit is the most rows to return. It is positive.
	Limit int
}

// Table names the rows that [Backend.Prune] removes.
type Table string

const (
	// Records are removed with their keys once they are settled and their TTL has run
	// out, unless an entry Keeps them or their Parent is still there and is no tombstone.
	// One that is done and Permanent stays as a tombstone: see [Record.AsTombstone].
	Records Table = "records"
	// Charges are removed when their window has passed.
	Charges Table = "charges"
	// Events are removed when the retention that they were written with has passed.
	Events Table = "events"
)

// Pruning selects up to Limit rows of a table.
type Pruning struct {
	Table Table
	Limit int
	// Age is the retention of events that were written without one, as those of format 2 were.
	Age time.Duration
}

// Erasure names a subject to erase.
//
// The store deletes its released records and unused requests, and strips its other
// rows: see [Record.Erased], [Request.Erased] and [Entry]. It also writes the entry
// [ErasureKey], without facts, over whatever is there, so that its version grows.
type Erasure struct {
	Tenant, Subject string
	// Events returns the events that record the erasing, given the requests that are
	// deleted and the entries that are stripped. The store strips these events too.
	Events func(withdrawn []Request, stripped []Entry) []Event
	// Remember is the TTL of the entry [ErasureKey].
	Remember time.Duration
	// Scrubbing, unless it is nil, is called when the erasure is committed and the store starts to
	// remove old copies of the rows from its files. That may outlast the caller's context.
	Scrubbing func()
}

// ErasureKey is the key of the entry whose version counts a subject's erasures.
func ErasureKey(subjectKey string) string { return "erased " + subjectKey }

// ErasureTTL is how long an erasure is remembered, which is far longer than any step that it could race.
const ErasureTTL = 30 * 24 * time.Hour

// Hold is a subscriber's claim on its name.
type Hold struct {
	Name, Holder string
	Position     int64
	Lease        time.Duration
}
