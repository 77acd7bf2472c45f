package pipeline

import (
	"cmp"
	"context"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/journal"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/spend"
	"github.com/toolcontract/toolcontract/internal/store"
)

// start takes a call through Check, budgets and consent, and then makes an attempt.
func (l *loop) start(step operation.Step, s snapshot, args *arguments) (Answer, error) {
	switch {
	case s.withOtherSubject != nil:
		return withOtherSubject(*s.withOtherSubject), nil
	case l.mode.undoes != "" && !s.isUndoable:
		return refuse(notUndoable("its result is no longer kept")), nil
	case s.pause.Version != 0:
		return l.refuseWhilePaused(step, s, args)
	case l.clock.hasWaitedEnough:
		return l.waitBriefly(refuse(operation.InProgress())), nil
	}
	if resolved := l.commitInDoubt(s); resolved != nil {
		return Answer{}, l.waitForCommit(resolved)
	}

	hooks := l.invocation(args, l.clock.deadline)
	assessed, err := l.assess(l.clock.ctx(), hooks, args, situation{
		identity: l.names.identity,
		payer:    spend.PayerOf(l.caller, l.inherited.Root),
		isMarked: s.isMarked,
		more:     s.consent.DenialNeed().And(l.repeatNeed(s)),
		rerun:    l.rerun(),
	})
	if err != nil {
		return Answer{}, err
	}
	if assessed.refusal != nil {
		return l.refuseToStart(refuse(assessed.refusal), s, args)
	}

	decision, draft := l.decideConsent(hooks, assessed.need, step, s, args)
	switch decision.Action {
	case consent.Refuse:
		return l.refuseToStart(Answer{failure: decision.Refusal, approval: decision.Request, approver: decision.Approver}, s, args)
	case consent.Ask:
		return l.ask(draft, assessed.need, s)
	case consent.Wait:
		return l.waitForApproval(*s.consent.Current, l.Consent.Join(s.consent), assessed.need, s)
	}

	if l.lacksKey(decision.Given) {
		return l.refuseToStart(refuse(missingKey()), s, args)
	}
	return l.attempt(permit{step: step, given: decision.Given, reservations: assessed.reservations}, s, args)
}

// isRerun reports whether the latest step would run an operation again whose outcome is unknown.
func (l *loop) isRerun() bool { return l.record != nil && l.record.State == idempotency.Unknown }

// rerun returns that operation, or nil.
func (l *loop) rerun() *store.Record {
	if !l.isRerun() {
		return nil
	}
	return l.record
}

// repeatNeed returns what possible repeats ask of a first attempt. A rerun is the same operation, and repeats nothing.
func (l *loop) repeatNeed(s snapshot) consent.Need {
	if l.isRerun() {
		return consent.Need{}
	}
	return l.Consent.RepeatNeed(s.repeats, l.caller.Subject)
}

// decideConsent weighs the need, and runs Describe if the decision calls for that. It also returns the request that would cover the call.
func (l *loop) decideConsent(hooks invoke.Invocation, need consent.Need, step operation.Step, s snapshot, args *arguments) (consent.Decision, store.Request) {
	decision := consent.Weigh(need, s.consent, step.Record)
	if decision.Action != consent.Describe && decision.Action != consent.UseGrant {
		return decision, store.Request{}
	}
	described, refusal := l.describe(hooks, args, s.intent, l.names.identity)
	if refusal != nil {
		return consent.Decision{Action: consent.Refuse, Refusal: refusal}, store.Request{}
	}
	draft := l.Consent.Draft(described, decision.Need)
	if decision.Action == consent.UseGrant {
		decision.Given.Description = draft.Description
		return decision, draft
	}
	decision.Action = consent.Match(draft, s.consent, step.Record)
	if decision.Action == consent.Spend {
		decision.Given.Request = s.consent.Current
	}
	return decision, draft
}

// lacksKey reports whether a write would run with no key, although its class needs one.
func (l *loop) lacksKey(given consent.Given) bool {
	return l.tool.IsWrite() && l.tool.Controls.RequireKey && l.isKeyless() && given.Request == nil
}

func missingKey() *errors.Error {
	refusal := errors.Validation(errors.CodeMissingKey,
		"This call has no idempotency key, so a resend could repeat it. The host program must set Call.Key, or the tool an Identity.")
	return invoke.WithNext(refusal, errors.NextStop)
}

