// Package memory is the store that lives in one process.
package memory

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// New returns an empty store.
func New() store.Store {
	return store.NewHandle(&backend{
		records:  newRecords(),
		requests: newRequests(),
		entries:  newEntries(),
		events:   newEvents(),
		totals:   totals{},
	})
}

// backend holds all its tables under one lock. It makes a change atomic by checking it before it writes.
type backend struct {
	mu       sync.Mutex
	records  records
	requests requests
	entries  entries
	events   events
	totals   totals
}

func (b *backend) IsIdle() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	for _, t := range b.totals {
		if len(t.charges) == 0 || t.ends.HasDue(now) {
			return false
		}
	}
	if e, exists := b.events.byEnd.Min(); exists && e.end() <= now.UnixMicro() {
		return false
	}
	return b.records.unsettled.IsEmpty() && !b.records.prunable.HasDue(now) && !b.requests.ends.HasDue(now) && !b.entries.due.HasDue(now)
}

func (b *backend) Read(ctx context.Context, q store.Query) (store.Snapshot, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	return store.Snapshot{
		Records:  b.records.read(q, now),
		Requests: b.requests.read(q, now),
		Entries:  b.entries.read(q, now),
		AsOf:     now,
	}, ctx.Err()
}

func (b *backend) Apply(ctx context.Context, c store.Change) (store.Change, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return c, err
	}
	now := time.Now()
	if err := b.check(c, now); err != nil {
		return c, err
	}
	c.Records = slices.Clone(c.Records)
	for i, r := range c.Records {
		c.Records[i] = b.records.put(r, now)
	}
	c.Requests = slices.Clone(c.Requests)
	for i, change := range c.Requests {
		b.requests.remove(change.ID)
		if !change.Delete {
			c.Requests[i].Request = b.requests.put(change, now)
		}
	}
	for _, e := range c.Entries {
		b.entries.put(e, now)
	}
	for _, u := range c.Uses {
		b.entries.use(u)
	}
	for _, charge := range c.Charges {
		b.totals.charge(charge, now)
	}
	b.events.add(c.Events, now)
	return c, nil
}

// check says why the change must be refused.
func (b *backend) check(c store.Change, now time.Time) error {
	if c.Subject.Key != "" && b.entries.byKey[store.ErasureKey(c.Subject.Key)].Version > c.Subject.Erasures {
		return store.ErrErased
	}
	if slices.ContainsFunc(c.Records, b.records.conflicts) ||
		slices.ContainsFunc(c.Requests, b.requests.conflicts) ||
		slices.ContainsFunc(c.Entries, b.entries.conflicts) ||
		slices.ContainsFunc(c.Uses, b.entries.refusesUse) {
		return store.ErrConflict
	}
	isNew := func(r store.Record) bool { return r.Version == 0 }
	if b.entries.byKey[c.Unless].Version != 0 && slices.ContainsFunc(c.Records, isNew) {
		return store.ErrConflict
	}
	for _, change := range c.Requests {
		if change.Most > 0 && b.requests.countUnused(change.Request.HolderKey(), c.Requests, now) > change.Most {
			return store.ErrFull
		}
	}
	for _, id := range b.records.repeats(c.Repeats, now) {
		isOwn := slices.ContainsFunc(c.Records, func(r store.Record) bool { return r.ID == id })
		if !isOwn && !slices.Contains(c.KnownRepeats, id) {
			return store.ErrConflict
		}
	}
	for _, charge := range c.Charges {
		if !charge.Return && !charge.IsFact && !charge.Fits(b.totals.current(charge.Key, now).sum) {
			return store.ErrOverBudget
		}
	}
	return nil
}

func (b *backend) Prune(ctx context.Context, p store.Pruning) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	now := time.Now()
	switch p.Table {
	case store.Records:
		return b.records.prune(p.Limit, b.entries.keeps, now), nil
	case store.Events:
		return b.events.prune(p, now), nil
	case store.Charges:
		// This looks at every total, so it leaves nothing for a second call.
		maps.DeleteFunc(b.totals, func(key string, _ *total) bool { return len(b.totals.current(key, now).charges) == 0 })
		return 0, nil
	}
	return 0, fmt.Errorf("there is no table %q", p.Table)
}

func (b *backend) Erase(ctx context.Context, e store.Erasure) (unsettled []string, _ error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	key, now := store.Key(e.Tenant, e.Subject), time.Now()
	operations := slices.Collect(b.records.bySubject.After(key, ""))
	for _, id := range operations {
		if !b.records.byID[id].Settled() {
			unsettled = append(unsettled, id)
		}
	}
	if unsettled != nil || ctx.Err() != nil {
		return unsettled, ctx.Err()
	}

	for _, id := range operations {
		if r := b.records.byID[id]; r.State == idempotency.Released {
			b.records.remove(r)
		} else {
			b.records.put(r.Erased(), now)
		}
	}
	withdrawn := b.requests.erase(key, now)
	stripped := b.entries.strip(key, now)
	b.entries.put(store.Entry{Key: store.ErasureKey(key), TTL: e.Remember}, now)
	b.events.add(e.Events(withdrawn, stripped), now)
	b.events.strip(key)
	return nil, nil
}
