package approval

import (
	"context"
	"errors"
)

var (
	// ErrConflict is a store's answer to a write that lost a race. It promises
	// that nothing was written. Any other error leaves that open.
	ErrConflict = errors.New("approval: the request conflicts with what is stored")
	// ErrNotFound is a store's answer when it has no such request.
	ErrNotFound = errors.New("approval: no such request")
)

// Store keeps at most one request for each Intent. Every method is atomic, safe
// for concurrent use, and sees every write that returned before it began. A
// write must be durable before it returns.
//
// All times come from one clock, the store's, and every request that it returns
// has AsOf set. Package storetest checks an implementation.
type Store interface {
	// Create stores the first request of its Intent at Version 1, and returns it
	// as stored. An Intent or an ID that is taken is a conflict.
	Create(ctx context.Context, r Request) (Request, error)

	// Get returns the request that q selects, expired or not, or [ErrNotFound].
	Get(ctx context.Context, q Query) (Request, error)

	// Swap replaces the request with that id by r, if its Version is r.Version,
	// and returns r as stored. r has the same Intent, and a new ID if it takes
	// the place of a request that is void. Another version, or no such request,
	// is a conflict.
	Swap(ctx context.Context, id string, r Request) (Request, error)

	// List returns a page of one tenant's pending requests that have not
	// expired, in order of ID.
	List(ctx context.Context, p Page) ([]Request, error)

	// Prune removes up to limit expired requests, and returns how many.
	Prune(ctx context.Context, limit int) (int, error)
}

// Query selects a request by exactly one of its fields.
type Query struct {
	ID, Intent string
}

// Page selects part of a listing.
type Page struct {
	Tenant string
	// After is the last ID of the page before. IDs are ordered byte by byte.
	After string
	// Limit is the most requests to return. It is positive.
	Limit int
}
