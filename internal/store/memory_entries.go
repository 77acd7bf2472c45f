package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/internal/store/index"
)

// memoryEntries are the entries of a memory store. They need the store's lock.
type memoryEntries struct {
	byKey          map[string]Entry
	keys, subjects index.Listing
	due            index.Expiry
}

func newMemoryEntries() memoryEntries {
	return memoryEntries{map[string]Entry{}, index.NewListing(), index.NewListing(), index.NewExpiry()}
}

func (m *memoryEntries) conflicts(e Entry) bool {
	old, exists := m.byKey[e.Key]
	return exists && e.Version != AnyVersion && e.Version != old.Version || !exists && e.Delete
}

func (m *memoryEntries) put(e Entry) {
	old := m.byKey[e.Key]
	delete(m.byKey, e.Key)
	m.keys.Remove("", e.Key)
	m.subjects.Remove(old.SubjectKey, e.Key)
	m.due.Remove(old.Due, e.Key)
	if e.Delete {
		return
	}
	e.Version, e.Due = old.Version+1, time.Now().Add(e.TTL)
	m.byKey[e.Key] = e
	m.keys.Add("", e.Key)
	m.due.Add(e.Due, e.Key)
	if e.SubjectKey != "" {
		m.subjects.Add(e.SubjectKey, e.Key)
	}
}

// strip returns the subject's entries, without their personal part.
func (m *memoryEntries) strip(subjectKey string) (stripped []Entry) {
	for _, key := range slices.Collect(m.subjects.After(subjectKey, "")) {
		e := m.byKey[key]
		e.SubjectKey, e.Personal, e.TTL, e.AsOf = "", nil, time.Until(e.Due), time.Now()
		m.put(e)
		stripped = append(stripped, e)
	}
	return stripped
}

func (m *memory) Entries(ctx context.Context, q EntryQuery) (found []Entry, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	keys, now := slices.Values(q.Keys[:]), time.Now()
	if q.Due {
		keys = m.entries.due.All()
	} else if q.Prefix != "" {
		keys = m.entries.keys.After("", max(q.Prefix, q.After))
	}
	for key := range keys {
		e, exists := m.entries.byKey[key]
		if q.Limit > 0 && len(found) == q.Limit || q.Due && now.Before(e.Due) || !strings.HasPrefix(key, q.Prefix) {
			break
		}
		if e.AsOf = now; exists {
			found = append(found, e)
		}
	}
	return found, ctx.Err()
}
