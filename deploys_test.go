package toolcontract_test

import (
	"bytes"
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/tool"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// deploy replaces the rig's tools by one that has the same handler and those changes.
func (r *rig) deploy(changes ...func(*rig, *spec)) {
	r.t.Helper()
	s := spec{Name: "pay", Effect: sideeffect.Irreversible, Scopes: []string{"pay"}, Timeout: timeout, Handler: r.handle}
	for _, change := range changes {
		change(r, &s)
	}
	require.NoError(r.t, r.Replace([]*contract.Tool{contract.MustNew(s)}, nil))
}

func renamed(original string) func(*rig, *spec) {
	return func(_ *rig, s *spec) { s.Name, s.OriginalName = "remit", original }
}

// defaultAmount gives the amount a default, unless it is zero.
func defaultAmount(amount int) func(*rig, *spec) {
	return func(_ *rig, s *spec) {
		if amount != 0 {
			s.InputSchema = fmt.Appendf(nil, `{"type":"object","additionalProperties":false,"required":["draft"],
				"properties":{"draft":{"type":"string"},"amount":{"type":"integer","default":%d}}}`, amount)
		}
	}
}

func TestARenamedToolKeepsItsRecordsRequestsAndScopes(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible)
	r.approve(r.pay("k"))
	r.will(paysUnheard)
	lost := r.pay("k")
	approved := r.call(clerk(), "b", `{"draft":"b"}`)
	r.approve(approved)

	r.deploy(renamed("pay"), reconciled(contract.ErrNoTrace, 0))
	remit := func(key, arguments string) contract.Result {
		return r.Execute(t.Context(), clerk(), contract.Call{Name: "remit", Key: key, Arguments: []byte(arguments)})
	}
	requireReceipt(t, remit("new key", draftA), 1, true)
	require.Equal(t, lost.Operation, r.pay("k").Operation, "a call under the old name reaches it")
	requireReceipt(t, remit("b", `{"draft":"b"}`), 2, false)
	r.approve(remit("c", `{"draft":"c"}`))
	require.Len(t, r.Tools(clerk()), 1)
}

func TestNoTwoToolsGoByOneOriginalName(t *testing.T) {
	r := newRig(t, sideeffect.Reversible)
	other := contract.MustNew(spec{Name: "remit", OriginalName: "pay", Effect: sideeffect.ReadOnly, Handler: r.handle})
	require.ErrorContains(t, r.Replace(append(r.config.Tools, other), nil), "share their records")
}

func TestARenameWithoutOriginalNameAsksBeforeItPaysAgain(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, unapproved, byDraft)
	r.will(paysUnheard)
	r.talk().turn("1", "pay:a")
	r.deploy(renamed(""), unapproved, byDraft)
	require.Equal(t, "approval_required", r.talk().turn("2", "remit:a"))
	r.requireCounts(1, 1)
}

func TestAnExactRetryStaysOneWhenADefaultChanges(t *testing.T) {
	for _, amounts := range [][2]int{{0, 5}, {5, 6}, {5, 0}} {
		for _, key := range []string{"k", "new key"} {
			for _, identity := range []func(*rig, *spec){byDraft, unapproved} {
				r := newRig(t, sideeffect.Irreversible, unapproved, identity, defaultAmount(amounts[0]))
				r.will(paysUnheard)
				lost := r.pay("k")
				var askedAbout order
				r.deploy(unapproved, identity, defaultAmount(amounts[1]), func(_ *rig, s *spec) {
					s.Reconcile = func(_ context.Context, in order) (receipt, error) {
						askedAbout = in
						return receipt{1}, nil
					}
				})
				again := r.pay(key)
				requireReceipt(t, again, 1, true)
				require.Equal(t, lost.Operation, again.Operation)
				require.Equal(t, amounts[0], askedAbout.Amount)
				require.Nil(t, again.Amended)
				requireCode(t, errors.CodeKeyReused, r.call(clerk(), "k", `{"draft":"a","amount":9}`).Err)
			}
		}
	}
}

func TestAnExactRetryStaysOneWhenItsToolBeginsToRespellArguments(t *testing.T) {
	r := newRig(t, sideeffect.Reversible)
	r.will(paysUnheard)
	lost := r.pay("k")

	respelling := contract.MustNew(spec{Name: "pay", Effect: sideeffect.Reversible, Recovery: "Refund it.", Handler: r.handle})
	(*tool.Handle)(respelling).Open().Normalize = bytes.ToUpper
	require.NoError(t, r.Replace([]*contract.Tool{respelling}, nil))
	require.Equal(t, lost.Operation, r.pay("new key").Operation)
	r.requireCounts(1, 1)
}

