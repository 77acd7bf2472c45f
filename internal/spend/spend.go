// Package spend holds the rules for budgets. They are pure: the store keeps the
// totals, and checks each limit again under its lock when a claim is applied.
package spend

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Budgets are one Executor's.
type Budgets []budget.Budget

// Faults names what is wrong with each budget.
func (all Budgets) Faults() (faults []error) {
	for i, b := range all {
		refuse := func(wrong bool, fault string) {
			if wrong {
				faults = append(faults, fmt.Errorf("budget %q %s", b.Name, fault))
			}
		}
		isNamesake := func(other budget.Budget) bool { return other.Name == b.Name }
		lacksWindow := b.Window == 0 && b.Per != budget.PerConversation
		refuse(b.Name == "", "needs a Name")
		refuse(slices.ContainsFunc(all[:i], isNamesake), "is given twice")
		refuse(b.Per < budget.PerTenant || b.Per > budget.PerConversation, "needs Per: PerTenant, PerCaller, PerSubject or PerConversation")
		refuse(b.Limit < 0, "has a negative Limit")
		refuse(b.Window < 0 || b.Window > store.Never || lacksWindow, "needs a Window that is positive, and under 200 years")
		refuse(b.Over != 0 && b.Over != sideeffect.Confirmation && b.Over != sideeffect.Approval, "must have Confirmation or Approval as Over, or zero to refuse")
	}
	return faults
}

// MayAsk reports whether passing one of the budgets asks for consent.
func (all Budgets) MayAsk() bool {
	return slices.ContainsFunc(all, func(b budget.Budget) bool { return b.Over != 0 && !b.LogOnly })
}

// MayLog reports whether one of the budgets is LogOnly.
func (all Budgets) MayLog() bool {
	return slices.ContainsFunc(all, func(b budget.Budget) bool { return b.LogOnly })
}

// Payer is whose totals a call is charged to.
type Payer struct {
	Caller contract.Caller
	// Conversation is the digest of the outermost conversation, or empty.
	Conversation string
	// formerConversation is the digest that format 2 gave it.
	formerConversation string
}

// PayerOf returns the payer for a call whose outermost conversation is root, which may be zero.
func PayerOf(caller contract.Caller, root store.Waiter) Payer {
	return Payer{Caller: caller, Conversation: root.Key(caller.Subject), formerConversation: digest.FormerConversation(root.CallerID, root.Conversation)}
}

// Reservation is what a call takes from one budget.
type Reservation struct {
	Budget budget.Budget
	Amount store.Amount
	// FormerKey, unless it is empty, leads to a total of format 2 that still counts against the budget. FormerSpent is that total.
	FormerKey   string
	FormerSpent int64
	// Objection says why a LogOnly budget would have stopped the call. If the charge cannot be counted at all, Amount is zero.
	Objection string
}

// Account returns a reservation of nothing from the payer's total of the named budget. With a refusal, it has only the budget.
func (all Budgets) Account(name string, payer Payer) (Reservation, *errors.Error) {
	i := slices.IndexFunc(all, func(b budget.Budget) bool { return b.Name == name })
	if i < 0 {
		return Reservation{}, InvalidCharge("There is no budget %q.", safetext.Name(name))
	}
	b := all[i]
	var who string
	switch b.Per {
	case budget.PerTenant:
		who = "all"
	case budget.PerCaller:
		who = payer.Caller.ID
	case budget.PerSubject:
		who = payer.Caller.Subject
	case budget.PerConversation:
		who = payer.Conversation
	}
	if who == "" {
		refusal := InvalidCharge("The budget %q is per %s, and this call has none. The host program must supply it.", b.Name, b.Per)
		refusal.Next = errors.NextStop
		return Reservation{Budget: b}, refusal
	}
	key := func(who string) string { return digest.Of("budget", payer.Caller.Tenant, b.Name, b.Per.String(), who) }
	account := Reservation{Budget: b, Amount: store.Amount{Key: key(who), Window: b.Window}}
	if b.Per == budget.PerConversation && payer.formerConversation != "" {
		account.FormerKey = key(payer.formerConversation)
	}
	return account, nil
}

// Reserve returns one reservation for each budget that the charges take something from.
func (all Budgets) Reserve(charges []budget.Charge, payer Payer) ([]Reservation, *errors.Error) {
	var reservations []Reservation
	for _, charge := range charges {
		i := slices.IndexFunc(reservations, func(r Reservation) bool { return r.Budget.Name == charge.Budget })
		var refusal *errors.Error
		if i < 0 {
			var account Reservation
			account, refusal = all.Account(charge.Budget, payer)
			i = len(reservations)
			reservations = append(reservations, account)
		}
		r := &reservations[i]
		if refusal == nil {
			refusal = r.add(charge.Amount)
		}
		if refusal != nil && !r.Budget.LogOnly {
			return nil, refusal
		}
		if refusal != nil {
			*r = r.uncounted(refusal.Message)
		}
	}
	return slices.DeleteFunc(reservations, func(r Reservation) bool { return r.Amount.Value == 0 && r.Objection == "" }), nil
}

