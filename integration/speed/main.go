// Command speed prints what a checked call costs, beside an unchecked one and
// two MCP libraries that do the same work in the same run.
package main

import (
	"flag"
	"fmt"
	"runtime"
	"time"
)

func main() {
	s := schedule{slice: 100 * time.Millisecond}
	flag.IntVar(&s.rounds, "rounds", 15, "the rounds over which each median is taken")
	flag.Parse()
	s.rounds = max(s.rounds, 1)
	fmt.Printf("%s, %s/%s, %d cores. Medians of %d interleaved rounds.\n\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), s.rounds)

	smallJobs, largeJobs := pathJobs(smallLines), pathJobs(largeLines)
	small, large := s.compare(smallJobs), s.compare(largeJobs)
	fmt.Printf("| Path | %d bytes | %d bytes |\n|---|---|---|\n", len(document(smallLines)), len(document(largeLines)))
	for i, j := range smallJobs {
		fmt.Printf("| %s | %.2f (%s) | %.2f (%s) |\n", j.name, ratio(small[i], small[0]), short(small[i]), ratio(large[i], large[0]), short(large[i]))
	}
	fmt.Printf("\nExecute is %.1f and %.1f times as fast as the go-sdk.\n", ratio(small[2], small[1]), ratio(large[2], large[1]))
	fmt.Printf("From one core to two, Execute gains %.2f times and the unchecked path %.2f.\n\n", s.gain(smallJobs[1]), s.gain(smallJobs[0]))

	hooks := s.compare(hookJobs())
	fmt.Printf("With Authorize and Check, a trivial read takes %.2f times as long (%s against %s).\n\n", ratio(hooks[1], hooks[0]), short(hooks[1]), short(hooks[0]))

	fmt.Printf("| Median call | Idle process | %d spinning goroutines | Ratio |\n|---|---|---|---|\n", spinners)
	for _, j := range busyJobs() {
		idle, busy := s.idleAndBusy(j)
		fmt.Printf("| %s | %s | %s | %.2f |\n", j.name, short(idle), short(busy), ratio(busy, idle))
	}
	fmt.Println()

	jobs := append(callJobs(), setupJobs()...)
	times := s.compare(jobs)
	fmt.Print("| Work | In reads | Time |\n|---|---|---|\n")
	for i, j := range jobs {
		fmt.Printf("| %s | %.1f | %s |\n", j.name, ratio(times[i], times[0]), short(times[i]))
	}
	growth := heapGrowth(100_000, 1_000_000)
	fmt.Printf("\nWith pruning, the heap has grown by %d KiB after 100,000 writes and by %d KiB after a million.\n", growth[0]>>10, growth[1]>>10)
}

func pathJobs(lines int) (jobs []job) {
	arguments := document(lines)
	for _, p := range paths() {
		jobs = append(jobs, job{p.name, func() bool { _, err := p.run(arguments); return err == nil }})
	}
	return jobs
}

func short(d time.Duration) string {
	if d >= time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1e3)
	}
	return fmt.Sprintf("%.1f µs", d.Seconds()*1e6)
}
