package oversight

import (
	"context"
	"math"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/pipeline"
	"github.com/toolcontract/toolcontract/internal/spend"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Remaining returns what is left of a budget for the caller.
func (d *Desk) Remaining(ctx context.Context, caller contract.Caller, name string) (int64, error) {
	root := invoke.FamilyOf(ctx).Inherit().Root
	payer := spend.Payer{Caller: pipeline.Inheriting(ctx, caller), Conversation: digest.Conversation(root.CallerID, root.Conversation)}
	account, refusal := d.Pipeline.Budgets.Account(name, payer)
	if refusal != nil {
		return 0, refusal
	}
	quote, err := store.Limited(ctx, d.Backend.Quote, store.Charge{Amount: account.Amount, Limit: math.MaxInt64})
	if err != nil {
		return 0, classified(err)
	}
	return account.Left(quote), nil
}
