package toolcontract

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Unsettled lists the operations with an unknown outcome that this operator may
// resolve, oldest first: those of the tenant, for tools whose scope
// "resolve:<tool name>" the operator holds. Records hold their arguments.
// Work that is underway is left out until its time is over.
func (e *Executor) Unsettled(ctx context.Context, operator contract.Caller) ([]idempotency.Record, error) {
	return collect(e.unsettled(ctx, operator, "", e.ledger.Expire))
}

// UnsettledAfter yields what [Executor.Unsettled] lists, from after the operation
// with that id, or from the start if it is empty. It reads a page at a time, and an error ends it.
// It only reads: an operation whose lease is over is shown as unknown, and a sweep stores that.
func (e *Executor) UnsettledAfter(ctx context.Context, operator contract.Caller, id string) iter.Seq2[idempotency.Record, error] {
	return e.unsettled(ctx, operator, id, func(_ context.Context, r store.Record) (store.Record, error) {
		if r.State == idempotency.Running && !r.Atomic {
			r.State, r.Note, r.Since = idempotency.Unknown, "the lease expired", r.Since.Add(r.TTL)
			r.RecordProgress = store.RecordProgress{}
		}
		return r, nil
	})
}

func (e *Executor) unsettled(ctx context.Context, operator contract.Caller, id string, expire func(context.Context, store.Record) (store.Record, error)) iter.Seq2[idempotency.Record, error] {
	return func(yield func(idempotency.Record, error) bool) {
		if err := checkListing(operator, id); err != nil {
			yield(idempotency.Record{}, err)
			return
		}
		for r, err := range e.ledger.Unsettled(ctx, store.Page{Tenant: operator.Tenant, After: id}) {
			if err == nil && mayResolve(operator, r) != nil {
				continue
			} else if err == nil {
				r, err = expire(ctx, r)
			}
			if err != nil && !errors.Is(err, operation.ErrGone) {
				yield(idempotency.Record{}, operation.StoreDown(err))
				return
			}
			isListed := r.State == idempotency.Unknown && !operation.IsUnderway(r)
			if isListed && !yield(r.View(), nil) {
				return
			}
		}
	}
}

func checkListing(reader contract.Caller, after string) error {
	if reader.ID == "" {
		return missingID()
	}
	if strings.ContainsFunc(after, func(r rune) bool { return r < ' ' || r > '~' }) {
		return errors.Validation(errors.CodeInvalidQuery, "A listing can only start after an id that it gave.")
	}
	return nil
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
	if record.Undoes != "" && r.Outcome == idempotency.Done {
		r.Output = []byte("{}") // An undo has no result.
	}
	if r.Outcome == idempotency.Released && e.ledger.Busy(record.ID) {
		return errors.Conflict(errors.CodeInProgress, "The operation's handler is still running, so it may yet take effect.")
	}
	record, err := e.ledger.Expire(ctx, record)
	counted := false
	if err == nil && record.State == idempotency.Unknown && (r.Attempt == "" || r.Attempt == record.Attempt) {
		note := fmt.Sprintf("resolved by %s: %s", operator.ID, r.Note)
		record, counted, err = e.ledger.Settle(ctx, record, run.Outcome{State: r.Outcome, Output: r.Output}, note, operator.ID)
	}
	switch {
	case err != nil:
		return operation.StoreDown(err)
	case counted:
		return nil
	case record.Settled():
		return errors.Conflict(errors.CodeAlreadySettled, fmt.Sprintf("The operation is already %s.", record.State))
	}
	return errors.Conflict(errors.CodeInProgress, "The operation is running, or has run again. Look at it anew.")
}

func (e *Executor) checkResolution(record store.Record, r Resolution) error {
	t := e.catalog.Load().known(record.Tool)
	switch {
	case r.Outcome != idempotency.Done && r.Outcome != idempotency.Released:
		return errors.Validation(errors.CodeInvalidResolution, "Resolution.Outcome must be idempotency.Done or idempotency.Released.")
	case r.Outcome == idempotency.Released && r.Attempt == "":
		return errors.Validation(errors.CodeInvalidResolution, "To release an operation, set Resolution.Attempt to the Attempt of the record that was looked into.")
	case len(r.Output) == 0:
		return nil
	case r.Outcome == idempotency.Released:
		return errors.Validation(errors.CodeInvalidResolution, "An operation that had no effect has no Output.")
	case record.Undoes != "":
		return nil
	case t == nil:
		return errors.Validation(errors.CodeInvalidResolution, fmt.Sprintf("This Executor has no tool %q to check the Output against.", record.Tool))
	}
	if err := t.Output.Validate(r.Output, t.OutputLimits); err != nil {
		err.Code, err.Message = "invalid_resolution", "Resolution.Output does not fit the tool's output schema."
		return err
	}
	return nil
}

// mayResolve says why an operator of the record's tenant may not resolve it.
func mayResolve(operator contract.Caller, r store.Record) error {
	if operator.ID == "" {
		return missingID()
	}
	if scope := "resolve:" + r.Tool; !slices.Contains(operator.Scopes, scope) {
		return missingScope(scope)
	}
	return nil
}

// collect returns a whole listing, or its error.
func collect[T any](listing iter.Seq2[T, error]) (all []T, _ error) {
	for v, err := range listing {
		if err != nil {
			return nil, err
		}
		if len(all) == cap(all) { // Left to append, a long list would be copied five times over.
			all = slices.Grow(all, len(all))
		}
		all = append(all, v)
	}
	return all, nil
}
