package lifecycle

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// TestTheOriginalCallRunsWithTheAmendedArguments lowers 1,500 to 40, which the rule would let through.
func (s *Shop) TestTheOriginalCallRunsWithTheAmendedArguments() {
	s.open(tiered, byOrder)
	asked := s.refund("k", "o", 1500, required)
	s.approve("max", asked)
	lowered := s.lower(s.lower(asked, 20), 40)
	r := s.request(lowered.Approval)
	s.Equal([]any{1, []string(nil), `refund {"cents":40,"order":"o"}`}, []any{r.Needed, r.Votes, r.Description})
	s.Equal(approval.Replaced, s.request(asked.Approval).State)
	s.fails(errors.CodeAlreadyDecided, s.exec.Approve(s.ctx, staff("eve"), asked.Approval))
	s.Equal(lowered.Approval, s.refund("k", "o", 1500, required).Approval)
	s.Equal(lowered.Approval, s.refund("the model's own idea", "o", 40, required).Approval)

	s.approve("sue", lowered)
	made := s.refund("k", "o", 1500, "")
	s.Contains(made.Text(), `an approver changed the arguments to {"cents":40}`)
	s.JSONEq(`{"cents":40}`, string(s.refund("k", "o", 1500, "").Amended))
	s.Nil(s.refund("k", "o", 40, "").Amended)
	s.refund("k", "o", 41, errors.CodeKeyReused)
	s.requirePaid(40)
}

// TestAnAmendmentPassesEveryCheck tries what each forbids.
func (s *Shop) TestAnAmendmentPassesEveryCheck() {
	forbidding := func(t *spec) {
		t.Authorize = func(_ context.Context, c contract.Caller, in refund) error {
			return map[bool]error{true: errors.New("no")}[in.Cents == 7 || c.ID != "bot" || c.Subject != "ada"]
		}
		t.Check = func(_ context.Context, in refund) error { return map[bool]error{true: declined()}[in.Cents == 8] }
	}
	s.open(tiered, byOrder, forbidding)
	asked := s.refund("k", "o", 300, required)
	for changes, code := range map[string]string{
		`{"cents":301}`: "only_lower", `{"cents":0}`: errors.CodeInvalidArguments, `{"cents":7}`: errors.CodeForbidden, `{"cents":8}`: "declined",
		`{"note":"x"}`: errors.CodeNotAmendable, `{"order":"p"}`: errors.CodeNotAmendable, `{"cents":300}`: errors.CodeNotAmendable, `[]`: errors.CodeNotAmendable,
	} {
		_, err := s.exec.Amend(s.ctx, staff("sue"), asked.Approval, []byte(changes))
		s.Equal(code, errors.CodeOf(err), changes)
	}
	_, err := s.exec.Amend(s.ctx, staff("bot"), asked.Approval, []byte(`{"cents":9}`))
	s.fails(errors.CodeSelfApproval, err)

	s.approve("sue", s.lower(asked, 9))
	s.open(tiered, byOrder, func(t *spec) { t.CheckAmend = func(context.Context, refund, refund) error { return declined() } })
	s.refund("k", "o", 300, "declined")
	s.open(tiered, byOrder, func(t *spec) { t.Amendable = []string{"note"} })
	s.refund("k", "o", 300, errors.CodeNotAmendable)
	s.requirePaid()
}

// TestAnAmendmentStaysWithinTheNarrowedTool is asked through one.
func (s *Shop) TestAnAmendmentStaysWithinTheNarrowedTool() {
	base := spec{Name: "refund", Effect: sideeffect.Reversible, Recovery: "-", Handler: s.pay}
	tiered(&base)
	s.config.Tools = []*contract.Tool{toolset.MustNarrow(contract.MustNew(base), toolset.Narrowing[refund]{
		Name: "refund_o", Description: "-", Fixed: map[string]any{"order": "o"}, Tighten: []byte(`{"properties":{"cents":{"minimum":60}}}`),
	})}
	s.open(func(t *spec) { t.Name = "other" })
	call := contract.Call{Name: "refund_o", Key: "k", Arguments: []byte(`{"cents":300}`)}
	asked := s.want(required, s.exec.Execute(s.ctx, bot("ada"), call))
	for _, changes := range []string{`{"cents":59}`, `{"order":"p"}`} {
		_, err := s.exec.Amend(s.ctx, staff("sue"), asked.Approval, []byte(changes))
		s.Equal(errors.KindValidation, errors.KindOf(err))
	}
	s.approve("sue", s.lower(asked, 60))
	s.want("", s.exec.Execute(s.ctx, bot("ada"), call))
	s.requirePaid(60)
}

// TestARetryOfEitherFormFindsTheAmendedOperation loses its answer, and has no Identity to go by.
func (s *Shop) TestARetryOfEitherFormFindsTheAmendedOperation() {
	for _, cents := range []int{300, 40} {
		order := fmt.Sprint("retried as ", cents)
		s.open(tiered)
		s.approve("sue", s.lower(s.refund(order, order, 300, required), 40))
		s.will(lost())
		made := s.refund(order, order, 300, errors.CodeOutcomeUnknown)
		s.Contains(made.Text(), "an approver changed")
		s.Equal(made.Operation, s.refund(order+" 2", order, cents, errors.CodeOutcomeUnknown).Operation)
		s.open(tiered, s.reconciled)
		s.Equal(made.Operation, s.refund(order+" 3", order, cents, "").Operation)
	}
	s.requirePaid(40, 40)
}

