package toolcontract_test

import (
	"context"
	"fmt"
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

// leaveUnknown makes an operation of the tenant whose answer is lost.
func (r *rig) leaveUnknown(tenant, draft string) string {
	r.will(paysUnheard)
	caller := clerk()
	caller.Tenant = tenant
	res := r.call(caller, draft, fmt.Sprintf(`{"draft":%q}`, draft))
	requireUnknown(r.t, res)
	return res.Operation
}

func (r *rig) sweepEveryMinute() {
	ctx, cancel := context.WithTimeout(r.t.Context(), day)
	go func() {
		defer cancel()
		_ = r.SweepEvery(ctx, time.Minute)
	}()
}

func TestADeadConnectionCostsSweepEveryOneSweep(t *testing.T) {
	for name, matches := range map[string]callMatcher{"listing": listsUnsettled, "verdict": writesOutcome} {
		bubble(t, name, func(t *testing.T) {
			r := newRig(t, sideeffect.Reversible, reconciled(contract.ErrNotApplied, 0))
			id := r.leaveUnknown("shop", "a")
			onFirst(matches, deafDriver)(r, nil)
			var err error
			r.Executor, err = toolcontract.New(r.config)
			require.NoError(t, err)
			r.sweepEveryMinute()
			time.Sleep(2 * time.Minute)
			r.requireState(id, idempotency.Done)
			require.Len(t, r.log.events(t, "sweep failed"), 1)
		})
	}
}

func TestHangingReconcilesStarveNobodyAndAreNotAskedTwice(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var hanging atomic.Int32
		r := newRig(t, sideeffect.Reversible, func(r *rig, s *spec) {
			r.config.Retention = time.Millisecond
			s.Reconcile = func(ctx context.Context, _ order) (receipt, error) {
				if contract.CallerFrom(ctx).Tenant == "stuck" {
					hanging.Add(1)
					time.Sleep(2 * day)
				}
				return receipt{1}, nil
			}
		})
		for i := range 100 {
			r.leaveUnknown("stuck", fmt.Sprint(i))
		}
		healthy, old := r.leaveUnknown("shop", "b"), r.pay("k").Operation
		time.Sleep(time.Second)
		r.sweepEveryMinute()
		synctest.Wait()
		r.requireState(healthy, idempotency.Done)
		requireFailure(t, r.Reconcile(t.Context(), clerk(), old), errors.KindValidation, "unknown_operation")

		later := r.leaveUnknown("shop", "c")
		time.Sleep(time.Minute + time.Second)
		r.requireState(later, idempotency.Done)
		time.Sleep(12 * time.Hour)
		require.EqualValues(t, 100, hanging.Load())
	})
}

func TestSweepsBackOffFromARecordThatCannotBeSettled(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var asked atomic.Int32
		back := time.Now().Add(5 * time.Hour)
		r := newRig(t, sideeffect.Reversible, func(_ *rig, s *spec) {
			s.Reconcile = func(context.Context, order) (receipt, error) {
				if asked.Add(1); time.Now().Before(back) {
					return receipt{}, errDropped()
				}
				return receipt{1}, nil
			}
		})
		id := r.leaveUnknown("shop", "a")
		r.sweepEveryMinute()
		time.Sleep(5*time.Hour + 32*time.Minute)
		r.requireState(id, idempotency.Done)
		require.Less(t, int(asked.Load()), 25, "of 300 sweeps")
	})
}

func TestACrashedWriteIsLoggedAtErrorWhenItsLeaseEnds(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible)
		r.putRecord(store.Record{ID: "crashed", Tool: "pay", State: idempotency.Running, Open: true, TTL: lease})
		time.Sleep(lease)
		r.sweep()
		r.sweep()
		require.Equal(t, []event{{Level: "ERROR", Msg: "lease expired: the outcome is unknown", Tool: "pay", Operation: "crashed"}}, r.log.events(t, ""))
	})
}

func TestASweepNamesADamagedRowAndGoesOn(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, reconciled(contract.ErrNotApplied, 0), onFirst(listsUnsettled, func(ctx context.Context, do storeCall) error {
		return errors.Join(do(ctx), &store.Damaged{IDs: []string{"row-7"}, Err: errors.New("cut short")})
	}))
	id := r.leaveUnknown("shop", "a")
	r.sweep()
	r.requireState(id, idempotency.Done)
	require.Regexp(t, `"ERROR".*row-7`, r.log.String())
}

// An atomic operation is unknown if its handler has ended the transaction, so its work may have been committed.
func TestTimeDoesNotReleaseAnAtomicOperationThatIsUnknown(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible)
		r.will(paysUnheard)
		record := r.record(r.pay("k").Operation)
		record.Atomic = true
		r.putRecord(record)

		time.Sleep(record.TTL)
		r.sweep()
		unsettled, err := r.Unsettled(t.Context(), manager())
		require.NoError(t, err)
		require.Len(t, unsettled, 1)
		requireUnknown(t, r.Reconcile(t.Context(), manager(), record.ID))
		requireUnknown(t, r.pay("k"))
		r.requireCounts(1, 1)
	})
}
