package toolcontract

import (
	"cmp"
	"context"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/store"
)

// A call that is made with a handler's context is that call's child.

// inheriting returns the caller with the subject of the call that it runs under, if it has none of its own.
func inheriting(ctx context.Context, caller contract.Caller) contract.Caller {
	caller.Subject = cmp.Or(caller.Subject, run.FamilyOf(ctx).Inherit().Subject)
	return caller
}

// inherit gives the call what passes down from its conversation, or else from its parent.
func (c *call) inherit(p *place) {
	c.parent, c.Turn = run.FamilyOf(c.Ctx), p.turn
	if c.Inheritance = p.Inheritance; c.Root.Conversation == "" {
		c.Inheritance = c.parent.Inherit()
	}
	if r := c.catalog.roles[c.Scope.Caller.Role]; r != nil && c.Root.Conversation == "" {
		c.Marked = c.Marked || r.holdsUntrusted // Nothing says what it has read.
	}
	c.Scope.Caller.Subject = cmp.Or(c.Scope.Caller.Subject, c.Subject)
	c.ConversationKey = operation.ConversationKey(c.Root)
}

func (c *call) checkSubject() *errors.Error {
	if c.Subject != "" && c.Subject != c.Scope.Caller.Subject {
		return errors.Authorization(errors.CodeForbidden, "A call that is made inside a handler cannot be for another subject.")
	}
	return nil
}

// runAsChild runs the call, and tells its parent, if it has one, whether it waits or may have had an effect.
func (c *call) runAsChild() *errors.Error {
	if c.parent == nil {
		return c.Run()
	}
	isWrite := c.Tool.IsWrite()
	if isWrite {
		c.parent.CountWrite(1)
	}
	err := c.Run()
	if isWrite && err != nil && err.Kind != errors.KindUnknown && !c.Report.HadEffects && (err.Code != errors.CodeInProgress || !c.Result.Waiting) {
		c.parent.CountWrite(-1)
	}
	if !isWrite && c.Report.HadEffects { // A read whose own children wrote.
		c.parent.CountWrite(1)
	}
	wait := store.Wait{Request: c.Result.Approval, Operation: c.Result.Operation}
	if !c.Result.Waiting {
		wait.Request = c.Approval
	}
	c.parent.NoteAnswer(wait, c.Result.Waiting)
	return err
}
