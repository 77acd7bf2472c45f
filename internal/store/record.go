package store

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/idempotency"
)

// Record is the row of one operation. Its strings and byte slices may hold any
// bytes and be long, except ID, Parent, Attempt, Intent and Keys, which are printable
// ASCII of at most 64 characters. A store need not tell an empty slice from nil,
// and may round times and durations to the microsecond.
//
// The fields that [idempotency.Record] also has are explained there.
type Record struct {
	ID string
	// Keys are digests of the idempotency keys that lead here: the first
	// claim's and those that joined it later. There may be none.
	Keys []string
	// Intent is the digest of tenant, caller, subject, tool and arguments. It never changes.
	Intent string
	// Open says that a new key with this Intent belongs to this operation. It
	// is always set while the record is not settled.
	Open bool

	// These never change, until the record becomes a tombstone.
	Tool                   string
	Tenant, CallerID, Role string
	Scopes                 []string
	Arguments              json.RawMessage
	// Parent is the operation whose handler first claimed this one, if any. It never changes.
	Parent string

	RecordIndex
	RecordDetails

	State   idempotency.State
	Attempt string
	// Releases counts the times that the operation was released and then started again.
	Releases            int
	InDoubt, WasUnknown bool
	LeaseEnd            time.Time

	Output, Content          json.RawMessage
	Approval, Approver, Note string

	// Permanent asks for a tombstone when the record is pruned in the state Done.
	Permanent, Tombstone bool

	// A store that is given the zero time as Since writes its own clock there.
	Since time.Time
	TTL   time.Duration
	// Version is 1 after the first write, and the store adds one on every swap.
	Version int64
	AsOf    time.Time
}

// RecordIndex are the digests by which a record is found, besides its ID, keys and intent.
// Each is printable ASCII of at most 64 characters, and may be empty. A swap may change them.
type RecordIndex struct {
	// Holder is the [HolderKey] of its caller and subject, and Origin the [ConversationKey] of its outermost conversation.
	Holder, Origin string
	// SameCall is equal for the irreversible operations of one conversation that have the same tool and arguments, whoever called.
	SameCall string
	// SentIntent is the intent of the arguments as they were sent, before defaults, if that differs from Intent.
	// BareIntent is the intent without the subject, if there is one.
	SentIntent, BareIntent string
	// Doubted says that a caller may not have heard of the outcome. See [Record.IsDoubted].
	Doubted bool
}

// RecordDetails are the fields of a record that are stored together, as JSON.
// Their slices are shared between copies, so none is changed in place.
type RecordDetails struct {
	Subject      string `json:"Subject"`
	Conversation string `json:"Conversation"`
	Undoes       string `json:"Undoes"`
	UndoneBy     string `json:"UndoneBy"`
	Atomic       bool   `json:"Atomic"`
	// Secrets are the properties that were secret when the arguments were stored.
	Secrets []string `json:"Secrets"`
	// SpentKeys counts the keys under which the system downstream refused the operation. See [Record.Reference].
	SpentKeys int `json:"SpentKeys,omitzero"`
	// Retention is that of the Executor which made the latest attempt. Whoever settles the record keeps it at least that long.
	Retention      time.Duration `json:"Retention"`
	RecordProgress `json:"Internal"`
}

// RecordProgress is what has come of an operation's attempts since it was last released.
type RecordProgress struct {
	Waiters []Waiter `json:"Waiters"`
	// Unaware are the conversations that get "ready" when an unknown outcome is settled.
	Unaware []Waiter `json:"Unaware"`
	// AskedIntent is the intent that the model sent, if an approver changed the arguments.
	AskedIntent string `json:"AskedIntent"`
	// Identity is set if requests may wait for the same Identity.
	Identity string `json:"Identity"`
	// Grant is the one that the latest attempt ran under.
	Grant    string   `json:"Grant"`
	Underway Underway `json:"Underway"`
	// Began is when the first attempt did, or the latest that followed a wait for a child.
	// It is set only once the outcome has been unknown, and format 2 has none.
	Began time.Time `json:"Began"`
	// BeganIdempotent says that the first attempt's tool was Idempotent.
	BeganIdempotent bool `json:"BeganIdempotent"`
	// ChildEffects says that a call made by the handler had an effect.
	ChildEffects bool     `json:"ChildEffects"`
	Charges      []Amount `json:"Charges"`
	// Marked says that the result may hold outsiders' text, and Vouched are digests of what it vouched for.
	Marked  bool     `json:"Marked"`
	Vouched []string `json:"Vouched"`
}

