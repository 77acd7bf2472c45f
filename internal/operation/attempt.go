package operation

import (
	"context"
	"log/slog"
	"time"

	"github.com/google/uuid"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/store"
)

// After its deadline or cancellation, a call waits this much longer for the
// answer to its claim, and then for its outcome to be recorded. Together they
// are under a second.
const (
	claimGrace  = 200 * time.Millisecond
	recordGrace = 700 * time.Millisecond
	// recordPatience is the longest that any call waits for its outcome to be recorded.
	recordPatience = 5 * time.Second
)

// attempt owns what one run of the handler holds: a concurrency slot, a rate
// token and, for a write, the claim. Its method settle gives all of them up.
type attempt struct {
	ledger *Ledger
	ctx    context.Context
	tool   *run.Tool
	id     string
	intent string
	// isRetry says that the call is the retry which its operation was open for.
	isRetry bool

	claim claimState
	// record is what was claimed, or what may have been.
	record store.Record
	// began is when the claim was answered.
	began time.Time

	// These are for an atomic attempt: the record that it takes back, if any, and what came of its commit.
	undone                []store.Record
	isRecorded, isInDoubt bool

	// The rest is for [local], which only knows the attempts of writes.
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

// attempt claims the operation, spends the approval, runs the handler and records the outcome.
func (c *Call) attempt(step Step, view View, given consent) progress {
	if refusal := c.Interrupted(); refusal != nil {
		return answered(refusal)
	}
	spends := c.Tool.IsWrite() || given != (consent{}) || c.reservations != nil
	if !spends && c.Tool.Gate == nil { // There is nothing to own.
		c.Stages.LogStart()
		return c.answer(c.handle(nil, nil))
	}
	a := &attempt{ledger: c.Ledger, ctx: c.Ctx, tool: c.Tool, intent: c.Intent, isRetry: step.Record != nil && c.trail.joined(step.Record)}
	if spends {
		a.id = uuid.NewString()
	}
	if twinClaimed, refusal := c.Ledger.local.begin(a); refusal != nil {
		if twinClaimed != nil { // The twin may have taken the last slot, and have an answer for this call.
			select {
			case <-twinClaimed:
			case <-c.storeContext().Done():
			}
		}
		return c.refuseUnlessMoved(view, refusal)
	}

	// This is the outcome if a panic ends the attempt while the handler is not running.
	out := run.Outcome{State: idempotency.Unknown}
	defer func() { a.settle(c, out) }()

	if now, ok := c.prepare(a, step, given); !ok {
		out.Err = now.refusal
		return now
	}
	c.Stages.LogStart()
	var around func(func() run.Outcome) run.Outcome
	if c.Tool.Atomic {
		around = func(handle func() run.Outcome) run.Outcome { return c.runAtomic(a, handle) }
	}
	out = c.handle(a.settleLate, around)
	return c.answer(out.After(a.record.InDoubt))
}

// prepare claims the operation together with what it spends.
// It reports whether the handler may run.
func (c *Call) prepare(a *attempt, step Step, given consent) (progress, bool) {
	if c.Tool.IsWrite() {
		if now := c.claim(a, step, given); a.claim != claimed {
			return now, false
		}
		c.Result.Operation, c.Scope.Key, c.Scope.Releases = a.record.ID, a.record.ID, a.record.Releases
	}
	if c.Tool.Atomic {
		// It is read now, because during the transaction the pool may have no connection left.
		var err error
		if a.undone, err = c.Ledger.undone(c.storeContext(), a.record); err != nil {
			return progress{err: err}, false
		}
	}
	if !c.Tool.IsWrite() {
		if err := c.startRead(a, given); err != nil {
			return progress{err: err}, false
		}
	}
	if spent := given.shown(c, a); spent != nil {
		c.Scope.Approval = new(spent.View())
		c.Approval, c.Approver = spent.ID, spent.Approver
	}
	// The lease outlasts the deadline, so before that it is surely still held.
	refusal := c.Interrupted()
	return answered(refusal), refusal == nil
}

// handle runs the handler. The calls that it makes are this one's children.
func (c *Call) handle(late func(run.Outcome), around func(func() run.Outcome) run.Outcome) run.Outcome {
	c.Scope.Family = c.family(c.Scope.Caller)
	return c.Handle(late, around)
}

func (c *Call) family(caller contract.Caller) *run.Family {
	f := &run.Family{Inheritance: c.Inheritance}
	f.Subject = caller.Subject
	return f
}

func (c *Call) answer(out run.Outcome) progress {
	c.Report, c.waitsForOperation = out.Report, out.Underway
	c.Result.Output, c.Result.Content = out.Output, out.Content
	return answered(c.Tool.Failure(out))
}

// settle ends the attempt on the caller's side, and waits a little for the store.
func (a *attempt) settle(c *Call, out run.Outcome) {
	switch {
	case !c.Started:
		a.tool.Gate.Cancel()
		out.State = idempotency.Released
	case !out.Abandoned:
		a.tool.Gate.Leave()
	}
	if !a.tool.IsWrite() {
		return
	}
	var stored <-chan struct{}
	switch {
	case a.isRecorded:
	case a.isInDoubt:
		stored = a.settleDoubt()
	case a.claim == claimed:
		stored = a.report(out, out.State == idempotency.Done && out.Err != nil)
	case a.claim == maybeClaimed:
		stored = a.disown()
	}
	// A handler that is still running keeps the attempt's own hold, until settleLate.
	if !out.Abandoned {
		a.ledger.local.drop(a)
	}
	if stored == nil {
		return
	}
	ctx, cancel := retry.Linger(c.storeContext(), recordGrace)
	defer cancel()
	select {
	case <-stored:
	case <-ctx.Done():
	case <-time.After(recordPatience):
	}
}

// settleLate ends an attempt whose handler has outlived its call.
func (a *attempt) settleLate(out run.Outcome) {
	a.tool.Gate.Leave()
	if a.tool.IsWrite() {
		if !a.tool.Atomic { // An atomic handler was rolled back when its call ended.
			a.report(out, true)
		}
		a.ledger.local.drop(a)
	}
}

func (a *attempt) reportOf(out run.Outcome, unheard bool) report {
	return report{Outcome: out, unheard: unheard, isRetry: a.isRetry, tool: a.tool, at: a.record.AsOf.Add(time.Since(a.began))}
}

// report records the outcome in the background, and tries for at least the
// lease. If the store stays down for longer, the operation becomes unknown.
// The channel is nil if the outcome is recorded already.
func (a *attempt) report(out run.Outcome, unheard bool) <-chan struct{} {
	l, r := a.ledger, a.reportOf(out, unheard)
	if l.inMemory && l.finish(context.WithoutCancel(a.ctx), a.record, r) == nil {
		return nil
	}
	drop := l.local.hold(a)
	return retry.Keep(a.ctx, a.record.TTL, func(ctx context.Context) error {
		return l.finish(ctx, a.record, r)
	}, func(err error) {
		if err != nil {
			l.logRecord(a.ctx, slog.LevelError, "outcome not recorded: the operation will become unknown", a.record, "outcome", out.State, "error", err)
		}
		drop()
	})
}