func TestNarrowedToolsDoNotTakeEachOthersCallsForRetries(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, unapproved)
	var tools []*contract.Tool
	for name, amount := range map[string]int{"pay_one": 1, "pay_two": 2} {
		tools = append(tools, toolset.MustNarrow(r.config.Tools[0], toolset.Narrowing[order]{Name: name, Description: "Pays.", Fixed: map[string]any{"amount": amount}}))
	}
	require.NoError(t, r.Replace(tools, nil))
	r.will(paysUnheard)
	requireUnknown(t, r.Execute(t.Context(), clerk(), contract.Call{Name: "pay_one", Key: "1", Arguments: []byte(draftA)}))
	requireReceipt(t, r.Execute(t.Context(), clerk(), contract.Call{Name: "pay_two", Key: "2", Arguments: []byte(draftA)}), 2, false)
}

func TestAnOperationIsRunAgainOnlyWhileItsKeyIsRemembered(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Irreversible, unapproved, idempotent)
		r.will(fails(errDropped()), fails(errDropped()))
		r.pay("k")
		time.Sleep(23*time.Hour - time.Second)
		requireUnknown(t, r.pay("k"))
		time.Sleep(time.Second)
		requireUnknown(t, r.pay("k"))
		r.requireCounts(2, 0)
	})
}

func TestAnOperationThatBeganWithoutAKeyIsNotRunAgain(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, unapproved)
	r.will(paysUnheard)
	r.pay("k")
	r.deploy(unapproved, idempotent)
	requireUnknown(t, r.pay("k"))
	r.requireCounts(1, 1)
}

func TestWorkThatOnlyARerunCanFinishGoesToAnOperatorWithItsKey(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, idempotent, func(_ *rig, s *spec) { s.IdempotentFor, s.UnderwayFor = time.Hour, day })
		r.will(fails(contract.ErrUnderway))
		require.True(t, r.pay("k").Waiting)
		time.Sleep(time.Hour)
		requireUnknown(t, r.pay("k"))
		r.requireCounts(1, 0)
	})
}

func TestAToolThatOnlyWaitsForItsChildIsRunAgainDaysLater(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Irreversible, delegating(payAsChild), func(r *rig, _ *spec) { r.config.ApprovalTTL = 7 * day })
		waiting := r.talk().send("1", "task", draftA)
		time.Sleep(3 * day)
		require.NoError(t, r.Approve(t.Context(), chief(), waiting.Approval))
		require.NoError(t, r.talk().send("1", "task", draftA).Err)
		r.requireCounts(1, 1)
	})
}

func TestARerunDoesNotStandInForACallThatOverwrites(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, idempotent, func(_ *rig, s *spec) { s.Overwrites = true })
	r.will(fails(errDropped()), fails(errDropped()))
	k := r.talk()
	lost := k.send("1", "pay", draftA)
	requireUnknown(t, k.send("2", "pay", draftA))
	again := k.send("3", "pay", draftA)
	requireReceipt(t, again, 2, false)
	require.Equal(t, []string{lost.Operation, again.Operation}, r.paid())
	require.NotEqual(t, lost.Operation, again.Operation)
}

// withBudget makes a call cost its amount, from a budget of 100.
func withBudget(per budget.Per, window time.Duration) func(*rig, *spec) {
	return func(r *rig, s *spec) {
		r.config.Budgets = []budget.Budget{{Name: "b", Per: per, Limit: 100, Window: window}}
		s.Charges = func(in order) []budget.Charge { return []budget.Charge{{Budget: "b", Amount: int64(in.Amount)}} }
	}
}

