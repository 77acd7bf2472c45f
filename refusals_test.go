package toolcontract_test

import (
	"context"
	"iter"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// These tests are of what the methods for approvers, operators and hosts refuse.

// withControls gives the rig two budgets, and a tool that can be amended and granted.
func withControls(r *rig, s *spec) {
	r.config.Budgets = []budget.Budget{
		{Name: "daily", Per: budget.PerTenant, Limit: 100, Window: day, Over: sideeffect.Confirmation},
		{Name: "personal", Per: budget.PerSubject, Limit: 100, Window: day},
	}
	s.Amendable, s.GrantIgnores = []string{"amount"}, []string{"draft"}
	s.CheckAmend = func(context.Context, order, order) error { return nil }
}

func charging(name string, amount int64) func(*rig, *spec) {
	return func(_ *rig, s *spec) {
		s.Charges = func(order) []budget.Charge { return []budget.Charge{{Budget: name, Amount: amount}} }
	}
}

// kinds returns those of the matching events, newest first.
func (r *rig) kinds(q history.Query) (kinds []history.Kind) {
	for e, err := range r.History(r.t.Context(), chief(), q) {
		require.NoError(r.t, err)
		kinds = append(kinds, e.Kind)
	}
	return kinds
}

func errOf[T any](_ T, err error) error { return err }

func firstErr[T any](listing iter.Seq2[T, error]) error {
	for _, err := range listing {
		return err
	}
	return nil
}

func requireCode(t *testing.T, code string, errs ...error) {
	t.Helper()
	for i, err := range errs {
		require.Equal(t, code, errors.CodeOf(err), "number %d: %v", i+1, err)
	}
}

func chief() contract.Caller {
	return contract.Caller{ID: "chief", Tenant: "shop", Scopes: []string{"approve:pay", "resolve:pay", "undo:pay", "audit:*", "erase"}}
}

func forAda(caller contract.Caller) contract.Caller {
	caller.Subject = "ada"
	return caller
}

const lowered = `{"amount":1}`

func TestAStoreThatIsDownIsNeverTakenForAnAnswer(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var down outage
		r, ctx := newRig(t, sideeffect.Irreversible, withControls, down.install), t.Context()
		grant, err := r.Grant(ctx, chief(), r.pay("k").Approval, 1, day)
		require.NoError(t, err)
		asked := r.call(colleague(), "k", draftA)
		changes := func() []error {
			return []error{
				r.Approve(ctx, chief(), asked.Approval), r.Deny(ctx, chief(), asked.Approval, ""), r.Withdraw(ctx, colleague(), asked.Approval),
				errOf(r.Amend(ctx, chief(), asked.Approval, []byte(lowered))), errOf(r.Grant(ctx, chief(), asked.Approval, 1, day)), r.Revoke(ctx, chief(), grant.ID),
			}
		}
		down.begin(anyWrite)
		requireCode(t, errors.CodeStoreUnavailable, changes()...)
		require.Empty(t, r.log.events(t, "approval decided"))
		down.begin(anyCall)
		requireCode(t, errors.CodeStoreUnavailable, changes()...)
		requireCode(t, errors.CodeStoreUnavailable, errOf(r.Remaining(ctx, clerk(), "daily")), r.Erase(ctx, chief(), "ada"),
			firstErr(r.Grants(ctx, chief())), firstErr(r.PendingAfter(ctx, chief(), "")), firstErr(r.UnsettledAfter(ctx, chief(), "")))
		auditor := contract.Caller{ID: "eve", Tenant: "shop", Scopes: []string{"audit:pay"}}
		require.Error(t, firstErr(r.History(ctx, auditor, history.Query{})))
		require.NoError(t, r.Await(ctx, colleague(), asked), "the call is worth sending again")
	})
}

