package pipeline

import (
	"context"
	"fmt"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/access"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/store"
)

// ErrStillAsking says that a tool's Reconcile has outlived its deadline.
var ErrStillAsking = errors.New("it has not returned")

// reconcile asks the tool about an unknown record, whose arguments args are. It returns the record as it then
// stands and, if it is still unknown, why: operation.ErrCannotTell, or the store's error. If the tool's Reconcile
// outlives the deadline, the error is also [ErrStillAsking], and late is called when it returns, unless late is nil.
func (c *call) reconcile(ctx context.Context, hooks invoke.Invocation, args *arguments, r store.Record, late func(invoke.Return)) (store.Record, error) {
	t := c.tool
	if t.Reconcile == nil || r.Undoes != "" {
		return r, nil
	}
	if refusal := hooks.Interrupted(); refusal != nil {
		return r, fmt.Errorf("%w: %s", operation.ErrCannotTell, refusal.Error())
	}
	scope := hooks.Scope
	scope.Caller, scope.Key, scope.Releases = operation.CallerOf(r), r.Reference(), r.Releases
	scope.CanBeUnderway = t.CanBeUnderway()
	scope.Family = c.family(scope.Caller, r.ID, args)

	question := c.Ledger.NewQuestion(&t.Runnable, r)
	question.Asker = c.asker
	ret, finished := invoke.Call(c.ctx, scope, t.Reconcile, args.input.Value(), late)
	if !finished {
		return r, fmt.Errorf("%w: %w: %s", operation.ErrCannotTell, ErrStillAsking, ret.Err.Error())
	}
	masks := ret.Family.Report().Masks
	var found invoke.Outcome
	if ret.Err == nil || invoke.ReadFinding(ret.Err) == invoke.IsUnderway {
		found = t.Outcome(ret)
	}
	if ret.Err == nil && found.Err != nil {
		c.warn("reconciled output is invalid", r, found.Err, masks)
	}
	ctx, cancel := store.Limit(ctx)
	defer cancel()
	r, err := c.Ledger.Answer(ctx, question, ret.Err, found)
	if len(masks) > 0 && errors.Is(err, operation.ErrCannotTell) {
		err = fmt.Errorf("%w: %s", operation.ErrCannotTell, maskedBy(masks, invoke.ErrorText(ret.Err)))
	}
	return r, err
}

// Inquire says what became of an operation, and asks the tool's Reconcile if that is unknown.
func (p *Pipeline) Inquire(ctx context.Context, caller contract.Caller, id string) Answer {
	c := p.newCall(ctx, caller, contract.Call{}, Turn{})
	c.asker = caller.ID
	a := guarded(func() Answer {
		r, args, refusal := c.takeUp(id, access.Resolve)
		switch {
		case refusal == nil:
			return args.noted(c.inquire(r, &args))
		case refusal.Code == errors.CodeStoreUnavailable:
			return refuse(invoke.OutcomeUnknown(refusal.Cause)) // Its "nothing ran" would read as the operation's.
		}
		return args.noted(refuse(refusal))
	})
	c.finish(&a, "tool reconcile")
	return a
}

func (c *call) inquire(r store.Record, args *arguments) Answer {
	ctx, cancel := context.WithDeadline(c.ctx, c.deadline())
	defer cancel()
	r, err := c.Ledger.Expire(ctx, r)
	if err != nil {
		return Answer{Result: contract.Result{Operation: r.ID}, failure: invoke.OutcomeUnknown(err)}
	}
	if r.State == idempotency.Unknown {
		r, err = c.reconcile(ctx, c.invocation(args, c.deadline()), args, r, nil)
	}
	switch r.State {
	case idempotency.Done:
		return replay(c.tool, r)
	case idempotency.Released:
		return Answer{Result: contract.Result{Operation: r.ID}, failure: operation.NotApplied()}
	default:
		return asItStands(r, err)
	}
}

// takeUp reads an operation for its own caller, who is authorised again, or for someone
// with the power over its tool. A call that names an operation learns its tool only here.
func (c *call) takeUp(id string, power access.Power) (store.Record, arguments, *errors.Error) {
	r, refusal := c.Ledger.OfTenant(c.ctx, c.caller.Tenant, id)
	if refusal != nil {
		return r, arguments{}, refusal
	}
	isOperator := access.RequireFor(c.caller, power, r.Tool, r.Subject) == nil
	if !isOperator && (r.CallerID != c.caller.ID || r.Subject != c.caller.Subject) {
		return r, arguments{}, operation.NoSuchOperation(id)
	}
	args, refusal := c.pointAt(r)
	if refusal != nil || isOperator {
		return r, args, refusal
	}
	if !c.role.Holds(c.tool) {
		return r, args, operation.NoSuchOperation(id)
	}
	refusal = c.checkCaller(c.tool)
	if refusal == nil && !r.Tombstone { // A tombstone has no arguments, and no result to give away.
		refusal = c.authorize(&args)
	}
	return r, args, refusal
}

// pointAt gives the call the tool of a record, and returns the record's arguments.
func (c *call) pointAt(r store.Record) (arguments, *errors.Error) {
	c.request.Name = r.Tool
	t := c.catalog.Known(r.Tool)
	if t == nil || t.Base != t {
		return arguments{}, errors.Unknown(errors.CodeOutcomeUnknown, fmt.Sprintf("The operation belongs to the tool %q, which this service does not have.", r.Tool))
	}
	c.tool = t
	if r.Tombstone {
		return arguments{}, nil
	}
	return argumentsOf(t, r)
}

// CanReconcile reports whether a tool here can be asked about the record.
func (p *Pipeline) CanReconcile(r store.Record) bool {
	t := p.Tools.Load().Known(r.Tool)
	return t != nil && t.Reconcile != nil && r.Undoes == ""
}

// Reconcile asks about an unknown record on nobody's behalf, and warns if it stays unknown.
// The error is operation.ErrCannotTell then, or else the store's. With [ErrStillAsking], late is called when the hook returns.
func (p *Pipeline) Reconcile(ctx context.Context, r store.Record, late func()) error {
	c := p.newCall(ctx, contract.Caller{}, contract.Call{}, Turn{})
	args, refusal := c.pointAt(r)
	err := operation.ErrCannotTell
	if refusal == nil {
		_, err = c.reconcile(ctx, c.invocation(&args, c.deadline()), &args, r, func(invoke.Return) { late() })
		refusal = invoke.OutcomeUnknown(err)
	}
	if errors.Is(err, operation.ErrCannotTell) && !operation.IsUnderway(r) {
		c.warn("operation is still unknown", r, refusal, nil)
	}
	return err
}