// add adds to what the reservation takes, unless it cannot be counted.
func (r *Reservation) add(amount int64) *errors.Error {
	if amount < 0 || amount > math.MaxInt64-r.Amount.Value {
		return InvalidCharge("The charge to the budget %q is negative or too large.", r.Budget.Name)
	}
	if r.Objection == "" {
		r.Amount.Value += amount
	}
	return nil
}

// InvalidCharge refuses a call whose cost cannot be worked out.
func InvalidCharge(format string, args ...any) *errors.Error {
	refusal := errors.Validation(errors.CodeInvalidCharge, fmt.Sprintf(format, args...))
	refusal.Next = errors.NextDoNotRetry
	return refusal
}

// Charge returns the reservation as a charge for an operation, held to the budget's limit.
func (r Reservation) Charge(operation string) store.Charge {
	return store.Charge{Amount: r.Amount, Operation: operation, Limit: max(r.Budget.Limit-r.FormerSpent, 0)}
}

// Left returns what remains of the budget at that total.
func (r Reservation) Left(q store.Quote) int64 { return max(r.Charge("").Limit-q.Spent, 0) }

// Judge returns the consent that the reservation needs at that total, or why the call is refused.
func (r Reservation) Judge(q store.Quote) (consent.Need, *errors.Error) {
	b, amount := r.Budget, r.Amount.Value
	switch {
	case r.Charge("").Fits(q.Spent):
		return consent.Need{}, nil
	case b.Over == 0:
		return consent.Need{}, r.overBudget(q)
	case amount > math.MaxInt64-q.Spent:
		return consent.Need{}, errors.Validation(errors.CodeInvalidCharge, fmt.Sprintf("The total of the budget %q would overflow. Nothing ran.", b.Name))
	}
	text := fmt.Sprintf("It takes %d from the budget %q, which has %d of %d left.", amount, b.Name, r.Left(q), b.Limit)
	return consent.BudgetNeed(b.Name, b.Over, text), nil
}

func (r Reservation) overBudget(q store.Quote) *errors.Error {
	b := r.Budget
	refusal := errors.Business(errors.CodeOverBudget,
		fmt.Sprintf("This call needs %d from the budget %q, which has %d of %d left. Nothing ran. ", r.Amount.Value, b.Name, r.Left(q), b.Limit))
	if q.RoomIn <= 0 || b.Window == 0 {
		refusal.Message += "There will be no room for it."
		return refusal
	}
	refusal.RetryAfter, refusal.Next = q.RoomIn, errors.NextRetryLater
	refusal.Message += fmt.Sprintf("There will be room in %s.", (q.RoomIn + time.Second - 1).Truncate(time.Second))
	return refusal
}

// Charges returns the reservations for a claim. approved is the request that the claim
// spends, or nil. A budget that its approvers agreed to pass has no limit for this call, and nor has a LogOnly one.
func Charges(reservations []Reservation, operation string, approved *store.Request) (charges []store.Charge) {
	for _, r := range counted(reservations) {
		charge := r.Charge(operation)
		if r.Budget.LogOnly || r.Budget.Over != 0 && consent.ShowedBudget(approved, r.Budget.Name) {
			charge.Limit = math.MaxInt64
		}
		charges = append(charges, charge)
	}
	return charges
}

// Lapsed returns those of the reservations that must be made again for a rerun of r, because its charge has left the budget's window.
func Lapsed(reservations []Reservation, r store.Record) []Reservation {
	return slices.DeleteFunc(reservations, func(reservation Reservation) bool {
		i := slices.IndexFunc(r.Charges, func(amount store.Amount) bool { return amount.Key == reservation.Amount.Key })
		if i < 0 || r.Charges[i].Window == 0 {
			return true
		}
		return r.AsOf.Before(chargedAt(r.Charges[i], r).Add(r.Charges[i].Window))
	})
}

func chargedAt(amount store.Amount, r store.Record) time.Time {
	return cmp.Or(amount.At, r.Began, r.Since)
}

// Noted returns the charges that a record holds after a claim with the reservations. earlier is the record as it was, if the claim runs it again.
func Noted(reservations []Reservation, earlier *store.Record) (amounts []store.Amount) {
	var now time.Time
	if earlier != nil {
		now = earlier.AsOf
		for _, amount := range earlier.Charges {
			if !slices.ContainsFunc(reservations, func(r Reservation) bool { return r.Amount.Key == amount.Key }) {
				amount.At = chargedAt(amount, *earlier)
				amounts = append(amounts, amount)
			}
		}
	}
	for _, r := range counted(reservations) {
		r.Amount.At = now
		amounts = append(amounts, r.Amount)
	}
	return amounts
}

// Settled gives back the charges of an operation that is released, and makes them again if it then proves done.
func Settled(old, next store.Record) (charges []store.Charge) {
	isReturned := next.State == idempotency.Released
	isProved := old.State == idempotency.Released && next.State == idempotency.Done
	if !isReturned && !isProved {
		return nil
	}
	for _, amount := range next.Charges {
		charges = append(charges, store.Charge{Amount: amount, Operation: next.ID, Return: isReturned, IsFact: isProved})
	}
	return charges
}
