package operation

import (
	"context"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/run"
)

// errInsideAtomic stops a store call that could wait for the handler's own transaction, or outlast its rollback.
var errInsideAtomic = errors.New("the store cannot be used inside an atomic handler")

// await makes one store call, which returns when ctx ends even if the store does not.
func await[In, Out any](ctx context.Context, call func(context.Context, In) (Out, error), in In) (Out, error) {
	var none Out
	if err := ctx.Err(); err != nil {
		return none, err
	}
	if run.InsideAtomic(ctx) {
		return none, errInsideAtomic
	}
	return retry.Await(ctx, func() (Out, error) { return call(ctx, in) }, nil)
}

// awaitedOperations makes each call to a store through [await].
type awaitedOperations struct{ store idempotency.Store }

func (a awaitedOperations) Claim(ctx context.Context, r idempotency.Record) (idempotency.Record, error) {
	return await(ctx, a.store.Claim, r)
}

func (a awaitedOperations) Get(ctx context.Context, q idempotency.Query) ([]idempotency.Record, error) {
	return await(ctx, a.store.Get, q)
}

func (a awaitedOperations) Swap(ctx context.Context, r idempotency.Record) (idempotency.Record, error) {
	return await(ctx, a.store.Swap, r)
}

func (a awaitedOperations) List(ctx context.Context, p idempotency.Page) ([]idempotency.Record, error) {
	return await(ctx, a.store.List, p)
}

func (a awaitedOperations) Prune(ctx context.Context, limit int) (int, error) {
	return await(ctx, a.store.Prune, limit)
}

// awaitedApprovals makes each call to a store through [await].
type awaitedApprovals struct{ store approval.Store }

func (a awaitedApprovals) Create(ctx context.Context, r approval.Request) (approval.Request, error) {
	return await(ctx, a.store.Create, r)
}

func (a awaitedApprovals) Get(ctx context.Context, q approval.Query) (approval.Request, error) {
	return await(ctx, a.store.Get, q)
}

func (a awaitedApprovals) Swap(ctx context.Context, id string, r approval.Request) (approval.Request, error) {
	return await(ctx, func(ctx context.Context, r approval.Request) (approval.Request, error) {
		return a.store.Swap(ctx, id, r)
	}, r)
}

func (a awaitedApprovals) List(ctx context.Context, p approval.Page) ([]approval.Request, error) {
	return await(ctx, a.store.List, p)
}

func (a awaitedApprovals) Prune(ctx context.Context, limit int) (int, error) {
	return await(ctx, a.store.Prune, limit)
}
