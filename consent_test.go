package toolcontract_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestDefaultControlsByClass(t *testing.T) {
	for _, c := range []struct {
		effect                sideeffect.Class
		needsID, needsConsent bool
		levels                []string
	}{
		{sideeffect.ReadOnly, false, false, []string{"DEBUG"}},
		{sideeffect.Reversible, true, false, []string{"INFO"}},
		{sideeffect.Irreversible, true, true, []string{"INFO", "INFO"}},
	} {
		t.Run(c.effect.String(), func(t *testing.T) {
			r := newRig(t, c.effect)
			anonymous := r.call(contract.Caller{Scopes: []string{"pay"}}, "k", draftA)
			require.Equal(t, c.needsID, errors.CodeOf(anonymous.Err) == "missing_caller_id")
			if c.needsConsent {
				r.approve(r.pay("k"))
			}
			before := len(r.log.events(t, "tool call"))
			result := r.pay("k")
			require.NoError(t, result.Err)
			require.Equal(t, c.effect != sideeffect.ReadOnly, result.Operation != "")
			var levels []string
			for _, e := range r.log.events(t, "tool call")[before:] {
				levels = append(levels, e.Level)
			}
			require.Equal(t, c.levels, levels)
		})
	}
}

func TestAPolicyChangesAWholeClass(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, func(r *rig, s *spec) {
		policy := sideeffect.DefaultPolicy()
		policy.Reversible.Consent, policy.Reversible.RequireRecovery = sideeffect.Approval, false
		r.config.Policy, s.Recovery = &policy, ""
	})
	r.approve(r.pay(""))
	requireReceipt(t, r.pay(""), 1, false)
}

func TestOnlyAnotherPersonInTheTenantWithTheScopeApproves(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible)
	asked := r.pay("k")
	require.Equal(t, errors.NextWaitForApproval, requireFailure(t, asked, errors.KindAuthorization, "approval_required").Next)
	require.Equal(t, asked.Approval, r.pay("again").Approval, "one request, however often it is asked for")

	scopes := []string{"approve:pay"}
	for code, approver := range map[string]contract.Caller{
		"self_approval":     {ID: "clerk", Tenant: "shop", Scopes: scopes},
		"missing_scope":     {ID: "manager", Tenant: "shop", Scopes: []string{"pay", "approve:other"}},
		"unknown_approval":  {ID: "manager", Tenant: "rival", Scopes: scopes},
		"missing_caller_id": {Tenant: "shop", Scopes: scopes},
	} {
		require.Equal(t, code, errors.CodeOf(r.Approve(t.Context(), approver, asked.Approval)))
		require.Equal(t, code, errors.CodeOf(r.Deny(t.Context(), approver, asked.Approval, "")))
		pending, _ := r.Pending(t.Context(), approver)
		require.Empty(t, pending)
	}
	require.Equal(t, "unknown_approval", errors.CodeOf(r.Approve(t.Context(), manager(), "")))

	pending, err := r.Pending(t.Context(), manager())
	require.NoError(t, err)
	require.Len(t, pending, 1)
	require.Equal(t, `pay {"draft":"a"}`, pending[0].Description)
	r.approve(asked)
	r.approve(asked)
	r.requireCounts(0, 0)

	var spent approval.Request
	r.will(func(ctx context.Context, r *rig) (receipt, error) {
		spent, _ = contract.ApprovalFrom(ctx)
		return pays(ctx, r)
	})
	requireReceipt(t, r.pay("k"), 1, false)
	require.Equal(t, []string{"manager", pending[0].Description}, []string{spent.Approver, spent.Description})
}

func TestConsentHookSetsTheLevelPerCall(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, func(_ *rig, s *spec) {
		s.Consent = func(o order) sideeffect.Consent { return sideeffect.Consent(o.Amount) }
	})
	requireReceipt(t, r.call(clerk(), "none", `{"draft":"a","amount":1}`), 1, false)

	const confirmed = `{"draft":"a","amount":2}`
	asked := r.call(clerk(), "confirm", confirmed)
	require.Error(t, r.Approve(t.Context(), colleague(), asked.Approval))
	require.NoError(t, r.Approve(t.Context(), clerk(), asked.Approval))
	requireReceipt(t, r.call(clerk(), "confirm", confirmed), 2, false)

	asked = r.call(clerk(), "approve", `{"draft":"a","amount":3}`)
	require.Equal(t, "self_approval", errors.CodeOf(r.Approve(t.Context(), clerk(), asked.Approval)))
	requireFailure(t, r.call(clerk(), "invalid", `{"draft":"a","amount":4}`), errors.KindAuthorization, "consent_failed")
}

func TestAnApprovalCoversExactlyWhatWasApproved(t *testing.T) {
	text := "Pay 10 EUR"
	r := newRig(t, sideeffect.Irreversible, func(_ *rig, s *spec) {
		s.Describe = func(context.Context, order) (string, error) { return text, nil }
	})
	first := r.pay("k")
	r.approve(first)
	abroad := clerk()
	abroad.Tenant = "rival"
	for _, other := range []contract.Result{r.call(abroad, "k", draftA), r.call(colleague(), "k", draftA), r.call(clerk(), "k", `{"draft":"b"}`)} {
		requireFailure(t, other, errors.KindAuthorization, "approval_required")
	}

	text = "Pay 10,000 EUR"
	second := r.pay("k")
	require.NotEqual(t, first.Approval, second.Approval)
	require.Error(t, r.Approve(t.Context(), manager(), first.Approval), "the old id must not approve the new text")
	text = "Pay 10 EUR"
	requireFailure(t, r.pay("k"), errors.KindAuthorization, "approval_required")
	r.requireCounts(0, 0)
}

