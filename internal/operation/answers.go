package operation

import (
	"context"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
)

// InProgress does not say "retry later": by then the running operation may have
// finished cleanly, and a retry under a new key would be a second one.
func InProgress() *errors.Error {
	return errors.Conflict(errors.CodeInProgress, "The same operation is still running from an earlier call. Check its result before you do anything else.")
}

// Undone answers a call whose operation was taken back.
func Undone() *errors.Error {
	return errors.Conflict(errors.CodeUndone, "This operation was done, and has since been undone. Nothing ran.")
}

// NoLongerKept answers a call whose operation is a tombstone.
func NoLongerKept() *errors.Error {
	refusal := errors.Conflict(errors.CodeKeyReused, "This was already done, and its result is no longer kept. Nothing ran again.")
	refusal.Next = errors.NextDoNotRetry
	return refusal
}

// NotApplied answers a question about an operation that was released.
func NotApplied() *errors.Error {
	return errors.Dependency(errors.CodeNotApplied, "The operation did not take effect. It is safe to send the call again.").Wrap(contract.ErrNotApplied)
}

// Underway answers a call whose operation is underway. It also returns the approval that a child waits for, if any.
func Underway(r store.Record) (_ *errors.Error, approval string) {
	answer := invoke.Underway()
	if at := r.Underway.WakeAt; !at.IsZero() {
		answer.RetryAfter = max(at.Sub(r.AsOf), time.Millisecond)
	}
	for _, child := range r.Underway.Children {
		if child.Request != "" {
			answer.Message += " Part of it waits for an approval."
			return answer, child.Request
		}
	}
	return answer, ""
}

// NoSuchOperation answers an id that the caller may know nothing of.
func NoSuchOperation(id string) *errors.Error {
	return errors.Validation(errors.CodeUnknownOperation, fmt.Sprintf("The caller has no operation %q.", safetext.Name(id)))
}

// OfTenant reads a record for a caller. Another tenant's reads the same as none.
func (l *Ledger) OfTenant(ctx context.Context, tenant, id string) (store.Record, *errors.Error) {
	r, err := store.Limited(ctx, l.Get, id)
	switch {
	case errors.Is(err, ErrGone), err == nil && r.Tenant != tenant:
		return r, NoSuchOperation(id)
	case err != nil:
		return r, invoke.StoreDown(err)
	}
	return r, nil
}
