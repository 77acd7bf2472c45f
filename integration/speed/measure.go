package main

import (
	"runtime"
	"slices"
	"sync"
	"time"
)

func (j job) repeat(n int) {
	for range n {
		if !j.run() {
			panic(j.name + " did not do what it should")
		}
	}
}

// time returns how long one run takes when each of the workers makes n of them.
func (j job) time(workers, n int) time.Duration {
	runtime.GC() // No job pays for another's garbage.
	var all sync.WaitGroup
	began := time.Now()
	for range workers {
		all.Go(func() { j.repeat(n) })
	}
	all.Wait()
	return time.Since(began) / time.Duration(workers*n)
}

// runsIn returns how many runs fill about that long.
func (j job) runsIn(slice time.Duration) int {
	n := 1
	for j.time(1, n)*time.Duration(n) < slice/4 {
		n *= 2
	}
	return max(1, int(slice/j.time(1, n)))
}

// schedule says how long to measure.
type schedule struct {
	rounds int
	slice  time.Duration
}

// medians takes the samples in turn, round after round, so that a change in the
// machine's load falls on all alike.
func (s schedule) medians(samples ...func() time.Duration) (medians []time.Duration) {
	times := make([][]time.Duration, len(samples))
	for range s.rounds {
		for i, sample := range samples {
			times[i] = append(times[i], sample())
		}
	}
	for _, t := range times {
		slices.Sort(t)
		medians = append(medians, t[len(t)/2])
	}
	return medians
}

func (s schedule) compare(jobs []job) []time.Duration {
	var samples []func() time.Duration
	for _, j := range jobs {
		n := j.runsIn(s.slice)
		samples = append(samples, func() time.Duration { return j.time(1, n) })
	}
	return s.medians(samples...)
}

// gain returns the throughput of two workers on two cores over that of one on one.
func (s schedule) gain(j job) float64 {
	n := j.runsIn(s.slice)
	on := func(cores int) func() time.Duration {
		return func() time.Duration {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
			return j.time(cores, n)
		}
	}
	times := s.medians(on(1), on(2))
	return ratio(times[0], times[1])
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }
