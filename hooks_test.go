package toolcontract_test

import (
	"context"
	"io"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

func hooked(authorize, check func(context.Context) error) func(*rig, *spec) {
	return func(_ *rig, s *spec) {
		s.Authorize = func(ctx context.Context, _ contract.Caller, _ order) error { return authorize(ctx) }
		s.Check = func(ctx context.Context, _ order) error { return check(ctx) }
		s.Retry.Attempts = 3
	}
}

func passes(context.Context) error { return nil }

// A plain read runs its hooks on the handler's goroutine, and a read with a Limit does not.
func TestAReadsHooksRefuseAlikeWhereverTheyRun(t *testing.T) {
	for name, refuse := range map[string]func(context.Context) error{
		"a classified error":   func(context.Context) error { return errDropped() },
		"a plain error":        func(context.Context) error { return io.EOF },
		"a panic":              func(context.Context) error { panic("broken") },
		"an exit":              func(context.Context) error { runtime.Goexit(); return nil },
		"a yes that is late":   func(context.Context) error { time.Sleep(2 * timeout); return nil },
		"a yes at the timeout": func(ctx context.Context) error { <-ctx.Done(); return nil },
	} {
		bubble(t, name, func(t *testing.T) {
			calls := make(chan struct{}, 100)
			counted := func(ctx context.Context) error { calls <- struct{}{}; return refuse(ctx) }
			for _, hooks := range []func(*rig, *spec){hooked(counted, counted), hooked(passes, counted)} {
				plain := newRig(t, sideeffect.ReadOnly, hooks)
				limited := newRig(t, sideeffect.ReadOnly, hooks, func(_ *rig, s *spec) { s.Limit.Concurrent = 1 })
				began := time.Now()
				got := plain.pay("")
				require.LessOrEqual(t, time.Since(began), timeout)
				require.Error(t, got.Err)
				require.Equal(t, limited.pay("").Text(), got.Text())
				time.Sleep(day)
				plain.requireCounts(0, 0)
			}
			require.Len(t, calls, 4, "a refusal ends the call, and is not retried")
		})
	}
}

func TestAReadsHooksRunOnceEachWithAContextOfTheirOwn(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var contexts []context.Context
		note := func(ctx context.Context) error {
			contexts = append(contexts, ctx)
			contract.Attach(ctx, contract.Content{Type: "text", Text: "from a hook"})
			return nil
		}
		r := newRig(t, sideeffect.ReadOnly, hooked(note, note))
		r.will(fails(errDropped()), func(ctx context.Context, _ *rig) (receipt, error) {
			if contexts[0].Err() == nil || contexts[1].Err() == nil {
				return receipt{}, io.EOF
			}
			return receipt{7}, ctx.Err()
		})
		result := r.pay("")
		requireReceipt(t, result, 7, false)
		require.Empty(t, result.Content)
		require.Len(t, contexts, 2)
	})
}

func TestReconcileAuthorizesEvenIfTheToolHasBecomeARead(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		before := newRig(t, sideeffect.Reversible)
		paid := before.pay("k")
		now := newRig(t, sideeffect.ReadOnly, hooked(func(context.Context) error { return io.EOF }, passes),
			func(r *rig, _ *spec) {
				r.config = toolcontract.Config{Store: before.config.Store, Logger: r.config.Logger}
			})
		requireFailure(t, now.Reconcile(t.Context(), clerk(), paid.Operation), errors.KindAuthorization, errors.CodeForbidden)
	})
}

func TestANarrowingsCheckStopsTheCall(t *testing.T) {
	r := newRig(t, sideeffect.Reversible)
	small, err := toolset.Narrow(r.config.Tools[0], toolset.Narrowing[order]{
		Name: "pay_small", Description: "Pays a little.", Check: func(context.Context, order) error { return errRefused() },
	})
	require.NoError(t, err)
	require.NoError(t, r.Replace([]*contract.Tool{small}, nil))
	requireCode(t, "insufficient_funds", r.Execute(t.Context(), clerk(), contract.Call{Name: "pay_small", Arguments: []byte(draftA)}).Err)
	r.requireCounts(0, 0)
}