func TestAnApprovalThatMayHavePaidIsNotDecidedBlind(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var down outage
		r, ctx := newRig(t, sideeffect.Irreversible, withControls, down.install), t.Context()
		asked := r.pay("k")
		r.approve(asked)
		r.will(fails(errRefused()))
		requireCode(t, "insufficient_funds", r.pay("k").Err)
		down.begin(readsRecords)
		requireCode(t, errors.CodeStoreUnavailable, r.Approve(ctx, chief(), asked.Approval), r.Deny(ctx, chief(), asked.Approval, ""), r.Withdraw(ctx, clerk(), asked.Approval))
		down.end()
		require.NoError(t, r.Withdraw(ctx, clerk(), asked.Approval), "its attempt had no effect")
		requireCode(t, errors.CodeApprovalRequired, r.pay("other").Err)
		r.requireCounts(1, 0)
	})
}

func TestARequestThatHasEndedCannotBeChanged(t *testing.T) {
	for code, end := range map[string]func(*rig, contract.Result){
		errors.CodeApprovalExpired: func(r *rig, asked contract.Result) { r.approve(asked); time.Sleep(day + time.Second) },
		errors.CodeAlreadyDecided:  func(r *rig, asked contract.Result) { r.approve(asked); require.NoError(r.t, r.pay("k").Err) },
	} {
		bubble(t, code, func(t *testing.T) {
			r, ctx := newRig(t, sideeffect.Irreversible, withControls), t.Context()
			asked := r.pay("k")
			end(r, asked)
			for range 2 { // Before and after a sweep.
				requireCode(t, code, errOf(r.Amend(ctx, chief(), asked.Approval, []byte(lowered))), errOf(r.Grant(ctx, chief(), asked.Approval, 1, day)),
					r.Withdraw(ctx, clerk(), asked.Approval), r.Approve(ctx, manager(), asked.Approval), r.Approve(ctx, chief(), asked.Approval))
				r.sweep()
			}
		})
	}
}

func TestOnlyItsOwnCallerWithdrawsOrAwaitsACall(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r, ctx := newRig(t, sideeffect.Irreversible, withControls, idempotent), t.Context()
		asked := r.pay("k")
		requireCode(t, errors.CodeForbidden, r.Withdraw(ctx, colleague(), asked.Approval), r.Withdraw(ctx, forAda(clerk()), asked.Approval))
		r.approve(asked)
		r.will(fails(contract.ErrUnderway))
		underway := r.pay("k")
		require.True(t, underway.Waiting)
		foreign := clerk()
		foreign.Tenant = "other"
		requireCode(t, errors.CodeUnknownOperation, r.Await(ctx, colleague(), underway), r.Await(ctx, forAda(clerk()), underway), r.Await(ctx, foreign, underway))
		began := time.Now()
		require.NoError(t, r.Await(ctx, clerk(), contract.Result{}))
		require.Zero(t, time.Since(began), "a result that is not waiting needs no wait")
	})
}

func TestAmendRefusesWhatTheToolDoesNotOffer(t *testing.T) {
	r, ctx := newRig(t, sideeffect.Irreversible, withControls), t.Context()
	id := r.pay("k").Approval
	amend := func(changes string) error { return errOf(r.Amend(ctx, chief(), id, []byte(changes))) }
	require.ErrorContains(t, amend(`{"draft":"b"}`), "These can: amount.")
	require.ErrorContains(t, amend(`[1]`), "must be a JSON object")
	requireCode(t, errors.CodeInvalidArguments, amend(`{"amount":1,"amount":900}`))

	fixed := newRig(t, sideeffect.Irreversible, withControls, func(_ *rig, s *spec) { s.Amendable, s.CheckAmend, s.GrantIgnores = nil, nil, nil })
	for _, tools := range [][]*contract.Tool{fixed.config.Tools, nil} {
		require.NoError(t, r.Replace(tools, nil))
		require.ErrorContains(t, amend(lowered), "cannot be amended")
		requireCode(t, errors.CodeNotGrantable, errOf(r.Grant(ctx, chief(), id, 1, day)))
	}
}

