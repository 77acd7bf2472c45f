package lifecycle

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"testing/synctest"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// turn executes a turn of Ada's conversation as a new process would, and wants these codes.
func (s *Shop) turn(name string, calls []contract.Call, codes ...string) []contract.Result {
	s.t.Helper()
	talk, err := s.exec.Conversation("ticket", bot("ada"))
	s.NoError(err)
	results := talk.Execute(s.ctx, name, calls)
	for i, code := range codes {
		s.want(code, results[i])
	}
	return results
}

func calls(all ...contract.Call) []contract.Call { return all }

// readies counts the conversation's events "ready".
func (s *Shop) readies() (n int) {
	s.t.Helper()
	for _, e := range s.events(history.Query{Conversation: "ticket"}) {
		if e.Kind == history.Ready {
			s.Equal("bot", e.CallerID)
			n++
		}
	}
	return n
}

// TestEveryEndOfAWaitWakesItsConversation ends one in each way.
func (s *Shop) TestEveryEndOfAWaitWakesItsConversation() {
	s.open(tiered, byOrder)
	for i, c := range []struct {
		code string
		end  func(order string, asked contract.Result)
	}{
		{"", func(_ string, asked contract.Result) { s.approve("max", asked) }},
		{"", func(_ string, asked contract.Result) { s.approve("max", s.lower(asked, 10)) }},
		{errors.CodeApprovalDenied, func(_ string, asked contract.Result) { s.NoError(s.exec.Deny(s.ctx, staff("max"), asked.Approval, "")) }},
		{errors.CodeApprovalWithdrawn, func(_ string, asked contract.Result) { s.NoError(s.exec.Withdraw(s.ctx, bot("ada"), asked.Approval)) }},
		{errors.CodeApprovalReplaced, func(order string, _ contract.Result) { s.refund("", order, 200, required) }},
		{errors.CodeKeyReused, func(order string, _ contract.Result) { s.refund("", order, 1, "") }},
		{errors.CodeApprovalWithdrawn, func(string, contract.Result) { s.NoError(s.exec.Erase(s.ctx, staff("max"), "ada")) }},
	} {
		order := fmt.Sprint(i)
		turn := calls(refundCall("", order, 300))
		s.turn(order, turn, required)
		asked := s.turn(order, turn, required)[0]
		s.Equal(i, s.readies())
		awaited := make(chan error, 1)
		go func() { awaited <- s.exec.Await(s.ctx, bot("ada"), asked) }()
		c.end(order, asked)
		s.Equal(i+1, s.readies())
		if err := <-awaited; i < 6 { // An erased request is unknown to a late Await.
			s.NoError(err)
		}
		s.False(contract.AnyWaiting(s.turn(order, turn, c.code)))
	}
}

// TestAWaitThatExpiresEndsInTime for its key, and a new key asks again.
func (s *Shop) TestAWaitThatExpiresEndsInTime() {
	s.open(tiered, byOrder)
	turn, began := calls(refundCall("", "o", 300)), time.Now()
	asked := s.turn("1", turn, required)[0]
	s.Error(s.exec.Await(s.ctx, bot("bob"), asked))
	s.NoError(s.exec.Await(s.ctx, bot("ada"), asked))
	s.GreaterOrEqual(time.Since(began), day)
	s.sweep()
	s.Equal(1, s.readies())
	s.turn("1", turn, errors.CodeApprovalExpired)
	s.turn("2", turn, required)
}

// TestWritesAfterAnAmendedOneAreSkipped in every execution.
func (s *Shop) TestWritesAfterAnAmendedOneAreSkipped() {
	s.open(tiered)
	turn := calls(refundCall("", "before", 1), refundCall("", "o", 300), refundCall("", "after", 3))
	s.approve("max", s.lower(s.turn("1", turn, "", required, errors.CodeSkipped)[1], 40))
	for range 2 {
		s.turn("1", turn, "", "", errors.CodeSkipped)
	}
	s.approve("max", s.turn("2", turn, "", required, errors.CodeSkipped)[1])
	s.turn("2", turn, "", "", "")
	s.requirePaid(1, 40, 1, 300, 3)
}

// TestATurnThatHasWaitedKeepsItsFirstAnswer though the failure would pass now.
func (s *Shop) TestATurnThatHasWaitedKeepsItsFirstAnswer() {
	s.open(tiered)
	turn := calls(refundCall("", "o", 300))
	s.approve("max", s.turn("1", turn, required)[0])
	s.will(declined())
	first := s.turn("1", turn, "declined")[0]
	s.Equal(first.Text(), s.turn("1", turn, "declined")[0].Text())
	s.requirePaid()
	s.turn("2", turn, "")

	s.will(declined())
	turn = calls(refundCall("", "never waits", 1))
	s.turn("3", turn, "declined")
	s.turn("3", turn, "declined")
}

