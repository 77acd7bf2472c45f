package store

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"time"

	"github.com/toolcontract/toolcontract/history"
)

// Event is an event as it is stored.
type Event struct {
	history.Event
	// Retention is how long the event is kept from its writing. It is not read back.
	// An event without one is kept for the Age of whoever prunes.
	Retention time.Duration

	// The store sets the rest.
	Place Place
	// SubjectKey still leads to the event once its subject is erased.
	SubjectKey string
	// Position is its place in the order of delivery.
	Position int64
}

// FollowingPage is the most events that a subscriber reads at once.
const FollowingPage = 100

// Place orders events by their time in microseconds, and then by a counter.
type Place struct{ Time, Number int64 }

// ID returns the ID of the event at p.
func (p Place) ID() string { return fmt.Sprintf("%016x%016x", p.Time, p.Number) }

// ParsePlace undoes [Place.ID].
func ParsePlace(id string) (p Place, ok bool) {
	_, err := fmt.Sscanf(id, "%16x%16x", &p.Time, &p.Number)
	return p, err == nil && p.ID() == id
}

// Index names a way to find events.
type Index int

// The indexes.
const (
	ByTenant Index = iota
	BySubject
	ByConversation
	ByOperation
	ByApproval
	IndexCount
)

// Key digests a tenant's name for something, which may be too long for an index.
// It is stored, so it never changes. An empty name has no key.
func Key(tenant, name string) string {
	if name == "" {
		return ""
	}
	text := strconv.AppendInt(make([]byte, 0, 128), int64(len(tenant)), 10)
	text = append(text, ':')
	text = append(text, tenant...)
	text = append(text, name...)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// TenantKey is the key of all a tenant's events.
func TenantKey(tenant string) string { return Key(tenant, "*") }

// Keys returns an event's key in each index, or "" where it has none.
func Keys(e history.Event) [IndexCount]string {
	return [...]string{TenantKey(e.Tenant), Key(e.Tenant, e.Subject), Key(e.Tenant, e.Conversation), Key(e.Tenant, e.Operation), Key(e.Tenant, e.Approval)}
}

// Selection is a page of the events with one key.
type Selection struct {
	Index Index
	Key   string
	// Before excludes its own place, and From, in microseconds, includes its own time.
	Before Place
	From   int64
	Limit  int
	// Tool and CallerID, unless they are empty, let a store leave out the events of others.
	Tool, CallerID string
}
