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
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestAnOutcomeIsRecordedAfterAnOutageAsLongAsTheLease(t *testing.T) {
	for _, length := range []time.Duration{time.Second, lease} {
		bubble(t, length.String(), func(t *testing.T) {
			back := time.Now().Add(length)
			r := newRig(t, sideeffect.Reversible, storeFault(func(r store.Record) error {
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
		r := newRig(t, sideeffect.Reversible, onFirst(writesOutcome, deadConnection))
		r.requireState(r.pay("k").Operation, idempotency.Done)
	})
}

type panickyLog struct{ slog.Handler }

func (panickyLog) Handle(context.Context, slog.Record) error { panic("a bug in the logger") }

func TestAnAttemptThatNeverReachedItsHandlerIsReleased(t *testing.T) {
	var cancel context.CancelFunc
	for name, fault := range map[string]func(*rig, *spec){
		"cancelled as the claim commits": onFirst(writesClaim, func(ctx context.Context, do storeCall) error {
			_ = do(ctx)
			cancel()
			return deadConnection(ctx, do)
		}),
		"the claim commits after its error": onFirst(writesClaim, func(context.Context, storeCall) error {
			return errors.New("the connection broke")
		}),
		"the claim hangs, and then commits": onFirst(writesClaim, deafDriver),
		"the logger panics":                 func(r *rig, _ *spec) { r.config.Logger = slog.New(panickyLog{r.config.Logger.Handler()}) },
	} {
		bubble(t, name, func(t *testing.T) {
			var claim atomic.Pointer[store.Change]
			r := newRig(t, sideeffect.Irreversible, fault, intercepting(func(method string, argument any, call func() (any, error)) (any, error) {
				if change, ok := argument.(store.Change); ok && writesClaim(method, argument) {
					claim.CompareAndSwap(nil, &change)
				}
				return call()
			}))
			id := r.pay("k").Approval
			func() {
				defer func() { _ = recover() }() // Approve logs, once it has stored the decision.
				_ = r.Approve(t.Context(), manager(), id)
			}()

			var ctx context.Context
			ctx, cancel = context.WithCancel(t.Context())
			defer cancel()
			res := r.Execute(ctx, clerk(), contract.Call{Name: "pay", Key: "k", Arguments: []byte(draftA)})
			require.Equal(t, errors.KindDependency, errors.KindOf(res.Err))
			if strings.Contains(name, "after its error") {
				time.Sleep(3 * time.Second)
				_, err := r.backend.Apply(ctx, *claim.Load())
				require.NoError(t, err)
				time.Sleep(3 * time.Second)
			}
			require.NoError(t, r.Shutdown(t.Context()))
			r.requireState(claim.Load().Records[0].ID, idempotency.Released)
			r.requireCounts(0, 0)
		})
	}
}

func TestAStoreThatPanicsInTheClaimLosesNoApprovalAndPaysOnce(t *testing.T) {
	for name, commits := range map[string]bool{"before it commits": false, "after it commits": true} {
		bubble(t, name, func(t *testing.T) {
			r := newRig(t, sideeffect.Irreversible, onFirst(writesClaim, func(ctx context.Context, do storeCall) error {
				if commits {
					_ = do(ctx)
				}
				panic("a bug in the store")
			}))
			r.approve(r.pay("k"))
			first := r.pay("k")
			if first.Err != nil {
				require.Equal(t, errors.KindDependency, errors.KindOf(first.Err))
				r.requireCounts(0, 0)
			}
			time.Sleep(time.Minute)
			requireReceipt(t, r.pay("k"), 1, first.Err == nil)
			r.requireCounts(1, 1)
		})
	}
}

func TestADriverThatIgnoresItsContextDoesNotKeepTheCaller(t *testing.T) {
	for name, matches := range map[string]callMatcher{"first call": anyCall, "read": readsRecords, "claim": writesClaim, "outcome": writesOutcome} {
		bubble(t, name, func(t *testing.T) {
			r := newRig(t, sideeffect.Reversible, limited(contract.Limit{Concurrent: 1}), onFirst(matches, deafDriver))
			r.will(after(time.Hour, pays))
			began := time.Now()
			require.Error(t, r.pay("k").Err)
			require.Less(t, time.Since(began), timeout+time.Second)
		})
	}
	bubble(t, "approvals", func(t *testing.T) {
		r, began := newRig(t, sideeffect.Irreversible, onFirst(readsRequests, deafDriver)), time.Now()
		requireFailure(t, r.pay("k"), errors.KindDependency, "timeout")
		require.InDelta(t, timeout, time.Since(began), float64(time.Second/4))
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
	putOutput := func(output string) {
		record := r.record(id)
		record.Output = []byte(output)
		r.putRecord(record)
	}
	putOutput(`{"numb`)
	requireFailure(t, r.pay("k"), errors.KindUnknown, "invalid_output")
	requireFailure(t, r.Reconcile(t.Context(), clerk(), id), errors.KindUnknown, "invalid_output")
	putOutput(`"of an older schema"`)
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
	countCalls := func(crowd int, handling time.Duration) int {
		var calls atomic.Int32
		onFakeClock(t, func(t *testing.T) {
			r := newRig(t, sideeffect.Reversible, onEach(anyCall, func(ctx context.Context, do storeCall) error {
				calls.Add(1)
				time.Sleep(time.Millisecond)
				return do(ctx)
			}))
			r.will(slices.Repeat([]plan{after(handling, pays)}, crowd)...)
			var all sync.WaitGroup
			for i := range crowd {
				all.Go(func() { r.pay(fmt.Sprint(i)) })
			}
			all.Wait()
			r.requireCounts(crowd, crowd)
		})
		return int(calls.Load())
	}
	for _, handling := range []time.Duration{0, 10 * time.Millisecond} {
		require.LessOrEqual(t, countCalls(200, handling), 15*countCalls(20, handling), "linear growth is tenfold")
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
