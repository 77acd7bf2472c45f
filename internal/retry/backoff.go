package retry

import (
	"context"
	"math/rand/v2"
	"time"
)

// Backoff returns the pause after the given number of failed tries: it doubles
// up to most, with jitter.
func Backoff(first, most time.Duration, failures int) time.Duration {
	pause := Doubled(first, most, failures-1)
	return pause - rand.N(pause/2+1)
}

// Doubled doubles d that many times, up to most.
func Doubled(d, most time.Duration, times int) time.Duration {
	for ; times > 0 && d < most; times-- {
		d += min(d, most-d)
	}
	return min(d, most)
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
