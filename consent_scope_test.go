package toolcontract_test

import (
	"context"
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/budget"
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
	r := newRig(t, sideeffect.Irreversible, withControls, charging("daily", 60), intercepting(func(method string, _ any, call func() (any, error)) (any, error) {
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
	r := newRig(t, sideeffect.Irreversible, withControls, charging("daily", math.MaxInt64))
	r.approve(r.pay("k"))
	require.NoError(t, r.pay("k").Err)
	requireCode(t, errors.CodeInvalidCharge, r.pay("l").Err)
}

func TestAReadIsAskedAgainIfItNowNeedsMoreThanItWasGiven(t *testing.T) {
	rule := approval.Requirement{Consent: sideeffect.Approval}
	r := newRig(t, sideeffect.ReadOnly, withControls, requiring(&rule))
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
		r := newRig(t, sideeffect.Irreversible, withControls, requiring(&approval.Requirement{Consent: sideeffect.Confirmation}))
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
		r, ctx := newRig(t, sideeffect.Irreversible, withControls, byDraft, requiring(&approval.Requirement{Consent: sideeffect.Approval, Reason: "It is large."})), t.Context()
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

func TestADenialAndAnApprovalLastOnlyTheirTime(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Irreversible, withControls)
		require.NoError(t, r.Deny(t.Context(), chief(), r.pay("k").Approval, ""))
		r.approve(r.call(colleague(), "k", draftA))
		time.Sleep(day + time.Second)
		requireCode(t, errors.CodeApprovalRequired, r.pay("l").Err)
		requireCode(t, errors.CodeApprovalExpired, r.call(colleague(), "k", draftA).Err)
	})
}

func TestAnApprovalDoesNotLiftABudgetThatHasBecomeHard(t *testing.T) {
	var isStale atomic.Bool
	r := newRig(t, sideeffect.Irreversible, withControls, charging("daily", 60), intercepting(func(method string, _ any, call func() (any, error)) (any, error) {
		if method == "Quote" && isStale.Swap(false) {
			return store.Quote{}, nil
		}
		return call()
	}))
	r.approve(r.call(colleague(), "k", draftA))
	require.NoError(t, r.call(colleague(), "k", draftA).Err)
	r.approve(r.pay("k"))
	r.config.Budgets = []budget.Budget{{Name: "daily", Per: budget.PerTenant, Limit: 100, Window: day}}
	r.Executor = r.elsewhere(r.config.Tools...)
	isStale.Store(true)
	requireCode(t, errors.CodeOverBudget, r.pay("k").Err)
	r.requireCounts(1, 1)
}

func TestADenialThatHasEndedDoesNotRaiseALaterOne(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		rule := approval.Requirement{Consent: sideeffect.Approval, Approvers: 2}
		r := newRig(t, sideeffect.Irreversible, withControls, byDraft, requiring(&rule))
		require.NoError(t, r.Deny(t.Context(), chief(), r.pay("k").Approval, ""))
		time.Sleep(day + time.Second)
		rule.Approvers = 1
		require.NoError(t, r.Deny(t.Context(), chief(), r.pay("l").Approval, ""))
		r.approve(r.call(clerk(), "m", loweredA))
		require.NoError(t, r.call(clerk(), "m", loweredA).Err)
	})
}

func TestAReadKeepsItsApprovalForTheKeyThatSpentIt(t *testing.T) {
	r := newRig(t, sideeffect.ReadOnly, withControls, requiring(&approval.Requirement{Consent: sideeffect.Approval}))
	r.approve(r.pay("k"))
	require.NoError(t, r.pay("l").Err)
	require.NoError(t, r.pay("l").Err)
	requireCode(t, errors.CodeApprovalRequired, r.pay("m").Err)
}

func TestEveryGrantIsListedAndAReaderMayStopEarly(t *testing.T) {
	r, ctx := newRig(t, sideeffect.Irreversible, withControls), t.Context()
	for _, caller := range []contract.Caller{clerk(), colleague()} {
		require.NoError(t, errOf(r.Grant(ctx, chief(), r.call(caller, "k", draftA).Approval, 1, day)))
	}
	var holders []string
	for g, err := range r.Grants(ctx, chief()) {
		require.NoError(t, err)
		holders = append(holders, g.CallerID)
	}
	require.ElementsMatch(t, []string{"clerk", "colleague"}, holders)
	require.NoError(t, firstErr(r.Grants(ctx, chief())))
}

func TestAnApprovalThatPaidNothingCanBeWithdrawn(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, withControls)
	asked := r.pay("k")
	r.approve(asked)
	r.will(fails(errRefused()))
	requireCode(t, "insufficient_funds", r.pay("k").Err)
	require.NoError(t, r.Withdraw(t.Context(), clerk(), asked.Approval))
	require.Equal(t, history.Withdrawn, r.kinds(history.Query{Approval: asked.Approval})[0])
	requireCode(t, errors.CodeApprovalRequired, r.pay("l").Err)
}
