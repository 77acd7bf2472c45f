package toolcontract_test

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// oneFault makes the store fail one call, the nth after arm, unless the handler has started by then.
type oneFault struct {
	left atomic.Int64
	// hit is the method that failed.
	hit atomic.Value
}

func (f *oneFault) install(r *rig, s *spec) {
	s.Handler = func(ctx context.Context, in order) (receipt, error) {
		f.left.Store(0)
		return r.handle(ctx, in)
	}
	intercepting(func(method string, _ any, call func() (any, error)) (any, error) {
		if f.left.Add(-1) == 0 {
			f.hit.Store(method)
			return nil, io.EOF
		}
		return call()
	})(r, s)
}

// failEachCall runs test with the first store call failing, then with the second, and so on until none is left.
func failEachCall(t *testing.T, test func(t *testing.T, f *oneFault, nth int64)) {
	for nth, more := int64(1), true; more && !t.Failed(); nth++ {
		onFakeClock(t, func(t *testing.T) {
			f := new(oneFault)
			test(t, f, nth)
			more = f.hit.Load() != nil
			require.True(t, more || nth > 1, "the store was not used")
		})
	}
}

// withoutControls takes away what withControls gave.
func withoutControls(r *rig, s *spec) {
	r.config.Budgets = nil
	s.Amendable, s.CheckAmend, s.GrantIgnores = nil, nil, nil
}

func (r *rig) amendAndApprove(asked contract.Result) {
	amended, err := r.Amend(r.t.Context(), chief(), asked.Approval, []byte(lowered))
	require.NoError(r.t, err)
	require.NoError(r.t, r.Approve(r.t.Context(), chief(), amended.ID))
}

func TestACallThatCannotUseTheStoreSaysSoAndDoesNotRun(t *testing.T) {
	usual := func(*rig, *spec) {}
	read := func(_ *rig, s *spec) {
		s.Effect, s.Recovery, s.Consent = sideeffect.ReadOnly, "", func(order) sideeffect.Consent { return sideeffect.Approval }
	}
	approve := func(r *rig) { r.approve(r.pay("k")) }
	for name, c := range map[string]struct {
		change func(*rig, *spec)
		before func(*rig)
	}{
		"it asks":              {usual, func(*rig) {}},
		"it asks, plainly":     {withoutControls, func(*rig) {}},
		"it is charged":        {charging("daily", 1), approve},
		"it replaces an older": {byDraft, func(r *rig) { r.call(clerk(), "l", `{"draft":"a","amount":2}`) }},
		"it was withdrawn":     {usual, func(r *rig) { require.NoError(r.t, r.Withdraw(r.t.Context(), clerk(), r.pay("k").Approval)) }},
		"it has a grant": {usual, func(r *rig) {
			require.NoError(r.t, errOf(r.Grant(r.t.Context(), chief(), r.call(clerk(), "l", `{"draft":"b"}`).Approval, 1, day)))
		}},
		"it was amended":          {usual, func(r *rig) { r.amendAndApprove(r.pay("k")) }},
		"it was amended, and ran": {usual, func(r *rig) { r.amendAndApprove(r.pay("k")); r.will(fails(errRefused())); r.pay("k") }},
		"another key was refused": {usual, func(r *rig) { approve(r); r.will(fails(errRefused())); r.pay("l") }},
		"it has read before":      {read, func(r *rig) { approve(r); r.pay("k") }},
	} {
		t.Run(name, func(t *testing.T) {
			failEachCall(t, func(t *testing.T, f *oneFault, nth int64) {
				r := newRig(t, sideeffect.Irreversible, withControls, f.install, c.change)
				c.before(r)
				before := len(r.paid())
				f.left.Store(nth)
				if result := r.pay("k"); f.hit.Load() != nil {
					require.Equal(t, errors.CodeStoreUnavailable, errors.CodeOf(result.Err), "call %d, %s", nth, f.hit.Load())
					require.Len(t, r.paid(), before)
				}
				f.left.Store(0)
			})
		})
	}
}

func TestADecisionThatCannotUseTheStoreSaysSo(t *testing.T) {
	for name, decide := range map[string]func(r *rig, id string) error{
		"amend": func(r *rig, id string) error { return errOf(r.Amend(r.t.Context(), chief(), id, []byte(lowered))) },
		"deny":  func(r *rig, id string) error { return r.Deny(r.t.Context(), chief(), id, "") },
		"miss":  func(r *rig, _ string) error { return r.Approve(r.t.Context(), chief(), "none") },
	} {
		t.Run(name, func(t *testing.T) {
			failEachCall(t, func(t *testing.T, f *oneFault, nth int64) {
				r := newRig(t, sideeffect.Irreversible, withControls, byDraft, f.install)
				id := r.pay("k").Approval
				f.left.Store(nth)
				if err := decide(r, id); f.hit.Load() != nil {
					require.Equal(t, errors.CodeStoreUnavailable, errors.CodeOf(err), "call %d, %s", nth, f.hit.Load())
				}
			})
		})
	}
}

func TestAWaitingTurnKeepsItsAnswersThroughASweepThatFails(t *testing.T) {
	failEachCall(t, func(t *testing.T, f *oneFault, nth int64) {
		r := newRig(t, sideeffect.Reversible, withControls, f.install, asksForB, func(r *rig, _ *spec) { r.config.Retention = time.Hour })
		r.amendAndApprove(r.call(clerk(), "l", `{"draft":"b","amount":5}`))
		require.NoError(t, r.call(clerk(), "l", `{"draft":"b","amount":5}`).Err)
		k := r.talk()
		require.Equal(t, "ok approval_required", k.turn("1", "pay:a pay:b"))
		time.Sleep(2 * time.Hour)
		f.left.Store(nth)
		require.Equal(t, r.Sweep(t.Context()) != nil, f.hit.Load() != nil, "call %d, %s", nth, f.hit.Load())
		f.left.Store(0)
		r.sweep()
		require.Equal(t, "ok approval_required", k.turn("1", "pay:a pay:b"))
		r.requireCounts(2, 2)
	})
}
