package toolcontract_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestAWildcardGivesOnePowerOverEveryTool(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible)
	ctx, asked := t.Context(), r.pay("k")
	for _, scope := range []string{"*", "*:*", "approve:", "approve:p*", "resolve:*", "audit:*"} {
		require.Equal(t, "missing_scope", errors.CodeOf(r.Approve(ctx, holding(scope), asked.Approval)), scope)
	}
	own := clerk()
	own.Scopes = []string{"approve:*"}
	require.Equal(t, "self_approval", errors.CodeOf(r.Approve(ctx, own, asked.Approval)))
	require.NoError(t, r.Approve(ctx, holding("approve:*"), asked.Approval))

	r.will(paysUnheard)
	lost, finding := r.pay("k"), toolcontract.Resolution{Outcome: idempotency.Done}
	require.Equal(t, "missing_scope", errors.CodeOf(r.Resolve(ctx, holding("approve:*"), lost.Operation, finding)))
	require.NoError(t, r.Resolve(ctx, holding("resolve:*"), lost.Operation, finding))
}

func TestAnAuditorReadsARequestWithoutItsSecrets(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, func(_ *rig, s *spec) { s.Secrets = []string{"draft"} })
	ctx, id := t.Context(), r.call(clerk(), "k", `{"draft":"hunter2","amount":7}`).Approval
	whole, err := r.Approval(ctx, manager(), id)
	require.NoError(t, err)
	require.Contains(t, string(whole.Arguments), "hunter2")
	for _, scope := range []string{"audit:pay", "audit:*"} {
		read, err := r.Approval(ctx, holding(scope), id)
		require.NoError(t, err)
		require.Equal(t, whole.Causes, read.Causes)
		require.Contains(t, string(read.Arguments), `"amount":7`)
		require.NotContains(t, string(read.Arguments)+read.Description, "hunter2")
		require.Error(t, r.Withdraw(ctx, holding(scope), id))
	}
	for _, outsider := range []contract.Caller{
		holding("audit:other"),
		{ID: "olga", Tenant: "other", Scopes: []string{"audit:*"}},
		{ID: "olga", Tenant: "shop", Subject: "ada", Scopes: []string{"audit:*"}},
	} {
		_, err := r.Approval(ctx, outsider, id)
		require.Error(t, err)
	}
}
