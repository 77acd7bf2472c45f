package maintenance

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/store"
)

const (
	// subscriptionLease is how long a name stays with a node that has died.
	subscriptionLease = 5 * time.Second
	// pollInterval keeps an idle subscriber under five queries a second.
	pollInterval = 600 * time.Millisecond
)

// subscription is one node's delivery of events under a name.
type subscription struct {
	keeper       *Keeper
	name, holder string
	handle       func(context.Context, history.Event) error
	// position is that of the last event which was handled.
	position atomic.Int64
}

// Subscribe delivers events to handle whenever this node holds the name, until ctx ends.
func (k *Keeper) Subscribe(ctx context.Context, name string, handle func(context.Context, history.Event) error) {
	k.Start()
	s := &subscription{keeper: k, name: name, holder: uuid.NewString(), handle: handle}
	for ctx.Err() == nil {
		asked := time.Now()
		if position, held := s.hold(ctx, subscriptionLease); held {
			s.position.Store(position)
			s.deliverWhileHeld(ctx, asked)
			leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second/2)
			s.hold(leaving, 0)
			cancel()
		}
		retry.Sleep(ctx, pollInterval)
	}
}

// hold takes or renews the lease, and saves the position.
func (s *subscription) hold(ctx context.Context, lease time.Duration) (position int64, held bool) {
	stored, err := store.Limited(ctx, s.keeper.Backend.Hold, store.Hold{Name: s.name, Holder: s.holder, Position: s.position.Load(), Lease: lease})
	s.logFailure(ctx, "subscriber cannot reach the store", err)
	if stored == nil {
		return 0, false
	}
	return *stored, true
}

// deliverWhileHeld stops, and cancels the handler, when a lease that was asked for at that time runs out unrenewed.
func (s *subscription) deliverWhileHeld(ctx context.Context, asked time.Time) {
	var renewing sync.WaitGroup
	defer renewing.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var until atomic.Pointer[time.Time]
	until.Store(new(asked.Add(subscriptionLease)))
	lapse := time.AfterFunc(time.Until(*until.Load()), stop)
	defer lapse.Stop()
	renewing.Go(func() {
		for retry.Sleep(ctx, subscriptionLease/3) {
			end := time.Now().Add(subscriptionLease)
			if _, held := s.hold(ctx, subscriptionLease); held {
				until.Store(&end)
				lapse.Reset(time.Until(end))
			}
		}
	})
	// The clock is read as well, because a timer fires late in a process that was frozen.
	isHeld := func() bool { return ctx.Err() == nil && time.Now().Before(*until.Load()) }

	for failures := 0; isHeld(); {
		events, err := store.Limited(ctx, s.keeper.Backend.Following, s.position.Load())
		s.logFailure(ctx, "subscriber cannot reach the store", err)
		if len(events) == 0 {
			retry.Sleep(ctx, pollInterval)
			continue
		}
		for len(events) > 0 && isHeld() {
			if err := guard.Do(func() error { return s.handle(ctx, events[0].Event) }); err != nil {
				failures++
				s.logFailure(ctx, "subscriber failed: the event will be tried again", fmt.Errorf("event %s: %w", events[0].ID, err))
				retry.Sleep(ctx, retry.Backoff(100*time.Millisecond, time.Minute, failures))
				break // It is read again, in case its subject has been erased.
			}
			s.position.Store(events[0].Position)
			events, failures = events[1:], 0
		}
		s.hold(ctx, subscriptionLease)
	}
}

func (s *subscription) logFailure(ctx context.Context, message string, err error) {
	if err != nil && ctx.Err() == nil {
		guard.Log(ctx, s.keeper.Log, slog.LevelError, message, "subscriber", s.name, "error", err)
	}
}
