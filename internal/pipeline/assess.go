package pipeline

import (
	"context"
	"math"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/spend"
	"github.com/toolcontract/toolcontract/internal/store"
)

// assessment is what the hooks and the budgets say of a call that is about to run.
type assessment struct {
	// refusal is set if the call may not run.
	refusal      *errors.Error
	need         consent.Need
	reservations []spend.Reservation
}

// situation is what the store and the conversation add to an assessment.
type situation struct {
	identity string
	payer    spend.Payer
	// isMarked says that outsiders' text may have steered the call.
	isMarked bool
	// more is what a standing denial and possible repeats ask for.
	more consent.Need
	// rerun is the unknown operation that the call would run again, or nil.
	rerun *store.Record
}

// assess runs the tool's checks, and returns the strongest of what its rule, the
// targets, a standing denial and the budgets ask for. Its error is the store's.
func (c *call) assess(ctx context.Context, hooks invoke.Invocation, args *arguments, s situation) (assessment, error) {
	return c.withBudgets(ctx, c.askHooks(hooks, args, s))
}

// askHooks is the part of an assessment that needs no store. One that is refused has no reservations.
func (c *call) askHooks(hooks invoke.Invocation, args *arguments, s situation) assessment {
	if refusal := c.checkAmendment(hooks, args, s.identity); refusal != nil {
		return assessment{refusal: refusal}
	}
	if refusal := c.check(hooks, args); refusal != nil {
		return assessment{refusal: refusal}
	}
	need, refusal := c.ruleNeed(hooks, args)
	if refusal != nil {
		return assessment{refusal: refusal}
	}
	if s.isMarked {
		forTargets, refusal := c.targetNeed(hooks, args)
		if refusal != nil {
			return assessment{refusal: refusal}
		}
		need = need.And(forTargets)
	}
	need = need.And(s.more)
	if s.rerun != nil && operation.IsUnderway(*s.rerun) {
		return assessment{need: need} // To ask how the work is going costs nothing.
	}
	reservations, refusal := c.reserve(hooks, args, s.payer)
	if refusal != nil {
		return assessment{refusal: refusal}
	}
	if s.rerun != nil {
		reservations = spend.Lapsed(reservations, *s.rerun)
	}
	return assessment{need: need, reservations: reservations}
}

// withBudgets looks at each budget before anyone is asked. It decides nothing
// for good: the claim checks the limits again, under their locks.
func (c *call) withBudgets(ctx context.Context, a assessment) (assessment, error) {
	for i := range a.reservations {
		if !a.reservations[i].IsCounted() {
			continue
		}
		r, quote, err := c.Quote(ctx, a.reservations[i])
		if err != nil {
			return a, err
		}
		if r.Budget.LogOnly {
			a.reservations[i] = r.Observe(quote)
			continue
		}
		need, refusal := r.Judge(quote)
		if refusal != nil {
			return assessment{refusal: refusal}, nil //nolint:nilerr // The error is for the store, and a refusal is an answer.
		}
		a.need, a.reservations[i] = a.need.And(need), r
	}
	return a, nil
}

// Quote says where a reservation's total stands. It returns the reservation with what was charged under format 2.
func (p *Pipeline) Quote(ctx context.Context, r spend.Reservation) (spend.Reservation, store.Quote, error) {
	if r.FormerKey != "" {
		former, err := p.Backend.Quote(ctx, store.Charge{Amount: store.Amount{Key: r.FormerKey}, Limit: math.MaxInt64})
		if err != nil {
			return r, store.Quote{}, err
		}
		r.FormerSpent = former.Spent
	}
	quote, err := p.Backend.Quote(ctx, r.Charge(""))
	return r, quote, err
}
