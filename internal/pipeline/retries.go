package pipeline

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/store"
)

// This file finds the operation that a call belongs to where its key and intent alone would miss it. It is pure, but for resolve.

func mayHaveEffect(r *store.Record) bool { return r != nil && r.State != idempotency.Released }

// awaitsRetry reports whether r may have had an effect that no caller has been told of.
func awaitsRetry(r *store.Record) bool { return mayHaveEffect(r) && operation.AwaitsRetry(*r) }

// ownOperation returns the operation that the call's key leads to, or whose result the call shares, or nil.
func (l *loop) ownOperation(s snapshot) *store.Record {
	return cmp.Or(s.records.ByKey, operation.SharedResult(l.describeForDecision(s), s.records.Followed, l.progress))
}

// lookAtOtherSubjects finds the same call from before its program set subjects, or from a node that does when this one does not.
// A subject's record also takes the key that its call would have had without one, so a retry under that key finds it unaided.
func (l *loop) lookAtOtherSubjects(r *store.Reading, s snapshot) snapshot {
	if l.caller.Subject == "" && l.tool.IsWrite() {
		for _, open := range r.OpenByAlias(l.names.intent) {
			if open.BareIntent == l.names.intent && awaitsRetry(open) {
				s.withOtherSubject = open
			}
		}
		return s
	}
	bare := l.names.withoutSubject
	byKey, open := r.RecordByKey(bare.key), r.OpenRecord(bare.intent)
	switch {
	case mayHaveEffect(byKey) && byKey.Subject == "" && !byKey.Tombstone: // Such a tombstone is an erased subject's.
		s.withOtherSubject = byKey
	case awaitsRetry(open):
		s.withOtherSubject = open
	case byKey == nil:
		s.bareKey = bare.key
	}
	return s
}

// lookAtExactRetry finds an operation by the arguments as they were sent, since a deploy may have changed a default.
func (l *loop) lookAtExactRetry(r *store.Reading, s snapshot) snapshot {
	sent := l.names.sentIntent
	candidates := append(r.OpenByAlias(sent), r.OpenRecord(sent))
	candidates = slices.DeleteFunc(candidates, func(open *store.Record) bool { return !awaitsRetry(open) })
	if own := l.ownOperation(s); mayHaveEffect(own) {
		candidates = []*store.Record{own}
	} else if awaitsRetry(s.records.ByIntent) {
		return s
	}
	for _, earlier := range candidates {
		isSame := sent != "" && slices.Contains([]string{earlier.Intent, earlier.SentIntent, earlier.AskedIntent}, sent)
		if !isSame || earlier.Intent == s.intent {
			continue
		}
		s.intent, s.retried = earlier.Intent, earlier
		if l.mayBeAsked() {
			s.consent = s.consent.Under(r, r.RequestFor(s.intent), s.intent)
		}
		return l.lookAtRecords(r, s)
	}
	return s
}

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
	own := l.ownOperation(s)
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

// resolve returns the arguments that the round goes on with: the call's own, an approver's,
// or those of the operation that it retries. The caller is authorised anew for other ones.
func (l *loop) resolve(s snapshot) (*arguments, *errors.Error) {
	wanted := s.amended
	if s.retried != nil {
		wanted = s.retried.Arguments
	}
	if wanted == nil {
		return &l.asked, nil
	}
	if l.amended != nil && bytes.Equal(l.amended.json, wanted) {
		return l.amended, nil
	}

	other, refusal := l.asked.amendedTo(l.tool, wanted)
	isDifferent := other.changes != nil
	if s.retried != nil {
		other, refusal = argumentsOf(l.tool, *s.retried)
	}
	if refusal == nil && isDifferent {
		refusal = l.authorizeBy(l.clock.deadline, &other)
	}
	if refusal != nil {
		return nil, refusal
	}
	l.amended = &other
	return l.amended, nil
}
