package toolcontract

import (
	"context"
	"slices"

	"github.com/toolcontract/toolcontract/budget"

	"github.com/toolcontract/toolcontract/contract"
)

// Remaining returns what is left of a budget for this caller: of its tenant's, its
// own or its subject's, as the budget's Per says. A budget per conversation is
// read inside a handler, with the handler's context.
func (e *Executor) Remaining(ctx context.Context, caller contract.Caller, budget string) (int64, error) {
	return e.desk.Remaining(ctx, caller, budget)
}

// Budgets returns a copy of Config.Budgets.
func (e *Executor) Budgets() []budget.Budget {
	return slices.Clone(e.pipeline.Budgets)
}
