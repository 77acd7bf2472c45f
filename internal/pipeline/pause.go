package pipeline

import (
	"fmt"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/store"
)

func (c *call) pauseKey() string { return store.PauseKey(c.caller.Tenant, c.tool.StoredName()) }

// refuseWhilePaused answers a call that would start an attempt of a paused tool. It runs no hook, and spends nothing.
// The failure is a dependency's, so the journal keeps a turn waiting whose request is open.
func (l *loop) refuseWhilePaused(step operation.Step, s snapshot, args *arguments) (Answer, error) {
	// The end of the call's request is final, and a pause does not hide it.
	if decision := consent.Weigh(consent.Need{}, s.consent, step.Record); decision.Action == consent.Refuse {
		return l.refuseToStart(Answer{failure: decision.Refusal, approval: decision.Request, approver: decision.Approver}, s, args)
	}
	pause, err := store.PauseOf(s.pause)
	if err != nil {
		return Answer{}, err
	}
	message := fmt.Sprintf("An operator has paused the tool %s. Do not work around that.", l.tool.Name)
	if pause.Reason != "" {
		message += " The reason given: " + pause.Reason
	}
	refusal := errors.Dependency(errors.CodePaused, message)
	refusal.RetryAfter = PauseAt(s.pause.AsOf.Sub(pause.Since))
	if !l.isRerun() {
		return l.refuseToStart(refuse(refusal), s, args)
	}

	if err := l.confirm(s); err != nil {
		return Answer{}, err
	}
	a := refuse(invoke.OutcomeUnknown(refusal))
	a.failure.Message += " " + message
	if operation.IsUnderway(*l.record) || consent.IsOpen(s.consent.Current) {
		// The call has been waiting for its work or its request, and goes on waiting.
		a.failure.RetryAfter = refusal.RetryAfter
		a = l.waitBriefly(a)
		a.FollowUp.Wake.After = refusal.RetryAfter
	}
	return l.hold(a, s, args)
}
