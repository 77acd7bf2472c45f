package toolcontract_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// ann may both call and approve.
func ann() contract.Caller {
	return contract.Caller{ID: "ann", Tenant: "shop", Scopes: []string{"pay", "approve:pay"}}
}

func (r *rig) delegate(caller contract.Caller, key, arguments string) contract.Result {
	return r.Execute(r.t.Context(), caller, contract.Call{Name: "task", Key: key, Arguments: []byte(arguments)})
}

func TestNobodyApprovesACallThatIsForThemOrThatTheyDelegated(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, delegating(payAsChild), withControls)
	forAnn := clerk()
	forAnn.Subject = "ann"
	for _, asked := range []contract.Result{r.call(forAnn, "k", draftA), r.delegate(ann(), "k", `{"draft":"b"}`)} {
		requireCode(t, errors.CodeSelfApproval,
			r.Approve(t.Context(), ann(), asked.Approval),
			errOf(r.Grant(t.Context(), ann(), asked.Approval, 1, time.Hour)),
			errOf(r.Amend(t.Context(), ann(), asked.Approval, []byte(lowered))))
	}
	pending, err := r.Pending(t.Context(), ann())
	require.NoError(t, err)
	require.Empty(t, pending)
}

func TestThoseWhoseCallItIsMayConfirmItWithoutAScope(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, delegating(payAsChild), func(_ *rig, s *spec) {
		s.Consent = func(order) sideeffect.Consent { return sideeffect.Confirmation }
	})
	ada, stranger := contract.Caller{ID: "ada", Tenant: "shop"}, contract.Caller{ID: "bob", Tenant: "shop"}
	hers, delegated := r.call(forAda(clerk()), "k", draftA), r.delegate(clerk(), "k", `{"draft":"b"}`)
	requireCode(t, errors.CodeMissingScope, r.Approve(t.Context(), stranger, hers.Approval), r.Approve(t.Context(), ada, delegated.Approval))
	require.NoError(t, r.Approve(t.Context(), ada, hers.Approval))
	require.NoError(t, r.Approve(t.Context(), clerk(), delegated.Approval))
	require.NoError(t, r.call(forAda(clerk()), "k", draftA).Err)
	require.NoError(t, r.delegate(clerk(), "k", `{"draft":"b"}`).Err)
}

func TestAnApprovalOrAGrantIsNotSpentOnItsGiversOwnDelegation(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, delegating(payAsChild), withControls)
	asked := r.call(colleague(), "k", draftA)
	require.NoError(t, errOf(r.Grant(t.Context(), ann(), asked.Approval, 5, time.Hour)))
	require.True(t, r.delegate(ann(), "1", draftA).Waiting, "the approval")
	require.True(t, r.delegate(ann(), "2", `{"draft":"b"}`).Waiting, "the grant")
	r.requireCounts(0, 0)
	require.NoError(t, r.delegate(clerk(), "3", `{"draft":"c"}`).Err)
}

func TestAParentsCallerCanReadAndWithdrawItsChildsRequest(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, delegating(payAsChild))
	id := r.delegate(forAda(clerk()), "k", draftA).Approval
	requireCode(t, errors.CodeForbidden, r.Withdraw(t.Context(), clerk(), id))
	require.NoError(t, errOf(r.Approval(t.Context(), forAda(clerk()), id)))
	require.NoError(t, r.Withdraw(t.Context(), forAda(clerk()), id))
}

func TestDenyingARequestEndsItsGrant(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, withControls)
	id := r.pay("k").Approval
	require.NoError(t, errOf(r.Grant(t.Context(), chief(), id, 5, time.Hour)))
	require.NoError(t, r.Deny(t.Context(), chief(), id, "It is fraud."))
	requireCode(t, errors.CodeApprovalRequired, r.call(clerk(), "2", `{"draft":"b"}`).Err)
}

