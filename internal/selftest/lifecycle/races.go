package lifecycle

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// This file tests what happens when something else comes between two steps of one call.

// beforeStoreCall runs f just before the nth store call from now. It reports whether that has happened.
func (s *Shop) beforeStoreCall(n int32, f func()) (hasRun func() bool) {
	var count atomic.Int32
	s.setFault(func(ctx context.Context, _ string, _ any, call func(context.Context) (any, error)) (any, error) {
		if count.Add(1) == n {
			s.setFault(nil)
			f()
		}
		return call(ctx)
	})
	return func() bool { return count.Load() >= n }
}

// insteadOfClaim calls f in place of the next claim. f is given the function that stores a change.
func (s *Shop) insteadOfClaim(f func(claim store.Change, apply func(store.Change) (store.Change, error)) (store.Change, error)) {
	apply := func(c store.Change) (store.Change, error) { return store.BackendOf(s.config.Store).Apply(s.ctx, c) }
	s.setFault(func(ctx context.Context, _ string, argument any, call func(context.Context) (any, error)) (any, error) {
		change, _ := argument.(store.Change)
		if len(change.Records) == 0 || change.Records[0].State != idempotency.Running {
			return call(ctx)
		}
		s.setFault(nil)
		return f(change, apply)
	})
}

// TestALostClaimDoesNotRunOnARivalsClaimOfTheSameRecord which both have found released.
func (s *Shop) TestALostClaimDoesNotRunOnARivalsClaimOfTheSameRecord() {
	s.open()
	s.will(declined())
	s.refund("k", "o", 5, "declined")
	s.insteadOfClaim(func(claim store.Change, apply func(store.Change) (store.Change, error)) (store.Change, error) {
		claim.Records[0].Attempt = "a rival's"
		_, err := apply(claim)
		return store.Change{}, errors.Join(err, io.EOF)
	})
	s.refund("k", "o", 5, errors.CodeStoreUnavailable)
	s.requirePaid()
}

// TestALostClaimDoesNotRunOnceItsRecordHasMovedOn as when a sweep has found its lease over.
func (s *Shop) TestALostClaimDoesNotRunOnceItsRecordHasMovedOn() {
	s.open()
	s.insteadOfClaim(func(claim store.Change, apply func(store.Change) (store.Change, error)) (store.Change, error) {
		claim.Records[0].State = idempotency.Unknown
		_, err := apply(claim)
		return store.Change{}, errors.Join(err, io.EOF)
	})
	s.refund("k", "o", 5, errors.CodeStoreUnavailable)
	s.requirePaid()
}

// TestAClaimThatIsAnsweredAfterItsCallHasEndedRunsNothing since its lease may be over too.
func (s *Shop) TestAClaimThatIsAnsweredAfterItsCallHasEndedRunsNothing() {
	s.open()
	ctx, cancel := context.WithCancel(s.ctx)
	s.insteadOfClaim(func(claim store.Change, apply func(store.Change) (store.Change, error)) (store.Change, error) {
		defer cancel()
		return apply(claim)
	})
	s.Equal(errors.KindDependency, errors.KindOf(s.exec.Execute(ctx, bot("ada"), refundCall("k", "o", 5)).Err))
	s.NoError(s.exec.Shutdown(s.ctx))
	s.requirePaid()
}

// TestEndingATurnSaysWhatAnotherWorkerHasJustPaid after End had found the position empty.
func (s *Shop) TestEndingATurnSaysWhatAnotherWorkerHasJustPaid() {
	s.open()
	turn := calls(refundCall("", "o", 5))
	s.beforeStoreCall(2, func() { s.talk("ticket", bot("ada")).Execute(s.ctx, "1", turn) })
	s.end("1", turn, "")
	s.requirePaid(5)
}

// TestACallRunsWithTheAmendmentThatComesJustBeforeItsClaim and not with the one that it had read.
func (s *Shop) TestACallRunsWithTheAmendmentThatComesJustBeforeItsClaim() {
	s.open(tiered)
	first := s.lower(s.refund("k", "o", 300, required), 200)
	s.approve("sue", first)
	s.insteadOfClaim(func(claim store.Change, apply func(store.Change) (store.Change, error)) (store.Change, error) {
		second, err := s.exec.Amend(s.ctx, staff("max"), first.Approval, []byte(`{"cents":150}`))
		if err == nil {
			err = s.exec.Approve(s.ctx, staff("sue"), second.ID)
		}
		if err != nil {
			return store.Change{}, err
		}
		return apply(claim)
	})
	s.refund("k", "o", 300, "")
	s.requirePaid(150)
}