func TestARerunIsChargedAgainOnceItsChargeHasLeftTheWindow(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		const first, second = `{"draft":"a","amount":60}`, `{"draft":"b","amount":60}`
		r := newRig(t, sideeffect.Reversible, idempotent, withBudget(budget.PerTenant, time.Hour))
		requireLeft := func(want int64) {
			t.Helper()
			left, err := r.Remaining(t.Context(), clerk(), "b")
			require.NoError(t, err)
			require.Equal(t, want, left)
		}
		r.will(fails(errDropped()), fails(errDropped()), pays, fails(errDropped()))
		r.call(clerk(), "1", first)
		time.Sleep(time.Hour - time.Second)
		requireUnknown(t, r.call(clerk(), "1", first))
		time.Sleep(time.Second)
		require.NoError(t, r.call(clerk(), "2", second).Err)
		requireUnknown(t, r.call(clerk(), "1", first))
		r.requireCounts(3, 1)

		time.Sleep(time.Hour)
		requireUnknown(t, r.call(clerk(), "1", first))
		requireLeft(40)
		require.NoError(t, r.call(clerk(), "1", first).Err)
		requireLeft(40)
	})
}

func TestASecretStaysMaskedAfterItsPropertyIsRenamed(t *testing.T) {
	const secret = `{"draft":"hush-hush"}`
	r := newRig(t, sideeffect.Irreversible, func(_ *rig, s *spec) { s.Secrets = []string{"draft"} })
	r.approve(r.call(clerk(), "k", secret))
	r.will(fails(errDropped()))
	lost := r.call(clerk(), "k", secret)
	asked := r.call(clerk(), "other", `{"draft":"hush-hush","amount":1}`)

	r.deploy(func(_ *rig, s *spec) {
		s.Reconcile = func(_ context.Context, in order) (receipt, error) { return receipt{}, errors.New("no " + in.Draft) }
	})
	r.sweep()
	requireUnknown(t, r.Reconcile(t.Context(), chief(), lost.Operation))
	require.NoError(t, r.Resolve(t.Context(), chief(), lost.Operation, toolcontract.Resolution{Outcome: idempotency.Done}))
	require.NoError(t, r.Deny(t.Context(), chief(), asked.Approval, ""))
	require.Equal(t, []string{"draft"}, r.request(asked).Secrets)
	for event, err := range r.History(t.Context(), chief(), history.Query{}) {
		require.NoError(t, err)
		require.NotContains(t, string(event.Arguments)+event.Reason, "hush")
	}
	require.NotEmpty(t, r.log.events(t, "operation is still unknown"))
	require.NotContains(t, r.log.String(), "hush")
}

func TestAWriteThatHasBeenRemovedStopsTheLaterWritesOfItsTurn(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, unapproved)
	r.deploy(renamed(""), unapproved)
	require.Equal(t, "unknown_tool skipped", r.talk().turn("1", "pay:a remit:b"))
	require.Equal(t, "unknown_tool ok", r.talk().turn("2", "never:a remit:b"))
}

func TestAnOriginalNameThatComesLateStillAsksAboutTheOperationsBeforeIt(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, unapproved)
	r.deploy(renamed(""), unapproved)
	r.will(paysUnheard)
	require.Equal(t, "outcome_unknown", r.talk().turn("1", "remit:a"))
	r.deploy(renamed("pay"), unapproved)
	require.Equal(t, "approval_required", r.talk().turn("2", "remit:a"))
	r.requireCounts(1, 1)
}

func TestATurnIsNotRunAgainByAnotherToolThatHasTakenItsName(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, unapproved, idempotent)
	r.will(paysUnheard)
	require.Equal(t, "outcome_unknown", r.talk().turn("1", "pay:a"))
	remit := contract.MustNew(spec{Name: "remit", Effect: sideeffect.Reversible, Recovery: "By hand.", Idempotent: true, Handler: r.handle})
	require.NoError(t, r.Replace([]*contract.Tool{toolset.MustNarrow(remit, toolset.Narrowing[order]{Name: "pay", Description: "Remits."})}, nil))
	require.Equal(t, "outcome_unknown", r.talk().turn("1", "pay:a"))
	r.requireCounts(1, 1)
}

func TestATurnIsNotRunAgainOnceItsNarrowedToolHasGone(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, unapproved, idempotent)
	narrowed := toolset.MustNarrow(r.config.Tools[0], toolset.Narrowing[order]{Name: "pay_one", Description: "Pays.", Fixed: map[string]any{"amount": 1}})
	require.NoError(t, r.Replace([]*contract.Tool{r.config.Tools[0], narrowed}, nil))
	r.will(paysUnheard)
	require.Equal(t, "outcome_unknown", r.talk().turn("1", "pay_one:a"))
	require.NoError(t, r.Replace(r.config.Tools, nil))
	require.Equal(t, "outcome_unknown", r.talk().turn("1", "pay_one:a"))
	r.requireCounts(1, 1)
}
