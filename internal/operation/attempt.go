package operation

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/store"
)

// After its deadline, a call has Grace for its store calls, claimGrace more for the
// answer to its claim, and recordGrace more for its outcome to be recorded. Together they are under a second.
const (
	Grace       = 200 * time.Millisecond
	claimGrace  = 200 * time.Millisecond
	recordGrace = 500 * time.Millisecond
	// recordPatience is the longest that any call waits for its outcome to be recorded.
	recordPatience = 5 * time.Second
)

// Plan says what an attempt is for.
type Plan struct {
	Tool   *invoke.Runnable
	Intent string
	// IsRetry says that the call is the retry which its operation was open for.
	IsRetry bool
	// Waiter is the call's conversation, if it has one. IsJournaled says that a position follows the operation.
	Waiter      store.Waiter
	IsJournaled bool
}

// Attempt owns what one run of a write's handler holds: a concurrency slot, a
// rate token and the claim. [Attempt.End] gives all of them up.
type Attempt struct {
	Plan
	ID string

	ledger *Ledger
	// ctx is the call's. Work that outlasts the call takes only its values.
	ctx context.Context

	claim claimState
	// record is what was claimed, or what may have been.
	record store.Record
	// began is when the claim was answered.
	began time.Time
	// recorded is set once the outcome is in the store.
	recorded atomic.Pointer[Recorded]

	// These are for an atomic attempt: the record that it takes back, if any, and whether its commit got no answer.
	undone          []store.Record
	isCommitInDoubt bool

	// The rest belongs to [local], and needs its lock.
	operation      string
	holds          int
	claimed, ended chan struct{}
}

type claimState int

const (
	unclaimed claimState = iota
	maybeClaimed
	claimed
)

// Begin takes a slot and a rate token. Unless it refuses, [Attempt.End] must be called.
//
// An identical call may just have taken the last slot, and will then have an answer for
// this one. So a refusal waits until that call's claim is answered, or until storeCtx ends.
func (l *Ledger) Begin(ctx, storeCtx context.Context, plan Plan) (*Attempt, *errors.Error) {
	a := &Attempt{Plan: plan, ID: uuid.NewString(), ledger: l, ctx: ctx}
	otherClaimed, refusal := l.local.begin(a)
	if refusal == nil {
		return a, nil
	}
	if otherClaimed != nil {
		select {
		case <-otherClaimed:
		case <-storeCtx.Done():
		}
	}
	return nil, refusal
}

// Record returns the record that the attempt has claimed.
func (a *Attempt) Record() store.Record { return a.record }

// End ends the attempt on the caller's side, and waits a little for the store. out is nil if
// the handler never ran. The result is nil if the outcome is not known to be stored.
func (a *Attempt) End(ctx context.Context, out *invoke.Outcome) *Recorded {
	switch {
	case out == nil:
		a.Tool.Gate.Cancel()
	case !out.Abandoned:
		a.Tool.Gate.Leave()
	}

	var stored <-chan struct{}
	switch {
	case a.recorded.Load() != nil:
	case a.isCommitInDoubt:
		stored = a.resolveCommit()
	case a.claim == maybeClaimed:
		stored = a.disown()
	case a.claim == claimed && out == nil:
		stored = a.report(report{Outcome: invoke.Outcome{State: idempotency.Released}})
	case a.claim == claimed:
		isOutputInvalid := out.State == idempotency.Done && out.Err != nil
		stored = a.report(a.reportOf(*out, isOutputInvalid))
	}
	// A handler that is still running keeps the attempt's own hold, until EndLate.
	if out == nil || !out.Abandoned {
		a.ledger.local.drop(a)
	}

	if stored != nil {
		ctx, cancel := retry.Linger(ctx, recordGrace)
		defer cancel()
		select {
		case <-stored:
		case <-ctx.Done():
		case <-time.After(recordPatience):
		}
	}
	return a.recorded.Load()
}

// EndLate ends an attempt whose handler has outlived its call.
func (a *Attempt) EndLate(out invoke.Outcome) {
	a.Tool.Gate.Leave()
	if !a.Tool.Atomic { // An atomic handler was rolled back when its call ended.
		a.report(a.reportOf(out, true))
	}
	a.ledger.local.drop(a)
}

func (a *Attempt) reportOf(out invoke.Outcome, callerWasToldUnknown bool) report {
	now := a.record.AsOf.Add(time.Since(a.began))
	return report{Outcome: out, plan: a.Plan, callerWasToldUnknown: callerWasToldUnknown, at: now}
}

// report records the outcome in the background, and tries for at least the
// lease. If the store stays down for longer, the operation becomes unknown.
// The channel is nil if the outcome is recorded already.
func (a *Attempt) report(p report) <-chan struct{} {
	l := a.ledger
	finish := func(ctx context.Context) error {
		recorded, err := l.finish(ctx, a.record, p)
		if err == nil {
			a.recorded.Store(&recorded)
		}
		return err
	}
	if l.isInProcess && finish(context.WithoutCancel(a.ctx)) == nil {
		return nil
	}
	drop := l.local.hold(a)
	return retry.Keep(a.ctx, a.record.TTL, finish, func(err error) {
		if err != nil {
			l.log(a.ctx, slog.LevelError, "outcome not recorded: the operation will become unknown", a.record, "outcome", p.State, "error", err)
		}
		drop()
	})
}