// Underway is the state of work that was begun and is not finished.
type Underway struct {
	// Now says that the record is unknown for that reason alone.
	Now bool `json:"Now"`
	// Only says that no caller has been told "outcome unknown".
	Only bool `json:"Only"`
	// Until is when it stops being believed. It is zero if the work was never underway.
	Until time.Time     `json:"Until"`
	For   time.Duration `json:"For"`
	// WakeAt is when the call is worth sending again, if nothing else will tell.
	WakeAt time.Time `json:"WakeAt"`
	// Children are what the handler's own calls wait for.
	Children []Wait `json:"Children"`
}

// Waiter is a conversation that gets the event "ready" when a wait ends.
type Waiter struct {
	Tenant       string `json:"Tenant"`
	CallerID     string `json:"CallerID"`
	Role         string `json:"Role"`
	Conversation string `json:"Conversation"`
	// HasSubject says that its subject is that of the row which it waits for.
	HasSubject bool `json:"HasSubject"`
}

// Key returns the [ConversationKey] of the waiter, given the subject of a row that it waits for.
func (w Waiter) Key(subject string) string {
	if !w.HasSubject {
		subject = ""
	}
	return ConversationKey(w.Tenant, w.CallerID, subject, w.Conversation)
}

// Wait is what a call waits for: the request if there is one, and otherwise the operation.
type Wait struct {
	Request   string `json:"Request"`
	Operation string `json:"Operation"`
}

// Settled reports whether the outcome is known.
func (r Record) Settled() bool { return r.State == idempotency.Done || r.State == idempotency.Released }

// Expired reports whether TTL had run out, on the store's clock, when r was read.
func (r Record) Expired() bool { return !r.AsOf.Before(r.Since.Add(r.TTL)) }

// Clone returns a copy of r that shares with it nothing that is changed in place.
func (r Record) Clone() Record {
	r.Keys = slices.Clone(r.Keys)
	r.Scopes = slices.Clone(r.Scopes)
	r.Arguments = bytes.Clone(r.Arguments)
	r.Output = bytes.Clone(r.Output)
	r.Content = bytes.Clone(r.Content)
	return r
}

// AsTombstone returns what pruning leaves of a record that is done and Permanent. It is never pruned again.
func (r Record) AsTombstone() Record {
	r = r.withoutContent()
	r.Open, r.Doubted = false, false
	return r
}

// Erased returns what erasing its subject leaves of a record that is done. An
// open record stays open, so that a retry under a new key still finds it.
func (r Record) Erased() Record {
	r = r.withoutContent()
	r.RecordDetails = RecordDetails{}
	return r
}

func (r Record) withoutContent() Record {
	r.Tombstone = true
	r.Role, r.Scopes, r.Note = "", nil, ""
	r.Arguments, r.Output, r.Content = nil, nil, nil
	return r
}

// View returns what an operator is shown of r.
func (r Record) View() idempotency.Record {
	return idempotency.Record{
		ID: r.ID, Reference: r.Reference(), Tool: r.Tool, Tenant: r.Tenant, CallerID: r.CallerID, Role: r.Role, Scopes: r.Scopes, Arguments: r.Arguments,
		Subject: r.Subject, Conversation: r.Conversation, Atomic: r.Atomic, Undoes: r.Undoes, UndoneBy: r.UndoneBy,
		State: r.State, Attempt: r.Attempt, InDoubt: r.InDoubt, WasUnknown: r.WasUnknown, LeaseEnd: r.LeaseEnd,
		Output: r.Output, Content: r.Content, Approval: r.Approval, Approver: r.Approver, Note: r.Note,
		Secrets: r.Secrets, Tombstone: r.Tombstone, Since: r.Since, TTL: r.TTL, AsOf: r.AsOf,
	}
}
