package toolcontract

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// Execute takes one call through every check, and runs it if all pass. It never
// panics, and returns within a second of the tool's deadline or the end of ctx,
// even if the handler, a hook or the store does not. What a write's handler
// returns later is recorded. A write may first wait, for one more timeout at
// most, for an earlier operation. Classify, Observe, the logger and a type's own
// marshaling methods have no deadline, and must not block.
//
// Every failure kind but unknown means that this call had no effect.
//
// Execute remembers nothing of a role's First, so of such a role it runs only
// the first tool. Use a [Conversation].
func (e *Executor) Execute(ctx context.Context, caller contract.Caller, request contract.Call) contract.Result {
	return e.execute(ctx, caller, request, &place{})
}

// call is one call on its way through the stages.
type call struct {
	operation.Call
	executor *Executor
	catalog  *catalog
	request  contract.Call
	// sent is set if the call has been given amended arguments: it is its own. changes are the differences.
	sent    []byte
	changes tree.Object
	// parent is set if the call is made inside a handler.
	parent *run.Family
	// failure is the result's error before it was cut to size.
	failure *errors.Error
}

func (e *Executor) execute(ctx context.Context, caller contract.Caller, request contract.Call, turn *place) contract.Result {
	c := e.newCall(ctx, caller, request)
	c.catalog = cmp.Or(turn.catalog, c.catalog)
	c.WillHandle = true
	c.inherit(turn)
	observed := c.startObserving()
	c.answer(c.guarded(func() *errors.Error { return c.stages(turn) }))
	c.passOn(turn)
	c.showFound(turn.catalog != nil)
	c.logResult("tool call")
	c.finishObserving(observed)
	result := c.Result
	if c.Intent != "" || c.Tool != nil && c.Tool.Charges != nil {
		e.keeper.Start()
	}
	if c.Started && result.Operation != "" && errors.KindOf(result.Err) == errors.KindUnknown {
		e.keeper.Watch(result.Operation)
	}
	*c = call{}
	spareCalls.Put(c)
	return result
}

// spareCalls saves half of the garbage of a small read. Nothing that outlives a
// call, such as a late handler or a background write, may point to it.
var spareCalls = sync.Pool{New: func() any { return new(call) }}

// stages is the one path of every call. The first stage that refuses ends it.
func (c *call) stages(turn *place) *errors.Error {
	if err := c.findTool(); err != nil {
		return err
	}
	if err := c.checkScopes(); err != nil {
		return err
	}
	if err := c.checkSubject(); err != nil {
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
	if err := c.identify(); err != nil {
		return err
	}
	// Run replays or settles an earlier operation. Otherwise it calls Check and
	// the rule for consent, claims the operation, runs the handler and records the outcome.
	return c.runAsChild()
}

// passOn tells the model of an amendment, and the conversation and the parent of outsiders' text.
func (c *call) passOn(p *place) {
	if c.changes != nil && (c.Started || c.Result.Operation != "") && errors.CodeOf(c.Result.Err) != errors.CodeApprovalRequired {
		c.Result.Amended = safetext.MaskJSON(c.changes.JSON(), c.Tool.Secrets)
	}
	if p.report = c.Report; c.Report.Marked || c.Tool != nil && c.Tool.Untrusted {
		p.report.Marked = true
		c.parent.Mark()
	}
}

func (e *Executor) newCall(ctx context.Context, caller contract.Caller, request contract.Call) *call {
	c := spareCalls.Get().(*call)
	c.executor, c.catalog, c.request = e, e.catalog.Load(), request
	c.Ctx, c.Ledger, c.Stages, c.Began = ctx, e.ledger, c, time.Now()
	c.Scope.Caller = caller
	c.Result = contract.Result{CallID: request.ID, Name: request.Name, MaxText: e.config.MaxResultText}
	return c
}

func (c *call) use(t *run.Tool) {
	c.Tool, c.Scope.Deadline = t, c.Began.Add(t.Timeout)
}

// guarded turns a panic of the logger or a decoder into a refusal.
func (c *call) guarded(stages func() *errors.Error) (err *errors.Error) {
	defer func() {
		switch v := recover(); {
		case v == nil:
		case c.Started && c.Tool.IsWrite():
			err = run.OutcomeUnknown(guard.Recovered(v))
		default:
			err = run.Crashed(guard.Recovered(v))
		}
	}()
	return stages()
}

// answer puts a refusal, if there is one, into the result.
func (c *call) answer(err *errors.Error) {
	if err != nil {
		c.Result.Output, c.Result.Content = nil, nil
		c.failure, c.Result.Err = err, c.executor.cutToSize(err)
	}
}

func (e *Executor) cutToSize(err *errors.Error) *errors.Error {
	return safetext.CutError(err, e.readMode.Limits.Violations, e.readMode.Limits.ErrorBytes)
}
