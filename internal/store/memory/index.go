package memory

import (
	"cmp"
	"iter"
	"time"

	"github.com/tidwall/btree"
)

// listing keeps IDs in order within groups, such as tenants, so that a memory
// store reads a page without looking at other rows. It is not safe for
// concurrent use.
type listing struct{ tree *btree.BTreeG[item[string]] }

// newListing returns an empty listing.
func newListing() listing { return listing{newTree[string]()} }

// Add puts id in the group.
func (l listing) Add(group, id string) { l.tree.Set(item[string]{group, id}) }

// Remove takes id out of the group, if it is there.
func (l listing) Remove(group, id string) { l.tree.Delete(item[string]{group, id}) }

// IsEmpty reports whether no group has an ID.
func (l listing) IsEmpty() bool { return l.tree.Len() == 0 }

// After yields the group's IDs that follow id, in order. The loop must not
// change the listing.
func (l listing) After(group, id string) iter.Seq[string] {
	return func(yield func(string) bool) {
		l.tree.Ascend(item[string]{group, id}, func(e item[string]) bool {
			return e.key == group && (e.id == id || yield(e.id))
		})
	}
}

// expiry keeps IDs in the order in which they expire, so that a memory store
// prunes without looking at live rows. It is not safe for concurrent use.
type expiry struct {
	// Times are kept as distances from origin. Compared directly, a mix of times
	// with and without a monotonic reading has no consistent order.
	origin time.Time
	tree   *btree.BTreeG[item[time.Duration]]
}

// newExpiry returns an empty expiry.
func newExpiry() expiry { return expiry{time.Now(), newTree[time.Duration]()} }

// Add notes that id expires at end.
func (e expiry) Add(end time.Time, id string) {
	e.tree.Set(item[time.Duration]{end.Sub(e.origin), id})
}

// Remove undoes the Add that had the same arguments, if there was one.
func (e expiry) Remove(end time.Time, id string) {
	e.tree.Delete(item[time.Duration]{end.Sub(e.origin), id})
}

// First returns the ID that expires first, or false if there is none.
func (e expiry) First() (string, bool) {
	first, ok := e.tree.Min()
	return first.id, ok
}

// HasDue reports whether any ID has expired by now.
func (e expiry) HasDue(now time.Time) bool {
	first, ok := e.tree.Min()
	return ok && first.key <= now.Sub(e.origin)
}

type item[K cmp.Ordered] struct {
	key K
	id  string
}

func newTree[K cmp.Ordered]() *btree.BTreeG[item[K]] {
	return btree.NewBTreeGOptions(func(a, b item[K]) bool {
		return a.key < b.key || a.key == b.key && a.id < b.id
	}, btree.Options{NoLocks: true})
}

// All yields the IDs in the order in which they expire. The loop must not change the expiry.
func (e expiry) All() iter.Seq[string] {
	return func(yield func(string) bool) { e.tree.Scan(func(e item[time.Duration]) bool { return yield(e.id) }) }
}

// Until yields the IDs that have expired by now, the earliest first. The loop must not change the expiry.
func (e expiry) Until(now time.Time) iter.Seq[string] {
	return func(yield func(string) bool) {
		latest := now.Sub(e.origin)
		e.tree.Scan(func(i item[time.Duration]) bool { return i.key <= latest && yield(i.id) })
	}
}
