package idempotency

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/internal/store/index"
)

// NewMemory returns a store that lives in this process. When the process ends
// it forgets every operation, and a retry may then repeat an effect.
func NewMemory() Store {
	return &memory{
		records:   map[string]*Record{},
		keys:      map[string]*Record{},
		open:      map[string]*Record{},
		unsettled: index.NewListing(),
		byTenant:  index.NewListing(),
		bySubject: index.NewListing(),
		prunable:  index.NewExpiry(),
	}
}

type memory struct {
	mu        sync.Mutex
	records   map[string]*Record // by ID
	keys      map[string]*Record
	open      map[string]*Record // by Intent
	unsettled index.Listing      // the unsettled records, all in the group ""
	byTenant  index.Listing      // the same records, grouped by tenant
	bySubject index.Listing      // the records that have a subject
	prunable  index.Expiry       // the settled records, apart from tombstones
}

func (m *memory) Claim(ctx context.Context, r Record) (Record, error) {
	r.Version = 0
	return m.write(ctx, r, false)
}

func (m *memory) Swap(ctx context.Context, r Record) (Record, error) {
	return m.write(ctx, r, true)
}

func (m *memory) write(ctx context.Context, r Record, replace bool) (Record, error) {
	if err := ctx.Err(); err != nil {
		return Record{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	stored := m.records[r.ID]
	if (stored != nil) != replace || replace && stored.Version != r.Version {
		return Record{}, ErrConflict
	}
	if !replace {
		stored = new(Record)
	}
	// A swap usually keeps the keys or appends one, so only the rest is indexed.
	kept := commonPrefix(stored.Keys, r.Keys)
	taken := func(holder *Record) bool { return holder != nil && holder != stored }
	if r.Open && taken(m.open[r.Intent]) || slices.ContainsFunc(r.Keys[kept:], func(key string) bool { return taken(m.keys[key]) }) {
		return Record{}, ErrConflict
	}
	r.Version++
	r.AsOf = time.Now()
	if r.Since.IsZero() {
		r.Since = r.AsOf
	}
	if replace {
		m.remove(stored)
	}
	if kept < len(stored.Keys) {
		m.removeKeys(stored)
		kept = 0
	}
	for _, key := range r.Keys[kept:] {
		m.keys[key] = stored
	}
	*stored = r.clone()
	m.add(stored)
	return r, nil
}

// commonPrefix counts the keys with which both lists begin.
func commonPrefix(a, b []string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// add puts r in every index but that of keys.
func (m *memory) add(r *Record) {
	m.records[r.ID] = r
	if r.Subject != "" {
		m.bySubject.Add(r.Subject, r.ID)
	}
	if r.Open {
		m.open[r.Intent] = r
	}
	if !r.Settled() {
		m.unsettled.Add("", r.ID)
		m.byTenant.Add(r.Tenant, r.ID)
	} else if !r.Tombstone {
		m.prunable.Add(r.Since.Add(r.TTL), r.ID)
	}
}

// remove undoes add.
func (m *memory) remove(r *Record) {
	delete(m.records, r.ID)
	m.bySubject.Remove(r.Subject, r.ID)
	if r.Open {
		delete(m.open, r.Intent)
	}
	if !r.Settled() {
		m.unsettled.Remove("", r.ID)
		m.byTenant.Remove(r.Tenant, r.ID)
	} else {
		m.prunable.Remove(r.Since.Add(r.TTL), r.ID)
	}
}

func (m *memory) removeKeys(r *Record) {
	for _, key := range r.Keys {
		delete(m.keys, key)
	}
}

func (m *memory) Get(ctx context.Context, q Query) ([]Record, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	var found []Record
	matches := [...]*Record{m.records[q.ID], m.keys[q.Key], m.open[q.Intent]}
	for i, r := range matches {
		if r != nil && !slices.Contains(matches[:i], r) {
			found = append(found, r.read())
		}
	}
	return found, nil
}

func (m *memory) List(ctx context.Context, p Page) ([]Record, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	ids := m.byTenant.After(p.Tenant, p.After)
	if p.AllTenants {
		ids = m.unsettled.After("", p.After)
	}
	var page []Record
	for id := range ids {
		if len(page) >= p.Limit {
			break
		}
		page = append(page, m.records[id].read())
	}
	return page, nil
}

func (m *memory) Prune(ctx context.Context, limit int) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	pruned := 0
	for now := time.Now(); pruned < limit; pruned++ {
		id, ok := m.prunable.First()
		r := m.records[id]
		if !ok || now.Before(r.Since.Add(r.TTL)) {
			break
		}
		m.remove(r)
		if r.State != Done || !r.Permanent {
			m.removeKeys(r)
			continue
		}
		r.Tombstone, r.Open = true, false
		r.Role, r.Scopes, r.Arguments, r.Output, r.Content, r.Note = "", nil, nil, nil, nil, ""
		r.Version++
		m.add(r)
	}
	return pruned, nil
}

// read returns a copy of r that shares nothing with it, as of now.
func (r *Record) read() Record {
	c := r.clone()
	c.AsOf = time.Now()
	return c
}

// OfSubject and the methods below serve the memory form of Config.Store.
func (m *memory) OfSubject(tenant, subject string) (found []Record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for id := range m.bySubject.After(subject, "") {
		if r := m.records[id]; r.Tenant == tenant {
			found = append(found, r.read())
		}
	}
	return found
}

func (m *memory) Delete(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r := m.records[id]; r != nil {
		m.remove(r)
		m.removeKeys(r)
	}
}
