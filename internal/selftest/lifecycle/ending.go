package lifecycle

import (
	"context"
	"io"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
)

// end gives up on a turn of Ada's conversation as a new process would, and wants these codes.
func (s *Shop) end(name string, calls []contract.Call, codes ...string) []contract.Result {
	s.t.Helper()
	results := s.talk("ticket", bot("ada")).End(s.ctx, name, calls)
	for i, code := range codes {
		s.want(code, results[i])
	}
	return results
}

// TestEndAnswersWhatHasNotBegun and leaves its request to a later turn.
func (s *Shop) TestEndAnswersWhatHasNotBegun() {
	reads := s.withLookup()
	s.open(tiered)
	turn := calls(callOf("lookup", "a"), refundCall("", "o", 1), refundCall("", "p", 300), callOf("lookup", "b"))
	asked := s.turn("1", turn, "", "", required)[2]
	codes := []string{"", "", errors.CodeNotRun, errors.CodeNotRun}
	for range 2 {
		results := s.end("1", turn, codes...)
		s.False(contract.AnyWaiting(results))
		s.Equal(asked.Approval, results[2].Approval)
	}
	s.Equal([]string{asked.Approval}, s.pending())

	s.approve("max", asked)
	s.Equal(1, s.readies())
	s.turn("1", turn, codes...)
	s.requirePaid(1)
	s.EqualValues(1, reads.Load())
	s.turn("2", turn[2:3], "")
	s.requirePaid(1, 300)
}

// TestATurnThatWasEndedFirstNeverRuns though a worker comes late.
func (s *Shop) TestATurnThatWasEndedFirstNeverRuns() {
	s.open()
	turn := calls(refundCall("", "o", 1))
	s.end("1", turn, errors.CodeNotRun)
	s.turn("1", turn, errors.CodeNotRun)
	s.requirePaid()
}

// TestEndStopsAWorkerThatHasNotClaimedYet by ending the turn from inside its Check.
func (s *Shop) TestEndStopsAWorkerThatHasNotClaimedYet() {
	turn := calls(refundCall("", "o", 1))
	var ended []contract.Result
	s.open(func(t *spec) {
		t.Check = func(context.Context, refund) error {
			ended = s.end("1", turn)
			return nil
		}
	})
	s.turn("1", turn, errors.CodeNotRun)
	s.want(errors.CodeNotRun, ended[0])
	s.requirePaid()
}

// TestEndReportsARunningCall which goes on, and wakes the conversation when it is done.
func (s *Shop) TestEndReportsARunningCall() {
	turn := calls(refundCall("", "o", 1), refundCall("", "p", 2))
	var ended []contract.Result
	s.open(func(t *spec) {
		t.Handler = func(ctx context.Context, in refund) (payout, error) {
			ended = s.end("1", turn)
			return s.pay(ctx, in)
		}
	})
	s.turn("1", turn, "", errors.CodeNotRun)
	s.True(s.want(errors.CodeInProgress, ended[0]).Waiting)
	s.want(errors.CodeNotRun, ended[1])
	s.Equal(1, s.readies())
	s.end("1", turn, "", errors.CodeNotRun)
	s.requirePaid(1)
}

// TestEndRunsNothingForAnUnsettledCall though its tool could be run again or asked.
func (s *Shop) TestEndRunsNothingForAnUnsettledCall() {
	s.open(s.reconciled, func(t *spec) { t.Idempotent = true })
	for code, ending := range map[string]error{errors.CodeOutcomeUnknown: lost(), errors.CodeUnderway: contract.ErrUnderway} {
		turn := calls(refundCall("", code, 1))
		s.will(ending)
		s.turn(code, turn, code)
		s.end(code, turn, code)
		before := s.readies()
		s.sweep()
		s.Equal(before+1, s.readies())
		s.end(code, turn, "")
	}
	s.requirePaid(1, 1)
}

// TestEndFindsAnOperationByTheHostsKey though it was made outside the turn.
func (s *Shop) TestEndFindsAnOperationByTheHostsKey() {
	s.open()
	made := s.refund("k", "o", 1, "")
	s.Equal(made.Operation, s.end("1", calls(refundCall("k", "o", 1)), "")[0].Operation)
}

// TestEndOfATurnWithoutANameCannotSayThatNothingRan of a write.
func (s *Shop) TestEndOfATurnWithoutANameCannotSayThatNothingRan() {
	s.withLookup()
	s.open()
	s.end("", calls(callOf("lookup", "a"), refundCall("k", "o", 1)), errors.CodeNotRun, errors.CodeOutcomeUnknown)
}

// TestEndThatCannotReachTheStoreEndsNothingInTime and says so.
func (s *Shop) TestEndThatCannotReachTheStoreEndsNothingInTime() {
	s.open(tiered)
	turn := calls(refundCall("", "o", 300))
	asked := s.turn("1", turn, required)[0]
	s.setFault(func(ctx context.Context, method string, _ any, call func(context.Context) (any, error)) (any, error) {
		if method == "Apply" {
			return nil, io.EOF
		}
		return call(ctx)
	})
	failed := s.end("1", turn, errors.CodeStoreUnavailable)[0]
	s.True(failed.Waiting)
	s.Positive(errors.EnvelopeOf(failed.Err).RetryAfter)
	s.setFault(nil)
	time.Sleep(time.Minute)
	s.approve("max", asked)
	s.turn("1", turn, "")
}
