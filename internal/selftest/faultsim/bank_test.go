package faultsim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type payment struct {
	Draft  string `json:"draft"`
	Amount int    `json:"amount"`
}

type receipt struct {
	Number int `json:"number" minimum:"1"`
}

// effect is money that left the bank. Only for an Idempotent tool does the bank
// deduplicate, by the operation.
type effect struct {
	receipt
	operation, approval string
	by                  *call
}

func (w *world) payTool() *contract.Tool {
	p := w.plan
	spec := contract.Spec[payment, receipt]{
		Name: "pay", Description: "Pays a draft.", Effect: sideeffect.Irreversible, Scopes: []string{"pay"},
		Timeout: timeout, Idempotent: p.idempotent, Handler: w.pay, Describe: w.describe, Limit: p.limit,
	}
	switch {
	case p.approval:
	case p.keys == noKeys:
		spec.Effect, spec.Recovery, spec.Describe = sideeffect.Reversible, "Ask for a refund.", nil
	default:
		spec.Consent = func(payment) sideeffect.Consent { takeAnInstant(); return sideeffect.NoConsent }
	}
	if p.keys == identityKeys {
		spec.Identity = func(in payment) string { return in.Draft }
	}
	if p.check {
		spec.Check = w.checkDraft
	}
	if p.reconcile != cannotAsk {
		spec.Reconcile = w.status
	}
	if p.reconcile == searches {
		spec.Settle = settle
	}
	return contract.MustNew(spec)
}

// describe gives a text that at times changes, which voids its approval.
func (w *world) describe(ctx context.Context, in payment) (string, error) {
	takeAnInstant()
	e, d := errandOf(ctx, "Describe")
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.calm && d.percent(w.plan.bankFaults/16) {
		w.fee++
		w.seen["description changes"]++
	}
	e.call.described = fmt.Sprintf("Pay %d for %s, at a fee of %d", in.Amount, in.Draft, w.fee)
	return e.call.described, nil
}

// checkDraft refuses a draft that is paid, where drafts are paid only once.
func (w *world) checkDraft(ctx context.Context, in payment) error {
	takeAnInstant()
	_, d := errandOf(ctx, "Check")
	d.sleep(1 + d.IntN(3))
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.plan.keys == identityKeys && slices.ContainsFunc(w.effects, func(e effect) bool { return e.by.Draft == in.Draft }) {
		return errors.Business("already_paid", "The draft is paid.")
	}
	return nil
}

// fate is what becomes of one run of the handler.
type fate string

const (
	paid        fate = "paid"
	refused     fate = "refused"
	neverSent   fate = "never sent"
	requestLost fate = "request lost"
	answerLost  fate = "answer lost"
	stillOnWay  fate = "still on its way"
	panics      fate = "paid, then a panic"
	garbled     fate = "paid, with a bad receipt"
)

func (w *world) pay(ctx context.Context, _ payment) (receipt, error) {
	e, d := errandOf(ctx, "Handler")
	operation := contract.OperationFrom(ctx)
	consent, _ := contract.ApprovalFrom(ctx)
	f, travel, linger := paid, 1, 0

	w.mu.Lock()
	if e.node.crashed {
		w.mu.Unlock()
		return receipt{}, errors.New("the process is gone")
	}
	w.background.Add(1)
	defer w.background.Done()
	w.started(e, operation, consent)
	if e.node.running++; w.plan.limit.Concurrent > 0 && e.node.running > w.plan.limit.Concurrent {
		w.violated(withinLimit, "%s runs beside %d others", e.name, e.node.running-1)
	}
	defer w.locked(func() { e.node.running-- })
	if !w.calm && d.percent(w.plan.bankFaults) {
		f = pick(d, paid, refused, neverSent, requestLost, requestLost, answerLost, answerLost, stillOnWay, stillOnWay, panics, garbled)
		travel, linger = 1+d.IntN(pick(d, 2, 20, 120)), pick(d, 0, 0, d.IntN(40), d.IntN(200))
	}
	if r := w.records[operation]; w.plan.reconcile == searches { // The premise of Settle, to the tick.
		travel = max(1, min(travel, int(time.Until(r.Since.Add(r.TTL+settle))/tick)-1))
	}
	w.seen["handler: "+string(f)]++
	w.note(e.name, "handler of %s: %s in %d ticks, returns %d later", operation, f, travel, linger)
	arrives := f != refused && f != neverSent && f != requestLost
	if arrives {
		w.onTheWay[operation]++
	}
	w.mu.Unlock()

	var out receipt
	journey := func(d dice) (out receipt) {
		d.sleep(travel)
		if arrives {
			out = w.book(effect{operation: operation, approval: consent.ID, by: e.call})
		}
		return out
	}
	if f == stillOnWay {
		own := d.split()
		w.background.Go(func() { journey(own) })
		d.sleep(1)
	} else {
		out = journey(d)
	}
	if linger > 0 {
		d.sleep(linger)
	}
	switch f {
	case paid:
		return out, nil
	case garbled:
		return receipt{}, nil
	case refused:
		return out, errors.Business("insufficient_funds", "The account is short.")
	case neverSent:
		return out, errors.Dependency("bank_down", "The bank is down.").Wrap(contract.ErrNotApplied)
	case panics:
		panic("a bug after the payment")
	default:
		return receipt{}, errors.Dependency("connection_lost", "The connection dropped.")
	}
}

func (w *world) book(e effect) receipt {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.onTheWay[e.operation]--
	if earlier, ok := w.effectOf(e.operation); ok && w.plan.idempotent {
		return earlier.receipt
	}
	e.Number = len(w.effects) + 1
	w.note("bank", "pays receipt %d for %s", e.Number, e.operation)
	w.seen["payments"]++
	w.tookEffect(e)
	return e.receipt
}

// status is the tool's Reconcile. It is true when the bank looks, and may be stale when it arrives.
func (w *world) status(ctx context.Context, _ payment) (out receipt, err error) {
	takeAnInstant()
	e, d := errandOf(ctx, "Reconcile"+w.numberOf(contract.OperationFrom(ctx)))
	operation, linger := contract.OperationFrom(ctx), 1
	d.sleep(1)
	w.locked(func() {
		found, ok := w.effectOf(operation)
		switch {
		case !w.calm && d.percent(w.plan.bankFaults/4):
			err = errors.Dependency("bank_down", "The bank is down.").Wrap(contract.ErrNotApplied)
		case ok:
			out = found.receipt
		case w.plan.reconcile == knows && w.onTheWay[operation] == 0:
			err = contract.ErrNotApplied
		default:
			err = contract.ErrNoTrace
		}
		if !w.calm && d.percent(w.plan.bankFaults) {
			linger, e.troubled = 1+d.IntN(36), true
		}
		w.note(e.name, "Reconcile of %s: %v, %v, in %d ticks", operation, out, err, linger)
	})
	d.sleep(linger)
	return out, err
}
