package lifecycle

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// This file tests that a turn's journal owns its answers.

// withLookup adds the read "lookup", whose result is the number of its run, and returns the count of runs.
func (s *Shop) withLookup(changes ...func(*spec)) *atomic.Int32 {
	runs := new(atomic.Int32)
	tool := spec{Name: "lookup", Effect: sideeffect.ReadOnly, Handler: func(ctx context.Context, in refund) (payout, error) {
		contract.Vouch(ctx, "found by "+in.Order)
		return payout{Number: int(runs.Add(1))}, nil
	}}
	for _, change := range changes {
		change(&tool)
	}
	s.config.Tools = append(s.config.Tools, contract.MustNew(tool))
	return runs
}

// callOf calls the named tool for one cent.
func callOf(tool, order string) contract.Call {
	call := refundCall("", order, 1)
	call.Name = tool
	return call
}

// talk starts a conversation as a new process would.
func (s *Shop) talk(id string, caller contract.Caller) *toolcontract.Conversation {
	s.t.Helper()
	talk, err := s.exec.Conversation(id, caller)
	s.NoError(err)
	return talk
}

// authorizing makes Authorize return whatever the error is at the time.
func authorizing(err *error) func(*spec) {
	return func(t *spec) { t.Authorize = func(context.Context, contract.Caller, refund) error { return *err } }
}

// checking makes Check return whatever the error is at the time.
func checking(err *error) func(*spec) {
	return func(t *spec) { t.Check = func(context.Context, refund) error { return *err } }
}

// TestALookAtAWaitingTurnRunsAndChargesNothing though its read has a price.
func (s *Shop) TestALookAtAWaitingTurnRunsAndChargesNothing() {
	reads := s.withLookup(s.daily(0))
	s.open(tiered)
	turn := calls(callOf("lookup", "a"), refundCall("", "o", 300), callOf("lookup", "b"))
	var results []contract.Result
	for range 3 {
		results = s.turn("1", turn, "", required, errors.CodeSkipped)
		s.JSONEq(`{"number":1,"cents":0}`, string(results[0].Output))
		s.True(results[2].Waiting, "a call after a write that waits has no answer yet")
	}
	s.requireLeft(99)

	s.approve("max", results[1])
	for range 2 {
		results = s.turn("1", turn, "", "", "")
		s.JSONEq(`{"number":2,"cents":0}`, string(results[2].Output))
	}
	s.EqualValues(2, reads.Load())
	s.requireLeft(98)
	s.requirePaid(300)
}

// TestAnotherCallAtARecordedPositionIsRefused whether that is answered, claimed or waiting.
func (s *Shop) TestAnotherCallAtARecordedPositionIsRefused() {
	reads := s.withLookup()
	s.open(tiered)
	turn := calls(callOf("lookup", "a"), refundCall("", "a", 1), refundCall("", "a", 300))
	asked := s.turn("1", turn, "", "", required)[2]
	for i := range turn {
		other := append(calls(), turn...)
		other[i] = refundCall("", "other", 2)
		s.want(errors.CodeKeyReused, s.turn("1", other)[i])
	}
	s.approve("max", asked)
	s.turn("1", turn, "", "", "")
	s.requirePaid(1, 300)
	s.EqualValues(1, reads.Load())
}

// TestARecordedAnswerOutlivesAnyDeploy of its tool.
func (s *Shop) TestARecordedAnswerOutlivesAnyDeploy() {
	s.withLookup()
	s.open()
	turn := calls(callOf("lookup", "a"), refundCall("", "o", 1), refundCall("", "p", 2))
	s.will(nil, declined())
	first := s.turn("1", turn, "", "", "declined")

	s.config.Tools = nil
	refusal := declined()
	for name, deploy := range map[string]func(*spec){
		"an Identity":  byOrder,
		"a new name":   func(t *spec) { t.Name = "pay_back" },
		"a rule":       requiring(approval.Requirement{Consent: sideeffect.Approval}),
		"a check":      checking(&refusal),
		"a budget":     s.daily(0),
		"a read again": func(t *spec) { t.Effect, t.Recovery = sideeffect.ReadOnly, "" },
	} {
		s.open(deploy)
		for i, again := range s.turn("1", turn, "", "", "declined") {
			s.Equal(string(first[i].Output), string(again.Output), name)
			s.Equal(first[i].Operation, again.Operation, name)
			s.Equal(errors.EnvelopeOf(first[i].Err), errors.EnvelopeOf(again.Err), name)
		}
	}
	s.requirePaid(1)
	s.requireLeft(100)
}

