package consent

import (
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Given is the consent that a call runs under: a request, a grant, or neither.
type Given struct {
	// Request is spent by the claim, unless isKept says that the call's key has spent it on a read already.
	Request *store.Request
	isKept  bool
	// Grant is used instead, and Description is then the call's own text.
	Grant       *Grant
	Description string
}

// IsNone reports whether the call runs without anyone's consent.
func (g Given) IsNone() bool { return g.Request == nil && g.Grant == nil }

// Use is the attempt that spends a consent. A read has no Operation.
type Use struct {
	Operation, Attempt string
	Arguments          []byte
	// IsCounted says that the operation has already counted as a use of its grant.
	IsCounted bool
}

// Spent returns the consent as a spent request, which is how the handler and the history see it.
func (g Given) Spent(use Use) store.Request {
	if g.Request != nil {
		return g.Request.Spend(use.Operation, use.Attempt)
	}
	grant := g.Grant
	return store.Request{
		ID: grant.Request, Tool: grant.Tool, Tenant: grant.Tenant, CallerID: grant.CallerID, Subject: grant.Subject,
		Arguments: use.Arguments, Description: g.Description, Consent: grant.Consent,
		State: approval.Spent, Approver: grant.Approver, Needed: 1, Votes: []string{grant.Approver},
		Operation: use.Operation, Attempt: use.Attempt, AsOf: grant.entry.AsOf,
	}
}

// Spend returns what a claim must write for its consent, with the entries that must not have changed under it.
func (r Rules) Spend(given Given, use Use, v View) (change store.Change) {
	key := v.key
	isRead := use.Operation == ""
	if request := given.Request; request != nil && !given.isKept {
		change.Requests = []store.RequestChange{{ID: request.ID, Request: given.Spent(use)}}
		if isRead {
			key.Value.Intent, key.Value.Kept = v.Intent, request.ID
		}
		if !isRead && request.AmendedIntent != "" {
			// A retry under a new key finds the amended operation by this link.
			life := store.Lifetime{Owner: use.Operation, Retention: r.Retention}
			change.Entries = append(change.Entries, store.Overwrite(store.RunsAsEntry+request.Intent, store.LinkFacts{Life: life}, r.Retention))
		}
	}
	if key.Key != "" && (key.Version > 0 || key.Value.Kept != "") {
		key.Value.Waited = ""
		change.Entries = append(change.Entries, r.putKey(key, v.Turn))
	}
	if given.Grant != nil {
		change.Uses = []store.Use{given.Grant.used(use.IsCounted)}
	}
	if id := v.identity; id.Key != "" {
		// This swap conflicts with a request that opens, or is denied, at the same time.
		change.Entries = append(change.Entries, id.Put(max(r.outlastRequests(), id.Due.Sub(id.AsOf))))
	}
	return change
}
