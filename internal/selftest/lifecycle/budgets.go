package lifecycle

import (
	"context"
	"fmt"
	"io"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// daily gives each customer a budget of 100, which the tool charges.
func (s *Shop) daily(over sideeffect.Consent) func(*spec) {
	s.config.Budgets = []budget.Budget{{Name: "daily", Per: budget.PerSubject, Limit: 100, Window: day, Over: over}}
	return func(t *spec) {
		t.Charges = func(in refund) []budget.Charge { return []budget.Charge{{Budget: "daily", Amount: int64(in.Cents)}} }
	}
}

func (s *Shop) requireLeft(want int64) {
	s.t.Helper()
	left, err := s.exec.Remaining(s.ctx, bot("ada"), "daily")
	s.NoError(err)
	s.Equal(want, left)
}

// TestNoCrowdPassesABudget sends thirty calls at once.
func (s *Shop) TestNoCrowdPassesABudget() {
	s.open(s.daily(0))
	var crowd sync.WaitGroup
	for i := range 30 {
		crowd.Go(func() {
			r := s.exec.Execute(s.ctx, bot("ada"), refundCall("", fmt.Sprint(i), 30))
			assert.Contains(s.t, []string{"", errors.CodeOverBudget}, errors.CodeOf(r.Err))
		})
	}
	crowd.Wait()
	s.requirePaid(30, 30, 30)
	s.requireLeft(10)
	refused := errors.EnvelopeOf(s.refund("", "o", 11, errors.CodeOverBudget).Err)
	s.Contains(refused.Message, "10 of 100 left")
	s.InDelta(day.Seconds(), refused.RetryAfter, 600)
	s.Contains(s.refund("", "o", 101, errors.CodeOverBudget).Text(), "no room")
	s.want("", s.exec.Execute(s.ctx, bot("bob"), refundCall("", "o", 100)))
}

// TestAChargeFollowsItsOperation through each state.
func (s *Shop) TestAChargeFollowsItsOperation() {
	s.open(s.daily(0), s.undone, func(t *spec) { t.Idempotent = true })
	s.will(declined(), lost(), lost(), nil, nil, lost())
	s.refund("a", "a", 60, "declined")
	s.requireLeft(100)
	s.refund("a", "a", 60, errors.CodeOutcomeUnknown)
	s.refund("a", "a", 60, errors.CodeOutcomeUnknown)
	made := s.refund("a", "a", 60, "")
	s.True(s.refund("a", "a", 60, "").Replayed)
	s.want("", s.exec.Undo(s.ctx, staff("max"), made.Operation))
	s.requireLeft(40)

	s.refund("b", "b", 40, errors.CodeOutcomeUnknown)
	s.requireLeft(0)
	r := all(s, s.exec.UnsettledAfter(s.ctx, staff("max"), ""))[0]
	s.NoError(s.exec.Resolve(s.ctx, staff("max"), r.ID, toolcontract.Resolution{Outcome: idempotency.Released, Attempt: r.Attempt}))
	s.NoError(s.exec.Erase(s.ctx, staff("max"), "ada"))
	s.requireLeft(40)
}

// TestAReleasedOperationThatProvesDoneIsChargedAgainInTime by its late handler.
func (s *Shop) TestAReleasedOperationThatProvesDoneIsChargedAgainInTime() {
	s.open(s.daily(0), func(t *spec) {
		t.Handler = func(ctx context.Context, in refund) (payout, error) { time.Sleep(time.Hour); return s.pay(ctx, in) }
	})
	s.refund("k", "o", 60, errors.CodeOutcomeUnknown)
	s.open(s.daily(0))
	r := all(s, s.exec.UnsettledAfter(s.ctx, staff("max"), ""))[0]
	s.NoError(s.exec.Resolve(s.ctx, staff("max"), r.ID, toolcontract.Resolution{Outcome: idempotency.Released, Attempt: r.Attempt}))
	s.refund("k2", "p", 70, "")
	time.Sleep(time.Hour)
	s.requireLeft(0)
}

// TestTheWindowSlidesInTime and charges outlive their records.
func (s *Shop) TestTheWindowSlidesInTime() {
	s.config.Retention = time.Minute
	s.open(s.daily(0))
	s.refund("", "a", 30, "")
	time.Sleep(time.Hour)
	s.refund("", "b", 70, "")
	time.Sleep(time.Hour)
	s.sweep()
	s.Contains(s.refund("", "c", 30, errors.CodeOverBudget).Text(), "room in 22h0m0s")
	s.Contains(s.refund("", "c", 31, errors.CodeOverBudget).Text(), "room in 23h0m0s")
	time.Sleep(22 * time.Hour)
	s.requireLeft(30)
}

// TestACallPastTheLimitAsksAndCounts and no grant answers for it.
func (s *Shop) TestACallPastTheLimitAsksAndCounts() {
	s.open(tiered, grantable, s.daily(sideeffect.Approval))
	s.grant(s.refund("a", "a", 60, required), 5)
	s.refund("b", "b", 60, "")
	asked := s.refund("c", "c", 60, required)
	s.Contains(s.request(asked.Approval).Causes[1], `"daily", which has 40 of 100 left`)
	again := s.refund("a", "a", 60, required) // Its approval was not shown this cause.
	s.refund("d", "d", 5, "")
	s.approve("max", asked)
	s.refund("c", "c", 60, "") // The total has changed, which is no new cause.
	s.Equal(again.Approval, s.refund("a", "a", 60, required).Approval)
	s.refund("e", "e", 1, required)
	s.requirePaid(60, 5, 60)
}

// TestAChargeThatMakesNoSenseRunsNothing tries each.
func (s *Shop) TestAChargeThatMakesNoSenseRunsNothing() {
	s.config.Budgets = []budget.Budget{{Name: "daily", Per: budget.PerSubject, Limit: math.MaxInt64, Window: day}, {Name: "talk", Per: budget.PerConversation, Limit: 1}}
	charging := func(charges ...budget.Charge) {
		s.open(func(t *spec) { t.Charges = func(refund) []budget.Charge { return charges } })
	}
	for _, charges := range [][]budget.Charge{
		{{Budget: "weekly", Amount: 1}}, {{Budget: "daily", Amount: -1}}, {{Budget: "talk", Amount: 1}},
		{{Budget: "daily", Amount: math.MaxInt64}, {Budget: "daily", Amount: 1}},
	} {
		charging(charges...)
		s.refund("", "o", 1, errors.CodeInvalidCharge)
	}
	charging(budget.Charge{Budget: "daily", Amount: math.MaxInt64})
	s.want(errors.CodeInvalidCharge, s.exec.Execute(s.ctx, bot(""), refundCall("", "o", 1)))
	s.refund("", "o", 1, "")
	s.refund("", "p", 1, errors.CodeOverBudget)
}

// TestAChildsReadsAreChargedToTheOutermostConversation whose budget lasts for its whole life.
func (s *Shop) TestAChildsReadsAreChargedToTheOutermostConversation() {
	turn := s.delegating(nil, refundCall("", "a", 1), refundCall("", "b", 1))
	s.config.Budgets = []budget.Budget{{Name: "searches", Per: budget.PerConversation, Limit: 3}}
	s.open(func(t *spec) {
		t.Effect, t.Charges = sideeffect.ReadOnly, func(refund) []budget.Charge { return []budget.Charge{{Budget: "searches", Amount: 1}} }
	})
	s.turn("1", turn, "")
	s.turn("2", turn, "")
	s.turn("3", calls(refundCall("", "c", 1)), errors.CodeOverBudget)
	s.requirePaid(1, 1, 1)
}

// TestOppositeOrdersOfChargingDoNotDeadlock has two tools share two budgets.
func (s *Shop) TestOppositeOrdersOfChargingDoNotDeadlock() {
	s.config.Budgets = []budget.Budget{{Name: "a", Per: budget.PerTenant, Limit: 1000, Window: day}, {Name: "b", Per: budget.PerCaller, Limit: 1000, Window: day}}
	charging := func(first, second string) func(refund) []budget.Charge {
		return func(refund) []budget.Charge {
			return []budget.Charge{{Budget: first, Amount: 1}, {Budget: second, Amount: 1}}
		}
	}
	s.config.Tools = []*contract.Tool{contract.MustNew(spec{Name: "credit", Effect: sideeffect.Reversible, Recovery: "-", Handler: s.pay, Charges: charging("b", "a")})}
	s.open(func(t *spec) { t.Charges = charging("a", "b") })
	var crowd sync.WaitGroup
	for worker := range 8 {
		crowd.Go(func() {
			for i := range 20 {
				call := refundCall("", fmt.Sprint(worker, " ", i), 1)
				call.Name = []string{"refund", "credit"}[worker%2]
				assert.NoError(s.t, s.exec.Execute(s.ctx, bot("ada"), call).Err)
			}
		})
	}
	crowd.Wait()
	for _, name := range []string{"a", "b"} {
		left, err := s.exec.Remaining(s.ctx, bot("ada"), name)
		s.NoError(err)
		s.EqualValues(840, left)
	}
}

// TestAnOperationThatStartsAgainAfterARefusalIsChargedAgain since its first charge was given back.
func (s *Shop) TestAnOperationThatStartsAgainAfterARefusalIsChargedAgain() {
	s.open(s.daily(0))
	s.will(declined())
	s.refund("k", "o", 60, "declined")
	s.refund("k", "o", 60, "")
	s.requireLeft(40)
}

// TestNothingRunsWhileATotalCannotBeRead whether that is today's or the one that format 2 kept.
func (s *Shop) TestNothingRunsWhileATotalCannotBeRead() {
	charging := s.daily(0)
	s.config.Budgets[0].Per = budget.PerConversation
	s.open(charging)
	for failing := range int32(2) {
		var quotes atomic.Int32
		s.setFault(func(ctx context.Context, method string, _ any, call func(context.Context) (any, error)) (any, error) {
			if method == "Quote" && quotes.Add(1) == failing+1 {
				return nil, io.EOF
			}
			return call(ctx)
		})
		s.turn("1", calls(refundCall("", "o", 5)), errors.CodeStoreUnavailable)
	}
	s.requirePaid()
}