// TestAToolThatGainsAnIdentityWhileItsTurnWaitsPaysOnce for each call.
func (s *Shop) TestAToolThatGainsAnIdentityWhileItsTurnWaitsPaysOnce() {
	s.open(tiered)
	turn := calls(refundCall("", "o", 1), refundCall("", "p", 300))
	asked := s.turn("1", turn, "", required)[1]
	s.open(tiered, byOrder)
	s.approve("max", asked)
	s.turn("1", turn, "", "")
	s.requirePaid(1, 300)
}

// TestAReplayByIdentityClaimsItsPosition so that it survives the loss of that Identity.
func (s *Shop) TestAReplayByIdentityClaimsItsPosition() {
	s.open(byOrder)
	made := s.refund("", "o", 1, "")
	turn := calls(refundCall("", "o", 1))
	s.True(s.turn("1", turn, "")[0].Replayed)
	s.open()
	s.Equal(made.Operation, s.turn("1", turn, "")[0].Operation)
	s.requirePaid(1)
}

// TestAnUnknownToolStaysUnknownForItsTurn when a node that has the tool executes it next.
func (s *Shop) TestAnUnknownToolStaysUnknownForItsTurn() {
	s.open(func(t *spec) { t.Name = "pay_back" })
	turn := calls(refundCall("", "o", 1))
	s.turn("1", turn, errors.CodeUnknownTool)
	s.open()
	s.turn("1", turn, errors.CodeUnknownTool)
	s.requirePaid()
}

// TestACallerWhoLostAccessIsToldOfTheEffect and is not shown the output.
func (s *Shop) TestACallerWhoLostAccessIsToldOfTheEffect() {
	var refusal error
	s.withLookup(authorizing(&refusal))
	s.open(tiered, func(t *spec) {
		t.Authorize = func(_ context.Context, _ contract.Caller, in refund) error {
			if in.Cents == 1 {
				return refusal
			}
			return nil
		}
	})
	turn := calls(callOf("lookup", "a"), refundCall("", "o", 1), refundCall("", "p", 300))
	first := s.turn("1", turn, "", "", required)
	s.approve("max", first[2])

	refusal = errors.Authorization("not_yours", "The order is not yours.")
	results := s.turn("1", turn, "not_yours", "not_yours", "")
	s.Empty(results[0].Output)
	s.Empty(results[1].Output)
	s.Equal(errors.KindUnknown, errors.KindOf(results[1].Err))
	s.Equal(first[1].Operation, results[1].Operation)
	s.False(contract.AnyWaiting(results))

	refusal = nil
	s.turn("1", turn, "", "", "")
	s.requirePaid(1, 300)
}

// TestACallerWhoLostAScopeIsNeverToldThatNothingChanged of an operation that is done or unknown.
func (s *Shop) TestACallerWhoLostAScopeIsNeverToldThatNothingChanged() {
	s.open(func(t *spec) { t.Scopes, t.Idempotent = []string{"refund"}, true })
	turn := calls(refundCall("", "o", 1), refundCall("", "p", 2))
	s.will(nil, lost())
	s.turn("1", turn, "", errors.CodeOutcomeUnknown)

	demoted := bot("ada")
	demoted.Scopes = nil
	for _, r := range s.talk("ticket", demoted).Execute(s.ctx, "1", turn) {
		s.Equal(errors.KindUnknown, errors.KindOf(r.Err))
		s.Empty(r.Output)
	}
	s.requirePaid(1, 2)
}

// TestARefusedRerunStaysUnknown whoever refuses it.
func (s *Shop) TestARefusedRerunStaysUnknown() {
	var unauthorized, unchecked error
	s.open(authorizing(&unauthorized), checking(&unchecked), func(t *spec) { t.Idempotent = true })
	turn := calls(refundCall("", "o", 1))
	s.will(lost())
	s.turn("1", turn, errors.CodeOutcomeUnknown)
	for _, refusal := range []*error{&unauthorized, &unchecked} {
		*refusal = declined()
		s.turn("1", turn, errors.CodeOutcomeUnknown)
		*refusal = nil
	}
	s.requirePaid(1)
	s.turn("1", turn, "")
}

// TestAFailedLookupOfAPaidCallWaitsInTime and its conversation is woken.
func (s *Shop) TestAFailedLookupOfAPaidCallWaitsInTime() {
	var failure error
	s.open(authorizing(&failure))
	turn := calls(refundCall("", "o", 1))
	s.turn("1", turn, "")

	failure = lost()
	waiting := s.turn("1", turn, "lost")[0]
	s.True(waiting.Waiting)
	s.NoError(s.exec.Await(s.ctx, bot("ada"), waiting))
	time.Sleep(time.Second)
	s.Equal(1, s.readies())

	failure = nil
	s.True(s.turn("1", turn, "")[0].Replayed)
	s.requirePaid(1)
}

