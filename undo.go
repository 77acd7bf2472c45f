package toolcontract

import (
	"context"
	"sync"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/tool"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Undo takes back an operation that is done, with its tool's Undo. The caller
// must be the one who made the operation, and is authorised again, or hold the
// scope "undo:<tool name>".
//
// An undo is an operation of its own, so it has one effect at most, and to ask
// again replays its result. If its answer is lost it goes to an operator, unless
// the tool is Atomic. Afterwards the original's keys answer "undone", and a new
// key runs anew.
func (e *Executor) Undo(ctx context.Context, caller contract.Caller, operation string) contract.Result {
	c := e.newCall(ctx, caller, contract.Call{})
	c.inherit(&place{})
	c.answer(c.guarded(func() *errors.Error { return c.undo(operation) }))
	c.Scope.Caller = caller
	c.logResult("tool undo")
	return c.Result
}

func (c *call) undo(id string) *errors.Error {
	r, err := c.takeUp(id, "undo:")
	if err != nil {
		return err
	}
	cannot := func(why string) *errors.Error {
		return run.WithNext(errors.Conflict(errors.CodeNotUndoable, "The operation cannot be undone: "+why+". Nothing ran."), errors.NextDoNotRetry)
	}
	switch {
	case c.Tool.Undo == nil || r.Undoes != "":
		return cannot("it has no Undo")
	case c.catalog.tools[r.Tool] == nil:
		return cannot("its tool has been removed")
	case r.State != idempotency.Done:
		return cannot("it is " + string(r.State) + ", and not done")
	case len(r.Output) == 0:
		return cannot("its result is not known")
	}
	if c.Tool.Controls.RequireCallerID && c.Scope.Caller.ID == "" {
		return missingID()
	}
	c.Undoing = &operation.Undoing{Operation: r.ID, Actor: c.Scope.Caller.ID}
	c.Key = operation.UndoKey(r.ID)
	c.Intent, c.Scope.Caller, c.Tool = c.Key, operation.CallerOf(r), undoTool(c.Tool, r)
	return c.runAsChild()
}

// anything is the output schema of an undo.
var anything = sync.OnceValue(func() *schema.Schema {
	s, _ := schema.Compile([]byte("{}"), schema.Limits{}) // It is a schema.
	return s
})

// undoTool returns a tool whose handler takes r back. The original's hooks,
// Reconcile and Idempotent do not speak for it.
func undoTool(t *run.Tool, r store.Record) *run.Tool {
	inverse := &run.Tool{Controls: t.Controls, DefaultClassify: t.DefaultClassify, OutputLimits: t.OutputLimits, Tool: &tool.Tool{
		Name: t.Name, Effect: t.Effect, Input: t.Input, Output: anything(), Secrets: t.Secrets, Decode: t.Decode, Flat: t.Flat,
		Timeout: t.Timeout, Retry: t.Retry, Classify: t.Classify, Atomic: t.Atomic,
		Handler: func(ctx context.Context, in any) (any, error) { return &struct{}{}, t.Undo(ctx, in, r.Output) },
	}}
	inverse.Base, inverse.Controls.Consent = inverse, sideeffect.NoConsent
	if r.UndoneBy != "" { // If the record of that undo is still kept, it is replayed first.
		inverse.Check = func(context.Context, any) (any, error) { return nil, operation.Undone() }
	}
	return inverse
}
