package toolcontract

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Grant approves a request, and up to uses further calls within lasts: those of
// its caller, subject and tool whose arguments differ only in the tool's GrantIgnores.
//
// A grant answers only the tool's own rule, for calls that have an Identity or a
// Call.Key, that need one approver, and no higher level than this request did.
func (e *Executor) Grant(ctx context.Context, approver contract.Caller, id string, uses int, lasts time.Duration) (approval.Grant, error) {
	var g store.Grant
	err := e.changeRequest(ctx, approver, id, mayDecide, func(r store.Request) error {
		t := e.catalog.Load().known(r.Tool)
		switch {
		case uses < 1 || lasts <= 0 || lasts > maxGrantTime:
			return errors.Validation(errors.CodeNotGrantable, "A grant needs at least one use, and a time of up to a year.")
		case t == nil || len(t.GrantIgnores) == 0:
			return errors.Validation(errors.CodeNotGrantable, "This tool has no grants, since it lists no GrantIgnores.")
		case r.Needed > 1:
			return errors.Validation(errors.CodeNotGrantable, "A request that needs several approvers cannot be granted by one.")
		case !isOpen(r):
			return ended(r)
		}
		next, _, err := e.withVote(r, approver.ID)
		if err == nil {
			g, err = e.ledger.Give(ctx, r, next, store.Grant{Approver: approver.ID, Uses: uses, Ignores: slices.Clone(t.GrantIgnores)}, lasts)
		}
		if errors.Is(err, operation.ErrGranted) {
			return errors.Conflict(errors.CodeAlreadyDecided, "This request has been given a grant already.")
		}
		return err
	})
	if err != nil {
		return approval.Grant{}, err
	}
	return g.View(), nil
}

const maxGrantTime = 366 * 24 * time.Hour

// Grants yields the tenant's grants that have time and uses left, of those that
// this approver could have given. An error ends it.
func (e *Executor) Grants(ctx context.Context, approver contract.Caller) iter.Seq2[approval.Grant, error] {
	return func(yield func(approval.Grant, error) bool) {
		if err := checkListing(approver, ""); err != nil {
			yield(approval.Grant{}, err)
			return
		}
		for g, err := range e.ledger.Grants(ctx, approver.Tenant, "") {
			if err != nil {
				yield(approval.Grant{}, operation.StoreDown(err))
			} else if g.Left > 0 && mayRevoke(approver, g.Grant) == nil && !yield(g.View(), nil) {
				return
			}
		}
	}
}

// Revoke ends a grant. No call is claimed under it afterwards. The request that was approved with it stays approved.
func (e *Executor) Revoke(ctx context.Context, approver contract.Caller, grant string) error {
	for err := checkListing(approver, ""); ; {
		if err != nil {
			return err
		}
		g, storeErr := e.ledger.FindGrant(ctx, approver.Tenant, grant)
		switch {
		case storeErr != nil:
			err = operation.StoreDown(storeErr)
		case g == nil:
			err = errors.Validation(errors.CodeUnknownGrant, "There is no such grant. It may have expired, or been revoked.")
		case mayRevoke(approver, g.Grant) != nil:
			err = mayRevoke(approver, g.Grant)
		default:
			if storeErr = e.ledger.Revoke(ctx, g, approver.ID); storeErr == nil {
				return nil
			} else if !operation.LostRace(storeErr) {
				err = operation.StoreDown(storeErr)
			}
		}
	}
}

func mayRevoke(approver contract.Caller, g store.Grant) error {
	return mayDecide(approver, store.Request{Tool: g.Tool, CallerID: g.CallerID, Subject: g.Subject, Consent: g.Consent})
}
