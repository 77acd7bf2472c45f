package toolcontract_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

const loweredA = `{"draft":"a","amount":1}`

func TestAnAmendmentServesOnePaymentAndItsRetries(t *testing.T) {
	r, ctx := newRig(t, sideeffect.Irreversible, withControls), t.Context()
	r.amendAndApprove(r.pay("k"))
	r.will(fails(errRefused()))
	requireCode(t, "insufficient_funds", r.pay("k").Err)
	require.NoError(t, r.pay("k").Err)
	asked := r.pay("l")
	require.NoError(t, r.Deny(ctx, chief(), asked.Approval, "Once is enough."))
	require.ErrorContains(t, r.pay("l").Err, "Once is enough.")
	r.requireCounts(2, 1)
}

func TestACallThatMayHavePaidCannotBeAmended(t *testing.T) {
	for name, change := range map[string]func(*rig, *spec){"by its identity": byDraft, "by its arguments": idempotent} {
		bubble(t, name, func(t *testing.T) {
			rule := approval.Requirement{Consent: sideeffect.NoConsent}
			r := newRig(t, sideeffect.Irreversible, withControls, idempotent, change, requiring(&rule))
			r.will(paysUnheard)
			requireUnknown(t, r.pay("k"))
			rule.Consent = sideeffect.Approval
			require.ErrorContains(t, errOf(r.Amend(t.Context(), chief(), r.pay("k").Approval, []byte(lowered))), "has been attempted already")
		})
	}
}

func TestAnAmendmentIsHeldToADenialOfItsArguments(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, withControls)
	require.NoError(t, r.Deny(t.Context(), chief(), r.call(clerk(), "l", loweredA).Approval, ""))
	r.amendAndApprove(r.pay("k"))
	requireCode(t, errors.CodeApprovalDenied, r.pay("k").Err)
}

func TestAmendedArgumentsAreAuthorisedAndDescribedLikeAnyOthers(t *testing.T) {
	var broken atomic.Value
	refuseIf := func(hook string, in order) error {
		if broken.Load() == hook && in.Amount == 1 {
			return errRefused()
		}
		return nil
	}
	r := newRig(t, sideeffect.Irreversible, withControls, func(_ *rig, s *spec) {
		s.Authorize = func(_ context.Context, _ contract.Caller, in order) error { return refuseIf("Authorize", in) }
		s.Describe = func(_ context.Context, in order) (string, error) { return "Pay.", refuseIf("Describe", in) }
	})
	broken.Store("Describe")
	requireCode(t, "insufficient_funds", errOf(r.Amend(t.Context(), chief(), r.pay("k").Approval, []byte(lowered))))
	broken.Store("")
	r.amendAndApprove(r.pay("k"))
	for _, hook := range []string{"Authorize", "Describe"} {
		broken.Store(hook)
		requireCode(t, "insufficient_funds", r.pay("k").Err)
	}
	r.requireCounts(0, 0)
}

func TestACallThatWasRefusedCanStillBeAmended(t *testing.T) {
	rule := approval.Requirement{Consent: sideeffect.NoConsent}
	r := newRig(t, sideeffect.Irreversible, withControls, byDraft, requiring(&rule))
	r.will(fails(errRefused()))
	requireCode(t, "insufficient_funds", r.pay("k").Err)
	rule.Consent = sideeffect.Approval
	r.amendAndApprove(r.pay("k"))
	require.JSONEq(t, lowered, string(r.pay("k").Amended))
	r.requireCounts(2, 1)
}

func TestArgumentsThatWereAmendedAwayDoNotUseTheNextApproval(t *testing.T) {
	r, ctx := newRig(t, sideeffect.Irreversible, withControls), t.Context()
	first, err := r.Amend(ctx, chief(), r.pay("k").Approval, []byte(lowered))
	require.NoError(t, err)
	second, err := r.Amend(ctx, chief(), first.ID, []byte(`{"amount":2}`))
	require.NoError(t, err)
	require.NoError(t, r.Approve(ctx, chief(), second.ID))
	requireCode(t, errors.CodeApprovalRequired, r.call(clerk(), "l", loweredA).Err)
	r.requireCounts(0, 0)
}

func TestACallKeepsItsOwnRequestBesideAnAmendmentToTheSameArguments(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, withControls)
	own := r.call(clerk(), "l", loweredA).Approval
	r.amendAndApprove(r.pay("k"))
	require.Equal(t, own, r.call(clerk(), "l", loweredA).Approval)
	r.requireCounts(0, 0)
}

func TestAnAmendmentThatPaidNothingEndsWithItsApproval(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Irreversible, withControls)
		r.amendAndApprove(r.pay("k"))
		r.will(fails(errRefused()))
		time.Sleep(23 * time.Hour)
		requireCode(t, "insufficient_funds", r.pay("k").Err)
		time.Sleep(2 * time.Hour)
		asked, err := r.Approval(t.Context(), chief(), r.pay("l").Approval)
		require.NoError(t, err)
		require.JSONEq(t, draftA, string(asked.Arguments))
	})
}

func TestAnAmendedPaymentIsNotRepeatedOnceItsArgumentsAreGone(t *testing.T) {
	for name, forget := range map[string]func(*rig){
		"pruned": func(r *rig) { time.Sleep(30 * day); r.sweep() },
		"erased": func(r *rig) { require.NoError(r.t, r.Erase(r.t.Context(), chief(), "ada")) },
	} {
		bubble(t, name, func(t *testing.T) {
			r, ada := newRig(t, sideeffect.Irreversible, withControls, byDraft), forAda(clerk())
			r.amendAndApprove(r.call(ada, "k", draftA))
			require.NoError(t, r.call(ada, "k", draftA).Err)
			forget(r)
			requireCode(t, errors.CodeKeyReused, r.call(ada, "k", draftA).Err, r.call(ada, "l", loweredA).Err)
			r.requireCounts(1, 1)
		})
	}
}

func TestAnAmendmentDoesNotRunBesideItsOriginal(t *testing.T) {
	for name, c := range map[string]struct {
		first    plan
		retryKey string
	}{
		"done, and retried under its key":      {pays, "k"},
		"unknown, and retried under a new key": {paysUnheard, "new key"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, sideeffect.Reversible, withControls, requiring(&approval.Requirement{Consent: sideeffect.Approval}))
			r.amendAndApprove(r.pay("asks"))

			// A node whose tool asks nobody runs the call as it was sent.
			other := newRig(t, sideeffect.Reversible, func(other *rig, s *spec) { other.config.Store, s.Handler = r.config.Store, r.handle })
			r.will(c.first)
			original := other.pay("k")

			retried := r.pay(c.retryKey)
			require.Equal(t, original.Operation, retried.Operation)
			require.Equal(t, errors.CodeOf(original.Err), errors.CodeOf(retried.Err))
			r.requireCounts(1, 1)
		})
	}
}
