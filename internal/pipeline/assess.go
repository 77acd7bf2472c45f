package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/spend"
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
	identity, conversationKey string
	// isMarked says that outsiders' text may have steered the call.
	isMarked bool
	// denial is what a standing denial asks for.
	denial consent.Need
	// isCharged says that the call runs an unknown operation again, which has been charged already.
	isCharged bool
}

// assess runs the tool's checks, and returns the strongest of what its rule, the
// targets, a standing denial and the budgets ask for. Its error is the store's.
func (c *call) assess(ctx context.Context, hooks invoke.Invocation, args *arguments, s situation) (assessment, error) {
	if refusal := c.checkAmendment(hooks, args, s.identity); refusal != nil {
		return assessment{refusal: refusal}, nil
	}
	if refusal := c.check(hooks, args); refusal != nil {
		return assessment{refusal: refusal}, nil
	}
	need, refusal := c.ruleNeed(hooks, args)
	if refusal != nil {
		return assessment{refusal: refusal}, nil
	}
	if s.isMarked {
		need = need.And(c.targetNeed(args))
	}
	need = need.And(s.denial)
	if s.isCharged {
		return assessment{need: need}, nil
	}
	reservations, refusal := c.reserve(hooks, args, s.conversationKey)
	if refusal != nil {
		return assessment{refusal: refusal}, nil
	}
	return c.withBudgets(ctx, assessment{need: need, reservations: reservations})
}

// withBudgets looks at each budget before anyone is asked. It decides nothing
// for good: the claim checks the limits again, under their locks.
func (c *call) withBudgets(ctx context.Context, a assessment) (assessment, error) {
	for _, r := range a.reservations {
		quote, err := c.Backend.Quote(ctx, r.Charge(""))
		if err != nil {
			return a, err
		}
		need, refusal := r.Judge(quote)
		if refusal != nil {
			return assessment{refusal: refusal}, nil
		}
		a.need = a.need.And(need)
	}
	return a, nil
}

// targetNeed asks for approval if the call has a target that nobody vouched for.
func (c *call) targetNeed(args *arguments) consent.Need {
	const mostShown = 10
	t := c.tool
	if len(t.Targets) == 0 {
		return consent.Need{}
	}
	vouched := make(map[string]bool, len(c.inherited.Vouched))
	for _, v := range c.inherited.Vouched {
		vouched[v] = true
	}
	var values, shown []string
	for name, value := range t.TargetValues(args.json) {
		if vouched[digest.Vouched(value)] {
			continue
		}
		values = append(values, value)
		if len(shown) < mostShown {
			// The value may be a secret, or be inside one.
			shown = append(shown, fmt.Sprintf("%s %q", name, safetext.Cut(c.maskText(value, args.json), 200)))
		}
	}
	if values == nil {
		return consent.Need{}
	}
	text := "The conversation holds text from outsiders, which may have chosen where this goes. Nobody vouched for: " + strings.Join(shown, ", ")
	if more := len(values) - len(shown); more > 0 {
		text += fmt.Sprintf(", and %d more", more)
	}
	slices.Sort(values)
	return consent.TargetNeed(values, text+".")
}
