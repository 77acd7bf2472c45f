package maintenance

import (
	"context"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/pipeline"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/store"
)

// FollowUp takes on the background work that a call has left.
func (k *Keeper) FollowUp(f pipeline.FollowUp) {
	if f.UsedStore {
		k.Start()
	}
	if f.Unknown != "" && !k.Manual {
		k.askAfter(firstQuestion, f.Unknown)
	}
	if f.Underway != "" {
		k.lookAfter(f.LookIn, f.Underway)
	}
	if f.Wake != nil {
		k.wake(*f.Wake)
	}
}

// askAfter asks about an unknown outcome after pauses that double, until the sweeps come as often.
func (k *Keeper) askAfter(pause time.Duration, id string) {
	k.after(pause, func(k *Keeper, ctx context.Context) {
		if k.askAbout(ctx, id) && 2*pause < sweepInterval {
			k.askAfter(2*pause, id)
		}
	})
}

// askAbout reports whether the operation is worth asking about again.
func (k *Keeper) askAbout(ctx context.Context, id string) bool {
	r, err := store.Limited(ctx, k.Ledger.Get, id)
	if err != nil {
		return operation.IgnoreGone(err) != nil
	}
	if r.Settled() || operation.IsUnderway(r) || !k.Pipeline.CanReconcile(r) {
		return false
	}
	_ = k.sweepRecord(ctx, r) // A sweep reports an error that goes on.
	return true
}

// lookAfter wakes the waiters of work that is underway when its time comes, which saves them the wait for a sweep.
func (k *Keeper) lookAfter(pause time.Duration, id string) {
	k.after(pause, func(k *Keeper, ctx context.Context) {
		ctx, cancel := store.Limit(ctx)
		defer cancel()
		r, err := k.Ledger.Get(ctx, id)
		if err == nil && operation.IsUnderway(r) {
			_, _ = k.Ledger.Expire(ctx, r) // A sweep does it otherwise.
		}
	})
}

// wake gives a conversation its "ready" once the store answers, and tries for an hour.
// It goes on after Shutdown, since a call that was refused for that waits too.
func (k *Keeper) wake(w pipeline.Wake) {
	if w.Waiter.Conversation == "" {
		return
	}
	backend, owedSince := k.Backend, time.Now()
	ready := k.Consent.Events.Ready([]store.Waiter{w.Waiter}, w.About)[0]
	write := func(ctx context.Context) error {
		_, err := store.Update(ctx, backend, func(r *store.Reading) store.Change { return unlessErased(r, ready, time.Since(owedSince)) })
		return err
	}
	time.AfterFunc(w.After, func() { retry.Keep(context.Background(), time.Hour, write, func(error) {}) })
}

// unlessErased returns the change that adds an event which has been owed for that long.
// If its subject was erased about then or since, the event does not name it.
func unlessErased(r *store.Reading, e store.Event, owed time.Duration) store.Change {
	subject := r.Subject(e.Tenant, e.Subject)
	if subject.Erasures > 0 && r.Entry(store.ErasureKey(subject.Key)).Due.Add(owed+time.Minute).After(r.AsOf().Add(store.ErasureTTL)) {
		e.Subject = ""
	}
	return store.Change{Events: []store.Event{e}, Subject: subject}
}

// Await returns when the wait is over, or with the error of ctx. It outlasts a store that is down.
func (k *Keeper) Await(ctx context.Context, w store.Wait) error {
	for try := 1; ; try++ {
		limited, cancel := store.Limit(ctx)
		state, err := store.Read(limited, k.Backend, func(r *store.Reading) operation.WaitState { return operation.StateOf(r, w) })
		cancel()
		if err == nil && !state.IsOpen {
			return nil
		}
		if !retry.Sleep(ctx, retry.Backoff(20*time.Millisecond, pollInterval, try)) {
			return errors.Join(ctx.Err(), err)
		}
	}
}
