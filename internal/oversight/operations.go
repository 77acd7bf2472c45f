package oversight

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/access"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/pipeline"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Unsettled yields the operations with an unknown outcome that the operator may resolve, from after the one with that id.
// One whose lease is over is shown as unknown. With expire, that is stored too.
func (d *Desk) Unsettled(ctx context.Context, operator contract.Caller, after string, expire bool) iter.Seq2[idempotency.Record, error] {
	rows := d.Ledger.Unsettled(ctx, store.Page{Tenant: operator.Tenant, After: after})
	return listing(checkListing(operator, after), rows, func(r store.Record) (_ idempotency.Record, _ bool, err error) {
		mayResolve := access.RequireFor(operator, access.Resolve, r.Tool, r.Subject) == nil
		if !mayResolve {
			return idempotency.Record{}, false, nil
		}
		if expire {
			r, err = store.Limited(ctx, d.Ledger.Expire, r)
		} else {
			r = withLapsedLease(r)
		}
		return r.View(), r.State == idempotency.Unknown && !operation.IsUnderway(r), operation.IgnoreGone(err)
	})
}

// Open yields the caller's own operations that are running or unknown. It only reads.
func (d *Desk) Open(ctx context.Context, caller contract.Caller) iter.Seq2[idempotency.Record, error] {
	caller = pipeline.Inheriting(ctx, caller)
	holder := store.HolderKey(caller.Tenant, caller.ID, caller.Subject)
	list := func(ctx context.Context, after string) ([]store.Record, error) {
		return d.Backend.Unsettled(ctx, store.Page{Tenant: caller.Tenant, Holder: holder, After: after, Limit: store.PageSize})
	}
	rows := store.Pages(ctx, d.Log, "", list, func(r store.Record) string { return r.ID })
	return listing(checkListing(caller, ""), rows, func(r store.Record) (idempotency.Record, bool, error) {
		if r.Expired() {
			r = withLapsedLease(r)
		}
		return r.View(), true, nil
	})
}

// withLapsedLease returns a record whose lease is over as a sweep would leave it.
func withLapsedLease(r store.Record) store.Record {
	if r.State == idempotency.Running && !r.Atomic {
		r.State, r.Note, r.Since = idempotency.Unknown, operation.LeaseExpired, r.Since.Add(r.TTL)
		r.Underway.Now = false
	}
	return r
}

// Resolution is toolcontract.Resolution.
type Resolution struct {
	Outcome idempotency.State
	Attempt string
	Output  json.RawMessage
	Note    string
}

// NoteBy returns the note of a record that the operator has settled with this finding.
func (r Resolution) NoteBy(operator contract.Caller) string {
	return operation.ResolvedBy + operator.ID + ": " + r.Note
}

// Resolve settles an operation whose outcome is unknown, on an operator's word.
func (d *Desk) Resolve(ctx context.Context, operator contract.Caller, id string, finding Resolution) error {
	r, refusal := d.Ledger.OfTenant(ctx, operator.Tenant, id)
	if refusal == nil {
		refusal = access.RequireFor(operator, access.Resolve, r.Tool, r.Subject)
	}
	if refusal == nil {
		refusal = d.checkResolution(r, finding)
	}
	if refusal != nil {
		return refusal
	}
	if r.Undoes != "" && finding.Outcome == idempotency.Done {
		finding.Output = []byte("{}") // An undo has no result.
	}

	ctx, cancel := store.Limit(ctx)
	defer cancel()
	r, err := d.Ledger.Expire(ctx, r)
	counted := false
	if err == nil && r.State == idempotency.Unknown && (finding.Attempt == "" || finding.Attempt == r.Attempt) {
		note := finding.NoteBy(operator)
		r, counted, err = d.Ledger.Settle(ctx, r, invoke.Outcome{State: finding.Outcome, Output: finding.Output}, note, operator.ID)
	}
	switch {
	case err != nil || counted:
		return classified(err)
	case r.Settled():
		return errors.Conflict(errors.CodeAlreadySettled, fmt.Sprintf("The operation is already %s.", r.State))
	}
	return errors.Conflict(errors.CodeInProgress, "The operation is running, or has run again. Look at it anew.")
}

func (d *Desk) checkResolution(r store.Record, finding Resolution) *errors.Error {
	invalid := func(message string) *errors.Error { return errors.Validation(errors.CodeInvalidResolution, message) }
	switch {
	case finding.Outcome == idempotency.Done:
		return d.checkOutput(r, finding.Output)
	case finding.Outcome != idempotency.Released:
		return invalid("Resolution.Outcome must be idempotency.Done or idempotency.Released.")
	case finding.Attempt == "":
		return invalid("To release an operation, set Resolution.Attempt to the Attempt of the record that was looked into.")
	case len(finding.Output) > 0:
		return invalid("An operation that had no effect has no Output.")
	case d.Ledger.Busy(r.ID):
		return errors.Conflict(errors.CodeInProgress, "The operation's handler is still running, so it may yet take effect.")
	}
	return nil
}

func (d *Desk) checkOutput(r store.Record, output []byte) *errors.Error {
	if len(output) == 0 || r.Undoes != "" {
		return nil
	}
	t := d.Tools.Load().Known(r.Tool)
	if t == nil {
		return errors.Validation(errors.CodeInvalidResolution, fmt.Sprintf("This Executor has no tool %q to check the Output against.", r.Tool))
	}
	refusal := t.Output.Validate(output, t.OutputLimits)
	if refusal != nil {
		refusal.Code, refusal.Message = errors.CodeInvalidResolution, "Resolution.Output does not fit the tool's output schema."
	}
	return refusal
}
