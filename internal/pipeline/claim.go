package pipeline

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/journal"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/spend"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// claim claims the operation and the call's position, and spends the permit, in one change.
func (l *loop) claim(attempt *operation.Attempt, p permit, s snapshot, args *arguments) error {
	keys, position := []string{s.key, s.bareKey}, s.position
	if p.step.IsForEarlier {
		keys, position = nil, journal.Position{}
	}
	record, err := attempt.Start(l.recordFor(p.step, s, args), keys...)
	if err != nil {
		return err
	}
	record = l.withPermit(record, p)
	use := useOf(record, p, args)
	claim := operation.Claim{Step: p.step, Key: s.key, Record: record, With: l.spending(p, use, s, args)}
	claim.With.Add(position.Claim(record, l.notes(args)))
	if !l.isRerun() {
		claim.With.Add(s.repeats.Check())
	}
	if !claim.With.IsEmpty() || l.mode.undoes != "" {
		claim.With = guardedBy(claim.With, s)
	}
	if s.isUnread {
		claim.With.Unless = l.names.pause
	}
	if !p.given.IsNone() {
		claim.Description = p.given.Spent(use).Description
	}
	return attempt.Claim(l.clock.ctx(), claim)
}

// recordFor returns the step's record, or a new one.
func (l *loop) recordFor(step operation.Step, s snapshot, args *arguments) store.Record {
	if l.isRerun() {
		return *step.Record
	}
	r := step.Record
	if r == nil {
		caller := l.caller
		r = &store.Record{
			ID: operation.NewID(), Intent: s.intent, Tool: l.tool.StoredName(), Arguments: bytes.Clone(args.json),
			Tenant: caller.Tenant, CallerID: caller.ID, Role: caller.Role, Scopes: slices.Clone(caller.Scopes),
			Parent:    l.inherited.Parent(),
			Permanent: l.tool.Effect == sideeffect.Irreversible && l.tool.Identity != nil,
			RecordDetails: store.RecordDetails{
				Subject: caller.Subject, Conversation: l.inherited.Root.Conversation, Undoes: l.mode.undoes,
			},
		}
	}
	indexed := *r
	indexed.RecordIndex = l.indexFor(s, args)
	if indexed.Secrets == nil { // It is new, or is a released record that may be of format 2.
		indexed.Secrets = l.secrets(args.secrets)
	}
	return indexed
}

// indexFor returns the digests by which later calls find a first attempt.
func (l *loop) indexFor(s snapshot, args *arguments) store.RecordIndex {
	caller := l.caller
	index := store.RecordIndex{
		Holder: store.HolderKey(caller.Tenant, caller.ID, caller.Subject), Origin: l.conversationKey(), BareIntent: l.names.withoutSubject.intent,
	}
	if l.names.sentIntent != s.intent {
		index.SentIntent = l.names.sentIntent
	}
	if l.watchesRepeats() {
		index.SameCall = l.sameCall(args.json)
	}
	return index
}

// withPermit returns the record with what its attempt runs under.
func (l *loop) withPermit(r store.Record, p permit) store.Record {
	r.Charges = spend.Noted(p.reservations, l.rerun())
	if l.mayBeAsked() {
		r.Identity = l.names.identity
	}
	r.Grant = ""
	switch request, grant := p.given.Request, p.given.Grant; {
	case l.mode.undoes != "":
		r.Approver = l.mode.actor
	case grant != nil:
		r.Approval, r.Approver, r.Grant = grant.Request, grant.Approver, grant.ID
	case request != nil:
		r.Approval, r.Approver = request.ID, request.Approver
		if request.AmendedIntent != "" {
			r.AskedIntent = request.Intent
		}
	}
	return r
}

func useOf(r store.Record, p permit, args *arguments) consent.Use {
	earlier, grant := p.step.Record, p.given.Grant
	isCounted := earlier != nil && grant != nil && earlier.Grant == grant.ID
	return consent.Use{Operation: r.ID, Attempt: r.Attempt, Arguments: args.json, IsCounted: isCounted}
}

// spending returns the change that spends the permit's consent and makes its charges.
func (l *loop) spending(p permit, use consent.Use, s snapshot, args *arguments) store.Change {
	change := l.Consent.Spend(p.given, use, s.consent)
	change.Charges = spend.Charges(p.reservations, cmp.Or(use.Operation, use.Attempt), p.given.Request)
	for _, r := range p.reservations {
		if r.Objection != "" {
			change.Events = append(change.Events, l.overBudgetEvent(r.Objection, use, args))
		}
	}
	return change
}

// overBudgetEvent records a LogOnly budget's objection to a call that runs.
func (l *loop) overBudgetEvent(objection string, use consent.Use, args *arguments) store.Event {
	caller, writer, tool := l.caller, l.Consent.Events, l.tool.StoredName()
	return writer.New(history.Event{
		Kind: history.OverBudget, Tool: tool, Tenant: caller.Tenant, CallerID: caller.ID, Role: caller.Role, Subject: caller.Subject,
		Conversation: l.inherited.Root.Conversation, Operation: use.Operation, Reason: objection,
		Arguments: writer.Mask(tool, args.json, l.secrets(args.secrets)),
	})
}
