package lifecycle

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// tiered needs nobody below 50, one approver below 1,000, and two from there. It lets them lower the amount.
func tiered(t *spec) {
	t.Require = func(_ context.Context, in refund) (approval.Requirement, error) {
		switch {
		case in.Cents >= 1000:
			return approval.Requirement{Consent: sideeffect.Approval, Approvers: 2, Reason: "It is a large refund."}, nil
		case in.Cents >= 50:
			return approval.Requirement{Consent: sideeffect.Approval}, nil
		}
		return approval.Requirement{Consent: sideeffect.NoConsent}, nil
	}
	t.Amendable, t.CheckAmend = []string{"cents", "order"}, func(_ context.Context, asked, amended refund) error {
		if amended.Cents > asked.Cents {
			return errors.Business("only_lower", "A refund can only be lowered.")
		}
		return nil
	}
}

func requiring(r approval.Requirement) func(*spec) {
	return func(t *spec) {
		t.Require = func(context.Context, refund) (approval.Requirement, error) { return r, nil }
	}
}

const required = errors.CodeApprovalRequired

func (s *Shop) request(id string) approval.Request {
	s.t.Helper()
	r, err := s.exec.Approval(s.ctx, staff("auditor"), id)
	s.NoError(err)
	return r
}

func (s *Shop) pending() (ids []string) {
	for _, r := range all(s, s.exec.PendingAfter(s.ctx, staff("auditor"), "")) {
		ids = append(ids, r.ID)
	}
	return ids
}

// lower amends a request, and returns a result that waits for the new one.
func (s *Shop) lower(asked contract.Result, cents int) contract.Result {
	s.t.Helper()
	r, err := s.exec.Amend(s.ctx, staff("sue"), asked.Approval, fmt.Appendf(nil, `{"cents":%d}`, cents))
	s.NoError(err)
	asked.Approval = r.ID
	return asked
}

// TestEnoughDifferentPeopleMustVote needs two.
func (s *Shop) TestEnoughDifferentPeopleMustVote() {
	s.open(tiered)
	asked := s.refund("k", "o", 1500, required)
	s.True(asked.Waiting)
	s.approve("max", asked)
	s.approve("max", asked)
	s.fails(errors.CodeSelfApproval, s.exec.Approve(s.ctx, staff("bot"), asked.Approval))
	r := s.request(asked.Approval)
	s.Equal([]any{2, []string{"max"}, []string{"It is a large refund."}}, []any{r.Needed, r.Votes, r.Causes})
	s.refund("k", "o", 1500, required)
	s.approve("eve", asked)
	s.approve("sue", asked)
	s.False(s.refund("k", "o", 1500, "").Waiting)
	s.Equal("requested, voted max, approved eve, voted sue, started eve, done", s.story(history.Query{}))

	other := s.refund("k2", "p", 1500, required)
	s.approve("max", other)
	s.NoError(s.exec.Deny(s.ctx, staff("eve"), other.Approval, "No."))
	s.fails(errors.CodeAlreadyDecided, s.exec.Approve(s.ctx, staff("sue"), other.Approval))
	s.requirePaid(1500)
}

// TestNoVoteIsLostInACrowd has eight people vote at once.
func (s *Shop) TestNoVoteIsLostInACrowd() {
	s.open(requiring(approval.Requirement{Consent: sideeffect.Approval, Approvers: 8}))
	asked := s.refund("k", "o", 1, required)
	var crowd sync.WaitGroup
	for i := range 8 {
		crowd.Go(func() { assert.NoError(s.t, s.exec.Approve(s.ctx, staff(fmt.Sprint(i)), asked.Approval)) })
	}
	crowd.Wait()
	s.refund("k", "o", 1, "")
}

// TestARuleThatMakesNoSenseRunsNothing tries each.
func (s *Shop) TestARuleThatMakesNoSenseRunsNothing() {
	for _, rule := range []approval.Requirement{{}, {Consent: sideeffect.NoConsent, Approvers: 2}, {Consent: sideeffect.Approval, Approvers: -1}} {
		s.open(requiring(rule))
		s.refund("k", "o", 1, errors.CodeConsentFailed)
	}
}

// TestACallIsHeldToItsRequest changes the rule while it waits.
func (s *Shop) TestACallIsHeldToItsRequest() {
	s.open(tiered)
	asked := s.refund("k", "o", 300, required)
	s.open(requiring(approval.Requirement{Consent: sideeffect.NoConsent}))
	s.Equal(asked.Approval, s.refund("k", "o", 300, required).Approval)
	s.approve("max", asked)

	s.open(requiring(approval.Requirement{Consent: sideeffect.Confirmation, Reason: "The account is flagged."}))
	again := s.refund("k", "o", 300, required)
	s.Equal(sideeffect.Approval, s.request(again.Approval).Consent)
	s.Equal(again.Approval, s.request(asked.Approval).ReplacedBy)
	s.approve("max", again)
	s.refund("k", "o", 300, "")
}

// TestADenialStands tries to get round one with a smaller amount, and under a laxer rule.
func (s *Shop) TestADenialStands() {
	s.open(tiered, byOrder)
	s.NoError(s.exec.Deny(s.ctx, staff("max"), s.refund("k", "o", 1000, required).Approval, "Fraud."))
	r := s.request(s.refund("k2", "o", 49, required).Approval)
	s.Equal([]any{2, []string{"An earlier call for the same thing was denied."}}, []any{r.Needed, r.Causes})
	s.refund("k3", "another order", 49, "")

	s.open(byOrder, requiring(approval.Requirement{Consent: sideeffect.NoConsent}), func(t *spec) {
		t.Describe = func(context.Context, refund) (string, error) { return "Another text.", nil }
	})
	s.Contains(s.refund("k4", "o", 1000, errors.CodeApprovalDenied).Text(), "Fraud.")
	s.NoError(s.exec.Erase(s.ctx, staff("max"), "ada"))
	s.refund("k5", "o", 48, required)
}

