package retry

import (
	"context"
	"math/rand/v2"
	"time"
)

// Backoff returns the pause after the given number of failed tries: it doubles
// up to most, with jitter.
func Backoff(first, most time.Duration, failures int) time.Duration {
	pause := first
	for ; failures > 1 && pause < most; failures-- {
		pause += min(pause, most-pause)
	}
	pause = min(pause, most)
	return pause - rand.N(pause/2+1)
}

// Sleep reports false if ctx ends before d has passed.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
