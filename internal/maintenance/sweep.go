package maintenance

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/pipeline"
	"github.com/toolcontract/toolcontract/internal/store"
)

// A sweep works on this many records at once: in all, and of one tenant's tool.
const sweepSlots, groupSlots = 32, 8

// reconcileAll starts to expire and reconcile the unsettled records in the background.
// The function that it returns waits for that, and gives the store's errors.
func (k *Keeper) reconcileAll(ctx context.Context) (wait func() error) {
	var records []store.Record
	var listErr error
	for r, err := range k.Ledger.Unsettled(ctx, store.Page{AllTenants: true}) {
		listErr = err
		if err == nil && k.hasWorkFor(r) {
			records = append(records, r)
		}
	}
	var work errgroup.Group
	for g, records := range k.questions.take(records, listErr == nil) {
		work.Go(func() error {
			defer k.questions.finish(g)
			return k.sweepGroup(ctx, records)
		})
	}
	return func() error { return errors.Join(listErr, work.Wait()) }
}

// hasWorkFor reports whether a sweep can expire the record, ask about it, or must warn of it.
func (k *Keeper) hasWorkFor(r store.Record) bool {
	return operation.IsUnfinished(r) || k.Pipeline.CanReconcile(r) || k.isOrphan(r)
}

// isOrphan reports whether the record's tool is gone, as after a rename.
func (k *Keeper) isOrphan(r store.Record) bool { return k.Pipeline.Tools.Load().Known(r.Tool) == nil }

// sweepGroup works through one group's records. Slots are given in order of
// waiting, and only a few of a group's records wait at once, so groups take turns.
func (k *Keeper) sweepGroup(ctx context.Context, records []store.Record) error {
	var work errgroup.Group
	work.SetLimit(groupSlots)
	for _, r := range records {
		work.Go(func() error {
			leave, err := k.questions.takeSlot(ctx)
			if err != nil {
				return err
			}
			defer leave()
			if err := k.sweepRecord(ctx, r); err != nil {
				return fmt.Errorf("operation %s: %w", r.ID, err)
			}
			return nil
		})
	}
	return work.Wait()
}

// sweepRecord expires a record, and asks about it if it is then unknown. A panic of the logger becomes an error.
func (k *Keeper) sweepRecord(ctx context.Context, r store.Record) error {
	return guard.Do(func() error {
		r, err := store.Limited(ctx, k.Ledger.Expire, r)
		switch {
		case err != nil || r.State != idempotency.Unknown:
			return operation.IgnoreGone(err)
		case k.Pipeline.CanReconcile(r):
			return operation.IgnoreGone(k.reconcile(ctx, r))
		case k.isOrphan(r) && !operation.IsUnderway(r):
			k.questions.failed(r, true)
			k.Log.WarnContext(ctx, "operation is unknown, and this Executor does not have its tool: an operator must resolve it",
				"tool", r.Tool, "tenant", r.Tenant, "operation", r.ID)
		}
		return nil
	})
}

// reconcile asks the tool, unless an earlier question about the record is still open.
func (k *Keeper) reconcile(ctx context.Context, r store.Record) error {
	if ctx.Err() != nil || !k.questions.open(r) {
		return ctx.Err()
	}
	isOpen := false
	defer func() {
		if !isOpen {
			k.questions.close(r)
		}
	}()
	err := k.Pipeline.Reconcile(ctx, r, func() { k.questions.close(r) })
	isOpen = errors.Is(err, pipeline.ErrStillAsking)
	if !errors.Is(err, operation.ErrCannotTell) {
		return err
	}
	if ctx.Err() == nil { // A sweep that was stopped says nothing about the tool.
		k.questions.failed(r, isOpen)
	}
	return ctx.Err()
}
