package toolcontract_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// elsewhere is another Executor over the rig's store, with those tools.
func (r *rig) elsewhere(tools ...*contract.Tool) *toolcontract.Executor {
	config := r.config
	config.Tools = tools
	exec, err := toolcontract.New(config)
	require.NoError(r.t, err)
	return exec
}

func TestAnOperationOfAnotherToolOrTypeStaysUnknown(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r, ctx := newRig(t, sideeffect.Reversible, withControls), t.Context()
		r.will(paysUnheard)
		lost := r.pay("k").Operation
		done := toolcontract.Resolution{Outcome: idempotency.Done, Output: []byte(`{"number":1}`)}
		require.ErrorContains(t, r.elsewhere().Resolve(ctx, chief(), lost, done), "has no tool")
		require.ErrorContains(t, r.elsewhere().Reconcile(ctx, clerk(), lost).Err, "which this service does not have")

		other := newRig(t, sideeffect.Reversible, reconciled(contract.ErrNotApplied, time.Second), func(_ *rig, s *spec) { s.Name = "other" })
		namesake, err := toolset.Narrow(other.config.Tools[0], toolset.Narrowing[order]{Name: "pay", Description: "Does something else."})
		require.NoError(t, err)
		type numbered struct {
			Draft int `json:"draft"`
		}
		absent := func(context.Context, numbered) (receipt, error) { return receipt{}, contract.ErrNotApplied }
		retyped := contract.MustNew(contract.Spec[numbered, receipt]{
			Name: "pay", Effect: sideeffect.Reversible, Recovery: "Refund it.", Handler: absent, Reconcile: absent, Settle: time.Second,
		})
		time.Sleep(time.Hour)
		require.ErrorContains(t, r.elsewhere(namesake).Reconcile(ctx, chief(), lost).Err, "which this service does not have")
		require.ErrorContains(t, errors.Unwrap(r.elsewhere(retyped).Reconcile(ctx, chief(), lost).Err), "no longer fit")
		requireUnknown(t, r.pay("k"))
	})
}

func TestARemovedToolIsKeptForItsRecordsSecretsAndCounts(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		isKept := func(effect sideeffect.Class, change func(*rig, *spec)) bool {
			r := newRig(t, effect, change)
			require.NoError(t, r.Replace(nil, nil))
			_, kept := r.Definition("pay")
			return kept
		}
		limited := func(_ *rig, s *spec) { s.Limit = contract.Limit{Calls: 1, Per: day} }
		require.True(t, isKept(sideeffect.Reversible, unapproved))
		require.True(t, isKept(sideeffect.ReadOnly, func(_ *rig, s *spec) { s.Secrets = []string{"draft"} }))
		require.False(t, isKept(sideeffect.ReadOnly, unapproved))

		r := newRig(t, sideeffect.ReadOnly, limited)
		require.NoError(t, errors.Join(r.pay("").Err, r.Replace(nil, nil), r.Replace(r.config.Tools, nil)))
		requireCode(t, errors.CodeRateLimited, r.pay("").Err)
	})
}

func TestAnExecutorWithoutTheToolRecordsNoArguments(t *testing.T) {
	r, ctx := newRig(t, sideeffect.Irreversible, withControls, func(_ *rig, s *spec) { s.Secrets = []string{"draft"} }), t.Context()
	id, console := r.call(clerk(), "k", `{"draft":"hush"}`).Approval, r.elsewhere()
	requireCode(t, errors.CodeNotGrantable, errOf(console.Grant(ctx, chief(), id, 1, day)))
	require.NoError(t, console.Approve(ctx, chief(), id))
	require.Equal(t, []history.Kind{history.Approved, history.Requested}, r.kinds(history.Query{}))
	for e, err := range r.History(ctx, chief(), history.Query{}) {
		require.NoError(t, err)
		require.NotContains(t, string(e.Arguments), "hush")
	}
}

func TestAnAmendmentDoesNotRunWithADefaultThatNobodySaw(t *testing.T) {
	r, ctx := newRig(t, sideeffect.Irreversible, withControls), t.Context()
	withDefault := func(value string) []*contract.Tool {
		return newRig(t, sideeffect.Irreversible, withControls, func(_ *rig, s *spec) {
			s.Handler, s.InputSchema = r.handle, []byte(`{"type":"object","properties":{"draft":{},"amount":{"type":["integer"]`+value+`}}}`)
		}).config.Tools
	}
	const five = `{"draft":"a","amount":5}`
	require.NoError(t, r.Replace(withDefault(""), nil))
	amended, err := r.Amend(ctx, chief(), r.call(clerk(), "k", five).Approval, []byte(`{"amount":null}`))
	require.NoError(t, err)
	waiting := r.call(clerk(), "k", five)
	require.Nil(t, waiting.Amended, "nothing is final yet")
	require.NoError(t, errors.Join(r.Approve(ctx, chief(), amended.ID), r.Replace(withDefault(`,"default":900`), nil)))
	requireCode(t, errors.CodeNotAmendable, r.call(clerk(), "k", five).Err)
	r.requireCounts(0, 0)
}

func TestRolesAndFollowersKeepUpWithReplace(t *testing.T) {
	r, calls := newRig(t, sideeffect.ReadOnly), 0
	r.Follow(func() bool { calls++; return calls < 2 })
	for _, name := range []string{"first", "second"} {
		require.NoError(t, r.Replace(nil, []toolset.Role{{Name: name, Tools: r.config.Tools}}))
		require.Len(t, r.Roles(), 1)
		require.Equal(t, name, r.Roles()[0].Name)
	}
	require.Equal(t, 2, calls, "a follower that has said false is dropped")
}
