package operation

import (
	"cmp"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/store"
)

// shown returns the approval as the handler sees it, or nil.
func (given consent) shown(c *Call, a *attempt) *store.Request {
	switch g := given.grant; {
	case g != nil:
		return &store.Request{
			ID: g.Request, Tool: g.Tool, Tenant: g.Tenant, CallerID: g.CallerID, Subject: g.Subject, Arguments: c.Scope.Arguments, Description: given.description,
			Consent: g.Consent, State: approval.Spent, Approver: g.Approver, Needed: 1, Votes: []string{g.Approver}, Operation: a.record.ID, Attempt: a.id,
		}
	case given.request == nil:
		return nil
	}
	spent := given.request.Spend(a.record.ID, a.id)
	spent.Since = cmp.Or(a.record.Since, spent.AsOf)
	return &spent
}

// consentChange adds to a claim what it spends, and the entries that must not have changed under it.
func (c *Call) consentChange(change *store.Change, a *attempt, given consent) {
	l, s, operation := c.Ledger, c.sight, a.record.ID
	change.Charges = c.charges(cmp.Or(operation, a.id), given.request)
	if s == nil {
		return
	}
	key := s.key
	if r := given.request; r != nil && !given.isKept {
		change.Requests = []store.RequestChange{{ID: r.ID, Request: r.Spend(operation, a.id)}}
		if operation == "" {
			key.facts.Intent, key.facts.Kept = c.asked, r.ID
		}
	}
	if key.Key != "" && (key.Version > 0 || key.facts.Kept != "" || c.Turn.HasWaited() && operation != "") {
		if key.facts.Waited = ""; c.Turn != nil && operation != "" && (!key.facts.Final || key.facts.Turn != c.Turn.key) {
			key.facts.Turn, key.facts.Operation, key.facts.Final = c.Turn.key, operation, false
		}
		change.Entries = append(change.Entries, c.putKey(key))
	}
	if g := given.grant; g != nil {
		change.Entries = append(change.Entries, g.entry.put(g.entry.Due.Sub(g.entry.AsOf)))
	}
	if a.record.Identity != "" {
		change.Entries = append(change.Entries, s.identity.put(max(l.outlastRequests(), s.identity.Due.Sub(s.identity.AsOf))))
	}
	if asked := a.record.AskedIntent; asked != "" {
		change.Entries = append(change.Entries, link(store.RunsAsEntry, asked, store.LinkFacts{Life: store.Lifetime{Owner: operation}}, l.Retention))
	}
}

// startRead spends a read's consent and makes its charges.
func (c *Call) startRead(a *attempt, given consent) (err error) {
	var change store.Change
	if c.consentChange(&change, a, given); given.request != nil || given.grant != nil {
		r := *given.shown(c, a)
		r.Role, r.Conversation = c.Scope.Caller.Role, c.Root.Conversation
		change.Events = []store.Event{c.Ledger.requestEvent(r, history.Started, r.Approver)}
		if given.grant != nil {
			change.Events[0].Grant = given.grant.ID
		}
	}
	if len(change.Events)+len(change.Charges) > 0 {
		_, err = c.Ledger.Backend.Apply(c.storeContext(), change)
	}
	return err
}
