package consent

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// maxGrantTime is the longest that a grant may last.
const maxGrantTime = 366 * 24 * time.Hour

// Grant is a stored grant that is in force.
type Grant struct {
	store.Grant
	entry store.Typed[store.GrantFacts]
}

// GrantKey returns the key of a grant's entry. With an empty id it is the prefix of all the tenant's grants.
func GrantKey(tenant, id string) string {
	return store.GrantEntry + store.TenantKey(tenant) + " " + id
}

// GrantPrefix digests the calls that differ from this one only in the ignored properties. The ID of a grant for them starts with it.
func GrantPrefix(caller contract.Caller, tool string, ignores []string, arguments []byte) string {
	object, _ := tree.Parse(arguments) // Valid arguments are an object.
	for _, name := range ignores {
		object = object.Delete(name)
	}
	canonical, _ := scan.AppendCanonical(nil, object.JSON()) // Their intent has been computed, so they have this form.
	parts := []string{"cover", caller.Tenant, caller.ID, caller.Subject, tool, string(canonical)}
	parts = append(parts, slices.Sorted(slices.Values(ignores))...)
	return digest.Of(parts...)[:32] + "."
}

// grantID returns the ID of the grant that is given with a request.
func grantID(r store.Request, ignores []string) string {
	holder := contract.Caller{ID: r.CallerID, Tenant: r.Tenant, Subject: r.Subject}
	return GrantPrefix(holder, r.Tool, ignores, r.Arguments) + r.ID
}

// ReadGrant returns the grant in an entry, or nil if it is missing, revoked, erased or expired.
func ReadGrant(e store.Entry) (*Grant, error) {
	g := &Grant{entry: store.Typed[store.GrantFacts]{Entry: e}}
	err := store.Decode(e.Facts, &g.entry.Value)
	g.Grant = g.entry.Value.Grant
	g.Left -= int(e.Uses)
	if err != nil || len(e.Personal) == 0 || g.entry.Value.Revoked || !e.AsOf.Before(g.Expires) {
		return nil, err
	}
	return g, store.Decode(e.Personal, &g.Grant)
}

// inForce returns the grants whose keys have the prefix.
func inForce(r *store.Reading, prefix string) (grants []Grant) {
	for _, e := range r.WithPrefix(prefix) {
		g, err := ReadGrant(e)
		r.Fail(err)
		if g != nil {
			grants = append(grants, *g)
		}
	}
	return grants
}

// grantFor returns a grant that answers the need, or nil. An operation that runs again under its grant needs no further use of it.
func (v View) grantFor(need Need, rerun *store.Record) *Grant {
	if !need.isRuleAlone() || need.Approvers > 1 {
		return nil
	}
	for i, g := range v.grants {
		isCounted := rerun != nil && rerun.Grant == g.ID
		isTheirs := need.Consent > sideeffect.Confirmation && slices.Contains(v.Parties, g.Approver)
		if !isTheirs && g.Consent >= need.Consent && (isCounted || g.Left > 0) {
			return &v.grants[i]
		}
	}
	return nil
}

// used counts a call under the grant. One that has been counted before adds nothing, but still conflicts with a revocation.
func (g Grant) used(isCounted bool) store.Use {
	use := store.Use{Key: g.entry.Key, Version: g.entry.Version, Count: 1, Most: int64(g.entry.Value.Grant.Left)}
	if isCounted {
		use.Count = 0
	}
	return use
}

// Terms are what an approver asks of a grant.
type Terms struct {
	Approver string
	Uses     int
	Lasts    time.Duration
	// Ignores are the tool's GrantIgnores.
	Ignores []string
}

