// Package extra holds what an Executor with Config.Store keeps in records and
// requests for its own use. The fields are stored by name, so none is ever renamed.
// Their slices are shared between copies, so none is changed in place.
package extra

import "time"

// Waiter is a conversation that gets the event "ready" when a wait ends.
type Waiter struct {
	Tenant, CallerID, Role, Conversation string
	// HasSubject says that its subject is that of the row which it waits for.
	HasSubject bool
}

// Wait is what a call waits for: the request if there is one, and otherwise the operation.
type Wait struct{ Request, Operation string }

// Request is part of an approval.Request.
type Request struct {
	Waiters []Waiter
	// First is the ID of the request that was amended into this one, or else its own.
	First string
	// Called is the tool as it was called, which may be narrowed, and Scopes are the caller's.
	Called string
	Scopes []string
	// ConversationKey leads to the budgets of the call's conversation.
	ConversationKey string
	// Identity is the digest of the call's Identity.
	Identity string
	// CauseKeys has a key for each of Causes.
	CauseKeys []string
	// Asked are the arguments that the model sent, and AmendedIntent the intent of those in their place.
	Asked, AmendedIntent string
}

// Record is part of an idempotency.Record.
type Record struct {
	Waiters []Waiter
	// AskedIntent is the intent that the model sent, if the arguments are amended.
	AskedIntent string
	// Identity is set if requests may wait for the same Identity.
	Identity string
	// Grant is the one that the latest attempt ran under.
	Grant    string
	Underway Underway
	// ChildEffects says that a call made by the handler had an effect.
	ChildEffects bool
	Charges      []Charge
	// Marked says that the result may hold outsiders' text, and Vouched are digests of what it vouched for.
	Marked  bool
	Vouched []string
}

// Underway is the state of work that was begun and is not finished.
type Underway struct {
	// Now says that the record is unknown for that reason alone.
	Now bool
	// Only says that no caller has been told "outcome unknown".
	Only bool
	// Until is when it stops being believed. It is zero if the work was never underway.
	Until time.Time
	For   time.Duration
	// WakeAt is when the call is worth sending again, if nothing else will tell.
	WakeAt time.Time
	// Children are what the handler's own calls wait for.
	Children []Wait
}

// Charge is an amount against one total.
type Charge struct {
	// Key is the digest of the budget and of who shares it.
	Key    string
	Amount int64
	// Window is how long it counts. Zero is for good.
	Window time.Duration
}
