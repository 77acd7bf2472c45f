package main

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestEveryPathDoesTheSameWork(t *testing.T) {
	require.Len(t, document(smallLines), 227)
	require.InDelta(t, 4200, len(document(largeLines)), 50)
	valid := document(smallLines)
	badInput := bytes.Replace(valid, []byte(`"quantity":1`), []byte(`"quantity":0`), 1)
	badOutput := bytes.Replace(valid, []byte(`1250`), []byte(`9223372036854774000`), 1) // The total overflows.
	for i, p := range paths() {
		output, err := p.run(valid)
		require.NoError(t, err, p.name)
		require.JSONEq(t, `{"customer":"Acme Trading GmbH","currency":"EUR","cents":3752}`, string(output), p.name)
		for _, invalid := range [][]byte{badInput, badOutput} {
			_, err = p.run(invalid)
			require.Equal(t, i > 0, err != nil, "%s on %s", p.name, invalid)
		}
	}
}

func TestEveryJobDoesWhatItsNameSays(t *testing.T) {
	for _, j := range slices.Concat(callJobs(), setupJobs(), busyJobs(), hookJobs()) {
		require.True(t, j.run(), j.name)
	}
}

func BenchmarkPaths(b *testing.B) {
	for _, lines := range []int{smallLines, largeLines} {
		b.Run(fmt.Sprint(len(document(lines))), func(b *testing.B) { benchmark(b, pathJobs(lines)) })
	}
}

func BenchmarkJobs(b *testing.B) { benchmark(b, slices.Concat(callJobs(), setupJobs(), hookJobs())) }

func BenchmarkBusyProcess(b *testing.B) {
	for _, j := range busyJobs() {
		b.Run(j.name, func(b *testing.B) {
			var idle, busy time.Duration
			for b.Loop() {
				idle, busy = schedule{rounds: 5, slice: 50 * time.Millisecond}.idleAndBusy(j)
			}
			b.ReportMetric(float64(busy), "ns/op")
			b.ReportMetric(ratio(busy, idle), "busy/idle")
		})
	}
}

func benchmark(b *testing.B, jobs []job) {
	for _, j := range jobs {
		b.Run(j.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				j.repeat(1)
			}
		})
	}
}
