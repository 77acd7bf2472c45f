package operation

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Reservation is what a call takes from one budget.
type Reservation struct {
	Budget budget.Budget
	Charge store.Amount
}

func (r Reservation) charge(operation string) store.Charge {
	return store.Charge{Amount: r.Charge, Operation: operation, Limit: r.Budget.Limit}
}

// BudgetKey digests a budget and those who share it. It fails if the caller lacks what the budget goes by.
func BudgetKey(b budget.Budget, caller contract.Caller, conversationKey string) (string, *errors.Error) {
	who := map[budget.Per]string{
		budget.PerTenant: "all", budget.PerCaller: caller.ID, budget.PerSubject: caller.Subject, budget.PerConversation: conversationKey,
	}[b.Per]
	if who == "" {
		return "", run.WithNext(errors.Validation(errors.CodeInvalidCharge,
			fmt.Sprintf("The budget %q is per %s, and this call has none. The host program must supply it.", b.Name, b.Per)), errors.NextStop)
	}
	return digest("budget", caller.Tenant, b.Name, b.Per.String(), who), nil
}

// ConversationKey digests a conversation, whose id is unique only among its caller's.
func ConversationKey(root store.Waiter) string {
	if root.Conversation == "" {
		return ""
	}
	return digest("conversation", root.CallerID, root.Conversation)
}

// Remaining returns what is left under a budget's key.
func (l *Ledger) Remaining(ctx context.Context, b budget.Budget, key string) (int64, error) {
	q, err := awaitLimited(ctx, l.Backend.Quote, store.Charge{Amount: store.Amount{Key: key}, Limit: math.MaxInt64})
	return max(b.Limit-q.Spent, 0), err
}

// checkBudgets looks at each budget before anyone is asked. It decides nothing
// for good: the claim checks the limits again, under their locks.
func (c *Call) checkBudgets() (need Need, refusal *errors.Error) {
	if c.reservations, refusal = c.Stages.Charges(); refusal != nil {
		return need, refusal
	}
	for _, r := range c.reservations {
		b, charge := r.Budget, r.charge("")
		q, err := c.Ledger.Backend.Quote(c.storeContext(), charge)
		left := max(b.Limit-q.Spent, 0)
		switch {
		case err != nil:
			return need, c.storeFailure(err)
		case charge.Fits(q.Spent):
		case b.Over == 0:
			return need, overBudget(b, charge.Value, left, q.RoomIn)
		case charge.Value > math.MaxInt64-q.Spent:
			return need, errors.Validation(errors.CodeInvalidCharge, fmt.Sprintf("The total of the budget %q would overflow. Nothing ran.", b.Name))
		default:
			need = need.And(Need{Consent: b.Over, Causes: []Cause{{budgetCause + b.Name,
				fmt.Sprintf("It takes %d from the budget %q, which has %d of %d left.", charge.Value, b.Name, left, b.Limit)}}})
		}
	}
	return need, nil
}

func overBudget(b budget.Budget, amount, left int64, roomIn time.Duration) *errors.Error {
	err := errors.Business(errors.CodeOverBudget, fmt.Sprintf("This call needs %d from the budget %q, which has %d of %d left. Nothing ran. ", amount, b.Name, left, b.Limit))
	if roomIn <= 0 || b.Window == 0 {
		err.Message += "There will be no room for it."
		return err
	}
	err.RetryAfter, err.Next = roomIn, errors.NextRetryLater
	err.Message += fmt.Sprintf("There will be room in %s.", (roomIn + time.Second - 1).Truncate(time.Second))
	return err
}

// charges returns the call's reservations for its claim. One that was approved past its limit has none.
func (c *Call) charges(operation string, given *store.Request) (charges []store.Charge) {
	for _, r := range c.reservations {
		charge := r.charge(operation)
		if given != nil && r.Budget.Over != 0 && slices.Contains(given.CauseKeys, budgetCause+r.Budget.Name) {
			charge.Limit = math.MaxInt64
		}
		charges = append(charges, charge)
	}
	return charges
}

// settledCharges gives back the charges of an operation that is released, and makes them again if it then proves done.
func settledCharges(old, next store.Record) (charges []store.Charge) {
	returned, proved := next.State == idempotency.Released, old.State == idempotency.Released && next.State == idempotency.Done
	if returned || proved {
		for _, charge := range next.Charges {
			charges = append(charges, store.Charge{Amount: charge, Operation: next.ID, Return: returned, IsFact: proved})
		}
	}
	return charges
}
