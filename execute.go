package toolcontract

import (
	"context"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

// Execute takes one call through every check, and runs it if all pass. It never
// panics, and returns at the tool's deadline or the end of ctx even if the
// handler or a hook does not. What a write's handler returns later is recorded.
// A write may first wait, for one more timeout at most, for an earlier operation.
// Classify, Observe, the logger and a type's own marshaling methods have no
// deadline, and must not block.
//
// Every failure kind but unknown means that this call had no effect.
//
// Execute remembers nothing of a role's First, so of such a role it runs only
// the first tool. Use a [Conversation].
func (e *Executor) Execute(ctx context.Context, caller contract.Caller, request contract.Call) contract.Result {
	return e.execute(ctx, caller, request, nil)
}

// call is one call on its way through the stages.
type call struct {
	*Executor
	ctx     context.Context
	request contract.Call
	began   time.Time
	// scope is what hooks and the handler are told. Its arguments are the root tool's, and valid.
	scope run.Scope

	tool *entry
	// decoded is the arguments as a Go value that no hook has been able to change.
	decoded any
	// intent is set for writes, and for reads that need consent.
	intent string
	// approval is the one that this call is about to spend.
	approval *approval.Request
	// started says that the handler may have run.
	started bool

	result contract.Result
	// failure is the result's error before it was cut to size.
	failure *errors.Error
	// approver and detail are for the log alone.
	approver, detail string
}

func (e *Executor) execute(ctx context.Context, caller contract.Caller, request contract.Call, turn *place) contract.Result {
	c := e.newCall(ctx, caller, request)
	observed := c.startObserving()
	c.answer(c.guarded(func() *errors.Error { return c.stages(turn) }))
	c.logResult("tool call")
	c.finishObserving(observed)
	return c.result
}

// stages is the one path of every call. The first stage that refuses ends it.
func (c *call) stages(turn *place) *errors.Error {
	if err := c.findTool(); err != nil {
		return err
	}
	if err := c.checkScopes(); err != nil {
		return err
	}
	if err := c.checkOrder(turn); err != nil {
		return err
	}
	if err := c.prepareArguments(); err != nil {
		return err
	}
	if err := c.authorize(); err != nil {
		return err
	}
	if c.tool.IsWrite() {
		return c.write()
	}
	return c.read()
}

// read is the rest of the path for a read-only tool. See write for the others.
func (c *call) read() *errors.Error {
	if err := c.check(); err != nil {
		return err
	}
	for {
		if err := c.consent(nil); err != nil {
			return err
		}
		if err := c.tool.gate.Enter(); err != nil {
			return err
		}
		err := c.guarded(func() *errors.Error { return c.spendApproval(c.ctx, "", "") })
		if err == nil {
			return c.take(c.runHandler(nil))
		}
		if c.tool.gate.Leave(); err != errAgain {
			return err
		}
	}
}

func (e *Executor) newCall(ctx context.Context, caller contract.Caller, request contract.Call) call {
	return call{
		Executor: e,
		ctx:      ctx,
		request:  request,
		began:    time.Now(),
		scope:    run.Scope{Caller: caller},
		result:   contract.Result{CallID: request.ID, Name: request.Name, MaxText: e.maxResultText},
	}
}

// guarded turns a panic of a store or a decoder into a refusal.
func (c *call) guarded(stages func() *errors.Error) (err *errors.Error) {
	defer func() {
		switch v := recover(); {
		case v == nil:
		case c.started && c.tool.IsWrite():
			err = outcomeUnknown(run.Recovered(v))
		default:
			err = errors.Dependency("internal_error", "The call failed unexpectedly. Nothing changed.").Wrap(run.Recovered(v))
			err.Next = errors.NextDoNotRetry // The same call would meet the same bug.
		}
	}()
	return stages()
}

// answer puts a refusal, if there is one, into the result.
func (c *call) answer(err *errors.Error) {
	if err != nil {
		c.result.Output, c.result.Content = nil, nil
		c.failure, c.result.Err = err, c.clipped(err)
	}
}

func (e *Executor) clipped(err *errors.Error) *errors.Error {
	return safetext.CutError(err, e.readMode.Limits.Violations, e.readMode.Limits.ErrorBytes)
}

// errAgain is returned by a stage that found that another call got in first. It
// never reaches a caller: the stages that it outdates run again.
var errAgain = errors.Conflict("in_progress", "Another call got in first.")

func storeDown(cause error) *errors.Error {
	return errors.Dependency("store_unavailable", "The record of this call could not be read or written. Nothing ran.").Wrap(cause)
}

func withNext(err *errors.Error, next errors.Next) *errors.Error {
	c := *err
	c.Next = next
	return &c
}
