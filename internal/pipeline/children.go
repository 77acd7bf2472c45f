package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/store"
)

// A call that is made with a handler's context is that call's child.

// Inheriting returns the caller with the subject of the call that it runs under, if it has none of its own.
func Inheriting(ctx context.Context, caller contract.Caller) contract.Caller {
	caller.Subject = cmp.Or(caller.Subject, invoke.FamilyOf(ctx).Inherit().Subject)
	return caller
}

// family returns what links a handler, which runs for the caller, to its children. id is that of its operation, if it is a write.
func (c *call) family(caller contract.Caller, id string, args *arguments) *invoke.Family {
	f := &invoke.Family{Inheritance: c.inherited, CallerID: caller.ID, Operation: id}
	f.Subject = caller.Subject
	if own := c.maskOf(args.json, args.secrets); own != nil {
		f.Masks = append(slices.Clip(f.Masks), own)
	}
	return f
}

// maxDepth is how many calls may stand above a call.
const maxDepth = 16

// checkDepth stops handlers and hooks that call each other without end.
func (c *call) checkDepth() *errors.Error {
	if invoke.Depth(c.ctx) <= maxDepth {
		return nil
	}
	refusal := errors.Business(errors.CodeTooDeep, fmt.Sprintf("Calls may be nested %d deep, and this one is deeper. Nothing ran.", maxDepth))
	return invoke.WithNext(refusal, errors.NextStop)
}

// meetsAncestor reports whether the call is the same operation as one that it is made under. Each would wait for the other.
func (l *loop) meetsAncestor(step operation.Step) bool {
	r := step.Record
	if r == nil || r.Settled() || step.Action == operation.RefuseReused || l.mode.follows != "" {
		return false
	}
	return slices.Contains(l.inherited.Operations, r.ID)
}

func repeatsAncestor() *errors.Error {
	return errors.Business(errors.CodeTooDeep, "This call is the very task that it is made for, so it could never finish. Nothing ran. Do the task itself.")
}

// beginAsChild tells the call's parent, if it has one, that a write may be about to have an effect.
func (c *call) beginAsChild() {
	if c.tool.IsWrite() {
		c.parent.CountWrite(1)
	}
}

// endAsChild takes that back if the write has proved to have none.
func (c *call) endAsChild(a *Answer) {
	if a.hadNoEffect() {
		c.hadNoEffectAsChild()
	}
	c.tellParent(a)
}

func (c *call) hadNoEffectAsChild() {
	if c.tool.IsWrite() {
		c.parent.CountWrite(-1)
	}
}

func (a *Answer) hadNoEffect() bool {
	if a.failure == nil || a.failure.Kind == errors.KindUnknown || a.Report.HadEffects {
		return false
	}
	return a.failure.Code != errors.CodeInProgress || !a.Result.Waiting
}

// tellParent tells the call's parent what it waits for, and whether a read's own children wrote.
func (c *call) tellParent(a *Answer) {
	if c.parent == nil {
		return
	}
	if !c.tool.IsWrite() && a.Report.HadEffects {
		c.parent.CountWrite(1)
	}
	wait := store.Wait{Request: a.Result.Approval, Operation: a.Result.Operation}
	if !a.Result.Waiting {
		wait.Request = a.approval
	}
	c.parent.NoteAnswer(wait, a.Result.Waiting)
}

// passOn tells the conversation and the parent of outsiders' text, and the parent of secrets that its own error may come to hold.
func (c *call) passOn(a *Answer) {
	if c.parent != nil {
		c.parent.AddMasks(c.masksBelow(a))
	}
	if a.Report.Marked || c.tool != nil && c.tool.Untrusted {
		a.Report.Marked = true
		c.parent.Mark()
	}
}
