package interleave

import (
	"context"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type payment struct {
	Draft  string `json:"draft"`
	Amount int    `json:"amount"`
}

type receipt struct {
	Number int `json:"number"`
}

const handlerStep = "handler"

// payTool returns the tool of the ith node.
func (s *search) payTool(i int) *contract.Tool {
	node := func() *node {
		if i == len(s.actors) {
			return s.world.host
		}
		return s.world.nodes[i]
	}
	spec := contract.Spec[payment, receipt]{
		Name: "pay", Description: "Pays a draft.", Effect: sideeffect.Irreversible, Scopes: []string{"pay"},
		Timeout: timeoutOf(i), Idempotent: s.has(idempotent),
		Handler: func(ctx context.Context, in payment) (receipt, error) { return s.world.pay(ctx, node(), in) },
	}
	switch {
	case s.has(needsApproval):
	case s.has(reversible):
		spec.Effect, spec.Recovery = sideeffect.Reversible, "Ask for a refund."
	default:
		spec.Consent = func(payment) sideeffect.Consent { return sideeffect.NoConsent }
	}
	if s.has(identity) {
		spec.Identity = func(in payment) string { return in.Draft }
	}
	if s.has(reconciles) {
		spec.Reconcile = func(ctx context.Context, _ payment) (receipt, error) { return s.world.status(ctx, node()) }
	}
	return contract.MustNew(spec)
}

// pay is the handler. It ignores its context, as a request does once it is on its way.
func (w *world) pay(ctx context.Context, n *node, in payment) (receipt, error) {
	consent, _ := contract.ApprovalFrom(ctx)
	e := effect{operation: contract.OperationFrom(ctx), approval: consent.ID, payment: in}
	w.locked(func() {
		e.by = n.call
		w.started(e)
		w.onTheWay[e.operation]++
	})
	fate := w.stop(nil, n, &step{name: handlerStep, faults: []choice{losesAnswer, fails, isRefused}})

	w.mu.Lock()
	defer w.mu.Unlock()
	w.onTheWay[e.operation]--
	if fate == succeeds || fate == losesAnswer || fate == isRefused && w.has(refusesFalsely) {
		e.receipt = w.book(e)
		n.saw(e.Number)
	}
	switch fate {
	case succeeds:
		return e.receipt, nil
	case isRefused:
		return receipt{}, errors.Business("insufficient_funds", "The account is short.")
	default:
		return receipt{}, errors.Dependency("connection_lost", "The connection dropped.")
	}
}

// book moves the money. Only for an Idempotent tool does the bank know an operation that it has paid.
func (w *world) book(e effect) receipt {
	if earlier, isPaid := w.effectOf(e.operation); isPaid && w.has(idempotent) && !w.has(forgetsKeys) {
		return earlier.receipt
	}
	e.Number = len(w.effects) + 1
	w.note("    the bank pays receipt %d for %s", e.Number, e.operation)
	w.tookEffect(e)
	return e.receipt
}

// status is the tool's Reconcile. It is true when the bank looks, and may be stale by the next step.
func (w *world) status(ctx context.Context, n *node) (receipt, error) {
	if w.stop(ctx.Done(), n, &step{name: "Reconcile", faults: []choice{fails}}) != succeeds {
		w.locked(func() { n.troubled = true })
		return receipt{}, errors.Dependency("bank_down", "The bank is down.")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	operation := contract.OperationFrom(ctx)
	found, isPaid := w.effectOf(operation)
	mayYetPay := w.onTheWay[operation] > 0 && !w.has(reconcilesFalsely)
	n.saw(found.Number, mayYetPay)
	w.note("    %s: the bank says of %s: paid %t, on its way %t", n.name, operation, isPaid, mayYetPay)
	switch {
	case isPaid:
		return found.receipt, nil
	case mayYetPay:
		return receipt{}, contract.ErrNoTrace
	}
	return receipt{}, contract.ErrNotApplied
}
