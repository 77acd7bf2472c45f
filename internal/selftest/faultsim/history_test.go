package faultsim

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// useStore makes the world's Config.Store, whose calls meet the same faults as those of two stores.
func (w *world) useStore() {
	memory := toolcontract.NewMemoryStore()
	backend, err := store.Open(context.Background(), memory)
	require.NoError(w.t, err)
	w.backend = backend
	w.operations, w.approvals = backend.Operations(), backend.Approvals()
	w.store = store.Intercept(memory, func(ctx context.Context, method string, argument any, call func(context.Context) (any, error)) (any, error) {
		if q, ok := argument.(idempotency.Query); ok {
			method += " " + w.numberOf(q.ID)
		} else if c, ok := argument.(store.Change); ok && len(c.Records) > 0 {
			method += " to " + string(c.Records[0].State) + c.Records[0].Note + w.numberOf(c.Records[0].ID)
		}
		return through(ctx, w, method, func(ctx context.Context, e *errand) (any, error) {
			answer, err := call(ctx)
			if c, ok := answer.(store.Change); ok && err == nil && !w.plan.tickets {
				for _, r := range c.Records {
					w.wrote(e, r)
				}
			}
			return answer, err
		})
	})
}

// checkHistory wants an event for each move of each operation, and no other, and
// the event "done" exactly where the bank paid.
func (w *world) checkHistory(d dice) {
	if w.store == nil {
		return
	}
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
