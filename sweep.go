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