func TestApprovalsAndDenialsLastADay(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Irreversible)
		asked := r.pay("k")
		time.Sleep(day)
		require.Equal(t, "approval_expired", errors.CodeOf(r.Approve(t.Context(), manager(), asked.Approval)))

		// A key keeps the answer that it waited for, so each round has a new one.
		requireCode(t, errors.CodeApprovalExpired, r.pay("k").Err)
		r.approve(r.pay("l"))
		time.Sleep(day)
		asked = r.pay("m")
		r.approve(asked)
		require.NoError(t, r.Deny(t.Context(), manager(), asked.Approval, "Wrong payee."), "an unspent approval can be taken back")
		require.Equal(t, "already_decided", errors.CodeOf(r.Approve(t.Context(), manager(), asked.Approval)))
		time.Sleep(day - time.Second)
		require.Contains(t, requireFailure(t, r.pay("new"), errors.KindAuthorization, "approval_denied").Message, "Wrong payee.")

		time.Sleep(time.Second)
		r.approve(r.pay("n"))
		time.Sleep(day - time.Second)
		requireReceipt(t, r.pay("n"), 1, false)
	})
}

func TestOneApprovalPaysOnce(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible)
	r.approve(r.pay("first"))
	var calls sync.WaitGroup
	for i := range 200 {
		calls.Go(func() { r.pay(string(rune('a' + i))) })
	}
	calls.Wait()
	requireFailure(t, r.pay("last"), errors.KindAuthorization, "approval_required")
	r.requireCounts(1, 1)
}

func TestAnApprovalIsTakenOverOnlyFromAReleasedAttempt(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Irreversible)
		r.approve(r.pay("1"))
		r.will(fails(errNotSent()), fails(errDropped()))
		requireFailure(t, r.pay("1"), errors.KindDependency, "bank_closed")
		requireUnknown(t, r.pay("2"))
		requireUnknown(t, r.pay("3"))
		r.requireCounts(2, 0)
	})
}

func TestAnApprovalCanBeTakenBackForAsLongAsItCouldPay(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible)
	asked := r.pay("k")
	r.approve(asked)
	r.will(fails(errRefused()))
	r.pay("k")
	require.NoError(t, r.Deny(t.Context(), manager(), asked.Approval, ""))
	requireFailure(t, r.pay("k"), errors.KindAuthorization, "approval_denied")

	asked = r.call(clerk(), "b", `{"draft":"b"}`)
	r.approve(asked)
	requireReceipt(t, r.call(clerk(), "b", `{"draft":"b"}`), 1, false)
	require.Equal(t, "already_decided", errors.CodeOf(r.Deny(t.Context(), manager(), asked.Approval, "")))
}

func TestHandingAnApprovalOnDoesNotProlongIt(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Irreversible)
		r.approve(r.pay("k"))
		r.will(fails(errNotSent()))
		time.Sleep(day - time.Hour)
		r.pay("k")
		time.Sleep(time.Hour)
		requireFailure(t, r.pay("k"), errors.KindAuthorization, "approval_required")
		r.requireCounts(1, 0)
	})
}

func TestAnIrreversibleCallWithNoKeyTakesItsApprovalAsOne(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible)
	r.approve(r.pay(""))
	requireReceipt(t, r.pay(""), 1, false)
	requireReceipt(t, r.pay(""), 1, true)
	requireReceipt(t, r.pay(""), 1, true)

	r = newRig(t, sideeffect.Irreversible, unapproved)
	requireFailure(t, r.pay(""), errors.KindValidation, "missing_key")
	r.requireCounts(0, 0)
}

func TestAReadSpendsItsApproval(t *testing.T) {
	r := newRig(t, sideeffect.ReadOnly, func(_ *rig, s *spec) {
		s.Consent = func(order) sideeffect.Consent { return sideeffect.Approval }
	})
	r.approve(r.pay(""))
	requireReceipt(t, r.pay(""), 1, false)
	requireFailure(t, r.pay(""), errors.KindAuthorization, "approval_required")
}

func TestAnApproverSeesHiddenCharactersAsEscapes(t *testing.T) {
	const ordinary = "Zürich 東京 می\u200cخواهم क्\u200dष 👩\u200d💻 ❤\ufe0f\n\tC:\\"
	r := newRig(t, sideeffect.Irreversible, func(_ *rig, s *spec) {
		s.Describe = func(context.Context, order) (string, error) {
			return ordinary + " 1\u202e00 a\u200db\x1b[2K\r\xff\U000e0041", nil
		}
	})
	asked := r.pay("k")
	pending, err := r.Pending(t.Context(), manager())
	require.NoError(t, err)
	require.Equal(t, ordinary+` 1\u202e00 a\u200db\x1b[2K\r\xff\U000e0041`, pending[0].Description)
	one, err := r.Approval(t.Context(), clerk(), asked.Approval)
	require.NoError(t, err)
	require.Equal(t, pending[0].Description, one.Description)
	r.approve(asked)
	requireReceipt(t, r.pay("k"), 1, false)
}
