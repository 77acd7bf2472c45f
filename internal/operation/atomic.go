package operation

import (
	"context"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/store"
)

// runAtomic runs the handler once, in a transaction that also records the
// operation as done. That write is a swap of the claimed version, so an attempt
// whose lease was taken away cannot commit.
func (c *Call) runAtomic(a *attempt, handle func() run.Outcome) run.Outcome {
	ctx, rollBack := retry.Linger(c.storeContext(), claimGrace)
	defer rollBack()
	tx, err := c.Ledger.Backend.(store.Transactor).Begin(ctx, time.Until(c.Scope.Deadline)+time.Second)
	if err != nil {
		return run.Outcome{State: idempotency.Released, Err: c.storeFailure(err)}
	}
	c.Scope.Querier = tx.Querier()
	out := handle()
	if c.Scope.Querier = nil; out.Err != nil {
		return rolledBack(out)
	}

	l, report := c.Ledger, a.reportOf(out, false)
	// A waiter may have changed the record meanwhile.
	finish := func(r store.Record) (store.Change, bool) {
		done, refusal := report.apply(r, a.id, l.Retention)
		change := l.recordChange(r, done, "")
		change.Records = append(change.Records, a.undone...)
		return change, refusal == nil
	}
	change, _ := finish(a.record) // The attempt holds that record.
	_, err = tx.Commit(ctx, store.Commit{Change: change, Redo: finish})
	rollBack()
	switch {
	case err == nil:
		a.isRecorded = true
		l.afterDone(c.storeContext(), a.record)
		return out
	case errors.Is(err, store.ErrTxEnded):
		return run.Outcome{State: idempotency.Unknown, Err: run.OutcomeUnknown(err), IsFinal: true}
	}
	return c.afterFailedCommit(a, out, err)
}

// rolledBack is the outcome of an atomic handler that failed in any way.
func rolledBack(out run.Outcome) run.Outcome {
	if out.State != idempotency.Released {
		failure := errors.Dependency(out.Err.Code, "The call failed, and was rolled back. Nothing changed.").Wrap(errors.New(run.ErrorText(out.Err)))
		if out.Err.Kind == errors.KindDependency {
			failure = new(*out.Err)
			failure.Message += " Nothing changed."
		} else if out.State == idempotency.Done { // The output was invalid, and would be again.
			failure.Next = errors.NextDoNotRetry
		}
		out.Err = failure
	}
	out.State, out.Output, out.Content = idempotency.Released, nil, nil
	return out
}

// afterFailedCommit finds out whether the commit happened, by trying to release
// the operation: only one of the two swaps can succeed.
func (c *Call) afterFailedCommit(a *attempt, out run.Outcome, cause error) run.Outcome {
	var r store.Record
	err := retry.Do(c.storeContext(), func(ctx context.Context) (err error) {
		r, err = c.Ledger.releaseUnlessDone(ctx, a.record, false)
		return err
	})
	switch {
	case err != nil:
		a.isInDoubt = true
		return run.Outcome{State: idempotency.Unknown, Err: run.OutcomeUnknown(cause), IsFinal: true}
	case r.State != idempotency.Done || r.Attempt != a.id:
		// Another call may claim it now, so this attempt is over.
		out = run.Outcome{State: idempotency.Released, Err: StoreDown(cause), IsFinal: true}
		out.Err.Message = "The call could not be committed, and was rolled back. Nothing changed."
	}
	a.isRecorded = true
	return out
}

// releaseUnlessDone ends an atomic attempt whose commit is in doubt. If its caller
// was told "unknown" and it did commit, it is opened for that caller's retry.
func (l *Ledger) releaseUnlessDone(ctx context.Context, claimed store.Record, unheard bool) (store.Record, error) {
	r, _, err := l.update(ctx, claimed, "", func(r store.Record) (store.Record, bool) {
		if r.Attempt == claimed.Attempt && r.State == idempotency.Done && unheard && !r.Open && r.UndoneBy == "" {
			// If the intent is open under a newer operation, the retry has come already.
			view, err := l.look(ctx, Lookup{Intent: r.Intent})
			r.Open, r.WasUnknown, r.TTL = true, true, max(r.TTL, 24*time.Hour)
			return r, err != nil || view.ByIntent == nil
		}
		r, refusal := r.Finish(claimed.Attempt, idempotency.Released, l.Retention)
		r.Note = "the commit failed"
		return r, refusal == nil
	})
	return r, err
}

// settleDoubt does that in the background. Until then, this Executor's calls with the same intent wait.
func (a *attempt) settleDoubt() <-chan struct{} {
	l := a.ledger
	drop := l.local.hold(a)
	l.local.setDoubt(a, true)
	return retry.Keep(a.ctx, a.record.TTL, func(ctx context.Context) error {
		_, err := l.releaseUnlessDone(ctx, a.record, true)
		return err
	}, func(error) {
		l.local.setDoubt(a, false)
		drop()
	})
}
