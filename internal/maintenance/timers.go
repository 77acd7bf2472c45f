package maintenance

import (
	"context"
	"maps"
	"sync"
	"time"
	"weak"
)

// job is background work. It reaches its Keeper only through its argument, so that a pending job keeps nothing alive.
type job func(*Keeper, context.Context)

// after runs the job once d has passed, unless the Keeper has been stopped or
// collected by then. A pending timer holds the Keeper only weakly and needs no
// goroutine, so an Executor that its program has forgotten is collected.
//
// No timer is ever stopped or reset. That would be fatal for one that was made
// inside a synctest bubble, if Shutdown were called outside it.
func (k *Keeper) after(d time.Duration, j job) {
	keeper := weak.Make(k)
	time.AfterFunc(d, func() {
		if k := keeper.Value(); k != nil {
			k.jobs.run(func(ctx context.Context) { j(k, ctx) })
		}
	})
}

// every is like [Keeper.after] for a job that runs at each interval at which isDue holds.
func (k *Keeper) every(interval time.Duration, isDue func(*Keeper) bool, j job) {
	keeper := weak.Make(k)
	var tick func()
	tick = func() {
		k := keeper.Value()
		if k == nil || k.jobs.isStopped() {
			return
		}
		time.AfterFunc(interval, tick)
		if isDue(k) {
			k.jobs.run(func(ctx context.Context) { j(k, ctx) })
		}
	}
	time.AfterFunc(interval, tick)
}

// jobs are the background jobs that are running.
type jobs struct {
	mu      sync.Mutex
	stopped bool
	// running has each job's cancel function, by a channel that is closed when the job ends.
	running map[chan struct{}]context.CancelFunc
}

// run calls f, unless stop has been called.
func (j *jobs) run(f func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	ended := make(chan struct{})
	if !j.add(ended, cancel) {
		return
	}
	defer j.remove(ended)
	f(ctx)
}

func (j *jobs) add(ended chan struct{}, cancel context.CancelFunc) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.running == nil {
		j.running = map[chan struct{}]context.CancelFunc{}
	}
	if !j.stopped {
		j.running[ended] = cancel
	}
	return !j.stopped
}

func (j *jobs) remove(ended chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.running, ended)
	close(ended)
}

func (j *jobs) isStopped() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.stopped
}

// stop cancels the running jobs and lets no more start. It waits for them until ctx ends.
func (j *jobs) stop(ctx context.Context) {
	j.mu.Lock()
	j.stopped = true
	running := maps.Clone(j.running)
	j.mu.Unlock()

	for _, cancel := range running {
		cancel()
	}
	for ended := range running {
		select {
		case <-ended:
		case <-ctx.Done():
		}
	}
}