// TestARecordNeverStartsAgainWithOtherArguments amends after a release, and after an unknown outcome.
func (s *Shop) TestARecordNeverStartsAgainWithOtherArguments() {
	text := "first"
	s.open(tiered, func(t *spec) {
		t.Idempotent, t.Describe = true, func(context.Context, refund) (string, error) { return text, nil }
	})
	s.will(declined(), declined(), lost())
	s.approve("max", s.refund("k", "o", 300, required))
	released := s.refund("k", "o", 300, "declined")
	text = "second"
	s.approve("sue", s.lower(s.refund("k", "o", 300, required), 200))
	s.NotEqual(released.Operation, s.refund("k", "o", 300, "declined").Operation)
	s.refund("k", "o", 300, errors.CodeOutcomeUnknown)

	text = "third"
	rerun := s.refund("k", "o", 300, required)
	_, err := s.exec.Amend(s.ctx, staff("sue"), rerun.Approval, []byte(`{"cents":100}`))
	s.fails(errors.CodeNotAmendable, err)
	s.approve("sue", rerun)
	s.refund("k", "o", 300, "")
	s.requirePaid(200, 200)
	s.Equal(s.payouts()[0].operation, s.payouts()[1].operation)
}

func grantable(t *spec) { t.GrantIgnores = []string{"order"} }

func (s *Shop) grant(asked contract.Result, uses int) approval.Grant {
	s.t.Helper()
	g, err := s.exec.Grant(s.ctx, staff("max"), asked.Approval, uses, time.Hour)
	s.NoError(err)
	return g
}

// TestAGrantIsNeverOverdrawn has twelve calls race for three uses.
func (s *Shop) TestAGrantIsNeverOverdrawn() {
	s.open(tiered, grantable)
	asked := s.refund("k", "o", 60, required)
	g := s.grant(asked, 3)
	_, err := s.exec.Grant(s.ctx, staff("max"), asked.Approval, 3, time.Hour)
	s.fails(errors.CodeAlreadyDecided, err)
	s.Equal([]approval.Grant{g}, all(s, s.exec.Grants(s.ctx, staff("eve"))))
	s.Empty(all(s, s.exec.Grants(s.ctx, bot("ada"))))
	s.refund("k", "o", 60, "")

	var crowd sync.WaitGroup
	for i := range 12 {
		crowd.Go(func() { s.exec.Execute(s.ctx, bot("ada"), refundCall(fmt.Sprint(i), fmt.Sprint(i), 60)) })
	}
	crowd.Wait()
	s.requirePaid(60, 60, 60, 60)
	s.Len(s.pending(), 9)
	s.Empty(all(s, s.exec.Grants(s.ctx, staff("eve"))))
	started := s.events(history.Query{Operation: s.payouts()[3].operation})[0]
	s.Equal([]string{g.ID, "max"}, []string{started.Grant, started.Actor})
}

// TestAGrantCoversOnlyCallsLikeItsOwn tries each kind that it must not.
func (s *Shop) TestAGrantCoversOnlyCallsLikeItsOwn() {
	s.open(tiered, grantable)
	held := s.refund("held", "held", 60, required)
	g := s.grant(s.refund("k", "o", 60, required), 1)
	s.Equal(held.Approval, s.refund("held", "held", 60, required).Approval)
	s.refund("another amount", "a", 61, required)
	s.refund("", "no key", 60, required)
	s.want(required, s.exec.Execute(s.ctx, bot("bob"), refundCall("k", "b", 60)))
	_, err := s.exec.Grant(s.ctx, staff("max"), s.refund("large", "c", 1000, required).Approval, 1, time.Hour)
	s.fails(errors.CodeNotGrantable, err)
	s.open(grantable, requiring(approval.Requirement{Consent: sideeffect.Approval, Approvers: 2}))
	s.refund("two approvers", "d", 60, required)

	s.open(tiered, grantable)
	s.will(declined(), declined())
	s.refund("last use", "e", 60, "declined")
	s.refund("last use", "e", 60, "declined")
	s.Error(s.exec.Revoke(s.ctx, bot("ada"), g.ID))
	s.NoError(s.exec.Revoke(s.ctx, staff("eve"), g.ID))
	s.refund("last use", "e", 60, required)
	s.Contains(s.story(history.Query{Approval: g.Request}), "granted max")
	s.Contains(s.story(history.Query{Approval: g.Request}), "revoked eve")

	s.open(grantable, requiring(approval.Requirement{Consent: sideeffect.Confirmation}))
	_, err = s.exec.Grant(s.ctx, bot("ada"), s.refund("own", "f", 70, required).Approval, 1, time.Hour)
	s.NoError(err)
	s.open(tiered, grantable)
	s.refund("a higher level", "g", 70, required)
	s.requirePaid()
}

// TestAGrantEndsInTime or with its subject.
func (s *Shop) TestAGrantEndsInTime() {
	s.open(tiered, grantable)
	first := s.grant(s.refund("k", "o", 60, required), 5)
	time.Sleep(time.Hour)
	second := s.grant(s.refund("k2", "p", 60, required), 5)
	s.sweep()
	s.NoError(s.exec.Erase(s.ctx, staff("eve"), "ada"))
	s.refund("k3", "q", 60, required)
	s.Contains(s.story(history.Query{Approval: first.Request}), "granted max, expired")
	s.Contains(s.story(history.Query{Approval: second.Request}), "revoked eve")
}
