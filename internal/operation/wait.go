package operation

import (
	"context"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/store"
)

// waiting runs f, which may wait until one timeout after the call began. That
// time is given back, since a write that starts with little left would likely
// end unknown.
func (c *Call) waiting(f func() progress) progress {
	deadline, from := c.Scope.Deadline, time.Now()
	c.setDeadline(c.Began.Add(c.Tool.Timeout))
	defer func() { c.setDeadline(deadline.Add(time.Since(from))) }()
	now := f()
	if now.err != nil && c.Interrupted() != nil {
		return c.inProgress()
	}
	return now
}

// queue waits for the call's turn, which it keeps until it has its answer.
func (c *Call) queue(view View) progress {
	leave, waited, err := c.Ledger.queues.enter(c.storeContext(), c.Intent)
	if c.leaveQueue = leave; err != nil || !waited {
		return progress{view: view, err: err}
	}
	return c.look()
}

// wait returns the view once r's attempt is no longer running under a valid lease.
func (c *Call) wait(r store.Record) progress {
	const firstPause, longestPause = 10 * time.Millisecond, 500 * time.Millisecond
	ctx := c.storeContext()
	for try := 1; ; try++ {
		// An attempt that runs here says when it ends, but not when its caller
		// gives up on it, so it is polled as well, only less often.
		ended, pause := c.Ledger.local.ending(r.Attempt), retry.Backoff(firstPause, longestPause, try)
		if ended != nil {
			pause = longestPause
		}
		select {
		case <-ended:
		case <-time.After(pause):
		case <-ctx.Done():
			return progress{err: ctx.Err()}
		}
		view, err := c.Ledger.look(ctx, c.query())
		if now := view.Followed; err != nil || now == nil || now.State != idempotency.Running || now.Attempt != r.Attempt || now.Expired() {
			return progress{view: view, err: err}
		}
	}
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

// enter waits for a turn. Unless it fails, leave must be called.
func (qs *queues) enter(ctx context.Context, intent string) (leave func(), waited bool, err error) {
	qs.mu.Lock()
	q := qs.byIntent[intent]
	if waited = q != nil; !waited {
		q = &queue{turn: make(chan struct{}, 1)}
		qs.byIntent[intent] = q
	}
	q.members++
	qs.mu.Unlock()

	forget := func() {
		qs.mu.Lock()
		defer qs.mu.Unlock()
		if q.members--; q.members == 0 {
			delete(qs.byIntent, intent)
		}
	}
	select {
	case q.turn <- struct{}{}:
		return func() { <-q.turn; forget() }, waited, nil
	case <-ctx.Done():
		forget()
		return nil, waited, ctx.Err()
	}
}