// Give approves a request, and stores a grant for calls like it.
func (r Rules) Give(reading *store.Reading, old store.Request, terms Terms) (store.Grant, store.Change, error) {
	if refusal := checkTerms(old, terms); refusal != nil {
		return store.Grant{}, store.Change{}, refusal
	}
	next, _, err := withVote(old, terms.Approver)
	if err != nil {
		return store.Grant{}, store.Change{}, err
	}
	next.Grant = grantID(old, terms.Ignores)
	grant := store.Grant{
		ID:      next.Grant,
		Request: old.ID, Approver: terms.Approver, Tool: old.Tool, Tenant: old.Tenant, CallerID: old.CallerID,
		Ignores: slices.Clone(terms.Ignores), Consent: old.Consent,
		Uses: terms.Uses, Left: terms.Uses, Expires: old.AsOf.Add(terms.Lasts).UTC(),
	}
	e := store.Typed[store.GrantFacts]{Entry: reading.Entry(GrantKey(grant.Tenant, grant.ID)), Value: store.GrantFacts{Grant: grant}}
	if e.Version > 0 {
		return store.Grant{}, store.Change{}, errors.Conflict(errors.CodeAlreadyDecided, "This request has been given a grant already.")
	}
	grant.Subject, grant.Description, grant.Arguments = old.Subject, safetext.Escape(old.Description), r.Events.Mask(old.Tool, old.Arguments, old.Secrets)
	e.SubjectKey = store.Key(old.Tenant, old.Subject)
	e.Personal = store.Encode(store.Grant{Subject: grant.Subject, Description: grant.Description, Arguments: grant.Arguments})

	kind := history.Approved
	if old.State == approval.Approved {
		kind = ""
	}
	change := r.put(&old, next, kind, terms.Approver)
	granted := r.Events.OfRequest(next, history.Granted, terms.Approver)
	granted.Grant = grant.ID
	granted.Reason = fmt.Sprintf("Up to %d more calls within %s, which may differ in %s.",
		terms.Uses, safetext.Duration(terms.Lasts), strings.Join(terms.Ignores, ", "))
	change.Add(store.Change{Entries: []store.Entry{e.Put(terms.Lasts)}, Events: []store.Event{granted}})
	return grant, change, nil
}

func checkTerms(r store.Request, terms Terms) *errors.Error {
	switch {
	case terms.Uses < 1 || terms.Lasts <= 0 || terms.Lasts > maxGrantTime:
		return errors.Validation(errors.CodeNotGrantable, "A grant needs at least one use, and a time of up to a year.")
	case len(terms.Ignores) == 0:
		return errors.Validation(errors.CodeNotGrantable, "This tool has no grants, since it lists no GrantIgnores.")
	case r.Needed > 1:
		return errors.Validation(errors.CodeNotGrantable, "A request that needs several approvers cannot be granted by one.")
	case !IsOpen(&r):
		return NotOpen(r)
	}
	return nil
}

// MayRevoke says why someone of the grant's tenant could not have given it, or returns nil.
func MayRevoke(approver contract.Caller, g store.Grant) *errors.Error {
	return MayDecide(approver, store.Request{Tool: g.Tool, CallerID: g.CallerID, Subject: g.Subject, Consent: g.Consent})
}

// Revoke ends a grant.
func (r Rules) Revoke(g Grant, actor string) store.Change {
	e := g.entry
	e.Value.Revoked = true
	return store.Change{
		Entries: []store.Entry{e.Put(e.Due.Sub(e.AsOf))},
		Events:  []store.Event{r.Events.OfGrant(g.Grant, history.Revoked, actor)},
	}
}

// GrantExpired returns the event for an entry that a sweep deletes, if it held a grant that has not ended otherwise.
func (r Rules) GrantExpired(e store.Entry) []store.Event {
	if len(e.Personal) == 0 {
		return nil
	}
	return r.grantEnded(e, history.Expired, "")
}

// grantEnded returns the event for the end of the grant in an entry, unless it was revoked before.
func (r Rules) grantEnded(e store.Entry, kind history.Kind, actor string) []store.Event {
	if !strings.HasPrefix(e.Key, store.GrantEntry) {
		return nil
	}
	var facts store.GrantFacts
	err := errors.Join(store.Decode(e.Facts, &facts), store.Decode(e.Personal, &facts.Grant))
	if err != nil || facts.Revoked {
		return nil
	}
	return []store.Event{r.Events.OfGrant(facts.Grant, kind, actor)}
}
