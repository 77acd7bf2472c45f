package toolcontract

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/codec"
	"github.com/toolcontract/toolcontract/internal/engine"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/throttle"
	"github.com/toolcontract/toolcontract/internal/verdict"
)

// hook runs one of the tool's hooks. A hook changes nothing, so its classified
// error stands, and any other, or a panic, becomes the stage's own refusal.
func (c *call) hook(f engine.Func, in any, refusal *errors.Error) (any, *errors.Error) {
	if err := c.ctx.Err(); err != nil {
		return nil, verdict.Interrupted(err)
	}
	ret, _ := invoke.Run(c.ctx, c.scope, f, in, nil)
	if ret.Err == nil {
		return ret.Value, nil
	}
	if v := verdict.Of(ret.Err, c.tool.Classify, c.classify); v.Err != nil && v.Err.Kind != errors.KindUnknown {
		return nil, v.Err
	}
	return nil, refusal.Wrap(ret.Err)
}

// outcome is what a run of the handler came to.
type outcome struct {
	// state is Done also when the output was invalid.
	state   idempotency.State
	output  json.RawMessage
	content []contract.Content
	err     *errors.Error
	// abandoned says that the handler is still running.
	abandoned bool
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
		return outcome{state: idempotency.Released, err: verdict.Interrupted(err)}
	}
	c.logStart()
	for try := 1; ; try++ {
		doubt := out.state == idempotency.Unknown
		var returned func(invoke.Return)
		if late != nil || t.gate != nil {
			returned = func(ret invoke.Return) {
				t.gate.Leave()
				if late != nil {
					late(e.judge(t, ret).after(doubt))
				}
			}
		}
		in := c.input()
		c.started = true
		ret, finished := invoke.Run(c.ctx, c.scope, t.Handler, in, returned)
		out = e.judge(t, ret).after(doubt)
		if out.abandoned = !finished; out.abandoned || !c.pauseForRetry(out, try) {
			return out
		}
	}
}

// after returns o given whether an earlier run is in doubt, which a later
// failure does nothing to settle.
func (o outcome) after(doubt bool) outcome {
	if doubt && o.state == idempotency.Released {
		o.state = idempotency.Unknown
	}
	return o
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
	pause := max(throttle.Backoff(t.Retry, tries), out.err.RetryAfter)
	ctx, cancel := context.WithDeadline(c.ctx, c.scope.Deadline)
	defer cancel()
	deadline, _ := ctx.Deadline()
	return pause < time.Until(deadline) && throttle.Sleep(ctx, pause) && c.interrupted() == nil && t.gate.Again()
}

// interrupted says why the call may start nothing more. It reads the clock
// rather than trust a timer, which is late in a process that was frozen.
func (c *call) interrupted() *errors.Error {
	if err := c.ctx.Err(); err != nil {
		return verdict.Interrupted(err)
	}
	if !time.Now().Before(c.scope.Deadline) {
		return verdict.Interrupted(context.DeadlineExceeded)
	}
	return nil
}

// judge reads what the handler or Reconcile returned.
func (e *Executor) judge(t *tool, ret invoke.Return) outcome {
	if ret.Err != nil {
		v := verdict.Of(ret.Err, t.Classify, e.classify)
		if v.NoEffect {
			return outcome{state: idempotency.Released, err: v.Err}
		}
		if v.Err == nil {
			v.Err = errors.Unknown("internal_error", "The tool failed unexpectedly.").Wrap(unclassified{ret.Err})
		}
		return outcome{state: idempotency.Unknown, err: v.Err}
	}
	output, err := e.encodeOutput(t, ret)
	if err != nil {
		return outcome{state: idempotency.Done, err: invalidOutput(t).Wrap(err)}
	}
	return outcome{state: idempotency.Done, output: output, content: ret.Content}
}

// unclassified tells the reader of the log how to give an error a kind.
type unclassified struct{ error }

func (u unclassified) Error() string {
	if _, panicked := u.error.(*invoke.Panic); panicked { //nolint:errorlint // Run does not wrap it.
		return u.error.Error()
	}
	return fmt.Sprintf("%v (this error has no kind: see Spec.Classify)", u.error)
}

func (u unclassified) Unwrap() error { return u.error }

func (e *Executor) encodeOutput(t *tool, ret invoke.Return) (output []byte, err error) {
	defer func() {
		if v := recover(); v != nil { // The output type's own marshaler.
			err = invoke.Recovered(v)
		}
	}()
	if ret.ContentFault != nil {
		return nil, ret.ContentFault
	}
	if output, err = codec.Encode(ret.Value); err != nil {
		return nil, err
	}
	refusal := t.Output.Validate(output, &e.outputLimits)
	if refusal == nil {
		return output, nil
	}
	if len(t.Secrets) > 0 { // The messages quote values.
		for i := range refusal.Violations {
			refusal.Violations[i].Message = "does not fit"
		}
	}
	// As text, so that errors.Is and errors.As find no validation error in the result.
	return nil, fmt.Errorf("the output breaks its schema: %s", refusal.Error())
}

// take makes the handler's outcome the call's answer.
func (c *call) take(out outcome) *errors.Error {
	switch {
	case out.err == nil:
		c.result.Output, c.result.Content = out.output, out.content
		return nil
	case !c.tool.IsWrite() && out.err.Kind == errors.KindUnknown && out.err.Next == "":
		return withNext(out.err, errors.NextRetryLater)
	case !c.tool.IsWrite() || out.state != idempotency.Unknown:
		return out.err
	case out.err.Kind == errors.KindUnknown && out.err.Code != "internal_error":
		return withNext(out.err, errors.NextDoNotRetry)
	default:
		return outcomeUnknown(out.err)
	}
}

func outcomeUnknown(cause error) *errors.Error {
	err := errors.Unknown("outcome_unknown",
		"The operation may or may not have taken effect. Do not attempt it another way or with other arguments. Tell the user that it is being checked.")
	if cause == nil {
		return err
	}
	return err.Wrap(doubtful{cause})
}

// doubtful is the cause of an unknown outcome. It matches what its error
// matches, except a kind or ErrNotApplied, which would promise that nothing changed.
type doubtful struct{ err error }

func (d doubtful) Error() string { return errorText(d.err) }

func (d doubtful) Is(target error) bool {
	_, classified := errors.AsType[*errors.Error](target)
	return !classified && !errors.Is(target, contract.ErrNotApplied) && errors.Is(d.err, target)
}

func (d doubtful) As(target any) bool {
	_, classified := target.(**errors.Error)
	return !classified && errors.As(d.err, target)
}

func invalidOutput(t *tool) *errors.Error {
	if t.IsWrite() {
		return errors.Unknown("invalid_output", "The effect happened, but there is no valid result to show for it. Do not repeat the call.")
	}
	return errors.Unknown("invalid_output", "The tool gave a result that does not fit its schema. Nothing changed.")
}
