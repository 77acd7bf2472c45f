package toolcontract

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/run"
)

// Unsettled lists the operations with an unknown outcome that this operator may
// resolve, oldest first: those of the tenant, for tools whose scope
// "resolve:<tool name>" the operator holds. Records hold their arguments.
func (e *Executor) Unsettled(ctx context.Context, operator contract.Caller) ([]idempotency.Record, error) {
	if operator.ID == "" {
		return nil, missingID()
	}
	var unsettled []idempotency.Record
	for r, err := range e.ledger.Unsettled(ctx, idempotency.Page{Tenant: operator.Tenant}) {
		if err == nil && mayResolve(operator, r) == nil {
			if r, err = e.ledger.Expire(ctx, r); r.State == idempotency.Unknown {
				unsettled = appendDoubling(unsettled, r)
			}
		}
		if err != nil && !errors.Is(err, operation.ErrGone) {
			return nil, operation.StoreDown(err)
		}
	}
	return unsettled, nil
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
	record, refusal := e.tenantRecord(ctx, operator, id)
	if refusal != nil {
		return refusal
	}
	if err := mayResolve(operator, record); err != nil {
		return err
	}
	if err := e.checkResolution(record, r); err != nil {
		return err
	}
	if r.Outcome == idempotency.Released && e.ledger.Busy(record.ID) {
		return errors.Conflict("in_progress", "The operation's handler is still running, so it may yet take effect.")
	}
	record, err := e.ledger.Expire(ctx, record)
	counted := false
	if err == nil && record.State == idempotency.Unknown && (r.Attempt == "" || r.Attempt == record.Attempt) {
		note := fmt.Sprintf("resolved by %s: %s", operator.ID, r.Note)
		record, counted, err = e.ledger.Settle(ctx, record, run.Outcome{State: r.Outcome, Output: r.Output}, note)
	}
	switch {
	case err != nil:
		return operation.StoreDown(err)
	case counted:
		return nil
	case record.Settled():
		return errors.Conflict("already_settled", fmt.Sprintf("The operation is already %s.", record.State))
	}
	return errors.Conflict("in_progress", "The operation is running, or has run again. Look at it anew.")
}

func (e *Executor) checkResolution(record idempotency.Record, r Resolution) error {
	t := e.tools[record.Tool]
	switch {
	case r.Outcome != idempotency.Done && r.Outcome != idempotency.Released:
		return errors.Validation("invalid_resolution", "Resolution.Outcome must be idempotency.Done or idempotency.Released.")
	case r.Outcome == idempotency.Released && r.Attempt == "":
		return errors.Validation("invalid_resolution", "To release an operation, set Resolution.Attempt to the Attempt of the record that was looked into.")
	case len(r.Output) == 0:
		return nil
	case r.Outcome == idempotency.Released:
		return errors.Validation("invalid_resolution", "An operation that had no effect has no Output.")
	case t == nil:
		return errors.Validation("invalid_resolution", fmt.Sprintf("This Executor has no tool %q to check the Output against.", record.Tool))
	}
	if err := t.Output.Validate(r.Output, t.OutputLimits); err != nil {
		err.Code, err.Message = "invalid_resolution", "Resolution.Output does not fit the tool's output schema."
		return err
	}
	return nil
}

// mayResolve says why an operator of the record's tenant may not resolve it.
func mayResolve(operator contract.Caller, r idempotency.Record) error {
	if operator.ID == "" {
		return missingID()
	}
	if scope := "resolve:" + r.Tool; !slices.Contains(operator.Scopes, scope) {
		return missingScope(scope)
	}
	return nil
}

// appendDoubling is append for long lists of large values, which append would copy five times over.
func appendDoubling[T any](list []T, v T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, len(list))
	}
	return append(list, v)
}
