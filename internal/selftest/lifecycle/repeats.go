package lifecycle

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// This file tests that a retry which is reworded, or which comes after a deploy, does not pay again unseen.

// unasked makes the tool irreversible, with a rule that asks nobody.
func unasked(t *spec) {
	irreversible(t)
	t.Consent = func(refund) sideeffect.Consent { return sideeffect.NoConsent }
}

// defaultNote gives the note a default.
func defaultNote(note string) func(*spec) {
	return func(t *spec) {
		t.InputSchema = fmt.Appendf(nil, `{"type":"object","additionalProperties":false,"required":["order","cents"],"properties":{
			"order":{"type":"string"},"cents":{"type":"integer"},"pin":{"type":"string"},"note":{"type":"string","default":%q}}}`, note)
	}
}

// requestOf reads the request that a result names, as its caller.
func (s *Shop) requestOf(asked contract.Result) approval.Request {
	s.t.Helper()
	request, err := s.exec.Approval(s.ctx, bot("ada"), asked.Approval)
	s.NoError(err)
	return request
}

// TestARewordedRetryAsksAnApproverWhoSeesTheEarlierCall even once that is known to be done.
func (s *Shop) TestARewordedRetryAsksAnApproverWhoSeesTheEarlierCall() {
	s.open(unasked)
	s.will(lost())
	first := s.turn("1", calls(refundCall("", "order 17", 5)), errors.CodeOutcomeUnknown)[0]

	s.open(unasked)
	reworded := calls(refundCall("", "order no. 17", 5))
	asked := s.turn("2", reworded, required)[0]
	s.False(asked.Waiting)
	request := s.requestOf(asked)
	s.Equal(sideeffect.Approval, request.Consent)
	s.Equal([]string{first.Operation}, request.Earlier)
	s.Contains(request.Causes[0], "order 17")

	s.NoError(s.exec.Resolve(s.ctx, staff("max"), first.Operation, toolcontract.Resolution{Outcome: idempotency.Done}))
	s.turn("3", calls(refundCall("", "#17", 5)), required)
	s.want("", s.talk("other", bot("ada")).Execute(s.ctx, "1", calls(refundCall("", "order 18", 6)))[0])
	s.requirePaid(5, 6)

	s.approve("max", asked)
	s.turn("4", reworded, "")
	s.requirePaid(5, 6, 5)
}

// TestAPossibleRepeatIsAnsweredWithItsRequest in one change, so that a turn which is ended after a crash still names it.
func (s *Shop) TestAPossibleRepeatIsAnsweredWithItsRequest() {
	s.open(unasked)
	same := calls(refundCall("", "o", 5))
	s.turn("1", same, "")

	var isDead atomic.Bool
	s.setFault(func(ctx context.Context, _ string, argument any, call func(context.Context) (any, error)) (any, error) {
		if isDead.Load() {
			return nil, errors.New("the worker is gone")
		}
		change, _ := argument.(store.Change)
		isDead.Store(len(change.Requests) > 0)
		return call(ctx)
	})
	s.turn("2", same, errors.CodeStoreUnavailable)
	s.setFault(nil)

	ended := s.want(required, s.talk("ticket", bot("ada")).End(s.ctx, "2", same)[0])
	s.Equal(approval.Pending, s.requestOf(ended).State)
	s.requirePaid(5)
}

// TestAReleasedOperationIsNoCauseToAsk since it had no effect.
func (s *Shop) TestAReleasedOperationIsNoCauseToAsk() {
	s.open(unasked)
	s.will(declined())
	s.turn("1", calls(refundCall("", "order 17", 5)), "declined")
	s.turn("2", calls(refundCall("", "order no. 17", 5)), "")
	s.requirePaid(5)
}

// TestTheSameCallAgainNeedsConfirmation within its conversation.
func (s *Shop) TestTheSameCallAgainNeedsConfirmation() {
	s.open(unasked)
	same := calls(refundCall("", "o", 5))
	first := s.turn("1", same, "")[0]
	asked := s.turn("2", same, required)[0]
	request := s.requestOf(asked)
	s.Equal(sideeffect.Confirmation, request.Consent)
	s.Equal([]string{first.Operation}, request.Earlier)

	s.NoError(s.exec.Approve(s.ctx, bot("ada"), asked.Approval))
	s.turn("3", same, "")
	s.requirePaid(5, 5)
}

// TestAnApproverSeesTheEarlierCallOfAToolThatIsGone on a node that never had that tool.
func (s *Shop) TestAnApproverSeesTheEarlierCallOfAToolThatIsGone() {
	type plain struct {
		Order string `json:"order"`
		Cents int    `json:"cents"`
	}
	s.config.Tools = []*contract.Tool{contract.MustNew(contract.Spec[plain, payout]{
		Name: "repay", Effect: sideeffect.Irreversible, Scopes: []string{"refund"},
		Consent: func(plain) sideeffect.Consent { return sideeffect.NoConsent },
		Handler: func(context.Context, plain) (payout, error) { return payout{}, lost() },
	})}
	s.open(unasked)
	s.turn("1", calls(callOf("repay", "order 17")), errors.CodeOutcomeUnknown)

	s.config.Tools = nil
	s.open(unasked)
	asked := s.turn("2", calls(callOf("refund", "order no. 17")), required)[0]
	s.Contains(s.requestOf(asked).Causes[0], "order 17")
}

// TestAnExactRetryStaysOneWhenADefaultChanges under its old key or a new one.
func (s *Shop) TestAnExactRetryStaysOneWhenADefaultChanges() {
	s.open(unasked, defaultNote("old"))
	s.will(lost(), lost())
	first := s.refund("k", "a", 5, errors.CodeOutcomeUnknown)
	second := s.refund("another", "b", 6, errors.CodeOutcomeUnknown)

	s.open(unasked, defaultNote("new"), s.reconciled)
	s.Equal(first.Operation, s.refund("k", "a", 5, "").Operation)
	s.Equal(second.Operation, s.refund("a new key", "b", 6, "").Operation)
	s.requirePaid(5, 6)
}
