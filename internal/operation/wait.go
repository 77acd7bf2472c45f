package operation

import (
	"context"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Wait returns once r's attempt is no longer running under a valid lease, or with the error of ctx or the store.
func (l *Ledger) Wait(ctx context.Context, r store.Record) error {
	const firstPause, longestPause = 10 * time.Millisecond, 500 * time.Millisecond
	for try := 1; ; try++ {
		// An attempt that runs here says when it ends, but not when its caller
		// gives up on it, so it is polled as well, only less often.
		ended := l.local.ending(r.Attempt)
		pause := retry.Backoff(firstPause, longestPause, try)
		if ended != nil {
			pause = longestPause
		}
		select {
		case <-ended:
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
		now, err := l.Get(ctx, r.ID)
		if err != nil {
			return IgnoreGone(err)
		}
		if now.State != idempotency.Running || now.Attempt != r.Attempt || now.Expired() {
			return nil
		}
	}
}

// Queue waits for a call's turn among this Executor's calls with the intent. Unless it fails, leave must be called.
func (l *Ledger) Queue(ctx context.Context, intent string) (leave func(), _ error) {
	return l.queues.enter(ctx, intent)
}

// queues lets calls with one intent take turns, in order of arrival. They only
// save store calls: the store alone decides who runs.
type queues struct {
	mu       sync.Mutex
	byIntent map[string]*queue
}

type queue struct {
	turn    chan struct{}
	members int
}

func (qs *queues) enter(ctx context.Context, intent string) (leave func(), _ error) {
	qs.mu.Lock()
	q := qs.byIntent[intent]
	if q == nil {
		q = &queue{turn: make(chan struct{}, 1)}
		qs.byIntent[intent] = q
	}
	q.members++
	qs.mu.Unlock()

	forget := func() {
		qs.mu.Lock()
		defer qs.mu.Unlock()
		q.members--
		if q.members == 0 {
			delete(qs.byIntent, intent)
		}
	}
	select {
	case q.turn <- struct{}{}:
		return func() { <-q.turn; forget() }, nil
	case <-ctx.Done():
		forget()
		return nil, ctx.Err()
	}
}
