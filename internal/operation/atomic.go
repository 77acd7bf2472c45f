package operation

import (
	"context"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/store"
)

// InTransaction runs an atomic handler in a transaction that also records the operation as
// done. That write is a swap of the claimed version, so an attempt whose lease was taken away
// cannot commit. If the transaction loses to a concurrent one, the handler runs again until the deadline.
func (a *Attempt) InTransaction(ctx context.Context, deadline time.Time, handle func(store.Querier) invoke.Outcome) invoke.Outcome {
	const firstPause, longestPause = 2 * time.Millisecond, 100 * time.Millisecond
	for tries := 1; ; tries++ {
		beginning := store.Beginning{Operation: a.record.ID, IsRerun: tries > 1, Limit: time.Until(deadline) + time.Second}
		out, hasLost := a.transact(ctx, beginning, handle)
		if !hasLost {
			return out
		}
		pause := retry.Backoff(firstPause, longestPause, tries)
		// The clock is read after the pause too, because a timer fires late in a process that was frozen.
		if pause >= time.Until(deadline) || !retry.Sleep(ctx, pause) || time.Until(deadline) <= 0 {
			return out
		}
	}
}

// transact runs the handler once. hasLost says that it was rolled back only because of a concurrent transaction.
func (a *Attempt) transact(ctx context.Context, b store.Beginning, handle func(store.Querier) invoke.Outcome) (_ invoke.Outcome, hasLost bool) {
	l := a.ledger
	txCtx, endTx := retry.Linger(ctx, claimGrace)
	defer endTx()
	tx, err := l.backend.(store.Transactor).Begin(txCtx, b)
	if err != nil {
		return invoke.Outcome{State: idempotency.Released, Err: invoke.StoreFailure(ctx, err)}, false
	}

	out := handle(tx.Querier())
	var stored store.Change
	if out.Err == nil {
		stored, err = tx.Commit(txCtx, a.commitOf(out))
	} else {
		err = tx.Rollback(txCtx, out.Err)
	}
	endTx()

	switch {
	case errors.Is(err, store.ErrTxEnded):
		return endedByHandler(out, err), false
	case errors.Is(err, store.ErrTxConflict) && !out.Abandoned && !out.HadEffects:
		failure := invoke.StoreDown(err)
		failure.Message = "The call conflicted with concurrent ones, and was rolled back. Nothing changed."
		return invoke.Outcome{State: idempotency.Released, Err: failure}, true
	case out.Err != nil:
		return rolledBack(out), false
	case err != nil:
		return a.afterFailedCommit(ctx, out, err), false
	}
	a.recorded.Store(&Recorded{Record: stored.Records[0]})
	l.withdrawRequests(ctx, a.record)
	return out, false
}

// endedByHandler is the outcome of a handler that may have committed some of its work, whatever it then returned.
func endedByHandler(out invoke.Outcome, cause error) invoke.Outcome {
	if out.Err != nil {
		cause = fmt.Errorf("%w, which then failed: %s", cause, invoke.ErrorText(out.Err))
	}
	return invoke.Outcome{
		State: idempotency.Unknown, Err: invoke.OutcomeUnknown(cause), IsFinal: true,
		Abandoned: out.Abandoned, Report: out.Report,
	}
}

// commitOf returns the change that records a success. It can be made again, since a waiter may have changed the record meanwhile.
func (a *Attempt) commitOf(out invoke.Outcome) store.Commit {
	l, success := a.ledger, a.reportOf(out, false)
	finish := func(r store.Record) (store.Change, bool) {
		r.Atomic = true // The store clears this before a statement that might be a COMMIT.
		done, refusal := success.apply(r, a.ID, l.settings.Retention)
		change := l.transition(r, done, cause{})
		change.Records = append(change.Records, a.undone...)
		return change, refusal == nil
	}
	change, _ := finish(a.record) // The attempt holds that record.
	return store.Commit{Change: change, Redo: finish}
}

// rolledBack is the outcome of an atomic handler that failed in any way.
func rolledBack(out invoke.Outcome) invoke.Outcome {
	switch {
	case out.State == idempotency.Released:
	case out.Err.Kind == errors.KindDependency:
		out.Err = new(*out.Err)
		out.Err.Message += " Nothing changed."
	default:
		reason := errors.New(invoke.ErrorText(out.Err))
		out.Err = errors.Dependency(out.Err.Code, "The call failed, and was rolled back. Nothing changed.").Wrap(reason)
		if out.State == idempotency.Done {
			out.Err.Next = errors.NextDoNotRetry // The output was invalid, and would be again.
		}
	}
	out.State, out.Output, out.Content = idempotency.Released, nil, nil
	return out
}

// afterFailedCommit finds out whether the commit happened, by trying to release
// the operation: only one of the two swaps can succeed.
func (a *Attempt) afterFailedCommit(ctx context.Context, out invoke.Outcome, commitErr error) invoke.Outcome {
	var r store.Record
	err := retry.Do(ctx, func(ctx context.Context) (err error) {
		r, err = a.releaseUnlessDone(ctx, false)
		return err
	})
	if err != nil {
		a.isCommitInDoubt = true
		return invoke.Outcome{State: idempotency.Unknown, Err: invoke.OutcomeUnknown(commitErr), IsFinal: true}
	}
	a.recorded.Store(&Recorded{Record: r})
	if r.State == idempotency.Done && r.Attempt == a.ID {
		return out
	}
	// Another call may claim the operation now, so this attempt is over.
	failure := invoke.StoreDown(commitErr)
	failure.Message = "The call could not be committed, and was rolled back. Nothing changed."
	return invoke.Outcome{State: idempotency.Released, Err: failure, IsFinal: true}
}

// releaseUnlessDone ends an atomic attempt whose commit got no answer. If its caller
// was told "unknown" and it did commit, it is opened for that caller's retry.
func (a *Attempt) releaseUnlessDone(ctx context.Context, callerWasToldUnknown bool) (store.Record, error) {
	l := a.ledger
	r, _, err := l.update(ctx, a.record, cause{}, func(r store.Record) (store.Record, bool) {
		hasCommitted := r.Attempt == a.ID && r.State == idempotency.Done
		if hasCommitted && callerWasToldUnknown && !r.Open && r.UndoneBy == "" {
			// If the intent is open under a newer operation, the retry has come already.
			newer, err := l.backend.Read(ctx, store.Query{Intents: []string{r.Intent}})
			r.Open, r.WasUnknown, r.Doubted = true, true, true
			return r, err != nil || len(newer.Records) == 0
		}
		r, refusal := r.Finish(a.ID, idempotency.Released, l.settings.Retention)
		r.Note = "the commit failed"
		return r, refusal == nil
	})
	return r, err
}

// resolveCommit does that in the background. Until then, this Executor's calls with the same intent wait.
func (a *Attempt) resolveCommit() <-chan struct{} {
	l := a.ledger
	drop := l.local.hold(a)
	l.local.setDoubt(a, true)
	release := func(ctx context.Context) error {
		_, err := a.releaseUnlessDone(ctx, true)
		return err
	}
	return retry.Keep(a.ctx, a.record.TTL, release, func(error) {
		l.local.setDoubt(a, false)
		drop()
	})
}