// TestAnAmendmentDoesNotUndoADenial at whichever of its steps that comes.
func (s *Shop) TestAnAmendmentDoesNotUndoADenial() {
	s.open(tiered)
	for step := int32(1); ; step++ {
		cents := 300 + int(step)
		asked := s.refund("", "o", cents, required)
		var denial error
		isDenied := s.beforeStoreCall(step, func() { denial = s.exec.Deny(s.ctx, staff("max"), asked.Approval, "No.") })
		_, err := s.exec.Amend(s.ctx, staff("sue"), asked.Approval, []byte(`{"cents":200}`))
		s.setFault(nil)
		if !isDenied() {
			s.NoError(err)
			s.Greater(step, int32(2))
			return
		}
		s.NoError(denial)
		s.fails(errors.CodeAlreadyDecided, err)
		s.refund("", "o", cents, errors.CodeApprovalDenied)
	}
}

// TestARetryThatSucceedsAfterItsDeadlineLeavesTheResultForTheNextInTime since its caller was told "unknown".
func (s *Shop) TestARetryThatSucceedsAfterItsDeadlineLeavesTheResultForTheNextInTime() {
	var runs atomic.Int32
	s.open(func(t *spec) {
		t.Idempotent, t.Timeout = true, time.Second
		t.Handler = func(context.Context, refund) (payout, error) {
			if runs.Add(1) == 1 {
				return payout{}, lost()
			}
			time.Sleep(2 * time.Second)
			return payout{Number: 1}, nil
		}
	})
	first := s.refund("first", "o", 5, errors.CodeOutcomeUnknown)
	s.refund("second", "o", 5, errors.CodeOutcomeUnknown)
	time.Sleep(time.Minute)
	s.Equal(first.Operation, s.refund("third", "o", 5, "").Operation)
	s.EqualValues(2, runs.Load())
}

// TestACallThatHasWaitedForItsDoubleIsNotToldThatNothingChangedInTime when it then needs confirmation.
func (s *Shop) TestACallThatHasWaitedForItsDoubleIsNotToldThatNothingChangedInTime() {
	s.open(unasked, func(t *spec) {
		t.Timeout = time.Minute
		t.Handler = func(ctx context.Context, in refund) (payout, error) {
			time.Sleep(30 * time.Second)
			return s.pay(ctx, in)
		}
	})
	same := calls(refundCall("", "o", 5))
	first := make(chan []contract.Result)
	slow := s.talk("ticket", bot("ada"))
	go func() { first <- slow.Execute(s.ctx, "1", same) }()
	time.Sleep(time.Second)

	s.open(unasked, func(t *spec) { t.Timeout = time.Second })
	s.True(s.turn("2", same, errors.CodeInProgress)[0].Waiting)
	s.want("", (<-first)[0])
	s.Equal(errors.KindUnknown, errors.KindOf(s.turn("2", same, required)[0].Err))
	s.requirePaid(5)
}

// TestADenialJustBeforeAClaimCoversThatCallToo since both are for one Identity.
func (s *Shop) TestADenialJustBeforeAClaimCoversThatCallToo() {
	s.open(tiered, byOrder)
	asked := s.want(required, s.exec.Execute(s.ctx, bot("bob"), refundCall("", "o", 300)))
	s.insteadOfClaim(func(claim store.Change, apply func(store.Change) (store.Change, error)) (store.Change, error) {
		if err := s.exec.Deny(s.ctx, staff("max"), asked.Approval, "No."); err != nil {
			return store.Change{}, err
		}
		return apply(claim)
	})
	s.refund("", "o", 5, required)
	s.requirePaid()
}

// TestARefusalThatIsNotRecordedIsNotFinalInTime since another worker would find the outcome unknown, and might run it again.
func (s *Shop) TestARefusalThatIsNotRecordedIsNotFinalInTime() {
	s.open(func(t *spec) { t.Idempotent = true })
	s.will(declined())
	s.setFault(func(ctx context.Context, _ string, argument any, call func(context.Context) (any, error)) (any, error) {
		if change, _ := argument.(store.Change); len(change.Records) > 0 && change.Records[0].State == idempotency.Released {
			return nil, io.EOF
		}
		return call(ctx)
	})
	s.True(s.turn("1", calls(refundCall("", "o", 5)), "declined")[0].Waiting)
}

