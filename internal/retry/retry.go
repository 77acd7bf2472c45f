// Package persist carries through store calls that must not be given up lightly.
package retry

import (
	"context"
	"time"

	"github.com/toolcontract/toolcontract/internal/run"
)

const (
	tries    = 5
	patience = 5 * time.Second
)

// Do calls f until it succeeds, five times and for five seconds at most, even
// if ctx has ended: what happened must be recorded whether or not anyone is
// still waiting for it. A panic counts as a failure.
func Do(ctx context.Context, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	for try := 1; ; try++ {
		err := run.Guard(func() error { return f(ctx) })
		if err == nil || try == tries || !Sleep(ctx, Backoff(40*time.Millisecond, patience, try)) {
			return err
		}
	}
}

// Batch is how many rows one listing or pruning call handles.
const Batch = 500

// Prune calls a store's Prune until nothing is left.
func Prune(ctx context.Context, prune func(context.Context, int) (int, error)) error {
	for {
		if n, err := prune(ctx, Batch); err != nil || n < Batch {
			return err
		}
	}
}
