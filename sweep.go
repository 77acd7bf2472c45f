package toolcontract

import (
	"context"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Sweep makes every expired lease unknown, reconciles what it can, and prunes
// old records, approvals and events. It never runs a handler, and is safe on many nodes
// at once. It returns the stores' errors. An operation that stays unknown is
// logged, and listed by [Executor.Unsettled]. A damaged row is logged and passed over.
//
// Several records are reconciled at once, and tenants and tools take turns. A
// record is left out while its last Reconcile has not returned, and for a
// growing pause once Reconcile has timed out, or has failed to tell four times.
func (e *Executor) Sweep(ctx context.Context) error {
	return sweepError(e.keeper.Sweep(ctx))
}

func sweepError(err error) error {
	if err != nil {
		return fmt.Errorf("toolcontract: sweep: %w", err)
	}
	return nil
}

// reconciler gives a sweep the Executor's tools.
type reconciler struct{ *Executor }

func (e reconciler) CanReconcile(r store.Record) bool {
	t := e.catalog.Load().known(r.Tool)
	return t != nil && t.Reconcile != nil && r.Undoes == ""
}

func (e reconciler) CallFor(ctx context.Context, r store.Record) (*operation.Call, *errors.Error) {
	c := e.newCall(ctx, contract.Caller{}, contract.Call{Name: r.Tool})
	return &c.Call, c.resume(r)
}

// SweepEvery runs [Executor.Sweep] now and then at each interval, and logs its
// errors. It returns nil once ctx ends, or at the first tick after
// [Executor.Shutdown]. A slow Reconcile does not delay the next sweep. Run it on
// every node.
func (e *Executor) SweepEvery(ctx context.Context, interval time.Duration) error {
	if interval <= 0 {
		return fmt.Errorf("toolcontract: the sweep interval must be positive, not %s", interval)
	}
	e.keeper.SweepEvery(ctx, interval)
	return nil
}
