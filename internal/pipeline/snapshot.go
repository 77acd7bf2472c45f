package pipeline

import (
	"bytes"
	"cmp"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/journal"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// snapshot is all that one round knows of the store.
type snapshot struct {
	// key and intent are those by which records was found.
	key, intent string
	records     operation.View
	consent     consent.View
	position    journal.Position
	// amended are the arguments that an approver has put in the place of the call's, or nil.
	amended []byte

	// subject guards the round's change against the erasing of the caller's subject.
	subject store.SubjectVersion
	// isMarked says that outsiders' text may have steered the call.
	isMarked bool
	// withoutSubject is an operation for the same call that was made without a subject, or nil.
	withoutSubject *store.Record
	// isRecorded says that the journal has come to hold the call's final answer.
	isRecorded bool
	// isUndoable says that the operation which the call takes back is still whole.
	isUndoable bool
}

// read returns the snapshot for a round.
func (l *loop) read() (snapshot, error) {
	if l.maySkipRead() {
		l.hasRead = true
		return snapshot{key: l.key, intent: l.names.intent, position: l.turn.Position}, nil
	}
	l.hasRead = true
	s, err := store.Read(l.clock.ctx(), l.Backend, l.look)
	if err == nil && s.isRecorded {
		err = errRecorded
	}
	l.key = s.key
	return s, err
}

// maySkipRead reports whether nothing stands between a call and its claim. The claim
// then finds any earlier operation by itself, as a conflict, and the store is spared a read.
func (l *loop) maySkipRead() bool {
	t := l.tool
	hasStages := t.HasChecks() || t.MayNeedConsent() || t.Gate != nil || t.Charges != nil
	return !l.hasRead && !hasStages && l.caller.Subject == "" && l.mode == mode{}
}

// mayBeAsked reports whether there can be a request for the call.
func (l *loop) mayBeAsked() bool { return l.tool.MayNeedConsent() && l.caller.ID != "" }

// look gathers the call's rows. It is pure.
func (l *loop) look(r *store.Reading) snapshot {
	s := snapshot{key: l.key, intent: l.names.intent, position: l.turn.Position.Reread(r), isMarked: l.isMarked(r)}
	if l.names.intent == "" {
		s.isRecorded = s.position.IsRecorded()
		return s
	}
	s.subject = r.Subject(l.caller.Tenant, l.caller.Subject)
	if l.mayBeAsked() {
		s.consent = consent.Look(r, l.describeForConsent())
	}
	if l.mode.follows != "" {
		return l.lookAtFollowed(r, s)
	}
	if original := r.Record(l.mode.undoes); original != nil {
		s.isUndoable = !original.Tombstone
	}
	s.isRecorded = s.position.IsRecorded()
	s.withoutSubject = l.lookWithoutSubject(r)
	s = l.lookAtRecords(r, s)
	if l.mayBeAsked() {
		s = l.lookAtAmendment(r, s)
	}
	return s
}

// isMarked also reads the stored marks, since a new Conversation with the same id knows nothing of them.
func (l *loop) isMarked(r *store.Reading) bool {
	isMarked := l.inherited.Marked
	if isMarked || len(l.tool.Targets) == 0 {
		return isMarked
	}
	for _, mark := range l.inherited.Marks {
		isMarked = mark.IsSet(r) || isMarked
	}
	return isMarked
}

func (l *loop) describeForConsent() consent.Call {
	t, caller := l.tool, l.caller
	c := consent.Call{
		Intent: l.names.intent, Key: l.names.callKey, Identity: l.names.identity,
		Holder: store.HolderKey(caller.Tenant, caller.ID, caller.Subject),
		Waiter: l.inherited.Root, Turn: l.turn.Position.Turn(), Position: l.turn.Position.Key(),
	}
	if len(t.GrantIgnores) > 0 && l.names.key() != "" {
		c.Grants = consent.GrantKey(caller.Tenant, consent.GrantPrefix(caller, t.Base.Name, t.GrantIgnores, l.asked.json))
	}
	return c
}

// lookAtRecords finds the records of the snapshot's intent and the call's key.
func (l *loop) lookAtRecords(r *store.Reading, s snapshot) snapshot {
	if !l.tool.IsWrite() {
		return s
	}
	if id := s.consent.ApprovalID(); id != "" && l.takesApprovalAsKey() {
		s.key = digest.ApprovalKey(id)
	}
	s.records = operation.View{ByKey: r.RecordByKey(s.key), ByIntent: r.OpenRecord(s.intent), Followed: r.Record(l.progress.Follows)}
	return s
}

// takesApprovalAsKey reports whether the call brought no key, and takes the approval that it spends as one.
func (l *loop) takesApprovalAsKey() bool {
	t := l.tool
	return l.isKeyless() && (t.Controls.RequireKey || t.Effect == sideeffect.Irreversible)
}

// lookAtFollowed finds the operation that the call's position follows. Its id takes the place of the key.
func (l *loop) lookAtFollowed(r *store.Reading, s snapshot) snapshot {
	record := s.position.Follow(r).Record
	s.key, s.intent, s.isRecorded = "", l.mode.intent, record == nil || record.Settled()
	s.records.ByKey = record
	if l.mayBeAsked() {
		amendment := consent.Amendment(r, l.names.intent, record)
		s.consent = s.consent.Under(r, decidingRequest(r, s.intent, amendment), s.intent)
	}
	return s
}

// lookWithoutSubject finds a call that was made before its program set subjects.
func (l *loop) lookWithoutSubject(r *store.Reading) *store.Record {
	byKey, open := r.RecordByKey(l.names.withoutSubject.key), r.OpenRecord(l.names.withoutSubject.intent)
	switch {
	case mayHaveEffect(byKey):
		return byKey
	case awaitsRetry(open):
		return open
	}
	return nil
}

func mayHaveEffect(r *store.Record) bool { return r != nil && r.State != idempotency.Released }

// awaitsRetry reports whether r may have had an effect that no caller has been told of.
func awaitsRetry(r *store.Record) bool { return mayHaveEffect(r) && operation.AwaitsRetry(*r) }

// lookAtAmendment switches to amended arguments where the call belongs to them.
func (l *loop) lookAtAmendment(r *store.Reading, s snapshot) snapshot {
	record := l.amendedOperation(r, s)
	amendment := consent.Amendment(r, l.names.intent, record)
	kept := s.consent.Kept
	switch {
	case record != nil:
		s.intent, s.amended = record.Intent, record.Arguments // A tombstone has none, and needs none.
	case kept != nil && kept.AmendedIntent != "":
		s.intent, s.amended = kept.AmendedIntent, kept.Arguments
	case amendment == nil, mayHaveEffect(s.records.ByKey), awaitsRetry(s.records.ByIntent):
		return s
	default:
		s.intent, s.amended = amendment.AmendedIntent, amendment.Arguments
	}
	s.consent = s.consent.Under(r, decidingRequest(r, s.intent, amendment), s.intent)
	return l.lookAtRecords(r, s)
}

// amendedOperation returns the operation that runs an amendment of the call, if the call belongs to it.
func (l *loop) amendedOperation(r *store.Reading, s snapshot) *store.Record {
	latest := consent.AmendedOperation(r, l.names.intent)
	own := cmp.Or(s.records.ByKey, operation.SharedResult(l.describeForDecision(s), s.records.Followed, l.progress))
	switch {
	case mayHaveEffect(own) && own.AskedIntent == l.names.intent && !own.Tombstone:
		return own
	case !mayHaveEffect(own) && awaitsRetry(latest):
		return latest
	}
	return nil
}

// decidingRequest returns the request for a call that would run with the intent. A denial of those very arguments outweighs an amendment to them.
func decidingRequest(r *store.Reading, intent string, amendment *store.Request) *store.Request {
	own := r.RequestFor(intent)
	if amendment != nil && amendment.AmendedIntent == intent && !consent.IsDenied(own) {
		return amendment
	}
	return own
}

// resolve returns the arguments that the round goes on with. The caller is authorised anew for amended ones.
func (l *loop) resolve(s snapshot) (*arguments, *errors.Error) {
	if s.amended == nil {
		return &l.asked, nil
	}
	if l.amended != nil && bytes.Equal(l.amended.json, s.amended) {
		return l.amended, nil
	}
	amended, refusal := l.asked.amendedTo(l.tool, s.amended)
	if refusal == nil && amended.changes != nil {
		refusal = l.authorizeBy(l.clock.deadline, &amended)
	}
	if refusal != nil {
		return nil, refusal
	}
	l.amended = &amended
	return l.amended, nil
}
