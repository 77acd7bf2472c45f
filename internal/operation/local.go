package operation

import (
	"context"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/retry"
)

// Local knows the attempts that this Executor is running, from before their
// claim until their handler has returned and been recorded.
type Local struct {
	mu       sync.Mutex
	attempts map[string]run
	closed   bool
}

type run struct {
	// operation is empty until the attempt has claimed one.
	operation string
	ended     chan struct{}
}

// Begin registers an attempt, which must then End. It reports false after Drain.
func (l *Local) Begin(attempt string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return false
	}
	if l.attempts == nil {
		l.attempts = map[string]run{}
	}
	l.attempts[attempt] = run{ended: make(chan struct{})}
	return true
}

// Claimed notes the operation that an attempt runs.
func (l *Local) Claimed(attempt, operation string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.attempts[attempt] = run{operation, l.attempts[attempt].ended}
}

// Busy reports whether any attempt of the operation runs here, be it the latest or not.
func (l *Local) Busy(operation string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, running := range l.attempts {
		if running.operation == operation {
			return true
		}
	}
	return false
}

// End wakes all who wait for the attempt.
func (l *Local) End(attempt string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.attempts[attempt].ended)
	delete(l.attempts, attempt)
}

// running returns a channel that is closed when the attempt ends, or nil if it is not running here.
func (l *Local) running(attempt string) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.attempts[attempt].ended
}

// Closed reports whether Drain was called.
func (l *Local) Closed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.closed
}

// Drain admits no more attempts and waits for those that run. If ctx ends
// first, it returns how many are left.
func (l *Local) Drain(ctx context.Context) (left int) {
	for {
		var next run
		l.mu.Lock()
		l.closed, left = true, len(l.attempts)
		for _, next = range l.attempts {
			break
		}
		l.mu.Unlock()
		if left == 0 || ctx.Err() != nil {
			return left
		}
		select {
		case <-next.ended:
		case <-ctx.Done():
		}
	}
}

// Wait returns r once its attempt is no longer running under a valid lease.
func (l *Ledger) Wait(ctx context.Context, r idempotency.Record) (idempotency.Record, error) {
	const firstPause, longestPause = 10 * time.Millisecond, 500 * time.Millisecond
	for try, attempt := 1, r.Attempt; r.State == idempotency.Running && r.Attempt == attempt && !r.Expired(); try++ {
		// An attempt that runs here says when it ends, but not when its caller
		// gives up on it, so it is polled as well, only less often.
		ended, pause := l.Local.running(attempt), retry.Backoff(firstPause, longestPause, try)
		if ended != nil {
			pause = longestPause
		}
		select {
		case <-ended:
		case <-time.After(pause):
		case <-ctx.Done():
			return r, ctx.Err()
		}
		next, err := l.Get(ctx, r.ID)
		if err != nil {
			return r, err
		}
		r = next
	}
	return r, nil
}
