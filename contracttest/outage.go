package contracttest

import (
	"context"
	"sync/atomic"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
)

// outages counts the calls of StoreDown that are not yet restored.
type outages struct{ atomic.Int32 }

func unlessDown[A, R any](ctx context.Context, o *outages, method func(context.Context, A) (R, error), argument A) (R, error) {
	if o.Load() > 0 {
		var none R
		return none, errors.New("contracttest: the store is down")
	}
	return method(ctx, argument)
}

type operations struct {
	store idempotency.Store
	down  *outages
}

func (s operations) Claim(ctx context.Context, r idempotency.Record) (idempotency.Record, error) {
	return unlessDown(ctx, s.down, s.store.Claim, r)
}

func (s operations) Get(ctx context.Context, q idempotency.Query) ([]idempotency.Record, error) {
	return unlessDown(ctx, s.down, s.store.Get, q)
}

func (s operations) Swap(ctx context.Context, r idempotency.Record) (idempotency.Record, error) {
	return unlessDown(ctx, s.down, s.store.Swap, r)
}

func (s operations) List(ctx context.Context, p idempotency.Page) ([]idempotency.Record, error) {
	return unlessDown(ctx, s.down, s.store.List, p)
}

func (s operations) Prune(ctx context.Context, limit int) (int, error) {
	return unlessDown(ctx, s.down, s.store.Prune, limit)
}

type approvals struct {
	store approval.Store
	down  *outages
}

func (s approvals) Create(ctx context.Context, r approval.Request) (approval.Request, error) {
	return unlessDown(ctx, s.down, s.store.Create, r)
}

func (s approvals) Get(ctx context.Context, q approval.Query) (approval.Request, error) {
	return unlessDown(ctx, s.down, s.store.Get, q)
}

func (s approvals) Swap(ctx context.Context, id string, r approval.Request) (approval.Request, error) {
	return unlessDown(ctx, s.down, func(ctx context.Context, r approval.Request) (approval.Request, error) {
		return s.store.Swap(ctx, id, r)
	}, r)
}

func (s approvals) List(ctx context.Context, p approval.Page) ([]approval.Request, error) {
	return unlessDown(ctx, s.down, s.store.List, p)
}

func (s approvals) Prune(ctx context.Context, limit int) (int, error) {
	return unlessDown(ctx, s.down, s.store.Prune, limit)
}