func TestSubjectsShareNoConversationBudgetButOldChargesStillCount(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, withBudget(budget.PerConversation, 0))
	// This is the key that format 2 gave the budget of the clerk's conversation "c", whatever its subject.
	former := digest.Of("budget", "shop", "b", "conversation", digest.Of("conversation", "clerk", "c"))
	charge := store.Charge{Amount: store.Amount{Key: former, Value: 30}, Operation: "old", Limit: 100}
	require.NoError(t, errOf(r.backend.Apply(t.Context(), store.Change{Charges: []store.Charge{charge}})))

	for _, subject := range []string{"ada", "bob", ""} {
		caller := clerk()
		caller.Subject = subject
		c, err := r.Conversation("c", caller)
		require.NoError(t, err)
		requireCode(t, errors.CodeOverBudget, talk{c, t}.send(subject+"1", "pay", `{"draft":"a","amount":71}`).Err)
		require.NoError(t, talk{c, t}.send(subject+"2", "pay", `{"draft":"a","amount":70}`).Err)
	}
}

func TestARetryThatLosesItsSubjectIsRefused(t *testing.T) {
	bob := clerk()
	bob.Subject = "bob"
	r := newRig(t, sideeffect.Reversible)
	requireReceipt(t, r.call(forAda(clerk()), "k", draftA), 1, false)
	requireCode(t, errors.CodeKeyReused, r.pay("k").Err)
	requireReceipt(t, r.call(bob, "k", draftA), 2, false)
	require.NoError(t, r.Erase(t.Context(), chief(), "ada"))
	bob.Subject = "eve"
	requireReceipt(t, r.call(bob, "k", draftA), 3, false)

	hers, err := r.Conversation("c", forAda(clerk()))
	require.NoError(t, err)
	require.Equal(t, "ok", talk{hers, t}.turn("1", "pay:b"))
	require.Equal(t, "key_reused", r.talk().turn("1", "pay:b"))

	r = newRig(t, sideeffect.Irreversible, unapproved)
	r.will(paysUnheard)
	requireUnknown(t, r.call(forAda(clerk()), "k", draftA))
	requireCode(t, errors.CodeKeyReused, r.pay("new key").Err)
	r.requireCounts(1, 1)
}

func TestSecretsStayOutOfTheLogOfEveryCallAboveAndBelow(t *testing.T) {
	for _, secretOf := range []string{"pay", "task"} {
		var r *rig
		var tools []*contract.Tool
		for name, handle := range map[string]func(context.Context, order) error{
			"task": func(ctx context.Context, in order) error { return payAsChild(ctx, r, in) },
			"pay":  func(_ context.Context, in order) error { return errors.New("charging " + in.Draft) },
		} {
			s := spec{Name: name, Effect: sideeffect.Reversible, Recovery: "By hand.", Handler: func(ctx context.Context, in order) (receipt, error) {
				return receipt{}, handle(ctx, in)
			}}
			if name == secretOf {
				s.Secrets = []string{"draft"}
			}
			tools = append(tools, contract.MustNew(s))
		}
		r = newRig(t, sideeffect.Reversible)
		require.NoError(t, r.Replace(tools, nil))
		requireUnknown(t, r.delegate(clerk(), "k", `{"draft":"hush-hush"}`))
		require.Equal(t, 2, strings.Count(r.log.String(), "charging"))
		require.NotContains(t, r.log.String(), "hush", secretOf)
	}
}

func TestCallsNestSixteenDeepAndNoDeeper(t *testing.T) {
	for _, through := range []string{"handler", "hook"} {
		var r *rig
		depth := 0
		again := func(ctx context.Context) error {
			depth++
			return r.Execute(ctx, clerk(), contract.Call{Name: "pay", Arguments: []byte(draftA)}).Err
		}
		r = newRig(t, sideeffect.ReadOnly, func(_ *rig, s *spec) {
			if through == "hook" {
				s.Check = func(ctx context.Context, _ order) error { return again(ctx) }
			} else {
				s.Handler = func(ctx context.Context, _ order) (receipt, error) { return receipt{}, again(ctx) }
			}
		})
		requireCode(t, errors.CodeTooDeep, r.pay("").Err)
		require.Equal(t, 17, depth)
	}
}
