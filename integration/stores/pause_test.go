package stores

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// pausable returns an Executor with the plain write "note" and the write "pay", which needs approval. Both count their runs.
func pausable(t *testing.T, s source, runs *atomic.Int64) *toolcontract.Executor {
	type input struct {
		N int `json:"n"`
	}
	count := func(context.Context, input) (int64, error) { return runs.Add(1), nil }
	exec, err := toolcontract.New(toolcontract.Config{
		Store: store.WithManualSweeps(s.store(t)), Logger: slog.New(slog.DiscardHandler),
		Tools: []*contract.Tool{
			contract.MustNew(contract.Spec[input, int64]{Name: "note", Effect: sideeffect.Reversible, Recovery: "Delete it.", Handler: count}),
			contract.MustNew(contract.Spec[input, int64]{Name: "pay", Effect: sideeffect.Irreversible, Scopes: []string{"pay"}, Handler: count}),
		},
	})
	require.NoError(t, err)
	return exec
}

func onCall() contract.Caller {
	return contract.Caller{ID: "olga", Tenant: "acme", Scopes: []string{"pause:*", "approve:*"}}
}

func TestAPauseOnOneExecutorStopsTheNextCallsOnAnother(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		var runs atomic.Int64
		s, ctx := empty(t), t.Context()
		here, there := pausable(t, s, &runs), pausable(t, s, &runs)
		require.NoError(t, here.Pause(ctx, onCall(), "note", "Spam."))
		pauses, err := there.Pauses(ctx, onCall())
		require.NoError(t, err)
		require.Len(t, pauses, 1)
		require.Equal(t, "Spam.", pauses[0].Reason)

		// Concurrent claims share a statement on PostgreSQL. Every other one is of a tenant that is not paused.
		note := func(i int) contract.Result {
			caller := clerk()
			caller.Tenant = []string{"acme", "other"}[i%2]
			return there.Execute(ctx, caller, contract.Call{Name: "note", Key: fmt.Sprint(i), Arguments: fmt.Appendf(nil, `{"n":%d}`, i)})
		}
		codes := make([]string, 32)
		var calls sync.WaitGroup
		for i := range codes {
			calls.Go(func() { codes[i] = errors.CodeOf(note(i).Err) })
		}
		calls.Wait()
		for i, code := range codes {
			require.Equal(t, []string{"paused", ""}[i%2], code)
		}
		talk, err := there.Conversation("c", clerk())
		require.NoError(t, err)
		require.Equal(t, "paused", errors.CodeOf(talk.Execute(ctx, "1", []contract.Call{{Name: "note", Arguments: []byte(`{"n":0}`)}})[0].Err))
		require.EqualValues(t, 16, runs.Load())

		require.NoError(t, here.Unpause(ctx, onCall(), "note"))
		require.NoError(t, note(0).Err)
		require.EqualValues(t, 17, runs.Load())
	})
}

func TestAnApprovedCallRunsOnceAfterUnpause(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		var runs atomic.Int64
		s, ctx := empty(t), t.Context()
		here, there := pausable(t, s, &runs), pausable(t, s, &runs)
		pay := func(exec *toolcontract.Executor) contract.Result {
			talk, err := exec.Conversation("c", clerk())
			if err != nil {
				return contract.Result{Err: err}
			}
			return talk.Execute(ctx, "1", []contract.Call{{Name: "pay", Arguments: []byte(`{"n":1}`)}})[0]
		}
		require.NoError(t, here.Approve(ctx, onCall(), pay(there).Approval))
		require.NoError(t, here.Pause(ctx, onCall(), "pay", "The bank is down."))
		held := pay(there)
		require.Equal(t, "paused", errors.CodeOf(held.Err))
		require.True(t, held.Waiting)
		require.Zero(t, runs.Load())

		require.NoError(t, here.Unpause(ctx, onCall(), "pay"))
		var results [2]contract.Result
		var calls sync.WaitGroup
		calls.Go(func() { results[0] = pay(here) })
		calls.Go(func() { results[1] = pay(there) })
		calls.Wait()
		for _, result := range results {
			require.NoError(t, result.Err)
			require.Equal(t, "1", string(result.Output))
		}
		require.EqualValues(t, 1, runs.Load())
	})
}
