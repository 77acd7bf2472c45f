package idempotency

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// NewMemory returns a store that lives in this process. When the process ends
// it forgets every operation, and a retry may then repeat an effect.
func NewMemory() Store {
	return &memory{
		records:   map[string]*Record{},
		keys:      map[string]*Record{},
		open:      map[string]*Record{},
		unsettled: map[string]*Record{},
	}
}

type memory struct {
	mu        sync.Mutex
	records   map[string]*Record // by ID
	keys      map[string]*Record
	open      map[string]*Record // by Intent
	unsettled map[string]*Record // by ID
	// due holds IDs that the last scan found expired, so that pruning in many
	// small batches still reads each record once.
	due []string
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
	old := m.records[r.ID]
	if (old != nil) != replace || replace && old.Version != r.Version {
		return Record{}, ErrConflict
	}
	other := func(holder *Record) bool { return holder != nil && holder != old }
	if r.Open && other(m.open[r.Intent]) || slices.ContainsFunc(r.Keys, func(key string) bool { return other(m.keys[key]) }) {
		return Record{}, ErrConflict
	}
	r.Version++
	r.AsOf = time.Now()
	if r.Since.IsZero() {
		r.Since = r.AsOf
	}
	if replace {
		m.remove(old)
	}
	m.add(new(r.clone()))
	return r, nil
}

func (m *memory) add(r *Record) {
	m.records[r.ID] = r
	for _, key := range r.Keys {
		m.keys[key] = r
	}
	if r.Open {
		m.open[r.Intent] = r
	}
	if !r.Settled() {
		m.unsettled[r.ID] = r
	}
}

func (m *memory) remove(r *Record) {
	delete(m.records, r.ID)
	for _, key := range r.Keys {
		delete(m.keys, key)
	}
	if r.Open {
		delete(m.open, r.Intent)
	}
	delete(m.unsettled, r.ID)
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
	var page []Record
	for _, id := range slices.Sorted(maps.Keys(m.unsettled)) {
		if r := m.unsettled[id]; len(page) < p.Limit && id > p.After && (p.AllTenants || r.Tenant == p.Tenant) {
			page = append(page, r.read())
		}
	}
	return page, nil
}

func (m *memory) Prune(ctx context.Context, limit int) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	pruned := m.pruneDue(now, limit)
	if pruned < limit {
		m.due = nil
		for id, r := range m.records {
			if r.prunable(now) {
				m.due = append(m.due, id)
			}
		}
		pruned += m.pruneDue(now, limit-pruned)
	}
	return pruned, nil
}

func (m *memory) pruneDue(now time.Time, limit int) (pruned int) {
	for ; len(m.due) > 0 && pruned < limit; m.due = m.due[1:] {
		r := m.records[m.due[0]]
		if r == nil || !r.prunable(now) {
			continue
		}
		pruned++
		m.remove(r)
		if r.State == Done && r.Permanent {
			r.Tombstone, r.Open = true, false
			r.Role, r.Scopes, r.Arguments, r.Output, r.Content, r.Note = "", nil, nil, nil, nil, ""
			r.Version++
			m.add(r)
		}
	}
	if len(m.due) == 0 {
		m.due = nil
	}
	return pruned
}

func (r *Record) prunable(now time.Time) bool {
	return r.Settled() && !r.Tombstone && !now.Before(r.Since.Add(r.TTL))
}

func (r *Record) read() Record {
	c := r.clone()
	c.AsOf = time.Now()
	return c
}
