package store

import (
	"context"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/idempotency"
)

// Interceptor is called in place of each method of a backend, with that method's
// name and argument. It makes the call, or does not. Tests inject faults with it.
type Interceptor func(ctx context.Context, method string, argument any, call func(context.Context) (any, error)) (any, error)

// Intercept returns s with every call that an Executor makes going through around.
func Intercept(s Store, around Interceptor) Store {
	return NewOpener(func(ctx context.Context) (Backend, error) {
		b, err := Open(ctx, s)
		if tx, ok := b.(Transactor); ok {
			return interceptedSQL{intercepted{b, around}, tx}, err
		}
		return intercepted{b, around}, err
	})
}

func via[In, Out any](ctx context.Context, around Interceptor, method string, call func(context.Context, In) (Out, error), in In) (Out, error) {
	answer, err := around(ctx, method, in, func(ctx context.Context) (any, error) { return call(ctx, in) })
	out, _ := answer.(Out)
	return out, err
}

type intercepted struct {
	Backend
	around Interceptor
}

func (b intercepted) Operations() idempotency.Store {
	return interceptedOperations{b.Backend.Operations(), b.around}
}

func (b intercepted) Approvals() approval.Store {
	return interceptedApprovals{b.Backend.Approvals(), b.around}
}

func (b intercepted) Apply(ctx context.Context, c Change) (Change, error) {
	return via(ctx, b.around, "Apply", b.Backend.Apply, c)
}

func (b intercepted) ExpiredRequests(ctx context.Context, limit int) ([]approval.Request, error) {
	return via(ctx, b.around, "ExpiredRequests", b.Backend.ExpiredRequests, limit)
}

func (b intercepted) Entries(ctx context.Context, q EntryQuery) ([]Entry, error) {
	return via(ctx, b.around, "Entries", b.Backend.Entries, q)
}

func (b intercepted) Quote(ctx context.Context, c Charge) (Quote, error) {
	return via(ctx, b.around, "Quote", b.Backend.Quote, c)
}

func (b intercepted) PruneCharges(ctx context.Context, limit int) (int, error) {
	return via(ctx, b.around, "PruneCharges", b.Backend.PruneCharges, limit)
}

func (b intercepted) Erase(ctx context.Context, e Erasure) ([]string, error) {
	return via(ctx, b.around, "Erase", b.Backend.Erase, e)
}

func (b intercepted) Events(ctx context.Context, s Selection) ([]Event, error) {
	return via(ctx, b.around, "Events", b.Backend.Events, s)
}

func (b intercepted) PruneEvents(ctx context.Context, p Pruning) (int, error) {
	return via(ctx, b.around, "PruneEvents", b.Backend.PruneEvents, p)
}

func (b intercepted) Following(ctx context.Context, position int64) ([]Event, error) {
	return via(ctx, b.around, "Following", b.Backend.Following, position)
}

func (b intercepted) Hold(ctx context.Context, h Hold) (*int64, error) {
	return via(ctx, b.around, "Hold", b.Backend.Hold, h)
}

type interceptedOperations struct {
	idempotency.Store
	around Interceptor
}

func (o interceptedOperations) Get(ctx context.Context, q idempotency.Query) ([]idempotency.Record, error) {
	return via(ctx, o.around, "operations.Get", o.Store.Get, q)
}

func (o interceptedOperations) List(ctx context.Context, p idempotency.Page) ([]idempotency.Record, error) {
	return via(ctx, o.around, "operations.List", o.Store.List, p)
}

func (o interceptedOperations) Prune(ctx context.Context, limit int) (int, error) {
	return via(ctx, o.around, "operations.Prune", o.Store.Prune, limit)
}

type interceptedApprovals struct {
	approval.Store
	around Interceptor
}

func (a interceptedApprovals) Get(ctx context.Context, q approval.Query) (approval.Request, error) {
	return via(ctx, a.around, "approvals.Get", a.Store.Get, q)
}

func (a interceptedApprovals) List(ctx context.Context, p approval.Page) ([]approval.Request, error) {
	return via(ctx, a.around, "approvals.List", a.Store.List, p)
}

type interceptedSQL struct {
	intercepted
	transactor Transactor
}

func (b interceptedSQL) Begin(ctx context.Context, limit time.Duration) (Tx, error) {
	tx, err := via(ctx, b.around, "Begin", b.transactor.Begin, limit)
	return interceptedTx{tx, b.around}, err
}

type interceptedTx struct {
	Tx
	around Interceptor
}

func (t interceptedTx) Commit(ctx context.Context, c Change) (Change, error) {
	return via(ctx, t.around, "Commit", t.Tx.Commit, c)
}