// confirm returns store.ErrStale if the call's records have changed while its hooks ran.
// An identical call may have run meanwhile and be the very reason for a refusal, as when
// Check finds the draft paid. The right answer is then that call's.
func (l *loop) confirm(s snapshot) error {
	if !l.tool.IsWrite() || l.clock.isOver() {
		return nil
	}
	now, err := l.read()
	if err == nil && (!now.records.Same(s.records) || now.intent != s.intent) {
		return store.ErrStale
	}
	return err
}

// refuseToStart gives the refusal a, unless the snapshot is out of date. A refused rerun is reported as
// unknown, because the earlier attempt may have had its effect, and may even be the reason for the refusal.
func (l *loop) refuseToStart(a Answer, s snapshot, args *arguments) (Answer, error) {
	if err := l.confirm(s); err != nil {
		return Answer{}, err
	}
	if !l.isRerun() {
		return a, nil
	}
	a.failure = invoke.OutcomeUnknown(a.failure)
	return l.hold(a, s, args)
}

// ask opens a request. If an identical call has just used the approval up, nobody must be asked again.
func (l *loop) ask(draft store.Request, need consent.Need, s snapshot) (Answer, error) {
	if err := l.confirm(s); err != nil {
		return Answer{}, err
	}
	draft, err := l.mentionDoubts(draft)
	if err != nil {
		return Answer{}, err
	}
	request, change := l.Consent.Ask(draft, operation.NewID(), s.consent)
	a, err := l.waitForApproval(request, change, need, s)
	if errors.Is(err, store.ErrFull) {
		return l.refuseToStart(refuse(consent.TooMany()), s, &l.asked)
	}
	return a, err
}

// mentionDoubts tells the approvers of a request about its caller's operations of the tool that are in doubt, in any conversation or none.
func (l *loop) mentionDoubts(draft store.Request) (store.Request, error) {
	if !l.tool.WatchesRepeats() || l.isRerun() {
		return draft, nil
	}
	comparison := l.comparison(store.Repeats{Holder: draft.HolderKey()})
	doubts, err := store.Read(l.clock.ctx(), l.Backend, func(r *store.Reading) consent.Repeats { return consent.LookForRepeats(r, comparison) })
	return l.Consent.Mention(draft, doubts), err
}

// waitForApproval applies the change that makes the call wait for the request. If possible repeats are all
// that the call needs consent for, its answer is final instead, and the request stays open for a later call.
func (l *loop) waitForApproval(request store.Request, change store.Change, need consent.Need, s snapshot) (Answer, error) {
	a := Answer{failure: consent.Required(request), approval: request.ID}
	a.failure.Message += need.Warning
	a.Result.Approval = request.ID
	if l.isRerun() {
		a.failure.Message += " An earlier attempt may have taken effect; this one would find out."
	}
	if need.IsRepeatAlone() && s.position.Exists() {
		return l.recordWith(change, a, s)
	}
	if !need.IsRepeatAlone() {
		change.Add(s.position.Wait(consent.WaitFor(request), request.Intent))
		a.Result.Waiting, a.IsJournaled = true, true
	}
	return a, l.apply(change, s)
}

// recordWith stores a refusal in the call's position, in one change with the request that it names.
// If a worker died between the two and the turn was then ended, no result would name the request.
func (l *loop) recordWith(change store.Change, a Answer, s snapshot) (Answer, error) {
	a = l.asked.noted(a)
	a.Result.Err = l.cutToSize(a.failure)
	final := journal.Final{Position: s.position}
	final.Verdict, final.Answer = a.Stored()
	if s.waitsForEffect {
		final = final.AfterEffect()
	}
	change.Add(final.Change())
	return Answer{}, cmp.Or(l.apply(change, s), errRecorded)
}

// commitInDoubt returns a channel if this Executor is still finding out whether an identical atomic call has committed.
func (l *loop) commitInDoubt(s snapshot) <-chan struct{} {
	if !l.tool.Atomic {
		return nil
	}
	return l.Ledger.CommitInDoubt(s.intent)
}

func (l *loop) waitForCommit(resolved <-chan struct{}) error {
	l.progress.LostClaim = true
	err := l.clock.pause(l.deadline(), func(ctx context.Context) error {
		select {
		case <-resolved:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return cmp.Or(err, store.ErrStale)
}
