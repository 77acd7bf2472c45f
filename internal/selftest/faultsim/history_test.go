package faultsim

import (
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/history"
)

// checkHistory wants an event for each move of each operation, and no other, and
// the event "done" exactly where the bank paid.
func (w *world) checkHistory(d dice) {
	ctx, e := w.errand(d, "auditor")
	told := map[string][]string{}
	for event, err := range e.node.History(ctx, manager(), history.Query{}) {
		require.NoError(w.t, err)
		if event.Operation != "" {
			told[event.Operation] = slices.Insert(told[event.Operation], 0, strings.Replace(string(event.Kind), "started", "running", 1))
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !maps.EqualFunc(told, w.moves, slices.Equal) {
		w.violated(truthfulness, "history says %v, and the store saw %v", told, w.moves)
	}
	for operation, story := range told {
		if _, paid := w.effectOf(operation); paid != slices.Contains(story, "done") {
			w.violated(truthfulness, "history says %v of %s, and the bank disagrees", story, operation)
		}
	}
}
