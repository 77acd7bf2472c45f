package toolcontract

import (
	"context"
	"fmt"
	"slices"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Reconcile says what became of an operation, and asks the tool's Reconcile if
// that is unknown. It never runs the handler. The caller must be the one who
// made the operation, and is authorised again, or an operator of its tool.
//
// An operation that is done gives its result. One that had no effect gives a
// dependency error, not_applied, which wraps contract.ErrNotApplied.
func (e *Executor) Reconcile(ctx context.Context, caller contract.Caller, id string) contract.Result {
	c := e.newCall(ctx, caller, contract.Call{})
	c.answer(c.guarded(func() *errors.Error { return c.inquire(id) }))
	c.logResult("tool reconcile")
	return c.Result
}

func (c *call) inquire(id string) *errors.Error {
	r, refusal := c.takeUp(id, "resolve:")
	if refusal != nil && refusal.Code == errors.CodeStoreUnavailable { // Its "nothing ran" would read as the operation's.
		return run.OutcomeUnknown(refusal.Cause)
	} else if refusal != nil {
		return refusal
	}
	c.Result.Operation = r.ID

	ctx, cancel := context.WithDeadline(c.Ctx, c.Scope.Deadline)
	defer cancel()
	r, err := c.Ledger.Expire(ctx, r)
	if err != nil {
		return run.OutcomeUnknown(err)
	}
	if r.State == idempotency.Unknown {
		r, err = c.Reconcile(ctx, r, nil)
	}
	if operation.IsUnderway(r) {
		return c.AnswerUnderway(r)
	}
	switch r.State {
	case idempotency.Done:
		return c.Replay(r)
	case idempotency.Running:
		c.Result.Waiting = true
		return operation.InProgress()
	case idempotency.Released:
		return errors.Dependency(errors.CodeNotApplied, "The operation did not take effect. It is safe to send the call again.").Wrap(contract.ErrNotApplied)
	default:
		return run.OutcomeUnknown(err)
	}
}

// takeUp reads an operation for its own caller, who is authorised again, or for
// one with the scope that is prefix and the tool's name. It points the call at the record.
func (c *call) takeUp(id, prefix string) (store.Record, *errors.Error) {
	caller := c.Scope.Caller
	r, err := c.executor.tenantRecord(c.Ctx, caller, id)
	if err != nil {
		return r, err
	}
	isOperator := caller.ID != "" && slices.Contains(caller.Scopes, prefix+r.Tool)
	if !isOperator && (r.CallerID != caller.ID || r.Subject != caller.Subject) {
		return r, unknownOperation(id)
	}
	c.request.Name, c.Result.Name = r.Tool, r.Tool
	if err = c.resume(r); err == nil && !isOperator {
		err = c.authorizeAgain(r)
	}
	return r, err
}

// resume points the call at the tool and arguments of a record.
func (c *call) resume(r store.Record) *errors.Error {
	t := c.catalog.known(r.Tool)
	if t == nil || t.Base != t {
		return errors.Unknown(errors.CodeOutcomeUnknown, fmt.Sprintf("The operation belongs to the tool %q, which this service does not have.", r.Tool))
	}
	c.use(t)
	if r.Tombstone {
		return nil
	}
	if err := c.Decode(r.Arguments); err != nil {
		return run.OutcomeUnknown(fmt.Errorf("the stored arguments no longer fit the tool's input type: %s", err.Error()))
	}
	return nil
}

// authorizeAgain holds the maker of an operation to what a new call would need.
func (c *call) authorizeAgain(r store.Record) *errors.Error {
	held := false
	if role := c.catalog.roles[c.Scope.Caller.Role]; role != nil {
		for _, t := range role.tools {
			held = held || t.Base == c.Tool
		}
	}
	if !held {
		return unknownOperation(r.ID)
	}
	if err := c.checkScopes(); err != nil || r.Tombstone { // A tombstone has no arguments, and no result to give away.
		return err
	}
	return c.authorize()
}

// tenantRecord reads a record. Another tenant's reads the same as none.
func (e *Executor) tenantRecord(ctx context.Context, caller contract.Caller, id string) (store.Record, *errors.Error) {
	ctx, cancel := context.WithTimeout(ctx, operation.StoreLimit)
	defer cancel()
	r, err := e.ledger.Get(ctx, id)
	switch {
	case errors.Is(err, operation.ErrGone), err == nil && r.Tenant != caller.Tenant:
		return r, unknownOperation(id)
	case err != nil:
		return r, operation.StoreDown(err)
	}
	return r, nil
}

func unknownOperation(id string) *errors.Error {
	return errors.Validation(errors.CodeUnknownOperation, fmt.Sprintf("The caller has no operation %q.", safetext.Cut(id, maxNameText)))
}
