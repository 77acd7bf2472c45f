package faultsim

import (
	"context"
	"fmt"

	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// This file has the tools of the turn schedules, and the versions of them that a deploy may bring.

// version is one state of the host's program.
type version string

const (
	original     version = "the original"
	withIdentity version = "pay has an Identity"
	withDefault  version = "pay has a default"
	renamed      version = "pay is renamed"
	removed      version = "pay and quote are removed"
)

// order is the input of every tool. Within a turn, its Amount tells the positions apart.
type order struct {
	Draft    string `json:"draft"`
	Amount   int    `json:"amount"`
	Currency string `json:"currency,omitempty"`
}

const (
	// approvalFrom is the least payment that needs an approval.
	approvalFrom = 50

	orderSchema = `{"type":"object","additionalProperties":false,"required":["draft","amount"],
		"properties":{"draft":{"type":"string"},"amount":{"type":"integer"},"currency":{"type":"string"%s}}}`
)

// toolsOf builds each version once, since that is costly.
func (s *shop) toolsOf(v version) []*contract.Tool {
	if s.built[v] != nil {
		return s.built[v]
	}
	if s.reserveTool == nil {
		s.reserveTool, s.quoteTool = s.newReserveTool(), s.newQuoteTool()
	}
	s.built[v] = []*contract.Tool{s.reserveTool}
	if v != removed {
		s.built[v] = append(s.built[v], s.quoteTool, s.newPayTool(v))
	}
	return s.built[v]
}

// spec returns what the tools have in common.
func (s *shop) spec(name string, effect sideeffect.Class, budgetName string) contract.Spec[order, receipt] {
	return contract.Spec[order, receipt]{
		Name: name, Effect: effect, Scopes: []string{"pay"}, Timeout: timeout,
		Handler: s.write, Authorize: s.authorize,
		Check: func(ctx context.Context, in order) error { return s.hook(ctx, "Check", in) },
		Charges: func(in order) []budget.Charge {
			return []budget.Charge{{Budget: budgetName, Amount: int64(in.Amount)}}
		},
	}
}

// newQuoteTool returns a read that never gives the same result twice.
func (s *shop) newQuoteTool() *contract.Tool {
	spec := s.spec("quote", sideeffect.ReadOnly, "reads")
	spec.Handler = func(ctx context.Context, in order) (out receipt, _ error) {
		takeAnInstant()
		e, _ := errandOf(ctx, "")
		s.locked(func() {
			s.judgeRun(e, in.Amount, "")
			s.quotes++
			out.Number = s.quotes
		})
		return out, s.hook(ctx, "Handler", in)
	}
	return contract.MustNew(spec)
}

func (s *shop) newReserveTool() *contract.Tool {
	spec := s.spec("reserve", sideeffect.Reversible, "writes")
	spec.Undo = func(context.Context, order, receipt) error { takeAnInstant(); return nil }
	return contract.MustNew(spec)
}

func (s *shop) newPayTool(v version) *contract.Tool {
	spec := s.spec("pay", sideeffect.Irreversible, "writes")
	spec.InputSchema, spec.Idempotent = fmt.Appendf(nil, orderSchema, ""), s.plan.idempotent
	spec.Consent = func(in order) sideeffect.Consent {
		takeAnInstant()
		if in.Amount < approvalFrom {
			return sideeffect.NoConsent
		}
		return sideeffect.Approval
	}
	spec.Describe = func(ctx context.Context, in order) (string, error) {
		return fmt.Sprint("Pay ", in), s.hook(ctx, "Describe", in)
	}
	if s.plan.reconcile != cannotAsk {
		spec.Reconcile = func(ctx context.Context, _ order) (receipt, error) { return s.status(ctx, payment{}) }
	}
	switch v {
	case withIdentity:
		spec.Identity = func(in order) string { return in.Draft }
	case withDefault:
		spec.InputSchema = fmt.Appendf(nil, orderSchema, `,"default":"EUR"`)
	case renamed:
		spec.Name = "transfer"
	case original, removed:
	}
	return contract.MustNew(spec)
}

func (s *shop) authorize(ctx context.Context, _ contract.Caller, in order) error {
	e, _ := errandOf(ctx, "")
	var v *visit
	s.locked(func() { v = s.visits[e] })
	if v == nil {
		return s.hook(ctx, "Authorize", in)
	}
	if v.access == revoked {
		takeAnInstant()
		s.locked(func() { v.refused[in.Amount] = true })
		return errors.Authorization("revoked", "The account is closed to this caller.")
	}

	// A hook that panics or hangs never comes to the end.
	var failedBefore bool
	s.locked(func() { failedBefore, v.unchecked[in.Amount] = v.unchecked[in.Amount], true })
	err := s.hook(ctx, "Authorize", in)
	s.locked(func() { v.unchecked[in.Amount] = failedBefore || err != nil })
	return err
}

// hook passes, or fails in one of the ways that a host's code does.
func (s *shop) hook(ctx context.Context, name string, in order) error {
	takeAnInstant()
	e, d := errandOf(ctx, fmt.Sprint(name, in.Amount))
	how := ""
	s.locked(func() {
		if !s.calm && d.percent(s.plan.hookFaults) {
			how = pick(d, "is down", "is down", "errs", "panics", "hangs")
			s.seen["a hook "+how]++
			s.note(e.name, "%s of %v %s", name, in, how)
		}
	})
	switch how {
	case "is down":
		return errors.Dependency("directory_down", "The directory is down.")
	case "errs":
		return errors.New("no rows")
	case "panics":
		panic("a bug in a hook")
	case "hangs":
		return d.pause(ctx, int(2*timeout/tick))
	}
	return nil
}

// write is the handler of both writes. Only for an Idempotent tool does the bank know an operation that it has paid.
func (s *shop) write(ctx context.Context, in order) (out receipt, _ error) {
	takeAnInstant()
	e, d := errandOf(ctx, fmt.Sprint("Handler", in.Amount))
	operation := contract.OperationFrom(ctx)
	f, travel := paid, 1
	s.locked(func() {
		s.judgeRun(e, in.Amount, operation)
		if !s.calm && d.percent(s.plan.bankFaults) {
			f, travel = pick(d, paid, refused, neverSent, requestLost, answerLost), 1+d.IntN(pick(d, 2, 20, 60))
		}
		if e.node.crashed {
			f = requestLost
		}
		s.note(e.name, "handler of %s for %v: %s in %d ticks", operation, in, f, travel)
		s.onTheWay[operation]++
	})
	d.sleep(travel)
	s.locked(func() {
		s.onTheWay[operation]--
		if f == paid || f == answerLost {
			out = s.bookFor(s.visits[e].turn.positionOf(in.Amount), operation)
		}
	})
	switch f {
	case paid:
		return out, nil
	case refused:
		return out, errors.Business("declined", "The bank declined.")
	case neverSent:
		return out, errors.Dependency("bank_down", "The bank is down.").Wrap(contract.ErrNotApplied)
	default:
		return receipt{}, errors.Dependency("connection_lost", "The connection dropped.")
	}
}

// bookFor moves the money for a position. It needs the lock.
func (s *shop) bookFor(p *position, operation string) receipt {
	earlier, isPaid := s.effectOf(operation)
	if isPaid && s.plan.idempotent && p.tool == "pay" {
		return earlier.receipt
	}
	if isPaid || p.paidAs != "" {
		s.violated(atMostOnce, "%s is paid again, as %s", p.name, operation)
	}
	booked := effect{receipt: receipt{len(s.effects) + 1}, operation: operation}
	s.effects, p.paidAs, s.orders[operation] = append(s.effects, booked), operation, p.order
	s.seen["payments"]++
	s.note("bank", "pays receipt %d for %s", booked.Number, operation)
	return booked.receipt
}
