package toolcontract

import (
	"context"
	"encoding/json"
	"iter"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/oversight"
)

// Reconcile says what became of an operation, and asks the tool's Reconcile if
// that is unknown. It never runs the handler. The caller must be the one who
// made the operation, and is authorised again, or an operator of its tool.
//
// An operation that is done gives its result. One that had no effect gives a
// dependency error, not_applied, which wraps contract.ErrNotApplied.
func (e *Executor) Reconcile(ctx context.Context, caller contract.Caller, id string) contract.Result {
	return e.pipeline.Inquire(ctx, caller, id).Result
}

// Undo takes back an operation that is done, with its tool's Undo. The caller
// must be the one who made the operation, and is authorised again, or hold the
// scope "undo:<tool name>".
//
// An undo is an operation of its own, so it has one effect at most, and to ask
// again replays its result. If its answer is lost it goes to an operator, unless
// the tool is Atomic. Afterwards the original's keys answer "undone", and a new
// key runs anew.
func (e *Executor) Undo(ctx context.Context, caller contract.Caller, operation string) contract.Result {
	answer := e.pipeline.Undo(ctx, caller, operation)
	e.keeper.FollowUp(answer.FollowUp)
	return answer.Result
}

// Open lists the operations that are running or unknown, of exactly this caller and subject,
// oldest first. Use it to tell a returning customer what is still open. Records hold their
// arguments. One whose lease is over is shown as unknown.
func (e *Executor) Open(ctx context.Context, caller contract.Caller) ([]idempotency.Record, error) {
	return oversight.Collect(e.desk.Open(ctx, caller))
}

// Unsettled lists the operations with an unknown outcome that this operator may
// resolve, oldest first: those of the tenant, for tools whose scope
// "resolve:<tool name>" the operator holds. Records hold their arguments.
// Work that is underway is left out until its time is over.
func (e *Executor) Unsettled(ctx context.Context, operator contract.Caller) ([]idempotency.Record, error) {
	return oversight.Collect(e.desk.Unsettled(ctx, operator, "", true))
}

// UnsettledAfter yields what [Executor.Unsettled] lists, from after the operation
// with that id, or from the start if it is empty. It reads a page at a time, and an error ends it.
// It only reads: an operation whose lease is over is shown as unknown, and a sweep stores that.
func (e *Executor) UnsettledAfter(ctx context.Context, operator contract.Caller, id string) iter.Seq2[idempotency.Record, error] {
	return e.desk.Unsettled(ctx, operator, id, false)
}

// Resolution is an operator's finding on an unknown outcome.
type Resolution struct {
	// Outcome is idempotency.Done if the effect happened, or
	// idempotency.Released if it did not and never will. A wrong Released lets
	// a retry repeat the effect.
	Outcome idempotency.State
	// Attempt is that of the record which the operator looked into. Released
	// needs it, since a finding says nothing of an attempt that began later.
	Attempt string
	// Output, for Done, is what retries are answered. It must fit the tool's
	// output schema. Without it they get invalid_output, which says that the
	// effect happened.
	Output json.RawMessage
	// Note says how the operator knows. It is stored and logged.
	Note string
}

// Resolve settles an operation whose outcome is unknown, on an operator's word.
// It refuses to release one whose handler is still running in this Executor.
func (e *Executor) Resolve(ctx context.Context, operator contract.Caller, id string, r Resolution) error {
	return e.desk.Resolve(ctx, operator, id, oversight.Resolution(r))
}
