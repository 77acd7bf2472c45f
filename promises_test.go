package toolcontract_test

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Each draft has one model, which retries under a new key until it hears of a
// success, and a host that sometimes sends a call twice at once. The bank
// commits at once, late or never, and deduplicates nothing.
func TestRandomRetriesNeverSeeASecondOrAHiddenEffect(t *testing.T) {
	if testing.Short() {
		t.Skip("this takes one caller through many inputs")
	}
	seen := map[string]int{}
	for seed := range uint64(400) {
		bubble(t, fmt.Sprint(seed), func(t *testing.T) {
			w := &world{random: rand.New(rand.NewPCG(seed, 1)), seen: seen}
			w.run(t)
		})
	}
	for _, outcome := range []string{"ok", "replayed", "outcome_unknown", "insufficient_funds", "bank_closed", "approval_required"} {
		require.Greater(t, seen[outcome], 50, outcome)
	}
}

const lateness = time.Minute

type world struct {
	mu      sync.Mutex
	random  *rand.Rand
	effects []effect
	seen    map[string]int
}

// effect is a payment, and the call whose run of the handler made it.
type effect struct {
	draft, operation string
	call             *contract.Result
}

type callKey struct{}

func (w *world) pick(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.random.IntN(n)
}

func (w *world) within(d time.Duration) time.Duration {
	return time.Duration(w.pick(int(d/time.Millisecond))) * time.Millisecond
}

func (w *world) handle(ctx context.Context, o order) (receipt, error) {
	commit := func() receipt {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.effects = append(w.effects, effect{o.Draft, contract.OperationFrom(ctx), ctx.Value(callKey{}).(*contract.Result)})
		return receipt{len(w.effects)}
	}
	time.Sleep(w.within(timeout * 3 / 2))
	switch w.pick(8) {
	case 0:
		return receipt{}, errRefused()
	case 1:
		return receipt{}, errNotSent()
	case 2:
		return receipt{}, errDropped()
	case 3:
		commit()
		panic("crash")
	case 4, 5:
		time.AfterFunc(w.within(lateness), func() { commit() })
		return receipt{}, errDropped()
	}
	return commit(), nil
}

func (w *world) reconcile(ctx context.Context, _ order) (receipt, error) {
	w.mu.Lock()
	i := slices.IndexFunc(w.effects, func(e effect) bool { return e.operation == contract.OperationFrom(ctx) })
	w.mu.Unlock()
	time.Sleep(w.within(timeout)) // The answer is stale when it arrives.
	switch {
	case w.pick(5) == 0:
		return receipt{}, errDropped()
	case i < 0:
		return receipt{}, contract.ErrNoTrace
	}
	return receipt{i + 1}, nil
}

func (w *world) run(t *testing.T) {
	s := spec{
		Name: "pay", Effect: []sideeffect.Class{sideeffect.Reversible, sideeffect.Irreversible}[w.pick(2)], Scopes: []string{"pay"}, Recovery: "Refund it.",
		Timeout: timeout, Handler: w.handle, Reconcile: w.reconcile, Settle: lateness * time.Duration(w.pick(2)),
		Retry: contract.Retry{Attempts: w.pick(3)},
	}
	if w.pick(2) == 0 {
		byDraft(nil, &s)
	}
	exec, err := toolcontract.New(toolcontract.Config{
		Tools: []*contract.Tool{contract.MustNew(s)}, Store: manualStore(), Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	sweeping, stop := context.WithCancel(t.Context())
	go func() { _ = exec.SweepEvery(sweeping, time.Second+w.within(time.Minute)) }()

	heard := make([][]*contract.Result, 3)
	var models sync.WaitGroup
	for i := range heard {
		models.Go(func() { heard[i] = w.model(t.Context(), exec, fmt.Sprint(i)) })
	}
	models.Wait()
	time.Sleep(time.Hour)
	stop()

	w.mu.Lock()
	defer w.mu.Unlock()
	paid := map[string]int{}
	for i, e := range w.effects {
		require.Zero(t, paid[e.draft], "a second effect on draft %s", e.draft)
		require.Contains(t, []errors.Kind{"", errors.KindUnknown}, errors.KindOf(e.call.Err), "an effect behind %s", e.call.Text())
		paid[e.draft] = i + 1
	}
	for draft, results := range heard {
		for _, r := range results {
			switch {
			case r.Err != nil:
				w.seen[errors.CodeOf(r.Err)]++
			default:
				requireReceipt(t, *r, paid[fmt.Sprint(draft)], r.Replayed)
				w.seen[map[bool]string{false: "ok", true: "replayed"}[r.Replayed]]++
			}
		}
	}
}

func (w *world) model(ctx context.Context, exec *toolcontract.Executor, draft string) (heard []*contract.Result) {
	for try := 0; try < 10 && !slices.ContainsFunc(heard, func(r *contract.Result) bool { return r.Err == nil }); try++ {
		call := contract.Call{Name: "pay", Arguments: fmt.Appendf(nil, `{"draft":%q}`, draft), Key: fmt.Sprint(draft, "/", try)}
		var sends sync.WaitGroup
		for range 1 + w.pick(2) {
			result := new(contract.Result)
			heard = append(heard, result)
			sends.Go(func() {
				*result = exec.Execute(context.WithValue(ctx, callKey{}, result), clerk(), call)
				_ = exec.Approve(ctx, manager(), result.Approval) // Often there is none, or a twin has used it.
			})
		}
		sends.Wait()
		time.Sleep(w.within(lateness))
	}
	return heard
}
