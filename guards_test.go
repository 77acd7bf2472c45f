package toolcontract_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func limited(limit contract.Limit) func(*rig, *spec) {
	return func(_ *rig, s *spec) { s.Limit = limit }
}

// once clears a hook, and then calls it.
func once(hook *func()) {
	if f := *hook; f != nil {
		*hook = nil
		f()
	}
}

func TestARaisedConsentLevelVoidsTheOldApproval(t *testing.T) {
	level := sideeffect.Confirmation
	r := newRig(t, sideeffect.Irreversible, func(_ *rig, s *spec) { s.Consent = func(order) sideeffect.Consent { return level } })
	confirmed := r.pay("k").Approval
	require.NoError(t, r.Approve(t.Context(), clerk(), confirmed))

	level = sideeffect.Approval
	asked := r.pay("k")
	requireFailure(t, asked, errors.KindAuthorization, "approval_required")
	require.NotEqual(t, confirmed, asked.Approval)
	r.requireCounts(0, 0)
}

// brittle can be decoded until it is broken.
type brittle struct {
	Lines []string `json:"lines,omitempty"`
}

var brittleIsBroken atomic.Bool

func (*brittle) UnmarshalJSON([]byte) error {
	if brittleIsBroken.Load() {
		panic("a bug in a decoder")
	}
	return nil
}

func TestAPanicAfterTheHandlerHasStartedMeansUnknown(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		defer brittleIsBroken.Store(false)
		r := newRig(t, sideeffect.Reversible, func(r *rig, _ *spec) {
			r.config.Tools = append(r.config.Tools, contract.MustNew(contract.Spec[brittle, receipt]{
				Name: "ship", Effect: sideeffect.Reversible, Recovery: "Recall it.", InputSchema: []byte(`{"type":"object"}`),
				Idempotent: true, Retry: contract.Retry{Attempts: 2}, Limit: contract.Limit{Concurrent: 1},
				Handler: func(context.Context, brittle) (receipt, error) {
					if brittleIsBroken.CompareAndSwap(false, r.runs == 0) && r.runs == 0 {
						r.runs++
						return receipt{}, errDropped() // The retry decodes the arguments again.
					}
					return receipt{1}, nil
				},
			}))
		})
		call := contract.Call{Name: "ship", Key: "k", Arguments: []byte(`{}`)}
		res := r.Execute(t.Context(), clerk(), call)
		requireUnknown(t, res)
		r.requireState(res.Operation, idempotency.Unknown)

		brittleIsBroken.Store(false)
		requireReceipt(t, r.Execute(t.Context(), clerk(), call), 1, false)
	})
}

// The approval lands after the call's first use of the store, then after its second, and so on.
func TestAnApprovalGivenDuringACallStillBecomesTheKey(t *testing.T) {
	for nth := int64(1); ; nth++ {
		var left atomic.Int64
		var approve func() error
		r := newRig(t, sideeffect.Irreversible, onEach(anyCall, func(ctx context.Context, do storeCall) error {
			err := do(ctx)
			if left.Add(-1) == 0 {
				return errors.Join(err, approve())
			}
			return err
		}))
		id := r.pay("").Approval
		approve = func() error { return r.Approve(t.Context(), manager(), id) }

		left.Store(nth)
		result := r.pay("")
		if left.Load() > 0 {
			require.Greater(t, nth, int64(1), "the store was not used")
			return
		}
		if result.Err != nil { // The approval came too late for this call.
			requireCode(t, errors.CodeApprovalRequired, result.Err)
			result = r.pay("")
		}
		requireReceipt(t, result, 1, false)
		requireReceipt(t, r.pay(""), 1, true)
	}
}

