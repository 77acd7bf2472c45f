package toolcontract

import (
	"context"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/run"
)

// Sweep makes every expired lease unknown, reconciles what it can, and then
// prunes old records and approvals. It never runs a handler, and is safe on
// many nodes at once. It returns the stores' errors; an operation that stays
// unknown is logged, and listed by [Executor.Unsettled].
func (e *Executor) Sweep(ctx context.Context) error {
	var first error
	err := e.ledger.Unsettled(ctx, idempotency.Page{AllTenants: true}, func(r idempotency.Record) {
		if err := run.Guard(func() error { return e.sweepOne(ctx, r) }); first == nil && !errors.Is(err, operation.ErrGone) {
			first = err
		}
	})
	if err := errors.Join(first, err, retry.Prune(ctx, e.ledger.Store.Prune), retry.Prune(ctx, e.approvals.Prune)); err != nil {
		return fmt.Errorf("toolcontract: sweep: %w", err)
	}
	return nil
}

func (e *Executor) sweepOne(ctx context.Context, r idempotency.Record) error {
	r, err := e.ledger.Expire(ctx, r)
	if t := e.tools[r.Tool]; err != nil || r.State != idempotency.Unknown || t == nil || t.Reconcile == nil {
		return err
	}
	c := e.newCall(ctx, contract.Caller{}, contract.Call{Name: r.Tool})
	refusal := c.resume(r)
	if refusal == nil {
		if r, err = c.reconcile(ctx, r); !errors.Is(err, errCannotTell) {
			return err
		}
		refusal = outcomeUnknown(err)
	}
	c.logError("operation is still unknown", r, refusal)
	return nil
}

// SweepEvery runs [Executor.Sweep] now and then at each interval, and logs its
// errors. It returns nil once ctx ends, or at the first tick after
// [Executor.Shutdown]. Run it on every node.
func (e *Executor) SweepEvery(ctx context.Context, interval time.Duration) error {
	if interval <= 0 {
		return fmt.Errorf("toolcontract: the sweep interval must be positive, not %s", interval)
	}
	tick := time.NewTicker(interval)
	defer tick.Stop()
	for ctx.Err() == nil && !e.ledger.Local.Closed() {
		if err := e.Sweep(ctx); err != nil && ctx.Err() == nil {
			e.log.ErrorContext(ctx, "sweep failed", "error", err)
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
		}
	}
	return nil
}
