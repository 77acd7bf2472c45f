package pipeline

import (
	"github.com/google/uuid"

	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/store"
)

// runRead runs a read that has a limit, a charge, a narrowing or a rule of consent.
func (l *loop) runRead(handler invoke.Invocation, p permit, s snapshot, args *arguments) (Answer, error) {
	gate := l.tool.Gate
	if refusal := gate.Enter(); refusal != nil {
		return refuse(refusal), nil
	}
	giveUp := gate.Cancel
	defer func() { giveUp() }()

	var a Answer
	spent, err := l.spendOnRead(p, s, args)
	if err != nil {
		return Answer{}, err
	}
	if spent != nil {
		handler.Scope.Approval = new(spent.View())
		a.approval, a.approver = spent.ID, spent.Approver
	}
	a.failure = handler.Interrupted()
	if a.failure != nil {
		return a, nil
	}
	l.logStart(&a)

	giveUp = gate.Leave
	handler.Scope.Family = l.family(l.caller, "", args)
	out := handler.WithRetries(func(bool) invoke.Outcome {
		return handler.Once(args.input.Value(), func(invoke.Outcome) { gate.Leave() })
	})
	if out.Abandoned {
		giveUp = func() {} // The handler holds its slot until it returns.
	}
	ran := answerOf(l.tool, out)
	ran.approval, ran.approver = a.approval, a.approver
	ran.Result.Amended = args.amendment(l.tool)
	return ran, nil
}

// spendOnRead spends a read's consent and makes its charges. It returns the consent, if there is one.
func (l *loop) spendOnRead(p permit, s snapshot, args *arguments) (*store.Request, error) {
	if p.given.IsNone() && len(p.reservations) == 0 {
		return nil, nil
	}
	use := consent.Use{Attempt: uuid.NewString(), Arguments: args.json}
	change := l.spending(p, use, s, args)
	if p.given.IsNone() {
		return nil, l.apply(change, s)
	}
	spent := p.given.Spent(use)
	spent.Since, spent.Role, spent.Conversation = spent.AsOf, l.caller.Role, l.inherited.Root.Conversation
	started := l.Consent.Events.OfRequest(spent, history.Started, spent.Approver)
	if p.given.Grant != nil {
		started.Grant = p.given.Grant.ID
	}
	change.Events = append(change.Events, started)
	return &spent, l.apply(change, s)
}
