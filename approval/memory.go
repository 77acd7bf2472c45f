package approval

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/internal/store/index"
)

// NewMemory returns a store that lives in this process. When the process ends,
// calls that were approved and not yet run must be approved again.
func NewMemory() Store {
	return &memory{requests: map[string]Request{}, ids: map[string]string{}, pending: index.NewListing(), bySubject: index.NewListing(), unused: index.NewListing(), expiry: index.NewExpiry()}
}

type memory struct {
	mu        sync.Mutex
	requests  map[string]Request // by ID
	ids       map[string]string  // by Intent
	pending   index.Listing      // grouped by tenant
	bySubject index.Listing
	unused    index.Listing // the pending and approved ones, grouped by holder
	expiry    index.Expiry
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
	m.remove(m.requests[id])
	return m.put(r), nil
}

func (m *memory) put(r Request) Request {
	r.Version++
	r.AsOf = time.Now()
	if r.Since.IsZero() {
		r.Since = r.AsOf
	}
	m.requests[r.ID], m.ids[r.Intent] = r.read(), r.ID
	m.expiry.Add(r.Since.Add(r.TTL), r.ID)
	if r.Subject != "" {
		m.bySubject.Add(r.Subject, r.ID)
	}
	if r.State == Pending || r.State == Approved {
		m.unused.Add(r.holder(), r.ID)
	}
	if r.State == Pending {
		m.pending.Add(r.Tenant, r.ID)
	}
	return r
}

func (m *memory) remove(r Request) {
	delete(m.requests, r.ID)
	delete(m.ids, r.Intent)
	m.bySubject.Remove(r.Subject, r.ID)
	m.unused.Remove(r.holder(), r.ID)
	m.expiry.Remove(r.Since.Add(r.TTL), r.ID)
	m.pending.Remove(r.Tenant, r.ID)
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
	var expired []string
	for id := range m.pending.After(p.Tenant, p.After) {
		if len(page) >= p.Limit {
			break
		}
		if r := m.requests[id].read(); r.Expired() {
			expired = append(expired, id)
		} else {
			page = append(page, r)
		}
	}
	// Later listings need not pass over these again.
	for _, id := range expired {
		m.pending.Remove(p.Tenant, id)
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
		id, ok := m.expiry.First()
		r := m.requests[id]
		if r.AsOf = now; !ok || !r.Expired() {
			break
		}
		m.remove(r)
	}
	return pruned, nil
}

// read returns a copy of r that shares nothing with it, as of now.
func (r Request) read() Request {
	r.Arguments, r.AsOf = bytes.Clone(r.Arguments), time.Now()
	r.Votes, r.Causes = slices.Clone(r.Votes), slices.Clone(r.Causes)
	return r
}

// OfSubject and the methods below serve the memory form of Config.Store.
func (m *memory) OfSubject(tenant, subject string) (found []Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for id := range m.bySubject.After(subject, "") {
		if r := m.requests[id]; r.Tenant == tenant {
			found = append(found, r.read())
		}
	}
	return found
}

func (m *memory) Delete(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.remove(m.requests[id])
}

func (m *memory) Expired(limit int) (found []Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for id := range m.expiry.All() {
		r := m.requests[id].read()
		if len(found) == limit || !r.Expired() {
			break
		}
		found = append(found, r)
	}
	return found
}

// Unused returns the IDs of the open requests that have the same caller and subject.
func (m *memory) Unused(like Request) (ids []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	for id := range m.unused.After(like.holder(), "") {
		if r := m.requests[id]; now.Before(r.Since.Add(r.TTL)) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (r Request) holder() string { return fmt.Sprintf("%q%q%q", r.Tenant, r.CallerID, r.Subject) }
