package toolcontract_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// wrappedStore passes every call through around, which makes it with do.
type wrappedStore struct {
	idempotency.Store
	around func(ctx context.Context, method string, do func(context.Context) error) error
}

func through[In, Out any](ctx context.Context, s wrappedStore, method string, f func(context.Context, In) (Out, error), in In) (out Out, _ error) {
	err := s.around(ctx, method, func(ctx context.Context) (err error) {
		out, err = f(ctx, in)
		return err
	})
	return out, err
}

func (s wrappedStore) Claim(ctx context.Context, r idempotency.Record) (idempotency.Record, error) {
	return through(ctx, s, "Claim", s.Store.Claim, r)
}

func (s wrappedStore) Swap(ctx context.Context, r idempotency.Record) (idempotency.Record, error) {
	return through(ctx, s, "Swap", s.Store.Swap, r)
}

func (s wrappedStore) Get(ctx context.Context, q idempotency.Query) ([]idempotency.Record, error) {
	return through(ctx, s, "Get", s.Store.Get, q)
}

func (s wrappedStore) List(ctx context.Context, p idempotency.Page) ([]idempotency.Record, error) {
	return through(ctx, s, "List", s.Store.List, p)
}

type storeCall = func(context.Context) error

// onFirst puts fault in place of the first call of a method.
func onFirst(method string, fault func(ctx context.Context, do storeCall) error) func(*rig, *spec) {
	var used atomic.Bool
	return func(r *rig, _ *spec) {
		r.config.Operations = wrappedStore{r.config.Operations, func(ctx context.Context, called string, do storeCall) error {
			if called == method && used.CompareAndSwap(false, true) {
				return fault(ctx, do)
			}
			return do(ctx)
		}}
	}
}

func deadConnection(ctx context.Context, _ storeCall) error {
	<-ctx.Done()
	return ctx.Err()
}

func deafDriver(ctx context.Context, do storeCall) error {
	time.Sleep(time.Hour)
	return do(context.WithoutCancel(ctx))
}

func TestAnOutcomeIsRecordedAfterAnOutageAsLongAsTheLease(t *testing.T) {
	for _, outage := range []time.Duration{time.Second, lease} {
		bubble(t, outage.String(), func(t *testing.T) {
			back := time.Now().Add(outage)
			r := newRig(t, sideeffect.Reversible, storeFault(func(r idempotency.Record) error {
				if r.State == idempotency.Done && time.Now().Before(back) {
					return errors.New("down")
				}
				return nil
			}))
			res := r.pay("k")
			requireReceipt(t, res, 1, false)
			require.NoError(t, r.Shutdown(t.Context()))
			r.requireState(res.Operation, idempotency.Done)
			requireReceipt(t, r.pay("k"), 1, true)
		})
	}
}

func TestADeadConnectionCostsTheOutcomeOneTry(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, onFirst("Swap", deadConnection))
		r.requireState(r.pay("k").Operation, idempotency.Done)
	})
}

type panickyLog struct{ slog.Handler }

func (panickyLog) Handle(context.Context, slog.Record) error { panic("a bug in the logger") }

func TestAnAttemptThatNeverReachedItsHandlerIsReleased(t *testing.T) {
	var cancel context.CancelFunc
	var approvals spyApprovals
	for name, fault := range map[string]func(*rig, *spec){
		"cancelled as the claim commits": onFirst("Claim", func(ctx context.Context, do storeCall) error {
			_ = do(ctx)
			cancel()
			return deadConnection(ctx, do)
		}),
		"the claim commits after its error": onFirst("Claim", func(context.Context, storeCall) error {
			return errors.New("the connection broke")
		}),
		"the claim hangs, and then commits": onFirst("Claim", deafDriver),
		"the logger panics":                 func(r *rig, _ *spec) { r.config.Logger = slog.New(panickyLog{r.config.Logger.Handler()}) },
		"the approval store panics":         approvals.install,
	} {
		bubble(t, name, func(t *testing.T) {
			var claimed atomic.Pointer[idempotency.Record]
			r := newRig(t, sideeffect.Irreversible, fault, storeFault(func(r idempotency.Record) error {
				claimed.CompareAndSwap(nil, &r)
				return nil
			}))
			approvals.beforeSwap = nil
			id := r.pay("k").Approval
			_ = guard.Do(func() error { return r.Approve(t.Context(), manager(), id) }) // It logs.
			approvals.beforeSwap = func() { panic("a bug in the store") }

			var ctx context.Context
			ctx, cancel = context.WithCancel(t.Context())
			defer cancel()
			res := r.Execute(ctx, clerk(), contract.Call{Name: "pay", Key: "k", Arguments: []byte(draftA)})
			require.Equal(t, errors.KindDependency, errors.KindOf(res.Err))
			if strings.Contains(name, "after its error") {
				time.Sleep(3 * time.Second)
				_, err := r.config.Operations.Claim(ctx, *claimed.Load())
				require.NoError(t, err)
				time.Sleep(3 * time.Second)
			}
			require.NoError(t, r.Shutdown(t.Context()))
			r.requireState(claimed.Load().ID, idempotency.Released)
			r.requireCounts(0, 0)
		})
	}
}

