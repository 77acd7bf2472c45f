package toolcontract

import (
	"context"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/clip"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/ledger"
	"github.com/toolcontract/toolcontract/internal/persist"
	"github.com/toolcontract/toolcontract/internal/verdict"
)

// Reconcile says what became of an operation, and asks the tool's Reconcile if
// that is unknown. It never runs the handler. The caller must be the one who
// made the operation, and is authorised again, or an operator of its tool.
//
// An operation that is done gives its result. One that had no effect gives a
// dependency error, not_applied, which wraps contract.ErrNotApplied.
func (e *Executor) Reconcile(ctx context.Context, caller contract.Caller, operation string) contract.Result {
	c := e.newCall(ctx, caller, contract.Call{})
	c.answer(c.guarded(func() *errors.Error { return c.inquire(operation) }))
	c.logResult("tool reconcile")
	return c.result
}

func (c *call) inquire(operation string) *errors.Error {
	caller := c.scope.Caller
	r, refusal := c.tenantRecord(c.ctx, caller, operation)
	if refusal != nil {
		return refusal
	}
	operator := mayResolve(caller, r) == nil
	if !operator && r.CallerID != caller.ID {
		return unknownOperation(operation)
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

// reconcile asks the tool about an unknown record, whose arguments the call
// has. It returns the record as it then stands and, if it is still unknown, why.
func (c *call) reconcile(ctx context.Context, r idempotency.Record) (idempotency.Record, error) {
	t := c.tool
	if t.Reconcile == nil {
		return r, nil
	}
	// Decided before asking: a request that lands after the question was put
	// would not be in the answer.
	tooLate := t.Settle > 0 && !r.AsOf.Before(r.LeaseEnd.Add(t.Settle)) && c.ledger.Local.Running(r.Attempt) == nil

	ret, _ := invoke.Run(c.ctx, invoke.Scope{
		Caller:   contract.Caller{ID: r.CallerID, Tenant: r.Tenant, Role: r.Role, Scopes: r.Scopes},
		Key:      r.ID,
		Deadline: c.scope.Deadline,
	}, t.Reconcile, c.input(), nil)

	var found ledger.Outcome
	if ret.Err == nil {
		out := c.judge(t, ret)
		if found = out.stored(); out.err != nil {
			c.logError("reconciled output is invalid", r, out.err)
		}
	} else if finding := verdict.OfReconcile(ret.Err); finding == verdict.NotApplied || finding == verdict.NoTrace && tooLate {
		found.State = idempotency.Released
	} else {
		// As text, so that errors.Is finds no ErrNotApplied in an unknown result.
		return r, fmt.Errorf("reconciling: %s", errorText(ret.Err))
	}
	found.Note = "reconciled"
	r, _, err := c.ledger.Settle(ctx, r, found)
	return r, err
}

// Sweep makes every expired lease unknown, reconciles what it can, and then
// prunes old records and approvals. It never runs a handler, and is safe on
// many nodes at once. It returns the stores' errors; an operation that stays
// unknown is logged, and listed by [Executor.Unsettled].
func (e *Executor) Sweep(ctx context.Context) error {
	var first error
	err := e.ledger.Unsettled(ctx, idempotency.Page{AllTenants: true}, func(r idempotency.Record) {
		if err := persist.Guard(func() error { return e.sweepOne(ctx, r) }); first == nil {
			first = err
		}
	})
	if err := errors.Join(first, err, persist.Prune(ctx, e.ledger.Store.Prune), persist.Prune(ctx, e.approvals.Prune)); err != nil {
		return fmt.Errorf("toolcontract: sweep: %w", err)
	}
	return nil
}

func (e *Executor) sweepOne(ctx context.Context, r idempotency.Record) error {
	r, err := e.ledger.Expire(ctx, r)
	if errors.Is(err, ledger.ErrGone) {
		return nil
	}
	if t := e.tools[r.Tool]; err != nil || r.State != idempotency.Unknown || t == nil || t.Reconcile == nil {
		return err
	}
	c := e.newCall(ctx, contract.Caller{}, contract.Call{Name: r.Tool})
	refusal := c.resume(r)
	if refusal == nil {
		if r, err = c.reconcile(ctx, r); r.State != idempotency.Unknown {
			return nil
		}
		refusal = outcomeUnknown(err)
	}
	c.logError("operation is still unknown", r, refusal)
	return nil
}

// SweepEvery runs [Executor.Sweep] now and then at each interval, and logs its
// errors. It returns nil once ctx ends, or at the first tick after
// [Executor.Shutdown]. Run it on every node.
func (e *Executor) SweepEvery(ctx context.Context, interval time.Duration) error {
	if interval <= 0 {
		return fmt.Errorf("toolcontract: the sweep interval must be positive, not %s", interval)
	}
	tick := time.NewTicker(interval)
	defer tick.Stop()
	for ctx.Err() == nil && !e.ledger.Local.Closed() {
		if err := e.Sweep(ctx); err != nil && ctx.Err() == nil {
			e.log.ErrorContext(ctx, "sweep failed", "error", err)
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
		}
	}
	return nil
}

// tenantRecord reads a record. Another tenant's reads the same as none.
func (e *Executor) tenantRecord(ctx context.Context, caller contract.Caller, operation string) (idempotency.Record, *errors.Error) {
	r, err := e.ledger.Get(ctx, operation)
	switch {
	case errors.Is(err, ledger.ErrGone), err == nil && r.Tenant != caller.Tenant:
		return r, unknownOperation(operation)
	case err != nil:
		return r, storeDown(err)
	}
	return r, nil
}

func unknownOperation(id string) *errors.Error {
	return errors.Validation("unknown_operation", fmt.Sprintf("The caller has no operation %q.", clip.Text(id, maxNameText)))
}
