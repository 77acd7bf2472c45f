package consent

import (
	"cmp"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Call is what the rules know of a call.
type Call struct {
	// Intent is that of the arguments which the model sent. Key and Identity are digests, and either may be empty.
	Intent, Key, Identity string
	// Holder is the store.HolderKey of its caller and subject.
	Holder string
	// Parties are the IDs of those who may not approve it. Parents are the callers of the calls that it is made under.
	Parties []string
	Parents []store.Principal
	// Grants is the prefix of the keys of the grants that may cover it, or empty if none can.
	Grants string

	// Waiter is its outermost conversation. Turn and Position name its place in a journal, if it has one.
	Waiter         store.Waiter
	Turn, Position string
}

// View holds the rows that were read for a call.
type View struct {
	Call
	// Current is the request that decides the call, or nil.
	Current *store.Request
	// isSpenderReleased says that the operation which spent Current had no effect.
	isSpenderReleased bool

	key      store.Typed[store.KeyFacts]
	identity store.Typed[store.IdentityFacts]
	// Kept is the approval that a read has spent under the call's key, or nil.
	Kept *store.Request
	// waited is what became of the request that the call's key waited for, if that is no longer Current.
	waited *store.Ending
	// older is the holder's open request for the same Identity with other arguments, or nil.
	older  *store.Request
	grants []Grant
}

// Look gathers a call's rows. Its request is the one of its own intent, until [View.Under] gives it another.
func Look(r *store.Reading, c Call) View {
	v := View{Call: c}
	v.key = store.EntryOf[store.KeyFacts](r, store.KeyEntry, c.Key)
	v.identity = store.EntryOf[store.IdentityFacts](r, store.IdentityEntry, c.Identity)
	if v.key.Value.Intent == c.Intent {
		v.Kept = Find(r, v.key.Value.Kept)
	}
	if c.Grants != "" {
		v.grants = inForce(r, c.Grants)
	}
	return v.Under(r, r.RequestFor(c.Intent), c.Intent)
}

// Under returns the view with current, which may be nil, as the request that decides the call.
// intent is the one that the call would run with.
func (v View) Under(r *store.Reading, current *store.Request, intent string) View {
	v.Current = current
	v.isSpenderReleased = isSpenderReleased(r, current)
	if intent != v.Intent {
		v.grants = nil // They were looked up by the arguments that the model sent.
	}

	v.older = nil
	for _, open := range v.identity.Value.Open {
		isCurrent := open.Intent == intent || current != nil && open.Intent == current.Intent
		if open.Holder == v.Holder && !isCurrent {
			v.older = r.RequestFor(open.Intent)
		}
	}

	v.waited = nil
	waited := v.key.Value.Waited
	stillWaits := current != nil && !current.Expired() && firstID(*current) == waited
	if waited != "" && v.key.Value.Intent == v.Intent && !stillWaits {
		v.waited = new(Fate(r, waited))
	}
	return v
}

// DenialNeed is what a standing denial asks of every call with the same Identity.
func (v View) DenialNeed() Need {
	facts := v.identity.Value
	if !v.identity.AsOf.Before(facts.DeniedUntil) {
		return Need{}
	}
	cause := Cause{Key: deniedCause, Text: "An earlier call for the same thing was denied."}
	return Need{Consent: facts.Denied, Approvers: facts.DeniedApprovers, Causes: []Cause{cause}}
}

// ApprovalID returns the ID of the current request if it has been approved, whether or not it is spent, and otherwise "".
func (v View) ApprovalID() string {
	r := v.Current
	if r == nil || r.Expired() || r.State != approval.Approved && r.State != approval.Spent {
		return ""
	}
	return r.ID
}

// isUsable reports whether the current request is pending, or could be spent by a
// call that would run the operation rerun again. rerun may be nil.
func (v View) isUsable(rerun *store.Record) bool {
	r := v.Current
	isOwn := r != nil && rerun != nil && r.Operation == rerun.ID && r.Spendable()
	return IsOpen(r) || isOwn || v.isSpenderReleased
}

// IsOpen reports whether a request, which may be nil, is pending or approved, and has not expired.
func IsOpen(r *store.Request) bool { return r != nil && r.Unused() && !r.Expired() }

// IsDenied reports whether a request, which may be nil, holds a denial that stands.
func IsDenied(r *store.Request) bool { return r != nil && r.State == approval.Denied && !r.Expired() }

// isSpenderReleased reports whether a used approval can be used again, because its
// operation is on record as having had no effect. One that was pruned is not.
func isSpenderReleased(r *store.Reading, request *store.Request) bool {
	if request == nil || request.State != approval.Spent || !request.Spendable() {
		return false
	}
	spender := r.Record(request.Operation)
	return spender != nil && spender.State == idempotency.Released
}

// firstID returns the ID that a request had before any amendment. Format 1 stored none.
func firstID(r store.Request) string { return cmp.Or(r.First, r.ID) }