// TestAPauseStopsAWriteThatReadsNothingBeforeItsClaim as one without a subject, a check or a rule does.
func (s *Shop) TestAPauseStopsAWriteThatReadsNothingBeforeItsClaim() {
	s.open()
	s.NoError(s.exec.Pause(s.ctx, contract.Caller{ID: "max", Tenant: "shop", Scopes: []string{"pause:refund"}}, "refund", "An audit."))
	s.want(errors.CodePaused, s.exec.Execute(s.ctx, bot(""), refundCall("k", "o", 5)))
	s.requirePaid()
}

// TestAnErasureDoesNotMakeAWaiterSayThatNothingRanInTime when it comes just after the operation is done.
func (s *Shop) TestAnErasureDoesNotMakeAWaiterSayThatNothingRanInTime() {
	s.open(func(t *spec) {
		t.Handler = func(ctx context.Context, in refund) (payout, error) {
			time.Sleep(2 * time.Second)
			return s.pay(ctx, in)
		}
	})
	turn := calls(refundCall("", "o", 5))
	first := make(chan []contract.Result)
	paying := s.talk("ticket", bot("ada"))
	go func() { first <- paying.Execute(s.ctx, "1", turn) }()
	time.Sleep(time.Second)

	var paid contract.Result
	s.insteadOfClaim(func(waiter store.Change, apply func(store.Change) (store.Change, error)) (store.Change, error) {
		paid = (<-first)[0]
		if err := s.exec.Erase(s.ctx, staff("max"), "ada"); err != nil {
			return store.Change{}, err
		}
		return apply(waiter)
	})
	ended := s.end("1", turn, errors.CodeKeyReused)[0]
	s.Equal(s.want("", paid).Operation, ended.Operation)
}

// losesItsAnswerSlowly makes the tool Idempotent, and has each run fail after half of its timeout of a second.
func losesItsAnswerSlowly(t *spec) {
	t.Idempotent, t.Timeout = true, time.Second
	t.Handler = func(context.Context, refund) (payout, error) {
		time.Sleep(time.Second / 2)
		return payout{}, lost()
	}
}

// TestAWorkerWhoseWaitRunsOutIsToldTheOperationInTime whichever of its store calls was slow. Its host must go on following that.
func (s *Shop) TestAWorkerWhoseWaitRunsOutIsToldTheOperationInTime() {
	s.open(losesItsAnswerSlowly)
	var codes []string
	for step := int32(2); step <= 6; step++ { // The first call reads the journal.
		for _, delay := range []time.Duration{time.Second + time.Millisecond, time.Minute} {
			name := fmt.Sprint(step, delay)
			turn := calls(refundCall("", name, 5))
			first := make(chan contract.Result)
			go func() { first <- s.talk(name, bot("ada")).Execute(s.ctx, "1", turn)[0] }()
			time.Sleep(time.Millisecond)

			s.beforeStoreCall(step, func() { time.Sleep(delay) })
			second := s.talk(name, bot("ada")).Execute(s.ctx, "1", turn)[0]
			s.setFault(nil)
			s.Equal((<-first).Operation, second.Operation, "%s: %v", name, second.Err)
			codes = append(codes, errors.CodeOf(second.Err))
		}
	}
	s.Contains(codes, errors.CodeInProgress)
}

// TestARetryWhoseWaitRunsOutIsToldTheOperationInTime although it has no time left to run that again.
func (s *Shop) TestARetryWhoseWaitRunsOutIsToldTheOperationInTime() {
	s.open(losesItsAnswerSlowly)
	first := make(chan contract.Result)
	go func() { first <- s.exec.Execute(s.ctx, bot("ada"), refundCall("k", "o", 5)) }()
	time.Sleep(time.Millisecond)

	s.beforeStoreCall(3, func() { time.Sleep(time.Second) }) // The second records the outcome, and this one looks at it.
	retry := s.refund("k", "o", 5, errors.CodeInProgress)
	s.Equal((<-first).Operation, retry.Operation)
}
