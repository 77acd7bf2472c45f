package toolcontract

import (
	"context"
	"fmt"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/safetext"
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
	return c.result
}

func (c *call) inquire(id string) *errors.Error {
	caller := c.scope.Caller
	r, refusal := c.tenantRecord(c.ctx, caller, id)
	if errors.KindOf(refusal) == errors.KindDependency { // Its "nothing ran" would read as the operation's.
		return outcomeUnknown(refusal.Cause)
	} else if refusal != nil {
		return refusal
	}
	operator := mayResolve(caller, r) == nil
	if !operator && r.CallerID != caller.ID {
		return unknownOperation(id)
	}
	c.request.Name, c.result.Name = r.Tool, r.Tool
	if err := c.resume(r); err != nil {
		return err
	}
	if !operator {
		if err := c.authorizeAgain(r); err != nil {
			return err
		}
	}
	c.result.Operation = r.ID

	ctx, cancel := context.WithDeadline(c.ctx, c.scope.Deadline)
	defer cancel()
	r, err := c.ledger.Expire(ctx, r)
	if err != nil {
		return outcomeUnknown(err)
	}
	if r.State == idempotency.Unknown {
		r, err = c.reconcile(ctx, r)
	}
	switch r.State {
	case idempotency.Done:
		return c.replay(r)
	case idempotency.Running:
		return inProgress()
	case idempotency.Released:
		return errors.Dependency("not_applied", "The operation did not take effect. It is safe to send the call again.").Wrap(contract.ErrNotApplied)
	default:
		return outcomeUnknown(err)
	}
}

// resume points the call at the tool and arguments of a record.
func (c *call) resume(r idempotency.Record) *errors.Error {
	t := c.tools[r.Tool]
	if t == nil || t.root != t {
		return errors.Unknown("outcome_unknown", fmt.Sprintf("The operation belongs to the tool %q, which this service does not have.", r.Tool))
	}
	c.use(t)
	if r.Tombstone {
		return nil
	}
	if err := c.decode(r.Arguments); err != nil {
		return outcomeUnknown(fmt.Errorf("the stored arguments no longer fit the tool's input type: %s", err.Error()))
	}
	return nil
}

// authorizeAgain holds the maker of an operation to what a new call would need.
func (c *call) authorizeAgain(r idempotency.Record) *errors.Error {
	held := false
	if role := c.roles[c.scope.Caller.Role]; role != nil {
		for _, t := range role.tools {
			held = held || t.root == c.tool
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

var errCannotTell = errors.New("the tool's Reconcile cannot tell")

// reconcile asks the tool about an unknown record, whose arguments the call
// has. It returns the record as it then stands and, if it is still unknown, why:
// errCannotTell, or the store's error.
func (c *call) reconcile(ctx context.Context, r idempotency.Record) (idempotency.Record, error) {
	t := c.tool
	if t.Reconcile == nil {
		return r, nil
	}
	// Decided before asking: a request that lands after the question was put
	// would not be in the answer.
	tooLate := t.Settle > 0 && !r.AsOf.Before(r.LeaseEnd.Add(t.Settle)) && !c.ledger.Local.Busy(r.ID)

	ret, _ := run.Call(c.ctx, run.Scope{
		Caller:    contract.Caller{ID: r.CallerID, Tenant: r.Tenant, Role: r.Role, Scopes: r.Scopes},
		Key:       r.ID,
		Deadline:  c.scope.Deadline,
		Arguments: c.scope.Arguments,
	}, t.Reconcile, c.input(), nil)

	var found operation.Outcome
	if ret.Err == nil {
		out := c.judge(t, ret)
		if found = out.stored(); out.err != nil {
			c.logError("reconciled output is invalid", r, out.err)
		}
	} else if finding := run.ReadFinding(ret.Err); finding == run.NotApplied || finding == run.NoTrace && tooLate {
		found.State = idempotency.Released
	} else if finding == run.NoTrace && t.Settle == 0 {
		return r, fmt.Errorf("%w: it found no trace, which releases nothing unless Spec.Settle is set", errCannotTell)
	} else {
		return r, fmt.Errorf("%w: %s", errCannotTell, run.ErrorText(ret.Err))
	}
	found.Note = "reconciled"
	r, _, err := c.ledger.Settle(ctx, r, found)
	return r, err
}

// tenantRecord reads a record. Another tenant's reads the same as none.
func (e *Executor) tenantRecord(ctx context.Context, caller contract.Caller, id string) (idempotency.Record, *errors.Error) {
	r, err := e.ledger.Get(ctx, id)
	switch {
	case errors.Is(err, operation.ErrGone), err == nil && r.Tenant != caller.Tenant:
		return r, unknownOperation(id)
	case err != nil:
		return r, storeDown(err)
	}
	return r, nil
}

func unknownOperation(id string) *errors.Error {
	return errors.Validation("unknown_operation", fmt.Sprintf("The caller has no operation %q.", safetext.Cut(id, maxNameText)))
}
