package memory

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/internal/store"
)

// entries need the store's lock.
type entries struct {
	byKey map[string]store.Entry
	// keys has all the keys, in the group "". byKept groups them by the record that they keep.
	keys, bySubject, byKept listing
	due                     expiry
}

func newEntries() entries {
	return entries{byKey: map[string]store.Entry{}, keys: newListing(), bySubject: newListing(), byKept: newListing(), due: newExpiry()}
}

func (t *entries) read(q store.Query, now time.Time) (found []store.Entry) {
	keys := q.Entries
	if q.Prefix != "" {
		keys = slices.AppendSeq(slices.Clip(keys), t.withPrefix(q.Prefix, ""))
	}
	seen := map[string]bool{}
	for _, key := range keys {
		if e, exists := t.byKey[key]; exists && !seen[key] {
			seen[key] = true
			found = append(found, entryAsOf(e, now))
		}
	}
	return found
}

// entryAsOf returns a copy that shares no bytes with e.
func entryAsOf(e store.Entry, now time.Time) store.Entry {
	e.Facts, e.Personal = bytes.Clone(e.Facts), bytes.Clone(e.Personal)
	e.AsOf = now
	return e
}

// withPrefix yields the keys that start with the prefix and follow after, in order.
func (t *entries) withPrefix(prefix, after string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if _, exists := t.byKey[prefix]; exists && after < prefix && !yield(prefix) {
			return
		}
		for key := range t.keys.After("", max(prefix, after)) {
			if !strings.HasPrefix(key, prefix) || !yield(key) {
				return
			}
		}
	}
}

func (t *entries) conflicts(e store.Entry) bool {
	return e.Version != store.AnyVersion && e.Version != t.byKey[e.Key].Version
}

func (t *entries) refusesUse(u store.Use) bool {
	e, exists := t.byKey[u.Key]
	return !exists || e.Version != u.Version || e.Uses+u.Count > u.Most
}

func (t *entries) use(u store.Use) {
	e := t.byKey[u.Key]
	e.Uses += u.Count
	t.byKey[u.Key] = e
}

// keeps reports whether any entry keeps the record.
func (t *entries) keeps(id string) bool {
	for range t.byKept.After(id, "") {
		return true
	}
	return false
}

func (t *entries) put(e store.Entry, now time.Time) {
	old, exists := t.byKey[e.Key]
	if exists {
		delete(t.byKey, e.Key)
		t.keys.Remove("", e.Key)
		t.bySubject.Remove(old.SubjectKey, e.Key)
		t.byKept.Remove(old.Keeps, e.Key)
		t.due.Remove(old.Due, e.Key)
	}
	if e.Delete {
		return
	}
	e.Version, e.Uses = old.Version+1, old.Uses
	e.Due, e.TTL = now.Add(e.TTL), 0
	t.byKey[e.Key] = entryAsOf(e, now)
	t.keys.Add("", e.Key)
	t.due.Add(e.Due, e.Key)
	if e.SubjectKey != "" {
		t.bySubject.Add(e.SubjectKey, e.Key)
	}
	if e.Keeps != "" {
		t.byKept.Add(e.Keeps, e.Key)
	}
}

// strip returns the subject's entries, without their personal part.
func (t *entries) strip(subjectKey string, now time.Time) (stripped []store.Entry) {
	for _, key := range slices.Collect(t.bySubject.After(subjectKey, "")) {
		e := t.byKey[key]
		e.SubjectKey, e.Personal = "", nil
		e.TTL, e.AsOf = e.Due.Sub(now), now
		t.put(e, now)
		stripped = append(stripped, entryAsOf(t.byKey[key], now))
	}
	return stripped
}

func (b *backend) Entries(ctx context.Context, p store.EntryPage) (page []store.Entry, _ error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	keys := b.entries.withPrefix(p.Prefix, p.After)
	if p.Due {
		keys = b.entries.due.Until(now)
	}
	for key := range keys {
		if len(page) >= p.Limit {
			break
		}
		page = append(page, entryAsOf(b.entries.byKey[key], now))
	}
	return page, ctx.Err()
}
