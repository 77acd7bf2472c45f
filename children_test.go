package toolcontract_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// relay adds a tool that calls another, and then fails with an error that claims no effect.
func relay(name string, effect sideeffect.Class, next string) func(*rig, *spec) {
	return func(r *rig, _ *spec) {
		r.config.Tools = append(r.config.Tools, contract.MustNew(spec{
			Name: name, Effect: effect, Recovery: map[sideeffect.Class]string{sideeffect.Reversible: "Refund it."}[effect],
			Handler: func(ctx context.Context, _ order) (receipt, error) {
				if next != "" {
					r.Execute(ctx, clerk(), contract.Call{Name: next, Arguments: []byte(draftA)})
				}
				return receipt{}, errRefused()
			},
		}))
	}
}

func TestAParentSaysThatNothingChangedOnlyIfNoDescendantMayHavePaid(t *testing.T) {
	for name, c := range map[string]struct {
		child string
		pay   plan
		want  errors.Kind
	}{
		"the child's outcome is unknown":   {"pay", paysUnheard, errors.KindUnknown},
		"the child's output is invalid":    {"pay", func(context.Context, *rig) (receipt, error) { return receipt{}, nil }, errors.KindUnknown},
		"the child was refused":            {"pay", fails(errRefused()), errors.KindBusiness},
		"a read's child paid":              {"look", pays, errors.KindUnknown},
		"a read's child was refused":       {"look", fails(errRefused()), errors.KindBusiness},
		"a write that failed had paid":     {"forward", pays, errors.KindUnknown},
		"a write that failed had not":      {"forward", fails(errRefused()), errors.KindBusiness},
		"a read failed, and wrote nothing": {"peek", pays, errors.KindBusiness},
	} {
		bubble(t, name, func(t *testing.T) {
			r := newRig(t, sideeffect.Reversible, withControls, relay("parent", sideeffect.Reversible, c.child),
				relay("look", sideeffect.ReadOnly, "pay"), relay("forward", sideeffect.Reversible, "pay"), relay("peek", sideeffect.ReadOnly, ""))
			r.will(c.pay)
			result := r.Execute(t.Context(), clerk(), contract.Call{Name: "parent", Arguments: []byte(draftA)})
			require.Equal(t, c.want, errors.KindOf(result.Err), result.Text())
		})
	}
}

func TestAFailedReadDoesNotCancelOutASiblingsPayment(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, withControls, relay("peek", sideeffect.ReadOnly, ""))
	r.will(func(ctx context.Context, r *rig) (receipt, error) {
		r.Execute(ctx, clerk(), contract.Call{Name: "pay", Arguments: []byte(`{"draft":"b"}`)})
		r.Execute(ctx, clerk(), contract.Call{Name: "peek", Arguments: []byte(draftA)})
		return receipt{}, errRefused()
	})
	requireUnknown(t, r.pay("k"))
	r.requireCounts(2, 1)
}

func TestAMarkPassesUpThroughTwoParents(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, withControls, func(r *rig, s *spec) {
		s.Targets = []string{"draft"}
		r.config.Tools = append(r.config.Tools,
			contract.MustNew(spec{Name: "read", Effect: sideeffect.ReadOnly, Untrusted: true, Handler: func(context.Context, order) (receipt, error) { return receipt{1}, nil }}))
	}, relay("inner", sideeffect.ReadOnly, "read"), relay("outer", sideeffect.ReadOnly, "inner"))
	talk, err := r.Conversation("c", clerk())
	require.NoError(t, err)
	talk.Execute(t.Context(), "1", []contract.Call{{Name: "outer", Arguments: []byte(draftA)}})
	requireCode(t, errors.CodeApprovalRequired, talk.Execute(t.Context(), "2", []contract.Call{{Name: "pay", Arguments: []byte(draftA)}})[0].Err)
}

func TestAnUnknownRoleGetsNoToolUnderAStore(t *testing.T) {
	r, stranger := newRig(t, sideeffect.Reversible, withControls), clerk()
	stranger.Role = "none"
	requireCode(t, errors.CodeUnknownTool, r.call(stranger, "k", draftA).Err)
}

