package approval

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

// NewMemory returns a store that lives in this process. When the process ends,
// calls that were approved and not yet run must be approved again.
func NewMemory() Store {
	return &memory{requests: map[string]Request{}, ids: map[string]string{}}
}

type memory struct {
	mu       sync.Mutex
	requests map[string]Request // by ID
	ids      map[string]string  // by Intent
}

func (m *memory) Create(ctx context.Context, r Request) (Request, error) {
	if err := ctx.Err(); err != nil {
		return Request{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	_, idTaken := m.requests[r.ID]
	if _, intentTaken := m.ids[r.Intent]; idTaken || intentTaken {
		return Request{}, ErrConflict
	}
	r.Version = 0
	return m.put(r), nil
}

func (m *memory) Swap(ctx context.Context, id string, r Request) (Request, error) {
	if err := ctx.Err(); err != nil {
		return Request{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	_, idTaken := m.requests[r.ID]
	if old, ok := m.requests[id]; !ok || old.Version != r.Version || idTaken && r.ID != id {
		return Request{}, ErrConflict
	}
	delete(m.requests, id)
	return m.put(r), nil
}

func (m *memory) put(r Request) Request {
	r.Version++
	r.AsOf = time.Now()
	if r.Since.IsZero() {
		r.Since = r.AsOf
	}
	m.requests[r.ID], m.ids[r.Intent] = r.read(), r.ID
	return r
}

func (m *memory) Get(ctx context.Context, q Query) (Request, error) {
	if err := ctx.Err(); err != nil {
		return Request{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	r, ok := m.requests[cmp.Or(q.ID, m.ids[q.Intent])]
	if !ok {
		return Request{}, ErrNotFound
	}
	return r.read(), nil
}

func (m *memory) List(ctx context.Context, p Page) ([]Request, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	var page []Request
	for id, r := range m.requests {
		if r.State == Pending && r.Tenant == p.Tenant && id > p.After {
			if r = r.read(); !r.Expired() {
				page = append(page, r)
			}
		}
	}
	slices.SortFunc(page, func(a, b Request) int { return cmp.Compare(a.ID, b.ID) })
	return page[:min(len(page), p.Limit)], nil
}

func (m *memory) Prune(ctx context.Context, limit int) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	pruned, now := 0, time.Now()
	for id, r := range m.requests {
		if pruned == limit {
			break
		}
		if r.AsOf = now; r.Expired() {
			delete(m.requests, id)
			delete(m.ids, r.Intent)
			pruned++
		}
	}
	return pruned, nil
}

// read returns a copy of r that shares nothing with it, as of now.
func (r Request) read() Request {
	r.Arguments, r.AsOf = bytes.Clone(r.Arguments), time.Now()
	return r
}