func TestAnApprovedAmendmentMustStillFitTheSchemaWhenItRuns(t *testing.T) {
	r, ctx := newRig(t, sideeffect.Irreversible, withControls), t.Context()
	amended, err := r.Amend(ctx, chief(), r.pay("k").Approval, []byte(`{"amount":900}`))
	require.NoError(t, err)
	require.NoError(t, r.Approve(ctx, chief(), amended.ID))
	capped := func(_ *rig, s *spec) {
		s.Handler, s.InputSchema = r.handle, []byte(`{"type":"object","properties":{"draft":{"type":"string"},"amount":{"type":"integer","maximum":100}}}`)
	}
	require.NoError(t, r.Replace(newRig(t, sideeffect.Irreversible, withControls, capped).config.Tools, nil))
	requireCode(t, errors.CodeInvalidArguments, r.pay("k").Err)
	r.requireCounts(0, 0)
}

func TestAGrantHasBounds(t *testing.T) {
	r, ctx := newRig(t, sideeffect.Irreversible, withControls), t.Context()
	id := r.pay("k").Approval
	requireCode(t, errors.CodeNotGrantable, errOf(r.Grant(ctx, chief(), id, 0, day)), errOf(r.Grant(ctx, chief(), id, 1, 0)), errOf(r.Grant(ctx, chief(), id, 1, 400*day)))
	requireCode(t, errors.CodeUnknownGrant, r.Revoke(ctx, chief(), "none"))
	requireCode(t, errors.CodeMissingCallerID, firstErr(r.Grants(ctx, contract.Caller{Tenant: "shop", Scopes: chief().Scopes})))
}

func TestACallWhoseChargeIsInDoubtDoesNotRun(t *testing.T) {
	for _, charges := range []func(order) []budget.Charge{
		func(order) []budget.Charge { panic("broken") },
		func(order) []budget.Charge { return []budget.Charge{{Budget: "none", Amount: 1}} },
	} {
		r := newRig(t, sideeffect.Reversible, withControls, func(_ *rig, s *spec) { s.Charges = charges })
		requireCode(t, errors.CodeInvalidCharge, r.pay("k").Err, errOf(r.Remaining(t.Context(), clerk(), "none")), errOf(r.Remaining(t.Context(), clerk(), "personal")))
		require.ErrorContains(t, errOf(r.Remaining(t.Context(), clerk(), "none")), "There is no budget")
		r.requireCounts(0, 0)
	}
	require.ErrorContains(t, newRig(t, sideeffect.Reversible, withControls, charging("none", 1)).pay("k").Err, "There is no budget")
}

func TestHistoryAndErasureCheckWhoAsks(t *testing.T) {
	r, ctx := newRig(t, sideeffect.Reversible, withControls), t.Context()
	ada := forAda(chief())
	require.NoError(t, r.call(forAda(clerk()), "k", draftA).Err)
	count := func(reader contract.Caller, q history.Query) (n int) {
		for _, err := range r.History(ctx, reader, q) {
			require.NoError(t, err)
			n++
		}
		return n
	}
	require.Equal(t, 2, count(ada, history.Query{Subject: "ada"}))
	requireCode(t, errors.CodeMissingCallerID, r.Erase(ctx, contract.Caller{Tenant: "shop", Scopes: []string{"erase"}}, "ada"))
	require.NoError(t, r.Erase(ctx, ada, "ada"))
	require.Zero(t, count(contract.Caller{Tenant: "shop", Scopes: []string{"audit:"}}, history.Query{}), "an erasure belongs to no tool")

	over, cancel := context.WithCancel(ctx)
	cancel()
	require.Error(t, r.Subscribe(over, "", func(context.Context, history.Event) error { return nil }))
	require.Error(t, r.Subscribe(over, "name", nil))
}

