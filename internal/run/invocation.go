package run

import (
	"cmp"
	"context"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// Invocation is one call of a tool. It runs the hooks and the handler with the
// call's arguments, under the call's deadline.
type Invocation struct {
	Ctx   context.Context
	Tool  *Tool
	Scope Scope
	// WillHandle says that the call can succeed only through Handle.
	WillHandle bool
	// Started says that the handler may have run.
	Started bool

	// decoded is the arguments as a Go value that no hook has been able to change.
	decoded any
	// putOff is set if hooks are still to run: see [Invocation.Veto].
	putOff *vetoes
}

// Decode takes valid arguments of the base tool as the call's own.
func (v *Invocation) Decode(arguments []byte) (err *errors.Error) {
	v.Scope.Arguments = arguments
	v.decoded, err = v.Tool.Decode(arguments)
	return err
}

// Input returns the arguments for one hook or run of the handler. Each gets its
// own value, unless the type leaves no way to change a shared one.
func (v *Invocation) Input() any {
	in := v.decoded
	if in == nil {
		var err *errors.Error
		if in, err = v.Tool.Decode(v.Scope.Arguments); err != nil {
			panic(err) // The input type's own decoder now refuses what it accepted.
		}
	}
	if !v.Tool.Flat {
		v.decoded = nil
	}
	return in
}

// Hook runs one of the tool's hooks. A hook changes nothing, so its classified
// error stands. Any other error, or a panic, becomes the given refusal.
func (v *Invocation) Hook(f tool.Func, in any, refusal *errors.Error) (any, *errors.Error) {
	if err := v.Interrupted(); err != nil {
		return nil, err
	}
	ret, _ := Call(v.Ctx, v.Scope, f, in, nil)
	if ret.Err == nil {
		return ret.Value, nil
	}
	return nil, v.refusal(ret.Err, refusal)
}

func (v *Invocation) refusal(hookErr error, otherwise *errors.Error) *errors.Error {
	if m := ReadError(hookErr, v.Tool.Classify, v.Tool.DefaultClassify); m.Err != nil && m.Err.Kind != errors.KindUnknown {
		return m.Err
	}
	return otherwise.Wrap(hookErr)
}

// Handle runs the handler, and runs it again where that is allowed and safe. If
// the handler outlives the call, its outcome goes to late, unless that is nil.
// around, unless it is nil, is called in place of each run, and makes it.
func (v *Invocation) Handle(late func(Outcome), around func(run func() Outcome) Outcome) Outcome {
	t := v.Tool
	var out Outcome
	for try := 1; ; try++ {
		doubt := out.State == idempotency.Unknown
		var returned func(Return)
		if late != nil {
			returned = func(ret Return) { late(t.Outcome(ret).After(doubt)) }
		}
		if around == nil {
			out = v.runOnce(returned)
		} else {
			out = around(func() Outcome { return v.runOnce(returned) })
		}
		if out = out.After(doubt); out.Abandoned || out.IsFinal || !v.pauseForRetry(out, try) {
			return out
		}
	}
}

func (v *Invocation) runOnce(late func(Return)) Outcome {
	f, in, hooks := v.Tool.Handler, v.Input(), v.putOff
	if hooks != nil {
		hooks.handler, f, v.putOff = f, hooks.run, nil
	}
	v.Started = true
	ret, finished := Call(v.Ctx, v.Scope, f, in, late)
	if hooks != nil {
		if hook := hooks.stop(); hook != nil {
			return Outcome{State: idempotency.Released, Err: v.refusal(ret.Err, hook.refusal), IsFinal: true}
		}
	}
	out := v.Tool.Outcome(ret)
	out.Abandoned = !finished
	return out
}

// pauseForRetry reports whether to run again, after the pause.
func (v *Invocation) pauseForRetry(out Outcome, tries int) bool {
	t := v.Tool
	if tries >= t.Retry.Attempts || out.Err == nil || out.Err.Kind != errors.KindDependency {
		return false
	}
	if t.IsWrite() && out.State != idempotency.Released && !t.Idempotent {
		return false
	}
	first := cmp.Or(t.Retry.Backoff, 100*time.Millisecond)
	most := cmp.Or(t.Retry.MaxBackoff, max(first, 5*time.Second))
	pause := max(retry.Backoff(first, most, tries), out.Err.RetryAfter)
	ctx, cancel := context.WithDeadline(v.Ctx, v.Scope.Deadline)
	defer cancel()
	deadline, _ := ctx.Deadline()
	return pause < time.Until(deadline) && retry.Sleep(ctx, pause) && v.Interrupted() == nil && t.Gate.Again()
}

// Interrupted says why the call may start nothing more, or returns nil.
func (v *Invocation) Interrupted() *errors.Error {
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