func TestAParentWhoseChildIsStillRunningElsewhereDoesNotSayThatNothingChanged(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, withControls, func(r *rig, _ *spec) {
			r.config.Tools = append(r.config.Tools, contract.MustNew(spec{
				Name: "parent", Effect: sideeffect.Reversible, Recovery: "Refund it.",
				Handler: func(ctx context.Context, _ order) (receipt, error) {
					short, cancel := context.WithTimeout(ctx, time.Second)
					defer cancel()
					requireCode(t, errors.CodeInProgress, r.Execute(short, clerk(), contract.Call{Name: "pay", Key: "k", Arguments: []byte(draftA)}).Err)
					return receipt{}, errRefused()
				},
			}))
		})
		r.will(after(5*time.Second, pays))
		first := r.start("k")
		result := r.Execute(t.Context(), clerk(), contract.Call{Name: "parent", Arguments: []byte(draftA)})
		require.Equal(t, errors.KindUnknown, errors.KindOf(result.Err), result.Text())
		require.NoError(t, (<-first).Err)
	})
}

func TestReconcileCannotReleaseAParentWhoseChildPaid(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, withControls, idempotent, func(_ *rig, s *spec) {
			s.Reconcile = func(context.Context, order) (receipt, error) { return receipt{}, contract.ErrNotApplied }
		})
		r.will(func(ctx context.Context, r *rig) (receipt, error) {
			r.Execute(ctx, clerk(), contract.Call{Name: "pay", Arguments: []byte(`{"draft":"child"}`)})
			return receipt{}, errDropped()
		}, pays, fails(errDropped()))
		for range 2 { // The second attempt makes no call, and the first one's still counts.
			requireUnknown(t, r.Reconcile(t.Context(), clerk(), r.pay("k").Operation))
		}
	})
}

func TestAReconciledResultBringsTheMarkOfItsAttempt(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, withControls, withReads, reconciled(contract.ErrNotApplied, 0))
		r.will(func(ctx context.Context, r *rig) (receipt, error) {
			r.Execute(ctx, clerk(), contract.Call{Name: "fetch", Arguments: []byte(draftA)})
			return paysUnheard(ctx, r)
		})
		require.Equal(t, "outcome_unknown", r.talk().turn("1", "pay:a"))
		require.Equal(t, "ok approval_required", r.talk().turn("1", "pay:a pay:b"), "the conversation's own state was lost")
	})
}

func TestAMarkPassesDownToAChildOfAnotherRole(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, withControls, withReads)
	var child contract.Result
	forward := contract.MustNew(spec{Name: "forward", Effect: sideeffect.ReadOnly, Handler: func(ctx context.Context, _ order) (receipt, error) {
		payer := clerk()
		payer.Role = "payer"
		child = r.Execute(ctx, payer, contract.Call{Name: "pay", Arguments: []byte(draftA)})
		return receipt{1}, nil
	}})
	fetch, pay := r.config.Tools[1], r.config.Tools[2]
	require.NoError(t, r.Replace(nil, []toolset.Role{{Name: "reader", Tools: []*contract.Tool{fetch, forward}}, {Name: "payer", Tools: []*contract.Tool{pay}}}))
	r.Execute(t.Context(), contract.Caller{ID: "clerk", Tenant: "shop", Role: "reader"}, contract.Call{Name: "forward", Arguments: []byte(draftA)})
	requireCode(t, errors.CodeApprovalRequired, child.Err)
	r.requireCounts(0, 0)
}

func TestAConversationIsWokenWithItsOwnSubjectAndNotItsChilds(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, withControls, func(r *rig, _ *spec) {
		r.config.Tools = append(r.config.Tools, contract.MustNew(spec{Name: "forward", Effect: sideeffect.ReadOnly, Handler: func(ctx context.Context, _ order) (receipt, error) {
			r.approve(r.Execute(ctx, forAda(clerk()), contract.Call{Name: "pay", Key: "k", Arguments: []byte(draftA)}))
			return receipt{1}, nil
		}}))
	})
	r.talk().turn("1", "forward")
	subjects := map[history.Kind]string{}
	for e, err := range r.History(t.Context(), chief(), history.Query{}) {
		require.NoError(t, err)
		subjects[e.Kind] = e.Subject
	}
	require.Equal(t, map[history.Kind]string{history.Requested: "ada", history.Approved: "ada", history.Ready: ""}, subjects)
}
