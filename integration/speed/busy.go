package main

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// spinners is how many goroutines compete with the call for two cores.
const spinners = 8

// busyJobs returns the calls that are also timed in a busy process.
func busyJobs() []job {
	return withoutAndWithHooks("A read", sum, document(smallLines))
}

// hookJobs returns a read that does next to nothing, without hooks and with two.
func hookJobs() []job {
	type item struct {
		ID int `json:"id"`
	}
	return withoutAndWithHooks("A trivial read", func(_ context.Context, in item) (item, error) { return in, nil }, []byte(`{"id":7}`))
}

// withoutAndWithHooks returns a read, and the same with Authorize and Check.
func withoutAndWithHooks[In, Out any](name string, handler func(context.Context, In) (Out, error), arguments []byte) []job {
	plain := contract.Spec[In, Out]{Name: "sum", Description: "Is timed.", Effect: sideeffect.ReadOnly, Handler: handler}
	hooked := plain
	hooked.Authorize = func(context.Context, contract.Caller, In) error { return nil }
	hooked.Check = func(context.Context, In) error { return nil }
	read := func(spec contract.Spec[In, Out]) func() bool {
		exec := quiet(toolcontract.Config{Tools: []*contract.Tool{contract.MustNew(spec)}})
		return func() bool { return execute(exec, "", arguments).Err == nil }
	}
	return []job{{name, read(plain)}, {name + " with two hooks", read(hooked)}}
}

// idleAndBusy returns the median time of one run on two cores, without and with the spinners.
func (s schedule) idleAndBusy(j job) (idle, busy time.Duration) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	times := s.medians(
		func() time.Duration { return j.medianRun(s.slice) },
		func() time.Duration {
			defer spin()()
			return j.medianRun(s.slice)
		},
	)
	return times[0], times[1]
}

// medianRun times single runs for about that long. A mean would measure the
// share of the cores that the scheduler gives any goroutine, not the call.
func (j job) medianRun(slice time.Duration) time.Duration {
	var times []time.Duration
	for end := time.Now().Add(slice); len(times) < 5 || time.Now().Before(end); {
		began := time.Now()
		j.repeat(1)
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	return times[len(times)/2]
}

// spin starts the spinners, and returns the function that stops them.
func spin() (stop func()) {
	var stopped atomic.Bool
	var started, all sync.WaitGroup
	started.Add(spinners)
	for range spinners {
		all.Go(func() {
			started.Done()
			for !stopped.Load() { // Spinning is the point.
			}
		})
	}
	started.Wait()
	return func() {
		stopped.Store(true)
		all.Wait()
	}
}
