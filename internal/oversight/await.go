package oversight

import (
	"context"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/pipeline"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Await blocks until the call that gave a waiting result is worth sending again, or ctx ends.
func (d *Desk) Await(ctx context.Context, caller contract.Caller, waiting contract.Result) error {
	d.Keeper.Start()
	if !waiting.Waiting {
		return nil
	}
	wait, err := d.waitOf(ctx, pipeline.Inheriting(ctx, caller), waiting)
	if err != nil && errors.CodeOf(err) != errors.CodeStoreUnavailable {
		return err
	}
	if err != nil || wait == (store.Wait{}) {
		// No row says when the wait ends.
		pause := pipeline.Soon
		if failure, failed := errors.AsType[*errors.Error](waiting.Err); failed {
			pause = max(pause, failure.RetryAfter)
		}
		retry.Sleep(ctx, pause)
		return ctx.Err()
	}
	return d.Keeper.Await(ctx, wait)
}

// waitOf returns what a result of this caller's waits for.
func (d *Desk) waitOf(ctx context.Context, caller contract.Caller, waiting contract.Result) (store.Wait, error) {
	if waiting.Operation != "" {
		r, refusal := d.Ledger.OfTenant(ctx, caller.Tenant, waiting.Operation)
		code := errors.CodeOf(waiting.Err)
		switch {
		case refusal != nil:
			return store.Wait{}, refusal
		case r.CallerID != caller.ID || r.Subject != caller.Subject:
			return store.Wait{}, operation.NoSuchOperation(waiting.Operation)
		case code == errors.CodeInProgress || code == errors.CodeUnderway:
			return store.Wait{Operation: r.ID}, nil
		}
	}
	if waiting.Approval == "" {
		return store.Wait{}, nil
	}
	request, err := d.Request(ctx, caller, waiting.Approval)
	return store.Wait{Request: request.ID}, err
}
