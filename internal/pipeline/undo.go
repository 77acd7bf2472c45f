package pipeline

import (
	"context"
	"sync"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/access"
	"github.com/toolcontract/toolcontract/internal/catalog"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/tool"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Undo takes back an operation that is done. The undo is an operation of its own.
func (p *Pipeline) Undo(ctx context.Context, caller contract.Caller, id string) Answer {
	c := p.newCall(ctx, caller, contract.Call{}, Turn{})
	a := guarded(func() Answer {
		r, args, refusal := c.takeUp(id, access.Undo)
		if refusal == nil {
			refusal = c.checkUndo(r)
		}
		if refusal != nil {
			return args.noted(refuse(refusal))
		}
		inverse := c.using(inverseOf(c.tool, r))
		inverse.caller = operation.CallerOf(r)
		key := digest.UndoKey(r.ID)
		l := newLoop(inverse, args, names{intent: key, callKey: key})
		l.mode = mode{undoes: r.ID, actor: c.caller.ID}
		return l.run()
	})
	c.finish(&a, "tool undo")
	return a
}

// MayUndo reports whether [Pipeline.Undo] would take the operation up for the caller. It changes nothing.
func (p *Pipeline) MayUndo(ctx context.Context, caller contract.Caller, id string) bool {
	c := p.newCall(ctx, caller, contract.Call{}, Turn{})
	a := guarded(func() Answer {
		r, _, refusal := c.takeUp(id, access.Undo)
		if refusal == nil {
			refusal = c.checkUndo(r)
		}
		return Answer{failure: refusal}
	})
	return a.failure == nil
}

func (c *call) checkUndo(r store.Record) *errors.Error {
	switch {
	case c.tool.Undo == nil || r.Undoes != "":
		return notUndoable("it has no Undo")
	case c.catalog.Tool(r.Tool) == nil:
		return notUndoable("its tool has been removed")
	case r.State != idempotency.Done:
		return notUndoable("it is " + string(r.State) + ", and not done")
	case len(r.Output) == 0:
		return notUndoable("its result is not known")
	case c.tool.Controls.RequireCallerID && c.caller.ID == "":
		return access.MissingID()
	}
	return nil
}

func notUndoable(why string) *errors.Error {
	refusal := errors.Conflict(errors.CodeNotUndoable, "The operation cannot be undone: "+why+". Nothing ran.")
	return invoke.WithNext(refusal, errors.NextDoNotRetry)
}

// anything is the schema that any JSON value fits.
var anything = sync.OnceValue(func() *schema.Schema {
	s, _ := schema.Compile([]byte("{}"), schema.Limits{}) // It is a schema.
	return s
})

// inverseOf returns a tool whose handler takes r back. The original's hooks,
// Reconcile and Idempotent do not speak for it.
func inverseOf(t *catalog.Tool, r store.Record) *catalog.Tool {
	inverse := &catalog.Tool{Controls: t.Controls}
	inverse.Base, inverse.Controls.Consent = inverse, sideeffect.NoConsent
	inverse.Runnable = invoke.Runnable{DefaultClassify: t.DefaultClassify, OutputLimits: t.OutputLimits, Tool: &tool.Tool{
		Name: t.Name, Effect: t.Effect, Input: t.Input, Output: anything(), Secrets: t.Secrets, Decode: t.Tool.Decode, Flat: t.Flat,
		Timeout: t.Timeout, Retry: t.Retry, Classify: t.Classify, Atomic: t.Atomic,
		Handler: func(ctx context.Context, in any) (any, error) { return &struct{}{}, t.Undo(ctx, in, r.Output) },
	}}
	if r.UndoneBy != "" { // If the record of that undo is still kept, it is replayed before this check.
		inverse.Check = func(context.Context, any) (any, error) { return nil, operation.Undone() }
	}
	return inverse
}
