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
		for r, err := range e.ledger.Pending(ctx, approval.Page{Tenant: approver.Tenant, After: id}) {
			if err != nil {
				yield(r, operation.StoreDown(err))
			} else if mayDecide(approver, r) == nil && !yield(shown(r), nil) {
				return
			}
		}
	}
}

// Approval returns the request that a Result names, to the caller who made it
// or to someone who may decide it.
func (e *Executor) Approval(ctx context.Context, caller contract.Caller, id string) (approval.Request, error) {
	r, err := e.tenantRequest(ctx, caller, id)
	if err == nil && (r.CallerID != caller.ID || r.Subject != caller.Subject) {
		err = mayDecide(caller, r)
	}
	if err != nil {
		return approval.Request{}, err
	}
	return shown(r), nil
}

// shown returns a request for a person to read. The store keeps the text as
// Describe gave it, which is what a call's text must equal.
func shown(r approval.Request) approval.Request {
	r.Description = safetext.Escape(r.Description)
	return r
}

// Approve consents to a request. It runs nothing: the call must be issued
// again. To approve twice is no error, until the approval has been used.
//
// Call it only on a person's word. Whoever can reach it with an approver's
// identity can pay, so it must never be a tool.
func (e *Executor) Approve(ctx context.Context, approver contract.Caller, id string) error {
	return e.decide(ctx, approver, id, approval.Approved, "")
}

// Deny refuses a request, or takes back an approval that has not been spent, or
// only on attempts that had no effect. The model reads the reason.
func (e *Executor) Deny(ctx context.Context, approver contract.Caller, id, reason string) error {
	return e.decide(ctx, approver, id, approval.Denied, reason)
}

func (e *Executor) decide(ctx context.Context, approver contract.Caller, id string, decision approval.State, reason string) error {
	for {
		r, err := e.tenantRequest(ctx, approver, id)
		if err != nil {
			return err
		}
		if err := mayDecide(approver, r); err != nil {
			return err
		}
		if r.State == approval.Spent && r.Spendable() && r.Operation != "" {
			released, err := e.ledger.Released(ctx, r.Operation)
			if err != nil {
				return operation.StoreDown(err)
			}
			if released { // It can still pay, so it can still be taken back.
				r.State = approval.Approved
			}
		}
		if r.State == decision && !r.Expired() {
			return nil
		}
		if r, err = r.Decide(decision, approver.ID, reason); err != nil {
			return err
		}
		switch _, err = e.ledger.WriteRequest(ctx, &r, r); {
		case err == nil:
			e.log.InfoContext(ctx, "approval decided",
				"approval", id, "tool", r.Tool, "tenant", r.Tenant, "caller", r.CallerID, "approver", approver.ID, "decision", decision)
			return nil
		case !errors.Is(err, approval.ErrConflict):
			return operation.StoreDown(err)
		}
	}
}

// tenantRequest reads a request. Another tenant's reads the same as none.
func (e *Executor) tenantRequest(ctx context.Context, caller contract.Caller, id string) (approval.Request, error) {
	if caller.ID == "" {
		return approval.Request{}, missingID()
	}
	r, err := e.ledger.Approvals.Get(ctx, approval.Query{ID: id})
	switch {
	case errors.Is(err, approval.ErrNotFound), err == nil && r.Tenant != caller.Tenant:
		return r, errors.Validation(errors.CodeUnknownApproval,
			fmt.Sprintf("There is no request %q. It may have expired, or been replaced after its description changed.", safetext.Cut(id, maxNameText)))
	case err != nil:
		return r, operation.StoreDown(err)
	}
	return r, nil
}

// mayDecide says why an approver of the request's tenant may not decide it.
func mayDecide(approver contract.Caller, r approval.Request) error {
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