func TestADriverThatIgnoresItsContextDoesNotKeepTheCaller(t *testing.T) {
	for _, method := range []string{"Get", "Claim", "Swap"} {
		bubble(t, method, func(t *testing.T) {
			r := newRig(t, sideeffect.Reversible, limited(contract.Limit{Concurrent: 1}), onFirst(method, deafDriver))
			r.will(after(time.Hour, pays))
			began := time.Now()
			require.Error(t, r.pay("k").Err)
			require.Less(t, time.Since(began), timeout+time.Second)
		})
	}
	bubble(t, "approvals", func(t *testing.T) {
		approvals := spyApprovals{afterGet: func() { time.Sleep(time.Hour) }}
		r, began := newRig(t, sideeffect.Irreversible, approvals.install), time.Now()
		requireFailure(t, r.pay("k"), errors.KindDependency, "timeout")
		require.Equal(t, timeout, time.Since(began))
	})
}

func TestAQueuedTurnEndsWithItsContext(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible)
		r.will(after(timeout/2, pays))
		conversation, err := r.Conversation("c", clerk())
		require.NoError(t, err)
		calls := []contract.Call{{ID: "call_1", Name: "pay", Arguments: []byte(draftA)}}
		go conversation.Execute(t.Context(), "1", calls)
		synctest.Wait()

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began, results := time.Now(), conversation.Execute(ctx, "2", calls)
		require.Equal(t, time.Second, time.Since(began))
		requireFailure(t, results[0], errors.KindDependency, "timeout")
		require.Equal(t, "call_1", results[0].CallID)
		time.Sleep(timeout)
		r.requireCounts(1, 1)
	})
}

func TestAStoredOutputThatIsNotJSONDoesNotReplay(t *testing.T) {
	r := newRig(t, sideeffect.Reversible)
	id := r.pay("k").Operation
	store := func(output string) {
		record := r.record(id)
		record.Output = []byte(output)
		_, err := r.config.Operations.Swap(t.Context(), record)
		require.NoError(t, err)
	}
	store(`{"numb`)
	requireFailure(t, r.pay("k"), errors.KindUnknown, "invalid_output")
	requireFailure(t, r.Reconcile(t.Context(), clerk(), id), errors.KindUnknown, "invalid_output")
	store(`"of an older schema"`)
	require.Equal(t, `"of an older schema"`, string(r.pay("k").Output))
}

func TestAnApprovedCallsEventNamesItsApproval(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible)
	asked := r.pay("k")
	r.approve(asked)
	r.pay("k")
	r.pay("k")
	events := r.log.events(t, "tool call")
	require.Len(t, events, 4)
	for _, e := range events {
		require.Equal(t, asked.Approval, e.Approval, e.Msg)
	}
}

func TestStoreCallsGrowWithTheCrowdOnOneIntentAndNoFaster(t *testing.T) {
	for _, handling := range []time.Duration{0, 10 * time.Millisecond} {
		for _, crowd := range []int{20, 200} {
			onFakeClock(t, func(t *testing.T) {
				var calls atomic.Int32
				r := newRig(t, sideeffect.Reversible, func(r *rig, _ *spec) {
					r.config.Operations = wrappedStore{r.config.Operations, func(ctx context.Context, _ string, do storeCall) error {
						calls.Add(1)
						time.Sleep(time.Millisecond)
						return do(ctx)
					}}
				})
				r.will(slices.Repeat([]plan{after(handling, pays)}, crowd)...)
				var all sync.WaitGroup
				for i := range crowd {
					all.Go(func() { r.pay(fmt.Sprint(i)) })
				}
				all.Wait()
				r.requireCounts(crowd, crowd)
				require.LessOrEqual(t, int(calls.Load()), 8*crowd)
			})
		}
	}
}

func TestRetriesUnderNewKeysStopGrowingTheRecordAndNeverEscape(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible)
		r.will(paysUnheard)
		id := r.pay("first").Operation
		for i := range 300 {
			requireUnknown(t, r.pay(fmt.Sprint(i)))
		}
		require.Len(t, r.record(id).Keys, 256)
		require.NoError(t, r.Resolve(t.Context(), manager(), id, toolcontract.Resolution{Outcome: idempotency.Done, Output: []byte(`{"number":1}`)}))
		for i := range 300 {
			time.Sleep(20 * time.Minute)
			requireReceipt(t, r.pay(fmt.Sprint(299-i)), 1, true)
		}
	})
}
