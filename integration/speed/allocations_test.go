//go:build !race

package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAllocationsStayWithinTheirCounts(t *testing.T) {
	most := map[string]float64{
		"A read": 10, "A read, 10 tools registered": 10, "A read, 1,000 tools registered": 10,
		"A refused call": 135, "A repaired call": 37, "A write on the memory store": 80, "A replay": 45,
	}
	for _, j := range callJobs() {
		require.LessOrEqual(t, testing.AllocsPerRun(1000, func() { j.repeat(1) }), most[j.name], j.name)
	}
	large := pathJobs(largeLines)[1]
	require.LessOrEqual(t, testing.AllocsPerRun(1000, func() { large.repeat(1) }), 11.0, "a read of the large invoice")
}
