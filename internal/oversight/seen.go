package oversight

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/store"
)

// This file holds the decisions of a person who is looking at a page. Each is compared with
// the page in the same round that swaps the request's row, so no other decision can come between.
// A decision that the same person has made already, as by a second click, succeeds and writes nothing.

// Seen is what a page showed of a request. Its text and arguments never change under one ID.
type Seen struct {
	ID    string
	State approval.State
	Votes int
}

// CodeChanged is the code of a decision on something that is no longer as its page showed it.
const CodeChanged = "changed"

func changed(what string) *errors.Error {
	return errors.Conflict(CodeChanged, what+" has changed since you opened it, so nothing was done. This is how it stands now.")
}

func (s Seen) isStill(r store.Request) bool {
	return r.Version != 0 && consent.IsOpen(&r) && r.State == s.State
}

// hasApproved reports whether the approver's vote for the request stands, or has been used.
func hasApproved(approver contract.Caller, r store.Request) bool {
	return slices.Contains(r.Votes, approver.ID) && (consent.IsOpen(&r) || r.State == approval.Spent)
}

// ApproveSeen is one person's vote. The votes of others do not stand in its way, until they are enough.
func (d *Desk) ApproveSeen(ctx context.Context, approver contract.Caller, seen Seen) error {
	isMade := func(_ *store.Reading, request store.Request) bool { return hasApproved(approver, request) }
	return d.decideSeen(ctx, approver, seen, isMade, func(r *store.Reading, request store.Request) (store.Change, error) {
		return d.Consent.Approve(d.caseOf(r, request), approver.ID)
	})
}

// DenySeen refuses a request, or takes back an approval that the page showed.
func (d *Desk) DenySeen(ctx context.Context, approver contract.Caller, seen Seen, reason string) error {
	isMade := func(_ *store.Reading, request store.Request) bool {
		return request.State == approval.Denied && request.Approver == approver.ID && request.Reason == reason
	}
	return d.decideSeen(ctx, approver, seen, isMade, func(r *store.Reading, request store.Request) (store.Change, error) {
		return d.Consent.Deny(d.caseOf(r, request), approver.ID, reason)
	})
}

// GrantSeen approves a request, and up to uses further calls like it within lasts.
func (d *Desk) GrantSeen(ctx context.Context, approver contract.Caller, seen Seen, uses int, lasts time.Duration) error {
	isMade := func(r *store.Reading, request store.Request) bool {
		g := d.caseOf(r, request).Grant()
		if g == nil || g.Approver != approver.ID || g.Uses != uses {
			return false
		}
		// A grant's time runs from when its request was read, which is just before that was approved.
		return g.Expires.Sub(approvedAt(request).Add(lasts)).Abs() < time.Minute
	}
	return d.decideSeen(ctx, approver, seen, isMade, func(r *store.Reading, request store.Request) (store.Change, error) {
		terms := consent.Terms{Approver: approver.ID, Uses: uses, Lasts: lasts, Ignores: d.grantIgnores(request.Tool)}
		_, change, err := d.Consent.Give(r, request, terms)
		return change, err
	})
}

func approvedAt(r store.Request) time.Time {
	if r.State == approval.Spent {
		return r.ValidUntil.Add(-r.TTL)
	}
	return r.Since
}

// decideSeen applies the rule, unless the decision is made already or the request has changed.
func (d *Desk) decideSeen(
	ctx context.Context, approver contract.Caller, seen Seen,
	isMade func(*store.Reading, store.Request) bool, rule func(*store.Reading, store.Request) (store.Change, error),
) error {
	ctx, cancel := store.Limit(ctx)
	defer cancel()
	stored, err := store.Update(ctx, d.Backend, func(r *store.Reading) (change store.Change) {
		request, refusal := find(r, approver, seen.ID, consent.MayDecide)
		switch {
		case refusal != nil:
			r.Fail(refusal)
		case isMade(r, request):
		case !seen.isStill(request):
			r.Fail(changed("This request"))
		default:
			var err error
			change, err = rule(r, request)
			r.Fail(err)
		}
		return change
	})
	d.logDecision(ctx, approver, stored, err)
	return classified(err)
}

// AmendSeen changes some arguments, and returns the ID of the request that takes this one's place.
// An amendment clears the votes, so it is refused if the page did not show them all.
func (d *Desk) AmendSeen(ctx context.Context, approver contract.Caller, seen Seen, changes []byte) (string, error) {
	id, err := store.Retry(func() (string, error) {
		old, next, err := d.withSuccessor(ctx, approver, seen.ID)
		switch {
		case err != nil:
			return "", err
		case next != nil && next.Amends == old.ID && consent.IsAmendment(*next, approver.ID, changes):
			return next.ID, nil
		case !seen.isStill(old) || len(old.Votes) != seen.Votes:
			return "", changed("This request")
		}
		change, err := d.Pipeline.Amend(ctx, old, changes, approver.ID)
		if err != nil {
			return "", err
		}
		_, err = store.Limited(ctx, d.Backend.Apply, change)
		return change.Requests[0].Request.ID, err
	})
	return id, classified(err)
}

// withSuccessor reads a request that the approver may decide, and the one that has taken its place, if any.
func (d *Desk) withSuccessor(ctx context.Context, approver contract.Caller, id string) (_ store.Request, next *store.Request, _ error) {
	ctx, cancel := store.Limit(ctx)
	defer cancel()
	request, err := store.Read(ctx, d.Backend, func(r *store.Reading) store.Request {
		request, refusal := find(r, approver, id, consent.MayDecide)
		if refusal != nil {
			r.Fail(refusal)
		}
		next = consent.Find(r, request.ReplacedBy)
		return request
	})
	return request, next, err
}

// ResolveOnce is like [Desk.Resolve], and succeeds if the operator has settled that attempt with the same finding already.
func (d *Desk) ResolveOnce(ctx context.Context, operator contract.Caller, id string, finding Resolution) error {
	err := d.Resolve(ctx, operator, id, finding)
	if errors.CodeOf(err) != errors.CodeAlreadySettled {
		return err
	}
	r, refusal := d.Ledger.OfTenant(ctx, operator.Tenant, id)
	if refusal != nil {
		return refusal
	}
	hasOutput := r.Undoes != "" || bytes.Equal(r.Output, finding.Output)
	if r.State == finding.Outcome && r.Attempt == finding.Attempt && r.Note == finding.NoteBy(operator) && hasOutput {
		return nil
	}
	return err
}
