package toolcontract

import (
	"cmp"
	"context"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// hook runs one of the tool's hooks. A hook changes nothing, so its classified
// error stands, and any other, or a panic, becomes the stage's own refusal.
func (c *call) hook(f tool.Func, in any, refusal *errors.Error) (any, *errors.Error) {
	if err := c.ctx.Err(); err != nil {
		return nil, run.Interrupted(err)
	}
	ret, _ := run.Call(c.ctx, c.scope, f, in, nil)
	if ret.Err == nil {
		return ret.Value, nil
	}
	if v := run.ReadError(ret.Err, c.tool.Classify, c.classify); v.Err != nil && v.Err.Kind != errors.KindUnknown {
		return nil, v.Err
	}
	return nil, refusal.Wrap(ret.Err)
}

// runHandler runs the handler, again where that is allowed and safe, and leaves
// the tool's gate when it has returned. If the handler outlives the call, its
// outcome goes to late.
func (c *call) runHandler(late func(outcome)) outcome {
	e, t := c.Executor, c.tool
	var out outcome
	defer func() {
		if !out.abandoned {
			t.gate.Leave()
		}
	}()
	if err := c.ctx.Err(); err != nil {
		return outcome{state: idempotency.Released, err: run.Interrupted(err)}
	}
	c.logStart()
	for try := 1; ; try++ {
		doubt := out.state == idempotency.Unknown
		var returned func(run.Return)
		if late != nil || t.gate != nil {
			returned = func(ret run.Return) {
				t.gate.Leave()
				if late != nil {
					late(e.judge(t, ret).after(doubt))
				}
			}
		}
		in := c.input()
		c.started = true
		ret, finished := run.Call(c.ctx, c.scope, t.Handler, in, returned)
		out = e.judge(t, ret).after(doubt)
		if out.abandoned = !finished; out.abandoned || !c.pauseForRetry(out, try) {
			return out
		}
	}
}

// pauseForRetry reports whether to run again, after the pause.
func (c *call) pauseForRetry(out outcome, tries int) bool {
	t := c.tool
	if tries >= t.Retry.Attempts || out.err == nil || out.err.Kind != errors.KindDependency {
		return false
	}
	if t.IsWrite() && out.state != idempotency.Released && !t.Idempotent {
		return false
	}
	first := cmp.Or(t.Retry.Backoff, 100*time.Millisecond)
	most := cmp.Or(t.Retry.MaxBackoff, max(first, 5*time.Second))
	pause := max(retry.Backoff(first, most, tries), out.err.RetryAfter)
	ctx, cancel := context.WithDeadline(c.ctx, c.scope.Deadline)
	defer cancel()
	deadline, _ := ctx.Deadline()
	return pause < time.Until(deadline) && retry.Sleep(ctx, pause) && c.interrupted() == nil && t.gate.Again()
}

// interrupted says why the call may start nothing more. It reads the clock
// rather than trust a timer, which is late in a process that was frozen.
func (c *call) interrupted() *errors.Error {
	if err := c.ctx.Err(); err != nil {
		return run.Interrupted(err)
	}
	if !time.Now().Before(c.scope.Deadline) {
		return run.Interrupted(context.DeadlineExceeded)
	}
	return nil
}
