package toolcontract_test

import (
	"context"
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// requiring makes the tool ask for whatever rule holds when it is called.
func requiring(rule *approval.Requirement) func(*rig, *spec) {
	return func(_ *rig, s *spec) {
		s.Require = func(context.Context, order) (approval.Requirement, error) { return *rule, nil }
	}
}

func TestAnApprovalForTheRuleDoesNotLiftABudget(t *testing.T) {
	var isStale atomic.Bool
	r := newRig(t, sideeffect.Irreversible, stored, charging("daily", 60), intercepting(func(method string, _ any, call func() (any, error)) (any, error) {
		if method == "Quote" && isStale.Swap(false) { // The other call is charged just after this look.
			return store.Quote{}, nil
		}
		return call()
	}))
	r.approve(r.pay("k"))
	r.approve(r.call(colleague(), "k", draftA))
	require.NoError(t, r.call(colleague(), "k", draftA).Err)
	isStale.Store(true)
	requireCode(t, errors.CodeApprovalRequired, r.pay("k").Err)
	r.requireCounts(1, 1)
}

func TestNoApprovalLetsABudgetOverflow(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, stored, charging("daily", math.MaxInt64))
	r.approve(r.pay("k"))
	require.NoError(t, r.pay("k").Err)
	requireCode(t, errors.CodeInvalidCharge, r.pay("l").Err)
}

func TestAReadIsAskedAgainIfItNowNeedsMoreThanItWasGiven(t *testing.T) {
	rule := approval.Requirement{Consent: sideeffect.Approval}
	r := newRig(t, sideeffect.ReadOnly, stored, requiring(&rule))
	r.approve(r.pay("k"))
	require.NoError(t, errors.Join(r.pay("k").Err, r.pay("k").Err))
	requireCode(t, errors.CodeApprovalRequired, r.call(clerk(), "k", `{"draft":"b"}`).Err)

	r.approve(r.pay("l"))
	require.NoError(t, r.pay("l").Err)
	rule.Approvers = 2
	require.ErrorContains(t, r.pay("l").Err, "the approval of 2 people")
}

func TestAKeyWhoseRequestHasEndedIsFreeForOtherArguments(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Irreversible, stored, requiring(&approval.Requirement{Consent: sideeffect.Confirmation}))
		asked := r.pay("k")
		require.ErrorContains(t, asked.Err, "the user's confirmation")
		require.NoError(t, r.Withdraw(t.Context(), clerk(), asked.Approval))
		requireCode(t, errors.CodeApprovalRequired, r.pay("l").Err)
		requireCode(t, errors.CodeApprovalWithdrawn, r.pay("k").Err)
		requireCode(t, errors.CodeApprovalRequired, r.call(clerk(), "k", `{"draft":"b"}`).Err)
		time.Sleep(day + time.Second)
		requireCode(t, errors.CodeApprovalExpired, r.pay("l").Err)
	})
}

func TestAGrantThatIsUsedUpCoversOnlyTheRetriesOfItsOwnCalls(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r, ctx := newRig(t, sideeffect.Irreversible, stored, byDraft, requiring(&approval.Requirement{Consent: sideeffect.Approval, Reason: "It is large."})), t.Context()
		failed := r.call(clerk(), "", `{"draft":"c"}`)
		r.approve(failed)
		r.will(fails(errRefused()), fails(errRefused()))
		r.call(clerk(), "", `{"draft":"c"}`)
		require.NoError(t, r.Withdraw(ctx, clerk(), failed.Approval))

		grant, err := r.Grant(ctx, chief(), r.pay("").Approval, 1, time.Hour)
		require.NoError(t, err)
		requireCode(t, "insufficient_funds", r.call(clerk(), "", `{"draft":"b"}`).Err)
		requireCode(t, errors.CodeApprovalRequired, r.call(clerk(), "", `{"draft":"c"}`).Err)
		require.NoError(t, r.call(clerk(), "", `{"draft":"b"}`).Err)

		require.NoError(t, r.Revoke(ctx, chief(), grant.ID))
		time.Sleep(2 * time.Hour)
		r.sweep()
		require.NotContains(t, r.kinds(history.Query{Approval: grant.Request}), history.Expired, "a grant ends once")
	})
}

func TestAnIrreversibleCallWithoutAKeyTakesItsApprovalAsOne(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		policy := sideeffect.DefaultPolicy()
		policy.Irreversible.RequireKey = false
		r := newRig(t, sideeffect.Irreversible, func(r *rig, _ *spec) { r.config.Policy = &policy })
		r.approve(r.pay(""))
		requireReceipt(t, r.pay(""), 1, false)
		requireReceipt(t, r.pay(""), 1, true)
		time.Sleep(day + time.Second)
		requireCode(t, errors.CodeApprovalRequired, r.pay("").Err)
	})
}

func TestAnAmendmentServesOnePaymentAndItsRetries(t *testing.T) {
	r, ctx := newRig(t, sideeffect.Irreversible, stored), t.Context()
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
			r := newRig(t, sideeffect.Irreversible, stored, idempotent, change, requiring(&rule))
			r.will(paysUnheard)
			requireUnknown(t, r.pay("k"))
			rule.Consent = sideeffect.Approval
			require.ErrorContains(t, errOf(r.Amend(t.Context(), chief(), r.pay("k").Approval, []byte(lowered))), "has been attempted already")
		})
	}
}

func TestAnAmendmentIsHeldToADenialOfItsArguments(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, stored)
	require.NoError(t, r.Deny(t.Context(), chief(), r.call(clerk(), "l", `{"draft":"a","amount":1}`).Approval, ""))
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
	r := newRig(t, sideeffect.Irreversible, stored, func(_ *rig, s *spec) {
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

func TestADenialAndAnApprovalLastOnlyTheirTime(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Irreversible, stored)
		require.NoError(t, r.Deny(t.Context(), chief(), r.pay("k").Approval, ""))
		r.approve(r.call(colleague(), "k", draftA))
		time.Sleep(day + time.Second)
		requireCode(t, errors.CodeApprovalRequired, r.pay("l").Err)
		requireCode(t, errors.CodeApprovalExpired, r.call(colleague(), "k", draftA).Err)
	})
}
