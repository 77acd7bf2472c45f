package store

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store/extra"
)

// NewMemory returns a Store that lives in this process.
func NewMemory() Store {
	m := &memory{
		operations: idempotency.NewMemory().(operationTable),
		approvals:  approval.NewMemory().(requestTable),
		events:     newMemoryEvents(),
		entries:    newMemoryEntries(),
		totals:     map[string]*memoryTotal{},
	}
	return NewOpener(func(context.Context) (Backend, error) { return m, nil })
}

// The memory stores of the public packages have these further methods.
type (
	operationTable interface {
		idempotency.Store
		OfSubject(tenant, subject string) []idempotency.Record
		Delete(id string)
	}
	requestTable interface {
		approval.Store
		OfSubject(tenant, subject string) []approval.Request
		Expired(limit int) []approval.Request
		Unused(like approval.Request) []string
		Delete(id string)
	}
)

// memory makes a change atomic by checking it before it writes. A reader can see
// part of one, which is harmless: every write that it leads to waits for the lock.
type memory struct {
	mu         sync.Mutex
	operations operationTable
	approvals  requestTable
	events     memoryEvents
	entries    memoryEntries
	totals     map[string]*memoryTotal
}

func (m *memory) Operations() idempotency.Store { return lockedPrune{m.operations, &m.mu} }
func (m *memory) Approvals() approval.Store     { return m.approvals }

// lockedPrune keeps pruning out of the middle of a change.
type lockedPrune struct {
	idempotency.Store
	mu *sync.Mutex
}

func (l lockedPrune) Prune(ctx context.Context, limit int) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.Store.Prune(ctx, limit)
}

func (m *memory) Apply(ctx context.Context, c Change) (_ Change, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.check(ctx, c); err != nil {
		return c, err
	}
	ctx, c.Records, c.Requests = context.WithoutCancel(ctx), slices.Clone(c.Records), slices.Clone(c.Requests)
	for i, r := range c.Records {
		write := m.operations.Swap
		if r.Version == 0 {
			write = m.operations.Claim
		}
		if c.Records[i], err = write(ctx, r); err != nil {
			return c, err
		}
	}
	for i, r := range c.Requests {
		switch {
		case r.Delete:
			m.approvals.Delete(r.ID)
		case r.ID == "":
			c.Requests[i].Request, _ = m.approvals.Create(ctx, r.Request)
		default:
			c.Requests[i].Request, _ = m.approvals.Swap(ctx, r.ID, r.Request)
		}
	}
	for _, e := range c.Entries {
		m.entries.put(e)
	}
	for _, charge := range c.Charges {
		m.charge(charge)
	}
	m.events.add(c.Events)
	return c, nil
}

// check finds every conflict but those of the first record.
func (m *memory) check(ctx context.Context, c Change) error {
	for _, r := range c.Records[min(1, len(c.Records)):] {
		if found, err := m.operations.Get(ctx, idempotency.Query{ID: r.ID}); len(found) == 0 || found[0].Version != r.Version {
			return cmp.Or(err, idempotency.ErrConflict)
		}
	}
	for _, r := range c.Requests {
		found, _ := m.approvals.Get(ctx, approval.Query{Intent: r.Request.Intent})
		if found.ID != r.ID || r.ID != "" && found.Version != r.Request.Version {
			return cmp.Or(ctx.Err(), approval.ErrConflict)
		}
		if r.Most > 0 && len(slices.DeleteFunc(m.approvals.Unused(r.Request), func(id string) bool {
			return slices.ContainsFunc(c.Requests, func(replaced RequestChange) bool { return replaced.ID == id })
		})) >= r.Most {
			return ErrFull
		}
	}
	if slices.ContainsFunc(c.Entries, m.entries.conflicts) {
		return ErrConflict
	}
	for _, charge := range c.Charges {
		if !charge.Return && !charge.IsFact && !charge.Fits(m.total(charge.Key).sum) {
			return ErrOverBudget
		}
	}
	return ctx.Err()
}

func (m *memory) ExpiredRequests(_ context.Context, limit int) ([]approval.Request, error) {
	return m.approvals.Expired(limit), nil
}

func (m *memory) Erase(ctx context.Context, e Erasure) (unsettled []string, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	records := m.operations.OfSubject(e.Tenant, e.Subject)
	for _, r := range records {
		if !r.Settled() {
			unsettled = append(unsettled, r.ID)
		}
	}
	if unsettled != nil || ctx.Err() != nil {
		return unsettled, ctx.Err()
	}
	ctx = context.WithoutCancel(ctx)
	for _, r := range records {
		if r.State == idempotency.Released {
			m.operations.Delete(r.ID)
			continue
		}
		r.Tombstone, r.Subject, r.Role, r.Scopes, r.Arguments, r.Output, r.Content, r.Note = true, "", "", nil, nil, nil, nil, ""
		r.Conversation, r.Undoes, r.UndoneBy, r.Internal = "", "", "", extra.Record{}
		_, _ = m.operations.Swap(ctx, r) // Records change only under the lock.
	}
	var withdrawn []approval.Request
	for _, r := range m.approvals.OfSubject(e.Tenant, e.Subject) {
		if r.State == approval.Pending || r.State == approval.Approved {
			withdrawn = append(withdrawn, r)
			m.approvals.Delete(r.ID)
			continue
		}
		r.Subject, r.Arguments, r.Description, r.Reason, r.ValidUntil = "", nil, "", "", time.Time{}
		r.Causes, r.Internal = nil, extra.Request{}
		_, _ = m.approvals.Swap(ctx, r.ID, r) // Requests change only under the lock.
	}
	m.events.add(e.Events(withdrawn, m.entries.strip(Key(e.Tenant, e.Subject))))
	m.events.strip(Key(e.Tenant, e.Subject))
	return nil, nil
}
