package toolcontract

import (
	"context"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Await blocks until the call that gave a waiting result is worth sending again,
// or ctx ends. It returns at once for a result that is not waiting. It only
// reads, so work that Reconcile must look into needs [Executor.SweepEvery] too.
func (e *Executor) Await(ctx context.Context, caller contract.Caller, waiting contract.Result) error {
	e.keeper.Start()
	if !waiting.Waiting {
		return nil
	}
	wait, err := e.waitOf(ctx, inheriting(ctx, caller), waiting)
	switch {
	case errors.CodeOf(err) == errors.CodeStoreUnavailable, err == nil && wait == store.Wait{}: // Nothing says when, so it is soon.
		retry.Sleep(ctx, time.Second)
		return ctx.Err()
	case err != nil:
		return err
	}
	return e.ledger.Await(ctx, wait)
}

// waitOf returns what a result of this caller's waits for.
func (e *Executor) waitOf(ctx context.Context, caller contract.Caller, waiting contract.Result) (store.Wait, error) {
	if waiting.Operation != "" {
		r, refusal := e.tenantRecord(ctx, caller, waiting.Operation)
		switch {
		case refusal != nil:
			return store.Wait{}, refusal
		case r.CallerID != caller.ID || r.Subject != caller.Subject:
			return store.Wait{}, unknownOperation(waiting.Operation)
		case errors.CodeOf(waiting.Err) != errors.CodeApprovalRequired:
			return store.Wait{Operation: r.ID}, nil
		}
	}
	if waiting.Approval == "" {
		return store.Wait{}, nil
	}
	r, err := e.Approval(ctx, caller, waiting.Approval)
	return store.Wait{Request: r.ID}, err
}