// TestWorkersOfOneTurnAgree has six execute it at once, with a Check that fails now and then.
func (s *Shop) TestWorkersOfOneTurnAgree() {
	var checks atomic.Int32
	s.open(tiered, func(t *spec) {
		t.Check = func(_ context.Context, in refund) error {
			return map[bool]error{true: declined()}[in.Cents == 1 && checks.Add(1)%3 == 0]
		}
	})
	for round := range 12 {
		name, before := fmt.Sprint(round), len(s.payouts())
		turn := calls(refundCall("", name, 300), refundCall("", name, 1))
		s.approve("max", s.turn(name, turn, required)[0])
		var workers sync.WaitGroup
		var codes [6]string
		for i := range codes {
			workers.Go(func() { codes[i] = errors.CodeOf(s.turn(name, turn)[1].Err) })
		}
		workers.Wait()
		s.Len(slices.Compact(codes[:]), 1, "%q", codes)
		s.Equal(map[string]int{"": 2, "declined": 1}[codes[0]], len(s.payouts())-before)
	}
}

// TestAWorkersOwnTroubleIsNoAnswerInTime cancels one, and takes the store from another.
func (s *Shop) TestAWorkersOwnTroubleIsNoAnswerInTime() {
	s.open(tiered)
	turn := calls(refundCall("", "o", 300))
	s.approve("max", s.turn("1", turn, required)[0])
	talk, err := s.exec.Conversation("ticket", bot("ada"))
	s.NoError(err)
	cancelled, cancel := context.WithCancel(s.ctx)
	cancel()
	s.True(s.want(errors.CodeCancelled, talk.Execute(cancelled, "1", turn)[0]).Waiting)
	s.True(s.want(errors.CodeCancelled, talk.Execute(cancelled, "never waited", turn)[0]).Waiting)

	s.setFault(func(context.Context, string, any, func(context.Context) (any, error)) (any, error) {
		return nil, io.EOF
	})
	s.True(s.turn("1", turn, errors.CodeStoreUnavailable)[0].Waiting)
	time.Sleep(time.Minute)
	s.setFault(nil)
	time.Sleep(time.Minute)
	s.Equal(4, s.readies())
	s.turn("1", turn, "")
}

// TestAWaitingTurnKeepsItsRecordsInTime waits for three weeks.
func (s *Shop) TestAWaitingTurnKeepsItsRecordsInTime() {
	s.config.ApprovalTTL = 30 * day
	s.open(tiered)
	turn := calls(refundCall("", "before", 1), refundCall("", "o", 300))
	results := s.turn("1", turn, "", required)
	time.Sleep(10 * day)
	s.pass(11)
	s.approve("max", results[1])
	s.pass(6)
	s.True(s.turn("1", turn, "", "")[0].Replayed)
	s.pass(8)
	s.want(errors.CodeUnknownOperation, s.exec.Reconcile(s.ctx, bot("ada"), results[0].Operation))
}

// TestAReadsApprovalStaysWithItsKey so that a turn with two can finish.
func (s *Shop) TestAReadsApprovalStaysWithItsKey() {
	s.open(tiered, func(t *spec) { t.Effect = sideeffect.ReadOnly })
	turn := calls(refundCall("", "a", 60), refundCall("", "b", 70))
	asked := s.turn("1", turn, required, required)
	s.approve("max", s.lower(asked[0], 55))
	s.turn("1", turn, "", required)
	s.approve("max", asked[1])
	s.JSONEq(`{"cents":55}`, string(s.turn("1", turn, "", "")[0].Amended))
	s.turn("2", turn, required, required)
}

// TestACallThatFindsItsOperationRunningWaitsInTime for a handler that ignores its deadline.
func (s *Shop) TestACallThatFindsItsOperationRunningWaitsInTime() {
	s.open(func(t *spec) {
		t.Timeout, t.Handler = time.Hour, func(ctx context.Context, in refund) (payout, error) { time.Sleep(time.Minute); return s.pay(ctx, in) }
	})
	turn := calls(refundCall("k", "o", 1))
	go s.exec.Execute(s.ctx, bot("ada"), turn[0])
	synctest.Wait()
	s.open(func(t *spec) { t.Timeout = time.Second })
	waiting := s.turn("1", turn, errors.CodeInProgress)[0]
	s.True(waiting.Waiting)
	s.Zero(s.readies())
	s.NoError(s.exec.Await(s.ctx, bot("ada"), waiting))
	s.Equal(1, s.readies())
	s.True(s.turn("1", turn, "")[0].Replayed)
}