// TestACancelledLookAtAPaidCallWaitsInTime and records nothing.
func (s *Shop) TestACancelledLookAtAPaidCallWaitsInTime() {
	ctx, cancel := context.WithCancel(s.ctx)
	s.open(func(t *spec) {
		t.Handler = func(ctx context.Context, in refund) (payout, error) {
			defer cancel()
			return s.pay(ctx, in)
		}
	})
	turn := calls(refundCall("", "o", 1), refundCall("", "p", 2))
	s.True(s.talk("ticket", bot("ada")).Execute(ctx, "1", turn)[1].Waiting)
	for _, r := range s.talk("ticket", bot("ada")).Execute(ctx, "1", turn) {
		s.True(r.Waiting)
	}
	time.Sleep(time.Minute)
	s.turn("1", turn, "", "")
	s.requirePaid(1, 2)
}

// TestAHookThatFailsOnAWaitingCallIsNoAnswerInTime until its request ends.
func (s *Shop) TestAHookThatFailsOnAWaitingCallIsNoAnswerInTime() {
	for name, trouble := range map[string]func(context.Context) error{
		"dependency": func(context.Context) error { return lost() },
		"timeout": func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		},
	} {
		hasTrouble := func(t *spec) { t.Check = func(ctx context.Context, _ refund) error { return trouble(ctx) } }
		paid, abandoned := calls(refundCall("", name, 300)), calls(refundCall("", name, 400))
		s.open(tiered)
		asked := s.turn(name, paid, required)[0]
		s.turn(name+" 2", abandoned, required)

		s.open(tiered, hasTrouble)
		s.True(s.turn(name, paid)[0].Waiting, name)
		s.approve("max", asked)
		s.True(s.turn(name, paid)[0].Waiting, name)
		s.open(tiered)
		s.turn(name, paid, "")

		s.open(tiered, hasTrouble)
		s.pass(1)
		s.False(s.turn(name+" 2", abandoned)[0].Waiting, name)
	}
	s.requirePaid(300, 300)
}

// TestAReleaseIsTheAnswerOfEveryWorker though the second comes while the first attempt runs.
func (s *Shop) TestAReleaseIsTheAnswerOfEveryWorker() {
	turn := calls(refundCall("", "o", 1))
	var second sync.WaitGroup
	var theirs []contract.Result
	s.open()
	other := s.talk("ticket", bot("ada"))
	s.open(func(t *spec) {
		t.Handler = func(context.Context, refund) (payout, error) {
			hasRead := make(chan struct{})
			tell := sync.OnceFunc(func() { close(hasRead) })
			s.setFault(func(ctx context.Context, _ string, _ any, call func(context.Context) (any, error)) (any, error) {
				defer tell()
				return call(ctx)
			})
			second.Go(func() { theirs = other.Execute(s.ctx, "1", turn) })
			<-hasRead
			return payout{}, errors.Dependency("closed", "The gateway is closed.").Wrap(contract.ErrNotApplied)
		}
	})
	mine := s.turn("1", turn, "closed")
	second.Wait()
	s.Equal(mine[0].Text(), theirs[0].Text())
	s.requirePaid()
}

// TestAReleaseStaysTheAnswerAfterARetry has started the same operation again.
func (s *Shop) TestAReleaseStaysTheAnswerAfterARetry() {
	s.open(byOrder)
	turn := calls(refundCall("", "o", 1))
	s.will(declined())
	first := s.turn("1", turn, "declined")[0]
	s.Equal(first.Operation, s.turn("2", turn, "")[0].Operation)
	s.turn("1", turn, "declined")
	s.requirePaid(1)
}

// TestARefusalAndAClaimCannotBothWin whichever of two workers comes first.
func (s *Shop) TestARefusalAndAClaimCannotBothWin() {
	// The outer worker has read the empty position. Its Authorize lets the inner one execute the whole turn.
	race := func(name string, outer, inner error) (mine, theirs contract.Result) {
		turn := calls(refundCall("", name, 1))
		s.open(authorizing(&inner))
		other := s.talk("ticket", bot("ada"))
		overtake := sync.OnceFunc(func() { theirs = other.Execute(s.ctx, name, turn)[0] })
		s.open(func(t *spec) {
			t.Authorize = func(context.Context, contract.Caller, refund) error {
				overtake()
				refusal := outer
				outer = nil
				return refusal
			}
		})
		mine = s.turn(name, turn)[0]
		return mine, theirs
	}
	mine, theirs := race("refused first", nil, declined())
	s.want("declined", mine)
	s.want("declined", theirs)
	s.requirePaid()

	mine, theirs = race("claimed first", declined(), nil)
	s.want("", mine)
	s.want("", theirs)
	s.requirePaid(1)
}

