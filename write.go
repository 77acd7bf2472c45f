package toolcontract

import (
	"bytes"
	"context"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// write is a call that needs an operation record.
type write struct {
	// call is a copy, which lets the calls of reads stay on the stack.
	call
	// store is the context for store calls, which ends at the call's deadline.
	store  context.Context
	cancel context.CancelFunc

	// key is the digest of the call's key. It may be empty or an approval's if keyless is set.
	key     string
	keyless bool
	// view is the latest look at the store, and seen says that it is fresh enough to act on.
	view operation.View
	seen bool

	// earlier is the operation that this call is to run again, if any.
	earlier *idempotency.Record
	// stale is a released record that must give up the key before another can have it.
	stale *idempotency.Record
	// retryOf is the ID of the operation that this call joined under a new key.
	retryOf string
}

// write is the rest of the path for a tool with an effect. It goes round again
// whenever another call has got in first.
func (c *call) write() *errors.Error {
	w := &write{call: *c}
	w.setDeadline(c.scope.Deadline)
	defer func() {
		w.cancel()
		*c = w.call
	}()
	if err := w.identify(); err != nil {
		return err
	}
	for {
		if err := w.stages(); err != errAgain {
			return w.givenDoubt(err)
		}
		if w.interrupted() != nil {
			return inProgress()
		}
	}
}

func (w *write) stages() *errors.Error {
	if answered, err := w.settleEarlier(); answered || err != nil {
		return err
	}
	if err := w.check(); err != nil {
		return w.unlessOvertaken(err)
	}
	if err := w.consent(w); err != nil {
		return err
	}
	if err := w.requireKey(); err != nil {
		return err
	}
	if err := w.tool.gate.Enter(); err != nil {
		return w.unlessOvertaken(err)
	}
	return w.attempt()
}

func (w *write) setDeadline(deadline time.Time) {
	if w.cancel != nil {
		w.cancel()
	}
	w.scope.Deadline = deadline
	w.store, w.cancel = context.WithDeadline(w.ctx, deadline)
}

// identify works out the call's intent and key.
func (w *write) identify() *errors.Error {
	if _, err := w.digestIntent(); err != nil {
		return err
	}
	caller, t := w.scope.Caller, w.tool
	switch {
	case t.Identity != nil:
		unnamed := errors.Validation("invalid_arguments", "The arguments do not say which thing to act on.")
		identity, err := w.hook(t.Identity, w.input(), unnamed)
		if err != nil {
			return err
		}
		if identity == "" {
			return unnamed
		}
		w.key = operation.IdentityKey(caller.Tenant, t.root.Name, identity.(string))
	case w.request.Key != "":
		w.key = operation.CallKey(caller.Tenant, caller.ID, t.root.Name, w.request.Key)
	default:
		w.keyless = true
	}
	// If nothing stands between here and the claim, the claim itself finds any
	// earlier operation, and the store is spared a read.
	w.seen = !t.hasChecks() && !t.mayNeedConsent() && t.gate == nil
	return nil
}

// approvalIsKey reports whether the call takes the approval that it spends as its key.
func (w *write) approvalIsKey() bool {
	return w.keyless && w.tool.mayNeedConsent() && (w.tool.controls.RequireKey || w.tool.Effect == sideeffect.Irreversible)
}

func (w *write) requireKey() *errors.Error {
	if w.approvalIsKey() && w.approval != nil {
		if key := operation.ApprovalKey(w.approval.ID); key != w.key {
			return errAgain // It was given after the last look.
		}
	} else if w.keyless && w.tool.controls.RequireKey {
		return withNext(errors.Validation("missing_key",
			"This call has no idempotency key, so a resend could repeat it. The host program must set Call.Key, or the tool an Identity."), errors.NextStop)
	}
	return nil
}

// attempt claims the operation, spends the approval, runs the handler and records the outcome.
func (w *write) attempt() *errors.Error {
	l, id := &w.ledger, uuid.NewString()
	if !l.Local.Begin(id) {
		w.tool.gate.Leave()
		return w.unlessOvertaken(errors.Dependency("shutting_down", "The service is shutting down. Nothing ran."))
	}
	var entered, abandoned bool
	defer func() {
		if !entered {
			w.tool.gate.Leave()
		}
		if !abandoned {
			l.Local.End(id)
		}
	}()

	record, err := w.claim(id)
	if err != nil {
		return err
	}
	l.Local.Claimed(id, record.ID)
	w.result.Operation, w.scope.Key = record.ID, record.ID
	if err = w.spendApproval(w.store, record.ID, id); err == nil {
		// The lease outlasts the deadline, so within that it is surely still held.
		err = w.interrupted()
	}
	ctx, retry, idempotent := w.ctx, w.retryOf == record.ID, w.tool.Idempotent
	finish := func(out outcome, unheard bool) {
		l.Finish(ctx, record, operation.Report{Outcome: out.stored(), Unheard: unheard, Retry: retry, Idempotent: idempotent})
	}
	if err != nil {
		finish(outcome{state: idempotency.Released, err: err}, false)
		return err
	}

	entered = true
	out := w.runHandler(func(out outcome) {
		defer l.Local.End(id)
		finish(out, true)
	})
	abandoned = out.abandoned
	finish(out, out.state == idempotency.Done && out.err != nil)
	return w.take(out.after(record.InDoubt))
}

func (w *write) claim(attempt string) (idempotency.Record, *errors.Error) {
	if err := w.freeKey(); err != nil {
		return idempotency.Record{}, w.storeError(err)
	}
	var r idempotency.Record
	if w.earlier != nil {
		r = *w.earlier
	} else {
		caller := w.scope.Caller
		r = idempotency.Record{
			ID:        newID(),
			Intent:    w.intent,
			Tool:      w.tool.root.Name,
			Tenant:    caller.Tenant,
			CallerID:  caller.ID,
			Role:      caller.Role,
			Scopes:    slices.Clone(caller.Scopes),
			Arguments: bytes.Clone(w.scope.Arguments),
			Permanent: w.tool.Effect == sideeffect.Irreversible && w.tool.Identity != nil,
		}
	}
	if w.key != "" && !slices.Contains(r.Keys, w.key) {
		r.Keys = append(slices.Clip(r.Keys), w.key)
	}
	if w.approval != nil {
		r.Approval, r.Approver = w.approval.ID, w.approval.Approver
	}
	lease := min(w.tool.Timeout, math.MaxInt64-w.leaseMargin) + w.leaseMargin
	r, err := r.Start(attempt, lease, w.tool.Idempotent)
	if err != nil {
		return r, outcomeUnknown(err)
	}
	if r, w.view, err = w.ledger.Claim(w.store, r, w.key); err != nil {
		w.seen = errors.Is(err, idempotency.ErrConflict)
		return r, w.storeError(err)
	}
	return r, nil
}

// storeError reads an error of the operations store from before the handler.
func (w *write) storeError(err error) *errors.Error {
	switch {
	case errors.Is(err, idempotency.ErrConflict), errors.Is(err, operation.ErrGone):
		return errAgain
	case w.store.Err() != nil:
		return run.Interrupted(errors.Join(w.store.Err(), err))
	}
	return storeDown(err)
}

// newID returns a UUID that sorts by time, which keeps a store's index compact.
func newID() string { return uuid.Must(uuid.NewV7()).String() }
