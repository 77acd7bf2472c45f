package store

import "time"

// Entry is a row that belongs to no one record or request, such as a grant.
// The package that writes an entry gives it its meaning.
type Entry struct {
	// Key is printable ASCII, without '~'.
	Key string
	// Erasing the subject with SubjectKey clears Personal and SubjectKey, and leaves Facts.
	SubjectKey      string
	Facts, Personal []byte
	// Keeps is the ID of a record that is not pruned while the entry is there.
	Keeps string
	// Version is the one that was read: zero for an entry that must be new, or [AnyVersion].
	Version int64
	// TTL is how long from its writing the entry is left alone by sweeps.
	TTL time.Duration
	// Due is when that ends, and AsOf the store's clock. The store sets both.
	Due, AsOf time.Time
	// Uses is the sum of the counts of each [Use] so far. No other write changes it.
	Uses int64
	// Delete makes a change remove the entry.
	Delete bool
}

// Use adds Count to an entry's Uses, and leaves its version as it is, so that uses do not conflict
// with each other. It is a conflict if the entry no longer has Version, or if its Uses would pass Most.
type Use struct {
	Key                  string
	Version, Count, Most int64
}

// AnyVersion writes an entry over whatever is there.
const AnyVersion = -1

// EntryPage selects up to Limit entries, by either Prefix or Due.
type EntryPage struct {
	// Prefix selects the entries whose keys start with it, in order of key, from after After.
	Prefix, After string
	// Due selects the entries whose TTL is over, the earliest first.
	Due   bool
	Limit int
}