func TestNewRefusesEachSettingOutOfRange(t *testing.T) {
	withBudget := func(per budget.Per, window time.Duration) toolcontract.Config {
		return toolcontract.Config{Budgets: []budget.Budget{{Name: "b", Per: per, Window: window}}}
	}
	for i, config := range []toolcontract.Config{
		{LeaseMargin: -1}, {ApprovalTTL: -1}, {HistoryRetention: -1}, {MaxResultText: -1}, {MaxRepeats: -1},
		withBudget(budget.PerConversation+1, day), withBudget(budget.PerTenant, -1), withBudget(budget.PerTenant, 250*365*day),
	} {
		config.Logger = slog.New(slog.DiscardHandler)
		require.Error(t, errOf(toolcontract.New(config)), "number %d", i+1)
	}
}

func TestACallIsRefusedIfItsRequestCannotBeMade(t *testing.T) {
	for code, change := range map[string]func(*rig, *spec){
		errors.CodeConsentFailed: func(_ *rig, s *spec) { s.Describe = func(context.Context, order) (string, error) { return "", nil } },
		"insufficient_funds": func(_ *rig, s *spec) {
			s.Require = func(context.Context, order) (approval.Requirement, error) {
				return approval.Requirement{}, errRefused()
			}
		},
	} {
		requireCode(t, code, newRig(t, sideeffect.Irreversible, withControls, change).pay("k").Err)
	}
	read := newRig(t, sideeffect.ReadOnly, func(_ *rig, s *spec) { s.Consent = func(order) sideeffect.Consent { return sideeffect.Approval } })
	requireCode(t, errors.CodeMissingCallerID, read.call(contract.Caller{Scopes: []string{"pay"}}, "", draftA).Err)
	requireCode(t, errors.CodeApprovalRequired, read.call(forAda(clerk()), "", draftA).Err)
}

func TestAListingStartsOnlyAfterAnID(t *testing.T) {
	r := newRig(t, sideeffect.Reversible)
	for _, id := range []string{"a\x00", "é"} {
		requireCode(t, errors.CodeInvalidQuery, firstErr(r.UnsettledAfter(t.Context(), chief(), id)), firstErr(r.PendingAfter(t.Context(), chief(), id)))
	}
}

func TestABudgetPerSubjectNeedsASubject(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, withControls, charging("personal", 1))
	requireCode(t, errors.CodeInvalidCharge, r.pay("k").Err)
	r.requireCounts(0, 0)
}

func TestAFixedArgumentCannotBeAmended(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, withControls)
	narrowed, err := toolset.Narrow(r.config.Tools[0], toolset.Narrowing[order]{Name: "pay_five", Description: "Pays 5.", Fixed: map[string]any{"amount": 5}})
	require.NoError(t, err)
	require.NoError(t, r.Replace([]*contract.Tool{narrowed}, nil))
	asked := r.Execute(t.Context(), clerk(), contract.Call{Name: "pay_five", Arguments: []byte(draftA)})
	require.ErrorContains(t, errOf(r.Amend(t.Context(), chief(), asked.Approval, []byte(lowered))), `"amount" cannot be changed`)
}

func TestToDecideTwiceOrTooLateChangesNothing(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r, ctx := newRig(t, sideeffect.Irreversible, withControls), t.Context()
		approved, denied, pending := r.pay("k"), r.call(clerk(), "l", `{"draft":"b"}`), r.call(clerk(), "m", `{"draft":"c"}`)
		for range 2 {
			r.approve(approved)
			require.NoError(t, r.Deny(ctx, chief(), denied.Approval, "No."))
		}
		require.Len(t, r.log.events(t, "approval decided"), 2)
		requireCode(t, errors.CodeAlreadyDecided, r.Withdraw(ctx, clerk(), denied.Approval))
		time.Sleep(day + time.Second)
		requireCode(t, errors.CodeApprovalExpired, r.Withdraw(ctx, clerk(), pending.Approval))
	})
}
