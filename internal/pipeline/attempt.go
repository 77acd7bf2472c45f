package pipeline

import (
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/spend"
	"github.com/toolcontract/toolcontract/internal/store"
)

// permit is what lets a call run, and what its run spends.
type permit struct {
	step         operation.Step
	given        consent.Given
	reservations []spend.Reservation
}

// attempt spends the permit, and runs the handler.
func (l *loop) attempt(p permit, s snapshot, args *arguments) (Answer, error) {
	handler := l.invocation(args, l.clock.deadline)
	if refusal := handler.Interrupted(); refusal != nil {
		return l.refuseToStart(refuse(refusal), s, args)
	}
	if !l.tool.IsWrite() {
		return l.runRead(handler, p, s, args)
	}

	attempt, refusal := l.Ledger.Begin(l.ctx, l.clock.ctx(), operation.Plan{
		Tool:        &l.tool.Runnable,
		Intent:      s.intent,
		IsRetry:     p.step.Record != nil && l.progress.HasJoined(p.step.Record),
		Waiter:      l.inherited.Root,
		IsJournaled: s.position.Exists() && !p.step.IsForEarlier,
	})
	if refusal != nil {
		return l.refuseToStart(Answer{failure: refusal, IsTrouble: refusal.Code == errors.CodeShuttingDown}, s, args)
	}
	began := time.Now()
	a, out, err := l.claimAndRun(attempt, handler, p, s, args)
	recorded := attempt.End(l.clock.ctx(), out)
	if err != nil {
		l.progress.LostClaim = l.progress.LostClaim || store.IsRefused(err)
		return Answer{}, err
	}
	if p.step.IsForEarlier && a.failure == nil && recorded != nil {
		// The earlier operation is settled, and the call is still to be made.
		l.clock.giveBack(time.Since(began))
		return Answer{}, store.ErrStale
	}
	if p.step.IsForEarlier && a.failure == nil {
		a.failure = invoke.OutcomeUnknown(errors.New("the outcome of an earlier operation could not be recorded"))
	}
	return l.afterAttempt(a, out, recorded)
}

// claimAndRun never panics, so that the attempt is always ended. The outcome is nil if the handler never ran.
func (l *loop) claimAndRun(attempt *operation.Attempt, handler invoke.Invocation, p permit, s snapshot, args *arguments) (a Answer, out *invoke.Outcome, err error) {
	defer func() {
		v := recover() // The logger or a decoder.
		switch {
		case v == nil:
		case out == nil:
			a.failure = invoke.Crashed(guard.Recovered(v))
		default:
			a.failure = invoke.OutcomeUnknown(guard.Recovered(v))
		}
	}()
	if err := l.claim(attempt, p, s, args); err != nil {
		return a, nil, err
	}
	record := attempt.Record()
	a.Result.Operation = record.ID
	handler.Scope.Key, handler.Scope.Releases = record.Reference(), record.Releases
	handler.Scope.CanBeUnderway = l.tool.CanBeUnderway()
	handler.Scope.Family = l.family(l.caller, record.ID, args)
	if !p.given.IsNone() {
		spent := p.given.Spent(useOf(record, p, args))
		spent.Since = record.Since
		handler.Scope.Approval = new(spent.View())
		a.approval, a.approver = spent.ID, spent.Approver
	}
	// The lease outlasts the deadline, so before that it is surely still held.
	a.failure = handler.Interrupted()
	if a.failure != nil {
		return a, nil, nil
	}
	l.logStart(&a)

	out = &invoke.Outcome{State: idempotency.Unknown} // This stands if a panic comes between two runs.
	*out = l.runWrite(attempt, handler, args)
	a.Result.Output, a.Result.Content, a.Report = out.Output, out.Content, out.Report
	a.failure = l.tool.Failure(out.After(record.InDoubt))
	return a, out, nil
}

// runWrite runs the handler of a claimed operation, and again where the tool's Retry says so.
func (l *loop) runWrite(attempt *operation.Attempt, handler invoke.Invocation, args *arguments) invoke.Outcome {
	return handler.WithRetries(func(inDoubt bool) invoke.Outcome {
		late := func(out invoke.Outcome) { attempt.EndLate(out.After(inDoubt)) }
		if !l.tool.Atomic {
			return handler.Once(args.input.Value(), late)
		}
		return attempt.InTransaction(l.clock.ctx(), l.clock.deadline, func(tx store.Querier) invoke.Outcome {
			inside := handler
			inside.Scope.Querier = tx
			return inside.Once(args.input.Value(), late)
		})
	})
}

// afterAttempt makes an attempt's answer agree with what the store holds, which is nil if that is not known.
func (l *loop) afterAttempt(a Answer, out *invoke.Outcome, recorded *operation.Recorded) (Answer, error) {
	a.IsJournaled = true
	isInJournal := l.turn.Position.Exists()
	switch {
	case a.failure == nil:
		// Nothing contradicts a success, even if it is not stored yet.
	case out != nil && out.Underway && (recorded == nil || recorded.Record.State != idempotency.Unknown):
		a = l.waitBriefly(a)
	case out != nil && out.Underway:
		stands := asItStands(recorded.Record, errors.New("it has been underway for longer than UnderwayFor"))
		a.failure, a.FollowUp = stands.failure, stands.FollowUp
		a.Result.Waiting, a.Result.Approval = stands.Result.Waiting, stands.Result.Approval
	case a.failure.Kind == errors.KindUnknown || l.isRerun():
		if a.failure.Kind != errors.KindUnknown {
			a.failure = invoke.OutcomeUnknown(a.failure) // The rerun never began, and the earlier attempt stays unknown.
		}
		a.FollowUp.Unknown, a.IsTrouble = a.Result.Operation, recorded == nil
	case recorded == nil:
		a.IsTrouble = true // Others will find the operation unknown, and may run it again.
	case recorded.HasFailure:
		a.isFinal = true
	case isInJournal && l.ctx.Err() == nil:
		return Answer{}, errRecorded // The record has another word on it, which every worker must give.
	}
	return a, nil
}
