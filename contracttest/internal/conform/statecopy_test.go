package conform_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contracttest/internal/conform"
)

type account struct {
	mu      sync.Mutex
	cents   int
	rate    float64
	opened  time.Time
	blob    []byte
	entries []string
	owners  map[[2]int]any
	self    *account
}

func TestALiveValueIsCopiedDeeply(t *testing.T) {
	for want, change := range map[string]func(*account){
		"":                                       func(a *account) { a.mu.Lock() },
		"state.cents went from 5 to 4":           func(a *account) { a.cents-- },
		`state.rate went from "0" to "0.5"`:      func(a *account) { a.rate = 0.5 },
		`state.blob went from "ab" to "xb"`:      func(a *account) { a.blob[0] = 'x' },
		`state.entries[1] was added: "b"`:        func(a *account) { a.entries = append(a.entries, "b") },
		"state.owners[{1 2}] was removed":        func(a *account) { clear(a.owners) },
		`state.owners[{1 2}] went from 1 to "1"`: func(a *account) { a.owners[[2]int{1, 2}] = "1" },
		"state.opened.wall went from 0 to 1":     func(a *account) { a.opened = a.opened.Add(1) },
	} {
		a := &account{cents: 5, blob: []byte("ab"), entries: []string{"a"}, owners: map[[2]int]any{{1, 2}: 1}}
		a.self = a
		before := conform.CopyState(a)
		change(a)
		require.Equal(t, want, conform.Change(before, conform.CopyState(a)))
	}
}

func TestGrowthCountsIntegersAndLengths(t *testing.T) {
	before := conform.CopyState(&account{cents: 10, entries: []string{"a"}})
	after := conform.CopyState(&account{cents: 4, rate: 1, entries: []string{"a", "b", "c"}})
	require.Equal(t, map[string]int64{"state.cents": -6, "state.entries": 2}, conform.Growth(before, after))
}
