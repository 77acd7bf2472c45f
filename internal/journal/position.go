package journal

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Position is one call's place in a journal, as it stood when it was read.
// The zero Position stands for a call outside any journal: it is empty, and its changes write nothing.
type Position struct {
	journal *Journal
	call    Call
	entry   store.Typed[store.PositionFacts]
	// Answer is the personal part of the position.
	Answer store.Answer
	// Earlier is set on an empty position whose call's key leads to an operation that was not released.
	Earlier *store.Record
}

// Exists reports whether the position is in a journal.
func (p Position) Exists() bool { return p.journal != nil }

// Key returns the key of the position's entry.
func (p Position) Key() string { return p.entry.Key }

// Turn returns the digest of the position's turn.
func (p Position) Turn() string {
	if !p.Exists() {
		return ""
	}
	return p.journal.turn.Key
}

// Facts returns what is stored in the position, apart from its personal part.
func (p Position) Facts() store.PositionFacts { return p.entry.Value }

// Call returns the call that was sent for the position.
func (p Position) Call() Call { return p.call }

// IsClaimed reports whether the position follows an operation.
func (p Position) IsClaimed() bool { return p.entry.Value.Operation != "" }

// IsForAnotherCall reports whether the position holds another call than the one that was sent for it.
func (p Position) IsForAnotherCall() bool {
	return p.entry.Version > 0 && p.entry.Value.Call != p.call.Digest
}

// IsRecorded reports whether the journal, and no longer the tool, decides the call's answer.
func (p Position) IsRecorded() bool {
	return p.IsClaimed() || p.entry.Value.IsAnswered || p.IsForAnotherCall()
}

// IsWrite reports whether the call is a write, or was one when its position was stored.
func (p Position) IsWrite() bool { return p.entry.Value.IsWrite || p.call.IsWrite }

// isErased relies on every position being stored with a personal part, even an empty one.
func (p Position) isErased() bool { return p.entry.Version > 0 && len(p.entry.Personal) == 0 }

// Failure returns the answer of an answered position, or nil if that is a success which can still be shown.
func (p Position) Failure() *errors.Error {
	failure := failureOf(p.entry.Value.Verdict, p.Answer)
	if failure == nil && p.isErased() {
		return errors.Conflict(errors.CodeErased, "The result of this call has been erased.")
	}
	return failure
}

func failureOf(verdict store.Verdict, answer store.Answer) *errors.Error {
	answer.Message = cmp.Or(answer.Message, "The text of this answer is no longer kept.")
	return store.JoinFailure(verdict, answer)
}

// Reread returns the position as it stands in r.
func (p Position) Reread(r *store.Reading) Position {
	if !p.Exists() {
		return p
	}
	fresh := Position{journal: p.journal, call: p.call}
	fresh.entry = store.EntryOf[store.PositionFacts](r, store.TurnEntry, p.Turn()+" "+strconv.Itoa(p.call.Index))
	r.Fail(store.Decode(fresh.entry.Personal, &fresh.Answer))
	fresh.Answer.Operation = cmp.Or(fresh.Answer.Operation, fresh.entry.Value.Verdict.Operation)
	return fresh
}

// withEarlier makes an empty position look up its call's key. That finds the operations
// and the answers of turns that began under format 2, which had no journal.
func (p Position) withEarlier(r *store.Reading) Position {
	if p.IsRecorded() {
		return p
	}
	record := r.RecordByKey(p.call.Key)
	key := store.EntryOf[store.KeyFacts](r, store.KeyEntry, p.call.Key)
	if old := key.Value; old.Final && old.Turn == p.Turn() {
		if old.Kind != "" && old.Kind != errors.KindUnknown || old.Kind != "" && old.Operation == "" {
			p.entry.Value.IsAnswered = true
			p.entry.Value.Verdict = store.Verdict{Kind: old.Kind, Code: old.Code}
			r.Fail(store.Decode(key.Personal, &p.Answer))
			p.Answer.Operation = old.Operation
			return p
		}
		// The answer was this operation's, even if it has since been released.
		r.Fail(store.Decode(key.Personal, &p.Answer))
		p.Earlier, p.call.IsKeyDerived = r.Record(old.Operation), true
		return p
	}
	// A subject's record also holds the key that its call would have had without one.
	if record != nil && record.State != idempotency.Released && record.Subject == p.journal.turn.Subject {
		p.Earlier = record
	}
	return p
}

// Claim returns the change that makes an empty position follow the record. notes has what a replay repeats: the amendment and the repairs.
func (p Position) Claim(r store.Record, notes store.Answer) store.Change {
	if !p.Exists() || p.IsClaimed() {
		return store.Change{}
	}
	p.entry.Value.Operation, p.entry.Value.Releases = r.ID, r.Releases
	p.entry.Value.Life.Waits = []store.Wait{{Operation: r.ID}}
	p.entry.Keeps = r.ID
	return p.change(notes)
}

// Wait returns the change that notes what an empty position waits for, unless it is noted already.
// request is the intent of the request, if it waits for one.
func (p Position) Wait(w store.Wait, request string) store.Change {
	if !p.Exists() || p.IsClaimed() || slices.Contains(p.entry.Value.Life.Waits, w) {
		return store.Change{}
	}
	p.entry.Value.Life.Waits = []store.Wait{w}
	p.entry.Value.Request = cmp.Or(request, p.entry.Value.Request)
	return p.change(store.Answer{})
}

// change stores the position with that personal part.
func (p Position) change(answer store.Answer) store.Change {
	j := p.journal
	e := p.put()
	e.SubjectKey, e.Personal = j.subject.Key, store.Encode(answer)
	return store.Change{Entries: []store.Entry{e}, Subject: j.subject}
}

// put returns the position's entry without a personal part.
func (p Position) put() store.Entry {
	turn, facts := p.journal.turn, &p.entry.Value
	facts.Call, facts.IsWrite = p.call.Digest, p.IsWrite()
	facts.Tool, facts.Scopes = p.call.Tool, p.call.Scopes
	facts.Life.Parent, facts.Life.Owner = turn.Key, turn.Parent
	facts.Life.Written, facts.Life.Retention = p.entry.AsOf, turn.Retention
	p.entry.SubjectKey, p.entry.Personal = "", nil
	return p.entry.Put(turn.Retention)
}

// Claimed is what has become of the operation that a position follows.
type Claimed struct {
	// Record is nil if the operation was released, or is no longer kept.
	Record *store.Record
	// IsReleased says that it had no effect. Failure is then the attempt's own word on why, if it gave one.
	IsReleased bool
	Failure    *errors.Error
	// Marked says that the failure may hold outsiders' text.
	Marked bool
}

// Follow reads the operation of a claimed position. A release is final for the
// position, even if another call has since started the same record again.
func (p Position) Follow(r *store.Reading) Claimed {
	facts := p.entry.Value
	record := r.Record(facts.Operation)
	released := store.EntryOf[store.ReleasedFacts](r, store.ReleasedEntry, store.ReleasedName(facts.Operation, facts.Releases))
	isErased := p.Reread(r).isErased() // It must be of the same moment as the record.
	switch {
	case record == nil && !isErased:
		return Claimed{}
	case record != nil && record.Releases == facts.Releases && record.State != idempotency.Released:
		return Claimed{Record: record}
	}
	// Of a subject's records, erasing deletes only the released ones.
	var answer store.Answer
	r.Fail(store.Decode(released.Personal, &answer))
	return Claimed{IsReleased: true, Failure: failureOf(released.Value.Verdict, answer), Marked: released.Value.Verdict.Marked}
}