// TestADenialEndsInTime but not for the key that waited.
func (s *Shop) TestADenialEndsInTime() {
	s.open(tiered, byOrder)
	s.NoError(s.exec.Deny(s.ctx, staff("max"), s.refund("k", "o", 50, required).Approval, "Fraud."))
	time.Sleep(day)
	s.sweep()
	s.refund("k", "o", 50, errors.CodeApprovalDenied)
	s.refund("k2", "o", 49, "")
}

// TestNoRequestIsLeftDead withdraws one, replaces one, and does the work of one.
func (s *Shop) TestNoRequestIsLeftDead() {
	s.open(tiered, byOrder)
	first := s.refund("k1", "o", 300, required)
	s.fails(errors.CodeForbidden, s.exec.Withdraw(s.ctx, bot("bob"), first.Approval))
	s.NoError(s.exec.Withdraw(s.ctx, bot("ada"), first.Approval))
	s.fails(errors.CodeAlreadyDecided, s.exec.Approve(s.ctx, staff("max"), first.Approval))
	s.False(s.refund("k1", "o", 300, errors.CodeApprovalWithdrawn).Waiting)
	s.Equal(approval.Withdrawn, s.request(first.Approval).State)

	second, third := s.refund("k2", "o", 300, required), s.refund("k3", "o", 200, required)
	s.Equal([]string{third.Approval}, s.pending())
	s.Equal(third.Approval, s.request(second.Approval).ReplacedBy)
	s.refund("k2", "o", 300, errors.CodeApprovalReplaced)

	s.want(required, s.exec.Execute(s.ctx, bot("bob"), refundCall("k", "o", 100)))
	s.Len(s.pending(), 2)
	s.refund("k4", "o", 20, "")
	s.Empty(s.pending())
	s.refund("k3", "o", 200, errors.CodeKeyReused)
}

// TestACallerHasAThousandOpenRequestsAtMost races for the last ones.
func (s *Shop) TestACallerHasAThousandOpenRequestsAtMost() {
	s.open(irreversible)
	var crowd sync.WaitGroup
	var refused atomic.Int32
	for worker := range 4 {
		crowd.Go(func() {
			for i := range 255 {
				if errors.CodeOf(s.exec.Execute(s.ctx, bot("ada"), refundCall("", fmt.Sprint(worker, " ", i), 1)).Err) == errors.CodeTooManyRequests {
					refused.Add(1)
				}
			}
		})
	}
	crowd.Wait()
	s.EqualValues(20, refused.Load())
	s.want(required, s.exec.Execute(s.ctx, bot("bob"), refundCall("", "o", 1)))
	s.NoError(s.exec.Deny(s.ctx, staff("max"), s.pending()[0], ""))
	s.refund("", "o", 1, required)
}

// TestADecidedRequestLastsAsLongAsItsOperationInTime leaves the operation unknown for a month.
func (s *Shop) TestADecidedRequestLastsAsLongAsItsOperationInTime() {
	s.open(irreversible)
	asked := s.refund("k", "o", 1, required)
	s.approve("max", asked)
	s.will(lost())
	made := s.refund("k", "o", 1, errors.CodeOutcomeUnknown)
	s.pass(30)
	s.Equal("max", s.request(asked.Approval).Approver)
	s.NoError(s.exec.Resolve(s.ctx, staff("max"), made.Operation, toolcontract.Resolution{Outcome: idempotency.Done}))
	s.pass(6)
	s.Equal(approval.Spent, s.request(asked.Approval).State)
	s.pass(2)
	_, err := s.exec.Approval(s.ctx, staff("max"), asked.Approval)
	s.fails(errors.CodeUnknownApproval, err)
}

// pass lets days go by, with a sweep after each.
func (s *Shop) pass(days int) {
	for range days {
		time.Sleep(day)
		s.sweep()
	}
}

// TestARerunUnderAnotherGrantIsOneOfThatGrantsUses although the first grant has counted it.
func (s *Shop) TestARerunUnderAnotherGrantIsOneOfThatGrantsUses() {
	s.open(irreversible, grantable, func(t *spec) { t.Idempotent = true })
	first := s.grant(s.refund("a", "a", 5, required), 1)
	s.will(lost())
	s.refund("b", "b", 5, errors.CodeOutcomeUnknown)
	s.NoError(s.exec.Revoke(s.ctx, staff("max"), first.ID))

	s.grant(s.refund("c", "c", 5, required), 1)
	s.refund("b", "b", 5, "")
	s.refund("d", "d", 5, required)
}

// TestADenialEndsItsGrantOnANodeWhoseToolHasNoGrants as during a deploy.
func (s *Shop) TestADenialEndsItsGrantOnANodeWhoseToolHasNoGrants() {
	s.open(irreversible, grantable)
	asked := s.refund("a", "a", 5, required)
	s.grant(asked, 3)

	s.open(irreversible)
	s.NoError(s.exec.Deny(s.ctx, staff("max"), asked.Approval, "No."))
	s.open(irreversible, grantable)
	s.refund("b", "b", 5, required)
}
