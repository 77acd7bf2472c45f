package main

import (
	"bytes"
	"context"
	"runtime"
	"strconv"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// job is something to time. It reports whether it did what its name says.
type job struct {
	name string
	run  func() bool
}

// callJobs returns a plain read of the small invoice, and the other kinds of call.
func callJobs() []job {
	small := document(smallLines)
	wrong := bytes.Replace(small, []byte(`"EUR"`), []byte(`"EURO"`), 1)
	slip := bytes.Replace(small, []byte(`:30`), []byte(`:"30"`), 1)
	read := func(tools int) func() bool {
		run := checked(tools)
		return func() bool { _, err := run(small); return err == nil }
	}
	reads := quiet(toolcontract.Config{Tools: newTools(1, sideeffect.ReadOnly)})
	replays := quiet(toolcontract.Config{Tools: newTools(1, sideeffect.Reversible)})
	execute(replays, "key", small)
	return []job{
		{"A read", read(1)},
		{"A read, 10 tools registered", read(10)},
		{"A read, 1,000 tools registered", read(1000)},
		{"A refused call", func() bool { return execute(reads, "", wrong).Err != nil }},
		{"A repaired call", func() bool { return len(execute(reads, "", slip).Repairs) == 1 }},
		{"A write on the memory store", writer()},
		{"A replay", func() bool { return execute(replays, "key", small).Replayed }},
	}
}

// writer writes under a new key each time, and prunes after every 10,000.
func writer() func() bool {
	exec := quiet(toolcontract.Config{Tools: newTools(1, sideeffect.Reversible), Retention: time.Nanosecond, HistoryRetention: time.Nanosecond})
	small, n := document(smallLines), 0
	return func() bool {
		if n++; n%10_000 == 0 {
			must(0, exec.Sweep(context.Background()))
		}
		result := execute(exec, strconv.Itoa(n), small)
		return result.Err == nil && !result.Replayed
	}
}

func setupJobs() []job {
	definitions := quiet(toolcontract.Config{Tools: newTools(100, sideeffect.ReadOnly)}).Tools(contract.Caller{})
	request := func(format provider.Format) func() bool {
		return func() bool { return len(must(format.Request(definitions, choice.Auto())).Fields["tools"]) > 0 }
	}
	return []job{
		{"Building 1,000 tools of the same types", func() bool { return quiet(toolcontract.Config{Tools: newTools(1000, sideeffect.ReadOnly)}) != nil }},
		{"Building 1,000 tools that share no schema", func() bool { return quiet(toolcontract.Config{Tools: unsharedTools(1000)}) != nil }},
		{"An Anthropic request, 100 tools", request(provider.Anthropic{})},
		{"A strict OpenAI request, 100 tools", request(provider.OpenAIResponses{Strict: true})},
	}
}

// heapGrowth returns by how many bytes the live heap has grown after each count of writes.
func heapGrowth(counts ...int) (growth []int64) {
	live := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	write, done := job{"write", writer()}, 0
	before := live()
	for _, count := range counts {
		write.repeat(count - done)
		done = count
		growth = append(growth, live()-before)
	}
	runtime.KeepAlive(write)
	return growth
}
