package consent

import (
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/store"
)

// AmendmentNeed is the least that an amendment of old asks for: one person, at the
// old level, who is shown again any target that nobody vouched for, and any possible repeat.
func AmendmentNeed(old store.Request, actor string, changes []byte) Need {
	need := needOf(old)
	need.Causes = slices.DeleteFunc(need.Causes, func(c Cause) bool { return !strings.HasPrefix(c.Key, targetCause) && !isAboutRepeats(c.Key) })
	need.Approvers = 1
	need.Causes = append(need.Causes, Cause{Key: amendmentKey(actor, changes), Text: actor + " changed the arguments."})
	return need
}

func amendmentKey(actor string, changes []byte) string {
	return amendedCause + " " + digest.Of(actor, string(changes))
}

// IsAmendment reports whether the actor made the request, with exactly those changes.
func IsAmendment(r store.Request, actor string, changes []byte) bool {
	return slices.Contains(r.CauseKeys, amendmentKey(actor, changes))
}

// beside returns an ID that sorts next to old, so that an amended request keeps its place in listings.
// Both are UUIDs of version 7, which start with their time and end with 62 random bits.
func beside(old, fresh string) string {
	const timeSize = len("00000000-0000-7000-")
	if len(old) != len(fresh) || len(old) <= timeSize {
		return fresh
	}
	return old[:timeSize] + fresh[timeSize:]
}

// Amend stores draft under a new id in place of the view's current request. The
// draft has the amended arguments, and asked are those that the model sent.
func (r Rules) Amend(draft store.Request, id string, asked []byte, v View, actor string) (change store.Change) {
	old, next := *v.Current, draft
	id = beside(old.ID, id)
	next.ID, next.Amends = id, old.ID
	next.Intent, next.Conversation = old.Intent, old.Conversation
	next.First, next.Waiters, next.Positions = firstID(old), old.Waiters, old.Positions
	next.Parents, next.Grant = old.Parents, old.Grant
	if draft.Intent != old.Intent {
		next.Asked, next.AmendedIntent = string(asked), draft.Intent
		// A call that is sent with the amended arguments finds the request by this link.
		link := store.Overwrite(store.AmendsEntry+draft.Intent, store.LinkFacts{Intent: old.Intent}, r.outlastRequests())
		change.Entries = append(change.Entries, link)
	}

	amended := r.Events.OfRequest(next, history.Amended, actor)
	amended.Approval, amended.Reason = old.ID, "Request "+id+" takes its place."
	change.Events = append(change.Events, amended)
	change.Add(r.remember(old, ending{state: approval.Replaced, by: id, isAmendment: true}))
	change.Add(r.put(&old, next, history.Requested, ""))
	change.Add(r.replaceOlder(next, v))
	return change
}

// AmendedOperation returns the latest operation that was claimed with an amendment of the intent, or nil.
func AmendedOperation(r *store.Reading, intent string) *store.Record {
	return r.Record(store.EntryOf[store.LinkFacts](r, store.RunsAsEntry, intent).Value.Life.Owner)
}

// Amendment returns the amended request that still decides a call, or nil. The call
// may have been sent with the original arguments or with the amended ones.
// record is the amended operation that the call belongs to, if any.
func Amendment(r *store.Reading, intent string, record *store.Record) *store.Request {
	request := r.RequestFor(intent)
	original := store.EntryOf[store.LinkFacts](r, store.AmendsEntry, intent).Value.Intent
	if original != "" && !IsOpen(request) && record == nil {
		request = r.RequestFor(original)
		if request == nil || request.AmendedIntent != intent {
			return nil
		}
	}

	stands := false
	switch {
	case request == nil || request.AmendedIntent == "":
	case request.State != approval.Spent:
		stands = !request.Expired()
	case record != nil:
		stands = request.Spendable() && request.Operation == record.ID
	default:
		stands = isSpenderReleased(r, request)
	}
	if !stands {
		return nil
	}
	return request
}
