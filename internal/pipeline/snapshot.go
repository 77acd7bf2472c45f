package pipeline

import (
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
	// retried is the operation that the call retries exactly, although a deploy has since changed its intent. It may be nil.
	retried *store.Record
	repeats consent.Repeats

	// subject guards the round's change against the erasing of the caller's subject.
	subject store.SubjectVersion
	// pause has Version 0 unless the tool is paused. isUnread says that the round has skipped its read, so the claim must check that.
	pause    store.Entry
	isUnread bool
	// isMarked says that outsiders' text may have steered the call.
	isMarked bool
	// withOtherSubject is an operation for the same call, which has a subject where this one has none or the reverse. It may be nil.
	withOtherSubject *store.Record
	// bareKey is the key that the call would have without its subject, if no record has that.
	bareKey string
	// isRecorded says that the journal has come to hold the call's final answer.
	isRecorded bool
	// waitsForEffect says that the call's position has waited for another call's operation, which may have had its effect.
	waitsForEffect bool
	// isUndoable says that the operation which the call takes back is still whole.
	isUndoable bool
}

// read returns the snapshot for a round.
func (l *loop) read() (snapshot, error) {
	if l.maySkipRead() {
		l.hasRead = true
		return snapshot{key: l.key, intent: l.names.intent, position: l.turn.Position, isUnread: true}, nil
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
	// Other operations than those of its key and intent may matter to these.
	needsLookups := t.Effect == sideeffect.Irreversible || l.caller.Subject != "" || t.IsWrite() && l.names.sentIntent != l.names.intent
	return !l.hasRead && !hasStages && !needsLookups && l.mode == mode{}
}

// mayBeAsked reports whether there can be a request for the call.
func (l *loop) mayBeAsked() bool {
	return l.caller.ID != "" && (l.tool.MayNeedConsent() || l.watchesRepeats())
}

// watchesRepeats reports whether the call is compared with its conversation's earlier operations.
// Outside a conversation, the host's keys say what an operation is.
func (l *loop) watchesRepeats() bool {
	return l.tool.WatchesRepeats() && l.inherited.Root.Conversation != "" && l.mode == mode{}
}

func (l *loop) comparison(q store.Repeats) consent.Comparison {
	return consent.Comparison{Query: q, Tool: l.tool.StoredName(), HasTool: l.catalog.IsStoredName, Ancestors: l.inherited.Operations}
}

// look gathers the call's rows. It is pure.
func (l *loop) look(r *store.Reading) snapshot {
	s := snapshot{key: l.key, intent: l.names.intent, position: l.turn.Position.Reread(r), isMarked: l.isMarked(r)}
	if l.names.intent != "" || l.tool.Charges != nil && l.Budgets.MayLog() {
		s.subject = r.Subject(l.caller.Tenant, l.caller.Subject)
	}
	if l.names.intent == "" {
		s.isRecorded = s.position.IsRecorded()
		return s
	}
	s.pause = r.Entry(l.names.pause)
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
	s = l.lookAtOtherSubjects(r, s)
	s = l.lookAtRecords(r, s)
	if l.mayBeAsked() {
		s = l.lookAtAmendment(r, s)
	}
	if s.intent == l.names.intent {
		s = l.lookAtExactRetry(r, s)
	}
	if l.watchesRepeats() {
		arguments := l.asked.json
		if s.amended != nil {
			arguments = s.amended
		}
		s.waitsForEffect = s.position.WaitsForEffect(r)
		s.repeats = consent.LookForRepeats(r, l.comparison(store.Repeats{Origin: l.conversationKey(), SameCall: l.sameCall(arguments)}))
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
		Holder:  store.HolderKey(caller.Tenant, caller.ID, caller.Subject),
		Parties: consent.Parties(caller.ID, caller.Subject, l.inherited.Callers), Parents: l.inherited.Callers,
		Waiter: l.inherited.Root, Turn: l.turn.Position.Turn(), Position: l.turn.Position.Key(),
	}
	if len(t.GrantIgnores) > 0 && l.names.key() != "" {
		c.Grants = consent.GrantKey(caller.Tenant, consent.GrantPrefix(caller, t.StoredName(), t.GrantIgnores, l.asked.json))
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
