// Package index keeps the IDs of a memory store in order.
package index

import (
	"cmp"
	"iter"
	"time"

	"github.com/tidwall/btree"
)

// Listing keeps IDs in order within groups, such as tenants, so that a memory
// store reads a page without looking at other rows. It is not safe for
// concurrent use.
type Listing struct{ tree *btree.BTreeG[entry[string]] }

// NewListing returns an empty Listing.
func NewListing() Listing { return Listing{newTree[string]()} }

// Add puts id in the group.
func (l Listing) Add(group, id string) { l.tree.Set(entry[string]{group, id}) }

// Remove takes id out of the group, if it is there.
func (l Listing) Remove(group, id string) { l.tree.Delete(entry[string]{group, id}) }

// After yields the group's IDs that follow id, in order. The loop must not
// change the Listing.
func (l Listing) After(group, id string) iter.Seq[string] {
	return func(yield func(string) bool) {
		l.tree.Ascend(entry[string]{group, id}, func(e entry[string]) bool {
			return e.key == group && (e.id == id || yield(e.id))
		})
	}
}

// Expiry keeps IDs in the order in which they expire, so that a memory store
// prunes without looking at live rows. It is not safe for concurrent use.
type Expiry struct {
	// Times are kept as distances from origin. Compared directly, a mix of times
	// with and without a monotonic reading has no consistent order.
	origin time.Time
	tree   *btree.BTreeG[entry[time.Duration]]
}

// NewExpiry returns an empty Expiry.
func NewExpiry() Expiry { return Expiry{time.Now(), newTree[time.Duration]()} }

// Add notes that id expires at end.
func (e Expiry) Add(end time.Time, id string) {
	e.tree.Set(entry[time.Duration]{end.Sub(e.origin), id})
}

// Remove undoes the Add that had the same arguments, if there was one.
func (e Expiry) Remove(end time.Time, id string) {
	e.tree.Delete(entry[time.Duration]{end.Sub(e.origin), id})
}

// First returns the ID that expires first, or false if there is none.
func (e Expiry) First() (string, bool) {
	first, ok := e.tree.Min()
	return first.id, ok
}

type entry[K cmp.Ordered] struct {
	key K
	id  string
}

func newTree[K cmp.Ordered]() *btree.BTreeG[entry[K]] {
	return btree.NewBTreeGOptions(func(a, b entry[K]) bool {
		return a.key < b.key || a.key == b.key && a.id < b.id
	}, btree.Options{NoLocks: true})
}

// All yields the IDs in the order in which they expire. The loop must not change the Expiry.
func (e Expiry) All() iter.Seq[string] {
	return func(yield func(string) bool) { e.tree.Scan(func(e entry[time.Duration]) bool { return yield(e.id) }) }
}
