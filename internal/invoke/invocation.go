package invoke

import (
	"cmp"
	"context"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// Invocation runs a tool's hooks and handler for one call, under that call's deadline.
type Invocation struct {
	Ctx   context.Context
	Tool  *Runnable
	Scope Scope
}

// Hook runs one of the tool's hooks. A hook changes nothing, so its classified
// error stands. Any other error, or a panic, becomes the given refusal.
func (v Invocation) Hook(f tool.Func, in any, otherwise *errors.Error) (any, *errors.Error) {
	if refusal := v.Interrupted(); refusal != nil {
		return nil, refusal
	}
	ret, _ := Call(v.Ctx, v.Scope, f, in, nil)
	if ret.Err != nil {
		return nil, v.Tool.refusal(ret.Err, otherwise)
	}
	return ret.Value, nil
}

func (t *Runnable) refusal(hookErr error, otherwise *errors.Error) *errors.Error {
	meaning := ReadError(hookErr, t.Classify, t.DefaultClassify)
	if meaning.Err != nil && meaning.Err.Kind != errors.KindUnknown {
		return meaning.Err
	}
	return otherwise.Wrap(hookErr)
}

// Once runs the handler one time. If the handler outlives the call, its outcome goes to late, unless that is nil.
func (v Invocation) Once(in any, late func(Outcome)) Outcome {
	var returned func(Return)
	if late != nil {
		t := v.Tool
		returned = func(ret Return) { late(t.Outcome(ret)) }
	}
	ret, finished := Call(v.Ctx, v.Scope, v.Tool.Handler, in, returned)
	out := v.Tool.Outcome(ret)
	out.Abandoned = !finished
	return out
}

// WithRetries calls run, and calls it again where the tool's Retry allows that and
// it is safe. run is told whether an earlier run may have had its effect.
func (v Invocation) WithRetries(run func(inDoubt bool) Outcome) Outcome {
	inDoubt := false
	for tries := 1; ; tries++ {
		out := run(inDoubt).After(inDoubt)
		if out.Abandoned || out.IsFinal || !v.pauseForRetry(out.State, out.Err, tries) {
			return out
		}
		inDoubt = out.State == idempotency.Unknown
	}
}

// pauseForRetry reports whether to run again, after the pause.
func (v Invocation) pauseForRetry(state idempotency.State, failure *errors.Error, tries int) bool {
	t := v.Tool
	if tries >= t.Retry.Attempts || failure == nil || failure.Kind != errors.KindDependency {
		return false
	}
	if t.IsWrite() && state != idempotency.Released && !t.Idempotent {
		return false
	}
	first := cmp.Or(t.Retry.Backoff, 100*time.Millisecond)
	most := cmp.Or(t.Retry.MaxBackoff, max(first, 5*time.Second))
	pause := max(retry.Backoff(first, most, tries), failure.RetryAfter)
	ctx, cancel := context.WithDeadline(v.Ctx, v.Scope.Deadline)
	defer cancel()
	deadline, _ := ctx.Deadline()
	return pause < time.Until(deadline) && retry.Sleep(ctx, pause) && v.Interrupted() == nil && t.Gate.Again()
}

// Interrupted says why the call may start nothing more, or returns nil.
func (v Invocation) Interrupted() *errors.Error {
	if err := ended(v.Ctx, v.Scope.Deadline); err != nil {
		return Interrupted(err)
	}
	return nil
}

// ended reads the clock, because a timer fires late in a process that was frozen.
func ended(ctx context.Context, deadline time.Time) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if time.Until(deadline) <= 0 {
		return context.DeadlineExceeded
	}
	return nil
}
