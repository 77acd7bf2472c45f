package toolcontract

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Pending lists the requests that this approver may decide, oldest first: other
// people's in the tenant, for tools whose scope "approve:<tool name>" the
// approver holds, and the approver's own confirmations.
func (e *Executor) Pending(ctx context.Context, approver contract.Caller) ([]approval.Request, error) {
	return collect(e.PendingAfter(ctx, approver, ""))
}

// PendingAfter yields what [Executor.Pending] lists, from after the request with
// that id, or from the start if it is empty. It reads a page at a time, and an error ends it.
func (e *Executor) PendingAfter(ctx context.Context, approver contract.Caller, id string) iter.Seq2[approval.Request, error] {
	return func(yield func(approval.Request, error) bool) {
		if err := checkListing(approver, id); err != nil {
			yield(approval.Request{}, err)
			return
		}
		for r, err := range e.ledger.Pending(ctx, store.Page{Tenant: approver.Tenant, After: id}) {
			if err != nil {
				yield(approval.Request{}, operation.StoreDown(err))
			} else if mayDecide(approver, r) == nil && !yield(r.View(), nil) {
				return
			}
		}
	}
}

// Approval returns the request that a Result names, to the caller who made it
// or to someone who may decide it. It stays readable after it has
// ended, for Retention or as long as its operation.
func (e *Executor) Approval(ctx context.Context, caller contract.Caller, id string) (approval.Request, error) {
	r, err := e.tenantRequest(ctx, caller, id)
	if err == nil && isOwn(caller, r) != nil {
		err = mayDecide(caller, r)
	}
	if err != nil {
		return approval.Request{}, err
	}
	return r.View(), nil
}

// tenantRequest reads a request. Another tenant's reads the same as none.
func (e *Executor) tenantRequest(ctx context.Context, caller contract.Caller, id string) (store.Request, error) {
	if caller.ID == "" {
		return store.Request{}, missingID()
	}
	r, err := e.ledger.Request(ctx, id)
	switch {
	case err != nil:
		return store.Request{}, operation.StoreDown(err)
	case r == nil || r.Tenant != caller.Tenant:
		return store.Request{}, errors.Validation(errors.CodeUnknownApproval,
			fmt.Sprintf("There is no request %q. It may have expired, or been replaced after its description changed.", safetext.Cut(id, maxNameText)))
	}
	return *r, nil
}

func isOwn(caller contract.Caller, r store.Request) error {
	if r.CallerID != caller.ID || r.Subject != caller.Subject {
		return errors.Authorization(errors.CodeForbidden, "The request is another caller's.")
	}
	return nil
}

// mayDecide says why an approver of the request's tenant may not decide it.
func mayDecide(approver contract.Caller, r store.Request) error {
	switch {
	case approver.ID != r.CallerID:
	case r.Consent != sideeffect.Confirmation:
		return errors.Authorization(errors.CodeSelfApproval, "This call needs the approval of someone other than its caller.")
	case approver.Subject == r.Subject:
		return nil
	}
	if scope := "approve:" + r.Tool; !slices.Contains(approver.Scopes, scope) {
		return missingScope(scope)
	}
	return nil
}