// TestATurnLearnsItsUnknownOutcome and its conversation is woken, with or without an approval.
func (s *Shop) TestATurnLearnsItsUnknownOutcome() {
	s.open(tiered, s.reconciled)
	for _, cents := range []int{1, 300} {
		name := fmt.Sprint(cents)
		turn := calls(refundCall("", name, cents), refundCall("", "after", 2))
		s.will(lost())
		if first := s.turn(name, turn)[0]; first.Waiting {
			s.approve("max", first)
			s.turn(name, turn, errors.CodeOutcomeUnknown, errors.CodeSkipped)
		}
		before := s.readies()
		s.sweep()
		s.Equal(before+1, s.readies())
		s.turn(name, turn, "", errors.CodeSkipped)
	}
	s.requirePaid(1, 300)
}

// TestATurnLearnsThatItsUnknownOutcomeHadNoEffect and does not run the call again.
func (s *Shop) TestATurnLearnsThatItsUnknownOutcomeHadNoEffect() {
	s.open(func(t *spec) { t.Handler = func(context.Context, refund) (payout, error) { return payout{}, lost() } })
	turn := calls(refundCall("", "o", 1))
	s.turn("1", turn, errors.CodeOutcomeUnknown)
	r := all(s, s.exec.UnsettledAfter(s.ctx, staff("max"), ""))[0]
	s.NoError(s.exec.Resolve(s.ctx, staff("max"), r.ID, toolcontract.Resolution{Outcome: idempotency.Released, Attempt: r.Attempt, Note: "Not in the ledger."}))
	s.Equal(1, s.readies())
	s.open()
	s.turn("1", turn, errors.CodeNotApplied)
	s.requirePaid()
}

// TestWorkThatHasBegunIsNeverSkipped though the write before it is undone.
func (s *Shop) TestWorkThatHasBegunIsNeverSkipped() {
	s.open(s.undone, func(t *spec) { t.Idempotent = true })
	turn := calls(refundCall("", "o", 1), refundCall("", "job", 2))
	s.will(nil, contract.ErrUnderway)
	first := s.turn("1", turn, "", errors.CodeUnderway)
	s.want("", s.exec.Undo(s.ctx, staff("max"), first[0].Operation))
	s.turn("1", turn, errors.CodeUndone, "")
}

// TestAFailedTurnWithdrawsItsRequest whether that is pending or approved.
func (s *Shop) TestAFailedTurnWithdrawsItsRequest() {
	var refusal error
	s.open(tiered, checking(&refusal))
	for _, name := range []string{"pending", "approved"} {
		turn := calls(refundCall("", name, 300))
		asked := s.turn(name, turn, required)[0]
		if name == "approved" {
			s.approve("max", asked)
		}
		refusal = declined()
		s.turn(name, turn, "declined")
		s.Equal(approval.Withdrawn, s.request(asked.Approval).State)
		refusal = nil
		s.turn(name, turn, "declined")
	}
	s.Empty(s.pending())
}

// TestAFailedTurnLeavesTheRequestThatAnotherTurnWaitsFor in the same conversation.
func (s *Shop) TestAFailedTurnLeavesTheRequestThatAnotherTurnWaitsFor() {
	var refusal error
	s.open(tiered, checking(&refusal))
	turn := calls(refundCall("", "o", 300))
	asked := s.turn("1", turn, required)[0]
	s.Equal(asked.Approval, s.turn("2", turn, required)[0].Approval)
	refusal = declined()
	s.turn("1", turn, "declined")
	refusal = nil
	s.approve("max", asked)
	s.Equal(1, s.readies())
	s.turn("2", turn, "")
}

// TestNoCallRunsInATurnThatWasFirstExecutedWithOtherCalls even at a position that was never used.
func (s *Shop) TestNoCallRunsInATurnThatWasFirstExecutedWithOtherCalls() {
	s.withLookup()
	s.open()
	paying := refundCall("", "o", 5)
	s.turn("1", calls(callOf("lookup", "a"), paying), "", "")
	s.turn("1", calls(callOf("lookup", "a"), callOf("lookup", "b"), paying), "", errors.CodeKeyReused, errors.CodeKeyReused)
	s.requirePaid(5)
}
