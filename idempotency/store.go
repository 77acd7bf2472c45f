package idempotency

import (
	"context"
	"errors"
)

// ErrConflict is a store's answer to a write that lost a race. It promises that
// nothing was written. Any other error leaves open whether the write happened.
var ErrConflict = errors.New("idempotency: the record conflicts with what is stored")

// Store keeps operation records. Every method is atomic, safe for concurrent
// use, and sees every write that returned before it began. A write must be
// durable before it returns: one that is lost permits a second effect.
//
// A store holds two invariants, and refuses with [ErrConflict] a write that
// would break either:
//
//   - no key is in the Keys of two records;
//   - no two Open records have the same Intent.
//
// All times come from one clock, the store's, and every record that it returns
// has AsOf set. Package storetest checks an implementation.
type Store interface {
	// Claim stores a new record at Version 1, and returns it as stored. An ID
	// that is taken is a conflict.
	Claim(ctx context.Context, r Record) (Record, error)

	// Get returns the records that match any field of q, each once, in any
	// order, and all as they stood at one moment. To find none is no error.
	Get(ctx context.Context, q Query) ([]Record, error)

	// Swap replaces the record r.ID, its Keys included, if the stored Version
	// is r.Version, and returns it as stored. Another version, or no such
	// record, is a conflict.
	Swap(ctx context.Context, r Record) (Record, error)

	// List returns a page of the records that are not settled, in order of ID.
	List(ctx context.Context, p Page) ([]Record, error)

	// Prune removes up to limit settled records whose TTL has run out, with
	// their keys, and returns how many. One that is Done and Permanent stays as
	// a tombstone, never to be pruned again: Tombstone is set, Version grows,
	// and Open, Role, Scopes, Arguments, Output, Content and Note are cleared.
	Prune(ctx context.Context, limit int) (int, error)
}

// Query selects up to three records. An empty field matches nothing.
type Query struct {
	ID string
	// Key matches the record that has it among its Keys.
	Key string
	// Intent matches the Open record with that intent.
	Intent string
}

// Page selects part of a listing.
type Page struct {
	// Tenant selects one tenant, which may be the empty one, unless AllTenants is set.
	Tenant     string
	AllTenants bool
	// After is the last ID of the page before. IDs are ordered byte by byte.
	After string
	// Limit is the most records to return. It is positive.
	Limit int
}
