package operation

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// claim stores the operation as running under the attempt, and sets a.claim. If
// it lost a race, it returns the view that it lost to.
func (c *Call) claim(a *attempt, step Step, given consent) progress {
	l := c.Ledger
	defer l.local.endClaim(a)
	if err := c.freeKey(step); err != nil {
		return progress{err: err}
	}
	lease := min(c.Tool.Timeout, math.MaxInt64-l.LeaseMargin) + l.LeaseMargin
	r, err := c.recordToStart(step, given).Start(a.id, lease, c.Tool.Idempotent)
	if err != nil {
		return answered(run.OutcomeUnknown(err))
	}
	a.record, a.claim = r, maybeClaimed
	r, err = a.sendClaim(c.storeContext(), c.claimChange(a, given))
	if a.began = time.Now(); err == nil {
		a.record, a.claim = r, claimed
		return progress{}
	}
	if store.IsRefused(err) {
		a.claim = unclaimed
	}

	// The write may have happened and its answer been lost. Only the sight of
	// this very attempt permits a run.
	var view View
	if readErr := retry.Do(c.storeContext(), func(ctx context.Context) (err error) {
		view, err = l.look(ctx, c.query())
		return err
	}); readErr != nil {
		return progress{err: fmt.Errorf("reading back a claim that failed with %q: %w", err.Error(), readErr)}
	}
	switch own := view.ByIntent; {
	case own != nil && own.Attempt == a.id && own.State == idempotency.Running:
		a.record, a.claim, a.began = *own, claimed, time.Now()
		return progress{}
	case a.claim == unclaimed:
		c.trail.LostClaim, c.isSightStale = true, true
		return progress{view: view}
	}
	return progress{err: err}
}

// recordToStart returns the step's record, or a new one, with the call's key and approval.
func (c *Call) recordToStart(step Step, given consent) store.Record {
	var r store.Record
	if step.Record != nil {
		r = *step.Record
	} else {
		caller := c.Scope.Caller
		r = store.Record{
			ID:        newID(),
			Intent:    c.Intent,
			Tool:      c.Tool.Base.Name,
			Tenant:    caller.Tenant,
			CallerID:  caller.ID,
			Role:      caller.Role,
			Scopes:    slices.Clone(caller.Scopes),
			Arguments: bytes.Clone(c.Scope.Arguments),
			Permanent: c.Tool.Effect == sideeffect.Irreversible && c.Tool.Identity != nil,
		}
	}
	if step.Record == nil {
		r.Subject, r.Conversation = c.Scope.Caller.Subject, c.Root.Conversation
	}
	if r.Atomic = c.Tool.Atomic; c.Undoing != nil {
		r.Undoes, r.Approver = c.Undoing.Operation, c.Undoing.Actor
	}
	if r.State != idempotency.Unknown { // Nothing carries over from an attempt that had no effect.
		r.RecordProgress = store.RecordProgress{}
	}
	for _, reservation := range c.reservations {
		r.Charges = append(r.Charges, reservation.Charge)
	}
	if r.Grant = ""; given.grant != nil {
		r.Approval, r.Approver, r.Grant = given.grant.Request, given.grant.Approver, given.grant.ID
	}
	if request := given.request; request != nil {
		if r.Approval, r.Approver = request.ID, request.Approver; request.AmendedIntent != "" {
			r.AskedIntent = request.Intent
		}
	}
	if c.sight != nil && c.mayBeAsked() {
		r.Identity = c.Identity
	}
	return withKey(r, c.request.Key)
}

// claimChange returns the claim with its event, and with all that it spends.
func (c *Call) claimChange(a *attempt, given consent) (change store.Change) {
	change = c.Ledger.recordChange(store.Record{}, a.record, "")
	if c.consentChange(&change, a, given); given != (consent{}) {
		change.Events[0].Description = safetext.Escape(given.shown(c, a).Description)
	}
	return change
}

// sendClaim writes the attempt's record. The write is not cancelled as soon as
// the call is, because a database may still commit a cancelled statement.
func (a *attempt) sendClaim(ctx context.Context, change store.Change) (store.Record, error) {
	r := a.record
	write := func(ctx context.Context, r store.Record) (store.Record, error) {
		stored, err := a.ledger.raw.Apply(ctx, change)
		if err != nil {
			return r, err
		}
		return stored.Records[0], nil
	}
	if a.ledger.inMemory {
		return write(context.WithoutCancel(ctx), r)
	}
	ctx, cancel := retry.Linger(ctx, claimGrace)
	defer cancel()
	drop := a.ledger.local.hold(a)
	stored, err := retry.Await(ctx, func() (store.Record, error) { return write(ctx, r) }, func() {
		a.disown()
		drop()
	})
	if !errors.Is(err, retry.ErrAbandoned) {
		drop()
	}
	return stored, err
}

// lateClaimWindow is how long a claim that failed is looked for, in case the
// database commits it after all.
const lateClaimWindow = 30 * time.Second

var errNotSeen = errors.New("the claim has not been seen")

// disown releases a claim that may have been stored, though its handler will
// never run. Shutdown waits until the store has answered once. The channel is
// closed then, or after five failed tries.
func (a *attempt) disown() <-chan struct{} {
	l, sent, began := a.ledger, a.record, time.Now()
	checked, drop := make(chan struct{}), l.local.hold(a)
	tell := sync.OnceFunc(func() { close(checked) })
	failures := 0
	retry.Keep(a.ctx, sent.TTL, func(ctx context.Context) error {
		r, err := l.Get(ctx, sent.ID)
		switch {
		case err == nil && r.Attempt == a.id:
			err = l.finish(ctx, r, report{Outcome: run.Outcome{State: idempotency.Released}})
		case err == nil && r.Version > sent.Version: // The claim can no longer be stored.
		case err == nil, errors.Is(err, ErrGone):
			drop()
			if tell(); time.Since(began) < lateClaimWindow {
				return errNotSeen
			}
			return nil
		}
		if failures++; failures == retry.QuickTries {
			tell()
		}
		return err
	}, func(error) {
		drop()
		tell()
	})
	return checked
}

// newID returns a UUID that sorts by time, which keeps a store's index compact.
func newID() string { return uuid.Must(uuid.NewV7()).String() }
