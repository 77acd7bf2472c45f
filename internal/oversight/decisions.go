package oversight

import (
	"context"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/pipeline"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Approve is one person's vote for a request.
func (d *Desk) Approve(ctx context.Context, approver contract.Caller, id string) error {
	change, err := d.change(ctx, approver, id, consent.MayDecide, func(r *store.Reading, request store.Request) (store.Change, error) {
		return d.Consent.Approve(d.caseOf(r, request), approver.ID)
	})
	d.logDecision(ctx, approver, change, err)
	return err
}

// Deny refuses a request, or takes back an approval that has paid for nothing.
func (d *Desk) Deny(ctx context.Context, approver contract.Caller, id, reason string) error {
	change, err := d.change(ctx, approver, id, consent.MayDecide, func(r *store.Reading, request store.Request) (store.Change, error) {
		return d.Consent.Deny(d.caseOf(r, request), approver.ID, reason)
	})
	d.logDecision(ctx, approver, change, err)
	return err
}

// Withdraw ends the caller's own request.
func (d *Desk) Withdraw(ctx context.Context, caller contract.Caller, id string) error {
	caller = pipeline.Inheriting(ctx, caller)
	_, err := d.change(ctx, caller, id, consent.MayWithdraw, func(r *store.Reading, request store.Request) (store.Change, error) {
		return d.Consent.Withdraw(d.caseOf(r, request), caller.ID)
	})
	return err
}

func (d *Desk) caseOf(r *store.Reading, request store.Request) consent.Case {
	return consent.CaseOf(r, request, d.grantIgnores(request.Tool))
}

// change applies what the rule returns for the request as it stands.
func (d *Desk) change(ctx context.Context, by contract.Caller, id string, may permission, rule func(*store.Reading, store.Request) (store.Change, error)) (store.Change, error) {
	ctx, cancel := store.Limit(ctx)
	defer cancel()
	stored, err := store.Update(ctx, d.Backend, func(r *store.Reading) store.Change {
		request, refusal := findInRow(r, by, id, may)
		if refusal != nil {
			r.Fail(refusal)
			return store.Change{}
		}
		change, err := rule(r, request)
		r.Fail(err)
		return change
	})
	return stored, classified(err)
}

// logDecision writes of a change that was stored. Its first event is the decision.
func (d *Desk) logDecision(ctx context.Context, approver contract.Caller, change store.Change, err error) {
	if err != nil || change.IsEmpty() {
		return
	}
	e := change.Events[0]
	d.Log.InfoContext(ctx, "approval decided",
		"approval", e.Approval, "tool", e.Tool, "tenant", e.Tenant, "caller", e.CallerID, "approver", approver.ID, "decision", e.Kind)
}

// Amend changes some arguments of a request, and returns the request that takes its place.
func (d *Desk) Amend(ctx context.Context, approver contract.Caller, id string, changes []byte) (approval.Request, error) {
	stored, err := store.Retry(func() (store.Change, error) {
		old, err := d.openRequest(ctx, approver, id)
		if err != nil {
			return store.Change{}, err
		}
		change, err := d.Pipeline.Amend(ctx, old, changes, approver.ID)
		if err != nil {
			return store.Change{}, err
		}
		return store.Limited(ctx, d.Backend.Apply, change)
	})
	if err != nil {
		return approval.Request{}, classified(err)
	}
	return stored.Requests[0].Request.View(), nil
}

// openRequest reads a request that the approver may decide, and that is still open.
func (d *Desk) openRequest(ctx context.Context, approver contract.Caller, id string) (store.Request, error) {
	ctx, cancel := store.Limit(ctx)
	defer cancel()
	return store.Read(ctx, d.Backend, func(r *store.Reading) store.Request {
		request, refusal := findInRow(r, approver, id, consent.MayDecide)
		if refusal == nil && !consent.IsOpen(&request) {
			refusal = consent.NotOpen(request)
		}
		if refusal != nil {
			r.Fail(refusal)
		}
		return request
	})
}