func TestAConcurrencySlotComesBackOnEveryWayOut(t *testing.T) {
	type scene struct {
		*rig
		request string
		// beforeWrite is called once, before the write that spends the approval. Its error fails that write.
		beforeWrite func() error
		cancel      context.CancelFunc
	}
	for name, arrange := range map[string]func(*scene){
		"success":            func(*scene) {},
		"refusal":            func(s *scene) { s.will(fails(errRefused())) },
		"lost answer":        func(s *scene) { s.will(paysUnheard) },
		"handler panics":     func(s *scene) { s.will(func(context.Context, *rig) (receipt, error) { panic("bug") }) },
		"handler is late":    func(s *scene) { s.will(after(2*timeout, pays)) },
		"claim fails":        func(s *scene) { s.beforeWrite = func() error { return errors.New("down") } },
		"claim panics":       func(s *scene) { s.beforeWrite = func() error { panic("bug") } },
		"cancelled in claim": func(s *scene) { s.beforeWrite = func() error { s.cancel(); return nil } },
		"approval taken back": func(s *scene) {
			s.beforeWrite = func() error { return s.Deny(s.t.Context(), manager(), s.request, "") }
		},
	} {
		for _, effect := range []sideeffect.Class{sideeffect.ReadOnly, sideeffect.Irreversible} {
			bubble(t, name+" "+effect.String(), func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				s := &scene{cancel: cancel}
				hooked := onEach(anyWrite, func(ctx context.Context, do storeCall) error {
					if hook := s.beforeWrite; hook != nil {
						s.beforeWrite = nil
						if err := hook(); err != nil {
							return err
						}
					}
					return do(ctx)
				})
				s.rig = newRig(t, effect, hooked, limited(contract.Limit{Concurrent: 1}), func(_ *rig, s *spec) {
					s.Consent = func(order) sideeffect.Consent { return sideeffect.Approval }
					if effect == sideeffect.ReadOnly {
						s.Recovery = ""
					}
				})
				const draftB, draftC = `{"draft":"b"}`, `{"draft":"c"}`
				asked := s.pay("k")
				s.request = asked.Approval
				s.approve(asked)
				s.approve(s.call(clerk(), "b", draftB))
				s.approve(s.call(clerk(), "c", draftC))
				arrange(s)
				s.Execute(ctx, clerk(), contract.Call{Name: "pay", Key: "k", Arguments: []byte(draftA)})
				time.Sleep(time.Hour)
				require.Nil(t, s.beforeWrite, "the fault did not strike")

				// Exactly one slot is free.
				s.will(after(time.Second, pays))
				holder := make(chan contract.Result)
				go func() { holder <- s.call(clerk(), "b", draftB) }()
				synctest.Wait()
				requireFailure(t, s.call(clerk(), "c", draftC), errors.KindDependency, "too_many_concurrent_calls")
				require.NoError(t, (<-holder).Err)
			})
		}
	}
}

func TestRetriesObeyTheRateLimit(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, limited(contract.Limit{Calls: 2, Per: time.Hour}), func(_ *rig, s *spec) { s.Retry.Attempts = 5 })
		r.will(fails(errNotSent()), fails(errNotSent()), fails(errNotSent()))
		requireFailure(t, r.pay("k"), errors.KindDependency, "bank_closed")
		r.requireCounts(2, 0)
	})
}

func TestATwinsAnswerReplacesARefusal(t *testing.T) {
	var twin func()
	bubble(t, "by the limit", func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, limited(contract.Limit{Calls: 1, Per: time.Hour}), func(_ *rig, s *spec) {
			s.Check = func(context.Context, order) error { once(&twin); return nil }
		})
		twin = func() { r.pay("k") }
		requireReceipt(t, r.pay("k"), 1, true)
	})
	bubble(t, "by the limit, while the twin is still claiming", func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, limited(contract.Limit{Calls: 1, Per: time.Hour}), slowStore)
		first := r.start("k")
		requireReceipt(t, r.pay("k"), 1, true)
		requireReceipt(t, <-first, 1, false)
	})
	bubble(t, "by Describe", func(t *testing.T) {
		r := newRig(t, sideeffect.Irreversible, func(r *rig, s *spec) {
			s.Describe = func(context.Context, order) (string, error) {
				if once(&twin); len(r.paid()) > 0 {
					return "", errors.Business("already_paid", "The draft is paid.")
				}
				return "Pay a", nil
			}
		})
		r.approve(r.pay("k"))
		twin = func() { r.pay("k") }
		requireReceipt(t, r.pay("k"), 1, true)
	})
}

// slowStore makes each write take a second.
func slowStore(r *rig, s *spec) {
	storeFault(func(store.Record) error { time.Sleep(time.Second); return nil })(r, s)
}

func TestConcurrentReplaysUseNoRateTokens(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, limited(contract.Limit{Calls: 5, Per: day}), slowStore)
		for _, twin := range []<-chan contract.Result{r.start("k"), r.start("k"), r.start("k"), r.start("k"), r.start("k")} {
			require.NoError(t, (<-twin).Err)
		}
		for i := range 4 {
			requireReceipt(t, r.pay(fmt.Sprint(i)), i+2, false)
		}
		requireFailure(t, r.pay("sixth"), errors.KindDependency, "rate_limited")
	})
}
