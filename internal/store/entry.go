package store

import (
	"errors"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/internal/store/extra"
)

// Entry is a row that belongs to no one record or request, such as a grant.
// Package operation gives entries their meaning.
type Entry struct {
	// Key is printable ASCII.
	Key string
	// Erasing the subject with SubjectKey clears Personal, and leaves Facts.
	SubjectKey      string
	Facts, Personal []byte
	// Version is the one that was read: zero for a new entry, or [AnyVersion].
	Version int64
	// TTL is how long from its writing the entry is left alone by sweeps.
	TTL time.Duration
	// Due is when that ends, and AsOf the store's clock. The store sets both.
	Due, AsOf time.Time
	// Delete makes a change remove the entry.
	Delete bool
}

// AnyVersion writes an entry over whatever is there.
const AnyVersion = -1

// EntryQuery selects entries by one of Keys, Prefix and Due.
type EntryQuery struct {
	// Keys may be empty strings, which match nothing.
	Keys [4]string
	// Prefix selects up to Limit entries in order of key, from after After.
	Prefix, After string
	// Due selects up to Limit entries whose TTL is over.
	Due   bool
	Limit int
}

// Charge reserves an amount for an operation, or gives it back.
type Charge struct {
	extra.Charge
	Operation string
	// Limit refuses the change with [ErrOverBudget] if the total would pass it.
	Limit int64
	// Return gives back what the operation has reserved under Key.
	Return bool
	// IsFact says that the money is spent already, so that nothing can refuse the charge.
	IsFact bool
}

// Fits reports whether the charge may be added to that total.
func (c Charge) Fits(total int64) bool { return c.Amount <= c.Limit-total }

// Quote is where a total stands.
type Quote struct {
	Spent int64
	// RoomIn is how long it is until the charge fits. It is zero if it does now, or never will.
	RoomIn time.Duration
}

// The ways in which a [Change] is refused, besides the conflicts of records and requests. Each promises that nothing was written.
var (
	ErrConflict   = errors.New("an entry has changed since it was read")
	ErrOverBudget = errors.New("a charge would pass its limit")
	ErrFull       = errors.New("the caller has too many open requests")
)

// HolderKey digests whose request r is.
func HolderKey(r approval.Request) string {
	return Key(r.Tenant, fmt.Sprintf("%d:%s%s", len(r.CallerID), r.CallerID, r.Subject))
}
