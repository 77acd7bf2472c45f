package oversight

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/access"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Pending yields the requests that the approver may decide, from after the one with that id.
func (d *Desk) Pending(ctx context.Context, approver contract.Caller, after string) iter.Seq2[approval.Request, error] {
	return d.PendingOf(ctx, approver, Filter{}, after)
}

// Filter narrows a listing of requests. An empty field matches every request. Tool is a stored name.
type Filter struct{ Subject, Tool string }

// PendingOf is like [Desk.Pending], for the requests that match the filter.
func (d *Desk) PendingOf(ctx context.Context, approver contract.Caller, f Filter, after string) iter.Seq2[approval.Request, error] {
	page := store.Page{Tenant: approver.Tenant, Limit: store.PageSize}
	if subject := cmp.Or(f.Subject, approver.Subject); subject != "" {
		page.SubjectKey = store.Key(approver.Tenant, subject) // A subject has fewer requests than a tool.
	} else {
		page.Tool = f.Tool
	}
	list := func(ctx context.Context, after string) ([]store.Request, error) {
		next := page
		next.After = after
		return d.Backend.Pending(ctx, next)
	}
	rows := store.Pages(ctx, d.Log, after, list, func(r store.Request) string { return r.ID })
	return listing(checkListing(approver, after), rows, func(r store.Request) (approval.Request, bool, error) {
		isShown := is(f.Subject, r.Subject) && is(f.Tool, r.Tool) && consent.MayDecide(approver, r) == nil
		if !isShown {
			return approval.Request{}, false, nil
		}
		return r.View(), true, nil
	})
}

// Request returns a request to the caller who made it, or to someone who may decide it. An auditor gets it with its secrets masked.
func (d *Desk) Request(ctx context.Context, caller contract.Caller, id string) (approval.Request, error) {
	ctx, cancel := store.Limit(ctx)
	defer cancel()
	request, err := store.Read(ctx, d.Backend, func(r *store.Reading) store.Request {
		request, refusal := find(r, caller, id, mayRead)
		if refusal != nil {
			r.Fail(refusal)
		}
		return request
	})
	if err != nil {
		return approval.Request{}, classified(err)
	}
	view := request.View()
	if mayReadSecrets(caller, request) != nil {
		view.Arguments = d.Tools.Mask(request.Tool, request.Arguments, request.Secrets)
	}
	return view, nil
}

func mayRead(caller contract.Caller, r store.Request) *errors.Error {
	if access.Holds(caller, access.Audit, r.Tool) && access.Reaches(caller, r.Subject) {
		return nil
	}
	return mayReadSecrets(caller, r)
}

func mayReadSecrets(caller contract.Caller, r store.Request) *errors.Error {
	if consent.MayWithdraw(caller, r) == nil {
		return nil
	}
	return consent.MayDecide(caller, r)
}

// permission says why a caller of the request's tenant may not do something with it, or returns nil.
type permission func(contract.Caller, store.Request) *errors.Error

// find returns a request for a caller who has the permission. Another tenant's reads the same as none.
func find(r *store.Reading, caller contract.Caller, id string, may permission) (store.Request, *errors.Error) {
	if caller.ID == "" {
		return store.Request{}, access.MissingID()
	}
	request := consent.Find(r, id)
	if request == nil || request.Tenant != caller.Tenant {
		return store.Request{}, errors.Validation(errors.CodeUnknownApproval,
			fmt.Sprintf("There is no request %q. It may have expired, or been replaced after its description changed.", safetext.Name(id)))
	}
	return *request, may(caller, *request)
}

// findInRow is like find, and refuses a request that has left its row.
func findInRow(r *store.Reading, caller contract.Caller, id string, may permission) (store.Request, *errors.Error) {
	request, refusal := find(r, caller, id, may)
	if refusal == nil && request.Version == 0 {
		refusal = consent.NotOpen(request)
	}
	return request, refusal
}
