package oversight

import (
	"context"
	"iter"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/access"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Grant approves a request, and up to uses further calls like it within lasts.
func (d *Desk) Grant(ctx context.Context, approver contract.Caller, id string, uses int, lasts time.Duration) (approval.Grant, error) {
	var grant store.Grant
	_, err := d.change(ctx, approver, id, consent.MayDecide, func(r *store.Reading, request store.Request) (change store.Change, err error) {
		terms := consent.Terms{Approver: approver.ID, Uses: uses, Lasts: lasts, Ignores: d.grantIgnores(request.Tool)}
		grant, change, err = d.Consent.Give(r, request, terms)
		return change, err
	})
	if err != nil {
		return approval.Grant{}, err
	}
	return grant.View(), nil
}

// grantIgnores returns none for a tool that is not here.
func (d *Desk) grantIgnores(tool string) []string {
	if t := d.Tools.Load().Known(tool); t != nil {
		return t.GrantIgnores
	}
	return nil
}

// Grants yields the tenant's grants that have time and uses left, of those that the approver could have given.
func (d *Desk) Grants(ctx context.Context, approver contract.Caller) iter.Seq2[approval.Grant, error] {
	list := func(ctx context.Context, after string) ([]store.Entry, error) {
		return d.Backend.Entries(ctx, store.EntryPage{Prefix: consent.GrantKey(approver.Tenant, ""), After: after, Limit: store.PageSize})
	}
	rows := store.Pages(ctx, d.Log, "", list, func(e store.Entry) string { return e.Key })
	return listing(checkListing(approver, ""), rows, func(e store.Entry) (approval.Grant, bool, error) {
		g, err := consent.ReadGrant(e)
		if g == nil {
			return approval.Grant{}, false, err
		}
		return g.View(), g.Left > 0 && consent.MayRevoke(approver, g.Grant) == nil, err
	})
}

// Revoke ends a grant.
func (d *Desk) Revoke(ctx context.Context, approver contract.Caller, id string) error {
	if approver.ID == "" {
		return access.MissingID()
	}
	ctx, cancel := store.Limit(ctx)
	defer cancel()
	_, err := store.Update(ctx, d.Backend, func(r *store.Reading) store.Change {
		change, err := d.revocation(r, approver, id)
		r.Fail(err)
		return change
	})
	return classified(err)
}

func (d *Desk) revocation(r *store.Reading, approver contract.Caller, id string) (store.Change, error) {
	g, err := consent.ReadGrant(r.Entry(consent.GrantKey(approver.Tenant, id)))
	if err != nil {
		return store.Change{}, err
	}
	if g == nil {
		return store.Change{}, errors.Validation(errors.CodeUnknownGrant, "There is no such grant. It may have expired, or been revoked.")
	}
	if refusal := consent.MayRevoke(approver, g.Grant); refusal != nil {
		return store.Change{}, refusal
	}
	return d.Consent.Revoke(*g, approver.ID), nil
}
