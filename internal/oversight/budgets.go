package oversight

import (
	"context"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/pipeline"
	"github.com/toolcontract/toolcontract/internal/spend"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Remaining returns what is left of a budget for the caller.
func (d *Desk) Remaining(ctx context.Context, caller contract.Caller, name string) (int64, error) {
	payer := spend.PayerOf(pipeline.Inheriting(ctx, caller), invoke.FamilyOf(ctx).Inherit().Root)
	account, refusal := d.Pipeline.Budgets.Account(name, payer)
	if refusal != nil {
		return 0, refusal
	}
	ctx, cancel := store.Limit(ctx)
	defer cancel()
	account, quote, err := d.Pipeline.Quote(ctx, account)
	if err != nil {
		return 0, classified(err)
	}
	return account.Left(quote), nil
}
