package toolcontract

import (
	"context"
	"fmt"
	"time"
)

// Sweep makes every expired lease unknown, reconciles what it can, and prunes
// old records, requests, journals and events. It never runs a handler, and is safe on
// many nodes at once. It returns the store's errors. An operation that stays unknown is
// logged, and listed by [Executor.Unsettled]. A damaged row is logged and passed over.
//
// An Executor sweeps by itself, once a minute from its first use of the store until
// [Executor.Shutdown]. So call Sweep only where that is not soon enough, or in a process that ends sooner.
//
// Several records are reconciled at once, and tenants and tools take turns. A
// record is left out while its last Reconcile has not returned, and for a
// growing pause once Reconcile has timed out, or has failed to tell four times.
//
// That pause is 10 seconds, and doubles up to 30 minutes. A retry of the call, and
// [Executor.Reconcile], still ask at once. A sweep works on 32 records at a time, and on at most 8 of
// one tenant's tool. It gives each call of the store 15 seconds, and prunes whatever else fails.
//
// About an unknown outcome of its own, an Executor does not wait for a sweep. It asks Reconcile again
// after 1, 2, 4 seconds and so on.
func (e *Executor) Sweep(ctx context.Context) error {
	if err := e.keeper.Sweep(ctx); err != nil {
		return fmt.Errorf("toolcontract: sweep: %w", err)
	}
	return nil
}

// SweepEvery sweeps now and then at each interval, in place of once a minute, and logs
// the errors. It returns nil once ctx ends, or at the first tick after
// [Executor.Shutdown]. A slow Reconcile does not delay the next sweep.
func (e *Executor) SweepEvery(ctx context.Context, interval time.Duration) error {
	if interval <= 0 {
		return fmt.Errorf("toolcontract: the sweep interval must be positive, not %s", interval)
	}
	e.keeper.SweepEvery(ctx, interval)
	return nil
}
