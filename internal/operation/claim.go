package operation

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/events"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Start returns r as the attempt would claim it. r is new, released, or unknown if its tool is idempotent.
func (a *Attempt) Start(r store.Record, keys ...string) (store.Record, error) {
	switch {
	case r.State != idempotency.Unknown:
		// Nothing carries over from an attempt that had no effect.
		r.RecordProgress = store.RecordProgress{BeganIdempotent: a.Tool.Idempotent}
	case r.Began.IsZero() || len(r.Underway.Children) > 0:
		// It is of format 2, or has only waited for its child, so IdempotentFor counts from here.
		r.Began, r.BeganIdempotent = r.AsOf, true
	}
	r.Atomic, r.Retention = a.Tool.Atomic, a.ledger.settings.Retention
	r.Unaware = events.WithWaiter(r.Unaware, a.Waiter)
	margin := a.ledger.settings.LeaseMargin
	lease := min(a.Tool.Timeout, math.MaxInt64-margin) + margin
	for _, key := range keys {
		r = withKey(r, key)
	}
	return r.Start(a.ID, lease, a.Tool.Idempotent)
}

// Claim is what an attempt writes before its handler may run.
type Claim struct {
	// Step is the one that starts the operation, and Key the call's.
	Step Step
	Key  string
	// Record comes from [Attempt.Start].
	Record store.Record
	// Description is the text that was approved, if any.
	Description string
	// With is written in the same transaction: what the claim spends, and its position in a journal.
	With store.Change
}

// Claim stores the operation as running under the attempt. The handler may run only if it returns nil.
func (a *Attempt) Claim(ctx context.Context, c Claim) error {
	l := a.ledger
	defer l.local.endClaim(a)
	if err := l.freeKey(ctx, c.Step, c.Key); err != nil {
		return err
	}
	if a.Tool.Atomic {
		// This is read now, because during the transaction the pool may have no connection left.
		var err error
		if a.undone, err = l.undone(ctx, c.Record); err != nil {
			return err
		}
	}
	change := l.transition(store.Record{}, c.Record, cause{})
	change.Events[0].Description = safetext.Escape(c.Description)
	change.Add(c.With)

	a.record, a.claim = c.Record, maybeClaimed
	stored, err := a.send(ctx, change)
	if store.IsRefused(err) {
		a.claim = unclaimed
		return err
	}
	if err != nil {
		stored, err = a.readBack(ctx, err)
	}
	if err != nil {
		return err
	}
	a.record, a.claim, a.began = stored, claimed, time.Now()
	return nil
}

// send applies the claim. The write is not cancelled as soon as the call is,
// because a database may still commit a cancelled statement.
func (a *Attempt) send(ctx context.Context, change store.Change) (store.Record, error) {
	l := a.ledger
	if l.isInProcess {
		return firstRecord(l.backend.Apply(context.WithoutCancel(ctx), change))
	}
	ctx, cancel := retry.Linger(ctx, claimGrace)
	defer cancel()
	drop := l.local.hold(a)
	sent := change
	stored, err := retry.Await(ctx, func() (store.Change, error) { return l.settings.Backend.Apply(ctx, sent) }, func() {
		a.disown()
		drop()
	})
	if !errors.Is(err, retry.ErrAbandoned) {
		drop()
	}
	return firstRecord(stored, err)
}

func firstRecord(stored store.Change, err error) (store.Record, error) {
	if err != nil {
		return store.Record{}, err
	}
	return stored.Records[0], nil
}

// readBack looks for a claim whose answer was lost. Only a record that is running under this very attempt permits a run.
func (a *Attempt) readBack(ctx context.Context, claimErr error) (store.Record, error) {
	var found store.Record
	err := retry.Do(ctx, func(ctx context.Context) (err error) {
		found, err = a.ledger.Get(ctx, a.record.ID)
		return IgnoreGone(err)
	})
	switch {
	case err != nil:
		return found, fmt.Errorf("reading back a claim that failed with %q: %w", claimErr.Error(), err)
	case found.Attempt != a.ID || found.State != idempotency.Running:
		return found, claimErr
	}
	return found, nil
}

// lateClaimWindow is how long a claim that failed is looked for, in case the database commits it after all.
const lateClaimWindow = 30 * time.Second

var errNotSeen = errors.New("the claim has not been seen")

// disown releases a claim that may have been stored, though its handler will
// never run. Shutdown waits until the store has answered once. The channel is
// closed then, or after five failed tries.
func (a *Attempt) disown() <-chan struct{} {
	l, sent, began := a.ledger, a.record, time.Now()
	checked := make(chan struct{})
	tell := sync.OnceFunc(func() { close(checked) })
	drop := l.local.hold(a)
	failures := 0
	release := func(ctx context.Context) error {
		r, err := l.Get(ctx, sent.ID)
		switch {
		case err == nil && r.Attempt == a.ID:
			_, err = l.finish(ctx, r, report{Outcome: invoke.Outcome{State: idempotency.Released}})
		case err == nil && r.Version > sent.Version:
			// The claim can no longer be stored.
		case IgnoreGone(err) == nil:
			drop()
			tell()
			if time.Since(began) < lateClaimWindow {
				return errNotSeen
			}
			return nil
		}
		failures++
		if failures == retry.QuickTries {
			tell()
		}
		return err
	}
	retry.Keep(a.ctx, sent.TTL, release, func(error) {
		drop()
		tell()
	})
	return checked
}
