package toolcontract

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Remaining returns what is left of a budget for this caller: of its tenant's, its
// own or its subject's, as the budget's Per says. A budget per conversation is
// read inside a handler, with the handler's context.
func (e *Executor) Remaining(ctx context.Context, caller contract.Caller, budget string) (int64, error) {
	b, refusal := e.findBudget(budget)
	if refusal != nil {
		return 0, refusal
	}
	key, refusal := operation.BudgetKey(b, inheriting(ctx, caller), operation.ConversationKey(run.FamilyOf(ctx).Inherit().Root))
	if refusal != nil {
		return 0, refusal
	}
	left, err := e.ledger.Remaining(ctx, b, key)
	if err != nil {
		return 0, operation.StoreDown(err)
	}
	return left, nil
}

// Budgets returns a copy of Config.Budgets.
func (e *Executor) Budgets() []budget.Budget { return slices.Clone(e.config.Budgets) }

func (e *Executor) findBudget(name string) (budget.Budget, *errors.Error) {
	if i := slices.IndexFunc(e.config.Budgets, func(b budget.Budget) bool { return b.Name == name }); i >= 0 {
		return e.config.Budgets[i], nil
	}
	return budget.Budget{}, invalidCharge("There is no budget %q.", safetext.Cut(name, maxNameText))
}

func invalidCharge(format string, args ...any) *errors.Error {
	return run.WithNext(errors.Validation(errors.CodeInvalidCharge, fmt.Sprintf(format, args...)), errors.NextDoNotRetry)
}

// Charges returns one reservation for each budget that the call takes something from.
func (c *call) Charges() (reservations []operation.Reservation, _ *errors.Error) {
	charges, refusal := c.Hook(c.Tool.Charges, c.Input(), invalidCharge("It could not be established what this call costs."))
	if refusal != nil {
		return nil, refusal
	}
	for _, charge := range charges.([]budget.Charge) {
		b, refusal := c.executor.findBudget(charge.Budget)
		if refusal != nil {
			return nil, refusal
		}
		key, refusal := operation.BudgetKey(b, c.Scope.Caller, c.ConversationKey)
		if refusal != nil {
			return nil, refusal
		}
		i := slices.IndexFunc(reservations, func(r operation.Reservation) bool { return r.Charge.Key == key })
		if i < 0 {
			i, reservations = len(reservations), append(reservations, operation.Reservation{Budget: b, Charge: store.Amount{Key: key, Window: b.Window}})
		}
		sum := &reservations[i].Charge.Value
		if charge.Amount < 0 || charge.Amount > math.MaxInt64-*sum {
			return nil, invalidCharge("The charge to the budget %q is negative or too large.", b.Name)
		}
		*sum += charge.Amount
	}
	return slices.DeleteFunc(reservations, func(r operation.Reservation) bool { return r.Charge.Value == 0 }), nil
}

func budgetFaults(c Config) (faults []error) {
	for i, b := range c.Budgets {
		refuse := func(wrong bool, fault string) {
			if wrong {
				faults = append(faults, fmt.Errorf("budget %q %s", b.Name, fault))
			}
		}
		refuse(b.Name == "", "needs a Name")
		refuse(slices.ContainsFunc(c.Budgets[:i], func(other budget.Budget) bool { return other.Name == b.Name }), "is given twice")
		refuse(b.Per < budget.PerTenant || b.Per > budget.PerConversation, "needs Per: PerTenant, PerCaller, PerSubject or PerConversation")
		refuse(b.Limit < 0, "has a negative Limit")
		refuse(b.Window < 0 || b.Window > store.Never || b.Window == 0 && b.Per != budget.PerConversation, "needs a Window that is positive, and under 200 years")
		refuse(b.Over != 0 && b.Over != sideeffect.Confirmation && b.Over != sideeffect.Approval, "must have Confirmation or Approval as Over, or zero to refuse")
	}
	return faults
}
