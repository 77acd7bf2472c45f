package store

import (
	"time"

	"github.com/toolcontract/toolcontract/idempotency"
)

const (
	// DoubtWindow is how long a doubted operation stays so after it is done, since the model may not have heard.
	DoubtWindow = 24 * time.Hour
	// SameCallWindow is how long after an operation is done the same call counts as a possible repeat.
	SameCallWindow = 10 * time.Minute
)

// Repeats selects the operations that a new call may be repeating. An empty field selects nothing.
// Its cost does not grow with the operations that have finished without a doubt.
type Repeats struct {
	// Origin and Holder select the records that have one of them, and for which [Record.IsDoubted] holds.
	Origin, Holder string
	// SameCall selects the records that have it, and were done within [SameCallWindow].
	SameCall string
}

// Selects reports whether q selects r, as it stood when it was read.
func (q Repeats) Selects(r Record) bool {
	isInScope := q.Origin != "" && r.Origin == q.Origin || q.Holder != "" && r.Holder == q.Holder
	return isInScope && r.IsDoubted() || q.IsSameCall(r)
}

// IsSameCall reports whether q selects r by its SameCall.
func (q Repeats) IsSameCall(r Record) bool {
	return q.SameCall != "" && r.SameCall == q.SameCall && r.State == idempotency.Done && r.AsOf.Before(r.Since.Add(SameCallWindow))
}

// IsDoubted reports whether the operation may have had an effect that its caller has not heard of:
// its lease has lapsed, or it is marked Doubted and was not done over [DoubtWindow] ago.
// An atomic attempt whose lease has lapsed can no longer commit.
func (r Record) IsDoubted() bool {
	switch r.State {
	case idempotency.Released:
		return false
	case idempotency.Done:
		return r.Doubted && r.AsOf.Before(r.Since.Add(DoubtWindow))
	case idempotency.Running:
		return r.Doubted || r.Expired() && !r.Atomic
	default:
		return r.Doubted
	}
}

// ConversationKey digests a conversation, whose id is unique only for its caller and subject.
// It is stored, so it never changes. An empty id has no key.
func ConversationKey(tenant, callerID, subject, conversation string) string {
	if conversation == "" {
		return ""
	}
	return Key(tenant, "conversation "+HolderKey(tenant, callerID, subject)+conversation)
}

// Indexed returns a record of format 1 or 2 with the index that it would have had, as far as that can be told.
// A child's record does not name the caller of its outermost conversation, so it goes by its own.
func (r Record) Indexed() Record {
	r.Holder = HolderKey(r.Tenant, r.CallerID, r.Subject)
	r.Origin = ConversationKey(r.Tenant, r.CallerID, r.Subject, r.Conversation)
	r.Doubted = r.WasUnknown && !r.Underway.Only && r.State != idempotency.Released
	return r
}
