// Package maintenance does what an Executor must do when no call is running: it sweeps
// up unsettled operations, prunes old rows, delivers events, and wakes conversations.
package maintenance

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/pipeline"
	"github.com/toolcontract/toolcontract/internal/store"
)

const (
	// sweepInterval is how often a Keeper sweeps by itself.
	sweepInterval = time.Minute
	// firstQuestion is the pause before an Executor first asks about an unknown outcome of its own.
	firstQuestion = time.Second
)

// Keeper looks after one Executor's store. Set its exported fields before its first use.
type Keeper struct {
	Ledger   *operation.Ledger
	Pipeline *pipeline.Pipeline
	// Backend is bounded: see [store.Bounded].
	Backend store.Backend
	Consent consent.Rules
	// Retention and HistoryRetention are for rows of format 2, which do not carry their own.
	Retention, HistoryRetention time.Duration
	Log                         *slog.Logger
	// Manual turns off the sweeps and questions that nobody asked for.
	Manual bool

	jobs      jobs
	questions questions
	started   atomic.Bool
	// loops counts the calls of SweepEvery that are running.
	loops atomic.Int32
	// isPruning keeps the sweeps of a timer from pruning one table beside each other.
	isPruning [tableCount]atomic.Bool
}

// Start makes the Keeper sweep once a minute from now on. Only the first call counts.
func (k *Keeper) Start() {
	if !k.Manual && !k.started.Load() && k.started.CompareAndSwap(false, true) {
		k.every(sweepInterval, (*Keeper).isSweepDue, (*Keeper).sweepAndLog)
	}
}

// Stop ends the background work, and waits for it until ctx ends.
func (k *Keeper) Stop(ctx context.Context) { k.jobs.stop(ctx) }

// isSweepDue is false while SweepEvery runs, and while a store in memory has nothing
// to sweep. The latter keeps a long sleep cheap in a test with a fake clock.
func (k *Keeper) isSweepDue() bool {
	if k.loops.Load() > 0 {
		return false
	}
	local, isLocal := k.Backend.(store.InProcess)
	return !isLocal || !local.IsIdle()
}

// Sweep settles what it can, and prunes.
func (k *Keeper) Sweep(ctx context.Context) error {
	wait := k.reconcileAll(ctx)
	return errors.Join(k.prune(ctx, k.pruners()), wait())
}

// sweepAndLog leaves a table to an earlier sweep that is still at it, and prunes the others.
func (k *Keeper) sweepAndLog(ctx context.Context) {
	wait := k.reconcileAll(ctx)
	pruners := k.pruners()
	for i, prune := range pruners {
		pruners[i] = prune.unless(&k.isPruning[i])
	}
	err := errors.Join(k.prune(ctx, pruners), wait())
	if err != nil && ctx.Err() == nil {
		guard.Log(ctx, k.Log, slog.LevelError, "sweep failed", "error", err)
	}
}

// SweepEvery sweeps now and at each interval, in place of the Keeper's own timer,
// until ctx ends or the Keeper is stopped. A slow sweep does not delay the next.
func (k *Keeper) SweepEvery(ctx context.Context, interval time.Duration) {
	k.loops.Add(1)
	defer k.loops.Add(-1)
	tick := time.NewTicker(interval)
	defer tick.Stop()
	var sweeps sync.WaitGroup
	defer sweeps.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	for ctx.Err() == nil && !k.jobs.isStopped() {
		sweeps.Go(func() { k.sweepAndLog(ctx) })
		select {
		case <-tick.C:
		case <-ctx.Done():
		}
	}
}
