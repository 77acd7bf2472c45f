package lifecycle

import (
	"cmp"
	"context"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// slow makes the handler begin a job, and Reconcile answer with what *finding holds.
func (s *Shop) slow(finding *error) func(*spec) {
	return func(t *spec) {
		s.will(contract.ErrUnderway)
		t.Settle, t.Reconcile = time.Second, func(context.Context, refund) (payout, error) { return s.payouts()[0], *finding }
	}
}

func (s *Shop) unsettled() int { return len(all(s, s.exec.UnsettledAfter(s.ctx, staff("max"), ""))) }

// TestLongWorkWaitsAndThenDelivers by a webhook.
func (s *Shop) TestLongWorkWaitsAndThenDelivers() {
	finding := contract.ErrUnderway
	s.open(s.slow(&finding))
	turn := calls(refundCall("", "o", 1))
	s.turn("1", turn, errors.CodeUnderway)
	begun := s.turn("1", turn, errors.CodeUnderway)[0]
	s.True(begun.Waiting)
	s.Equal(errors.NextWait, errors.EnvelopeOf(begun.Err).Next)
	s.sweep()
	s.Zero(s.unsettled() + s.readies())

	finding = nil
	s.want("", s.exec.Reconcile(s.ctx, staff("webhook"), begun.Operation))
	s.Equal("started, underway, done webhook, ready", s.story(history.Query{}))
	s.True(s.turn("1", turn, "")[0].Replayed)
	s.False(s.turn("2", turn, "")[0].Replayed, "the delivery has closed the intent")
}

// TestLongWorkGoesToAnOperatorInTime and no trace of it releases nothing.
func (s *Shop) TestLongWorkGoesToAnOperatorInTime() {
	finding := contract.ErrNoTrace
	s.open(s.slow(&finding))
	turn := calls(refundCall("", "o", 1))
	s.turn("1", turn, errors.CodeUnderway)
	time.Sleep(59 * time.Minute)
	s.sweep()
	s.turn("1", turn, errors.CodeUnderway)
	time.Sleep(time.Minute)
	s.sweep()
	s.Equal([]int{1, 1}, []int{s.unsettled(), s.readies()})
	finding = contract.ErrUnderway
	s.False(s.turn("1", turn, errors.CodeOutcomeUnknown)[0].Waiting)

	finding = nil
	s.sweep()
	s.True(s.turn("2", turn, "")[0].Replayed, "a caller was told unknown, so its retry collects the result")
	s.requirePaid(1)
}

// TestWithNoReconcileTheResultSaysWhenToComeBackInTime and the conversation is woken then.
func (s *Shop) TestWithNoReconcileTheResultSaysWhenToComeBackInTime() {
	s.open(func(t *spec) { t.Idempotent = true })
	s.will(&errors.Error{Kind: errors.KindDependency, RetryAfter: time.Minute, Cause: contract.ErrUnderway}, contract.ErrUnderway)
	turn := calls(refundCall("", "o", 1))
	s.EqualValues(60, errors.EnvelopeOf(s.turn("1", turn, errors.CodeUnderway)[0].Err).RetryAfter)
	time.Sleep(59 * time.Second)
	s.Zero(s.readies())
	time.Sleep(2 * time.Second)
	s.Equal(1, s.readies())
	s.NoError(s.exec.Await(s.ctx, bot("ada"), s.turn("1", turn, errors.CodeUnderway)[0]))
	s.turn("1", turn, "")
	s.NotEqual(s.payouts()[0].operation, s.turn("2", turn, "")[0].Operation)
}

// TestUnderwayNeedsAWayToLearnTheEnd or it is an unknown outcome.
func (s *Shop) TestUnderwayNeedsAWayToLearnTheEnd() {
	s.open()
	s.will(contract.ErrUnderway)
	s.False(s.refund("k", "o", 1, errors.CodeOutcomeUnknown).Waiting)
}

// delegating adds the tool "delegate", whose sub-agent makes one turn of these calls and then ends with the error.
func (s *Shop) delegating(ending error, turn ...contract.Call) []contract.Call {
	s.config.Tools = []*contract.Tool{contract.MustNew(contract.Spec[struct{}, string]{
		Name: "delegate", Effect: sideeffect.Reversible, Recovery: "-", Idempotent: true,
		Handler: func(ctx context.Context, _ struct{}) (string, error) {
			agent, err := s.exec.Conversation(contract.OperationFrom(ctx), contract.Caller{ID: "billing", Tenant: "shop"})
			if err == nil && contract.AnyWaiting(agent.Execute(ctx, "1", turn)) {
				err = contract.ErrUnderway
			}
			if errors.Is(ending, contract.ErrUnderway) {
				return "", ending
			}
			return "Done.", cmp.Or(err, ending)
		},
	})}
	return calls(contract.Call{Name: "delegate", Arguments: []byte("{}")})
}

// TestASubAgentWaitsAndCarriesOn without a second coupon.
func (s *Shop) TestASubAgentWaitsAndCarriesOn() {
	turn := s.delegating(nil, refundCall("", "coupon", 1), refundCall("", "o", 300))
	s.open(tiered)
	waiting := s.turn("1", turn, errors.CodeUnderway)[0]
	s.Zero(errors.EnvelopeOf(waiting.Err).RetryAfter)
	r := s.request(waiting.Approval)
	s.Equal([]string{"billing", "ada", "ticket"}, []string{r.CallerID, r.Subject, r.Conversation})
	s.Zero(s.readies())
	s.approve("max", waiting)
	s.Equal(1, s.readies())
	s.NoError(s.exec.Await(s.ctx, bot("ada"), waiting))
	s.turn("1", turn, "")
	s.requirePaid(1, 300)
	s.Equal(s.events(history.Query{}), s.events(history.Query{Conversation: "ticket", Subject: "ada"}))
}

// TestAHandlerSaysWhenToAskAgainThoughAChildWaitsInTime since it may have work of its own.
func (s *Shop) TestAHandlerSaysWhenToAskAgainThoughAChildWaitsInTime() {
	later := errors.Dependency("later", "Later.").Wrap(contract.ErrUnderway)
	later.RetryAfter = time.Minute
	turn := s.delegating(later, refundCall("", "o", 300))
	s.open(tiered)
	began := time.Now()
	waiting := s.turn("1", turn, errors.CodeUnderway)[0]
	s.NotEmpty(waiting.Approval)
	s.EqualValues(60, errors.EnvelopeOf(waiting.Err).RetryAfter)
	s.NoError(s.exec.Await(s.ctx, bot("ada"), waiting))
	s.InDelta(time.Minute, time.Since(began), float64(10*time.Second))
	time.Sleep(time.Second)
	s.Equal(1, s.readies())
}

// TestUnderwayForStandsStillWhileAChildWaitsInTime and starts anew afterwards.
func (s *Shop) TestUnderwayForStandsStillWhileAChildWaitsInTime() {
	turn := s.delegating(nil, refundCall("", "o", 300))
	s.open(tiered)
	operator := contract.Caller{ID: "max", Tenant: "shop", Scopes: []string{"resolve:delegate"}}
	after := func(d time.Duration) int {
		time.Sleep(d)
		s.sweep()
		return len(all(s, s.exec.UnsettledAfter(s.ctx, operator, "")))
	}
	waiting := s.turn("1", turn, errors.CodeUnderway)[0]
	s.Zero(after(20 * time.Hour))
	time.Sleep(30 * time.Minute)
	s.approve("max", waiting)
	s.Zero(after(59 * time.Minute))
	s.Equal(1, after(time.Minute))
	s.turn("1", turn, "")
}

// TestAWriteWhoseChildrenHadEffectsNeverSaysThatNothingChanged though its handler does.
func (s *Shop) TestAWriteWhoseChildrenHadEffectsNeverSaysThatNothingChanged() {
	turn := s.delegating(declined(), refundCall("", "coupon", 1))
	s.open()
	s.will(declined())
	s.turn("1", turn, "declined")
	s.turn("2", turn, errors.CodeOutcomeUnknown)
}

// TestAChildCannotChangeItsSubject tries to.
func (s *Shop) TestAChildCannotChangeItsSubject() {
	var child contract.Result
	s.open(func(t *spec) {
		t.Handler = func(ctx context.Context, _ refund) (payout, error) {
			child = s.exec.Execute(ctx, bot("bob"), refundCall("", "inner", 1))
			return payout{}, nil
		}
	})
	s.refund("", "outer", 1, "")
	s.want(errors.CodeForbidden, child)
}
