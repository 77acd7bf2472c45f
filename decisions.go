package toolcontract

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Approve is one person's vote for a request, which is approved once it has as
// many as it needs. It runs nothing: the call must be issued again. To approve
// twice is no error, until the approval has been used.
//
// Call it only on a person's word. Whoever can reach it with an approver's
// identity can pay, so it must never be a tool.
func (e *Executor) Approve(ctx context.Context, approver contract.Caller, id string) error {
	return e.changeRequest(ctx, approver, id, mayDecide, func(r store.Request) error {
		if usable, err := e.isUsable(ctx, r); err != nil || usable && r.State == approval.Spent {
			return err
		}
		next, kind, err := e.withVote(r, approver.ID)
		if err != nil || kind == "" {
			return err
		}
		return e.storeDecision(ctx, r, next, kind, approver)
	})
}

// withVote returns r after a vote, and the kind of that event: none if nothing changes.
func (e *Executor) withVote(r store.Request, approver string) (_ store.Request, _ history.Kind, err error) {
	if isOpen(r) && slices.Contains(r.Votes, approver) {
		return r, "", nil
	}
	r.Votes = append(slices.Clip(r.Votes), approver)
	if isOpen(r) && (r.State == approval.Approved || len(r.Votes) < r.Needed) {
		return r, history.Voted, nil
	}
	r, err = r.Decide(approval.Approved, approver, "")
	return r, history.Approved, err
}

// Deny refuses a request, whatever votes it has, or takes back an approval that
// has not been spent, or only on attempts that had no effect. The model reads the reason.
func (e *Executor) Deny(ctx context.Context, approver contract.Caller, id, reason string) error {
	return e.changeRequest(ctx, approver, id, mayDecide, func(r store.Request) error {
		usable, err := e.isUsable(ctx, r)
		if err != nil || r.State == approval.Denied && !r.Expired() {
			return err
		}
		if usable && r.State == approval.Spent {
			r.State = approval.Approved
		}
		next, err := r.Decide(approval.Denied, approver.ID, reason)
		if err != nil {
			return err
		}
		return e.storeDecision(ctx, r, next, history.Denied, approver)
	})
}

// Withdraw ends the caller's own request, if it has not been used. The call
// that waited for it is answered approval_withdrawn.
func (e *Executor) Withdraw(ctx context.Context, caller contract.Caller, id string) error {
	return e.changeRequest(ctx, inheriting(ctx, caller), id, isOwn, func(r store.Request) error {
		usable, err := e.isUsable(ctx, r)
		if err != nil || !usable {
			return cmp.Or[error](err, ended(r))
		}
		if r.State == approval.Spent {
			r.State = approval.Approved
		}
		return e.ledger.Withdraw(ctx, r, caller.ID, "")
	})
}

// changeRequest calls change with the request as it stands, and again for as long as others get in first.
func (e *Executor) changeRequest(ctx context.Context, by contract.Caller, id string, may func(contract.Caller, store.Request) error, change func(store.Request) error) error {
	for {
		r, err := e.tenantRequest(ctx, by, id)
		if err == nil {
			err = may(by, r)
		}
		if err != nil {
			return err
		}
		if r.Version == 0 { // It has left its row.
			return ended(r)
		}
		switch err := change(r); {
		case err == nil:
			return nil
		case isRefusal(err):
			return err
		case !operation.LostRace(err):
			return operation.StoreDown(err)
		}
	}
}

func isRefusal(err error) bool {
	_, classified := errors.AsType[*errors.Error](err)
	return classified
}

// isUsable reports whether a request is pending, or holds a yes that can still pay.
func (e *Executor) isUsable(ctx context.Context, r store.Request) (bool, error) {
	if r.State == approval.Spent && r.Spendable() && r.Operation != "" {
		return e.ledger.Released(ctx, r.Operation)
	}
	return isOpen(r), nil
}

func isOpen(r store.Request) bool {
	return !r.Expired() && (r.State == approval.Pending || r.State == approval.Approved)
}

// ended says why a request that is not open cannot be changed.
func ended(r store.Request) *errors.Error {
	if r.State == approval.Expired || r.Expired() && (r.State == approval.Pending || r.State == approval.Approved) {
		return errors.Conflict(errors.CodeApprovalExpired, fmt.Sprintf("Request %s has expired. Issue the call again for a new one.", r.ID))
	}
	return errors.Conflict(errors.CodeAlreadyDecided, fmt.Sprintf("Request %s is %s, and cannot be changed.", r.ID, r.State))
}

func (e *Executor) storeDecision(ctx context.Context, old, next store.Request, kind history.Kind, approver contract.Caller) error {
	_, err := e.ledger.WriteRequest(ctx, &old, next, kind, approver.ID)
	if err == nil {
		e.log.InfoContext(ctx, "approval decided",
			"approval", old.ID, "tool", old.Tool, "tenant", old.Tenant, "caller", old.CallerID, "approver", approver.ID, "decision", kind)
	}
	return err
}
