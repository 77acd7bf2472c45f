package operation

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Grant is a stored grant.
type Grant struct {
	store.Grant
	entry entry[store.GrantFacts]
}

// cover digests the calls that a grant is for. A grant's ID starts with it.
func cover(caller contract.Caller, tool string, ignores []string, arguments []byte) (string, error) {
	object, err := tree.Parse(arguments)
	for _, name := range ignores {
		object = object.Delete(name)
	}
	canonical, canonicalErr := scan.AppendCanonical(nil, object.JSON())
	parts := append([]string{"cover", caller.Tenant, caller.ID, caller.Subject, tool, string(canonical)}, slices.Sorted(slices.Values(ignores))...)
	return digest(parts...)[:32] + ".", cmp.Or(err, canonicalErr)
}

func grantKey(tenant, id string) string { return store.GrantEntry + store.TenantKey(tenant) + " " + id }

// readGrant returns nil for one that is revoked, erased or expired.
func readGrant(e store.Entry) (*Grant, error) {
	g := &Grant{entry: entry[store.GrantFacts]{Entry: e}}
	err := store.Decode(e.Facts, &g.entry.facts)
	if g.Grant = g.entry.facts.Grant; err != nil || len(e.Personal) == 0 || g.entry.facts.Revoked || !e.AsOf.Before(g.Expires) {
		return nil, err
	}
	return g, store.Decode(e.Personal, &g.Grant)
}

// Grants yields the tenant's grants that are in force, and whose IDs have the prefix.
func (l *Ledger) Grants(ctx context.Context, tenant, prefix string) iter.Seq2[*Grant, error] {
	entries := listAll(ctx, l, "", func(ctx context.Context, after string) ([]store.Entry, error) {
		return l.Backend.Entries(ctx, store.EntryPage{Prefix: grantKey(tenant, prefix), After: after, Limit: batch})
	}, func(e store.Entry) string { return e.Key })
	return func(yield func(*Grant, error) bool) {
		for e, err := range entries {
			var g *Grant
			if err == nil {
				g, err = readGrant(e)
			}
			if (g != nil || err != nil) && (!yield(g, err) || err != nil) {
				return
			}
		}
	}
}

// FindGrant returns the tenant's grant with that id, or nil if none is in force.
func (l *Ledger) FindGrant(ctx context.Context, tenant, id string) (*Grant, error) {
	found, err := awaitLimited(ctx, l.Backend.Read, store.Query{Entries: []string{grantKey(tenant, id)}})
	if len(found.Entries) == 0 {
		return nil, err
	}
	return readGrant(found.Entries[0])
}

// ErrGranted says that a request has had a grant before.
var ErrGranted = errors.New("the request has a grant")

// Give stores the approved request next in place of old, and a grant for calls like it.
// If the request has had a grant before, the error is [ErrGranted].
func (l *Ledger) Give(ctx context.Context, old, next store.Request, g store.Grant, lasts time.Duration) (store.Grant, error) {
	prefix, err := cover(contract.Caller{ID: next.CallerID, Tenant: next.Tenant, Subject: next.Subject}, next.Tool, g.Ignores, next.Arguments)
	if err != nil {
		return g, err
	}
	g.ID, g.Request, g.Tool, g.Tenant, g.CallerID = prefix+next.ID, next.ID, next.Tool, next.Tenant, next.CallerID
	g.Consent, g.Left, g.Expires = next.Consent, g.Uses, next.AsOf.Add(lasts).UTC()
	given, err := l.Backend.Read(ctx, store.Query{Entries: []string{grantKey(g.Tenant, g.ID)}})
	if err != nil {
		return g, err
	} else if len(given.Entries) > 0 {
		return g, ErrGranted
	}
	personal := store.Encode(store.Grant{Subject: next.Subject, Description: safetext.Escape(next.Description), Arguments: l.Mask(next.Tool, next.Arguments)})
	e := entry[store.GrantFacts]{store.Entry{Key: grantKey(g.Tenant, g.ID), SubjectKey: store.Key(g.Tenant, next.Subject), Personal: personal}, store.GrantFacts{Grant: g}}

	c := store.Change{Entries: []store.Entry{e.put(lasts)}}
	kind := history.Approved
	if old.State == approval.Approved {
		kind = ""
	}
	l.putRequest(&c, &old, next, kind, g.Approver)
	granted := l.requestEvent(next, history.Granted, g.Approver)
	granted.Grant, granted.Reason = g.ID, fmt.Sprintf("Up to %d more calls within %s, which may differ in %s.", g.Uses, lasts, strings.Join(g.Ignores, ", "))
	c.Events = append(c.Events, granted)
	if _, err = l.Backend.Apply(ctx, c); err == nil {
		err = store.Decode(personal, &g)
	}
	return g, err
}

// Revoke ends a grant.
func (l *Ledger) Revoke(ctx context.Context, g *Grant, actor string) error {
	e := g.entry
	e.facts.Revoked = true
	_, err := awaitLimited(ctx, l.Backend.Apply, store.Change{
		Entries: []store.Entry{e.put(e.Due.Sub(e.AsOf))}, Events: l.grantEnding(g.entry.Entry, history.Revoked, actor),
	})
	return err
}

// grantEnding returns the event for the end of a grant, unless it has had one.
func (l *Ledger) grantEnding(e store.Entry, kind history.Kind, actor string) []store.Event {
	var f store.GrantFacts
	if store.Decode(e.Facts, &f) != nil || store.Decode(e.Personal, &f.Grant) != nil || f.Revoked || kind == history.Expired && len(e.Personal) == 0 {
		return nil
	}
	g := f.Grant
	return []store.Event{l.event(history.Event{
		Kind: kind, Tool: g.Tool, Tenant: g.Tenant, CallerID: g.CallerID, Subject: g.Subject, Approval: g.Request, Grant: g.ID, Actor: actor, Description: g.Description,
	})}
}

// grantFor returns a grant that answers the need, or nil. rerun is the record that the call would run again, if any.
func (c *Call) grantFor(need Need, rerun *store.Record) (*Grant, error) {
	t := c.Tool
	if len(t.GrantIgnores) == 0 || !need.isRuleAlone() || need.Approvers > 1 || c.Identity == "" && c.CallKey == "" {
		return nil, nil
	}
	prefix, err := cover(c.Scope.Caller, t.Base.Name, t.GrantIgnores, c.Scope.Arguments)
	if err != nil {
		return nil, err
	}
	for g, err := range c.Ledger.Grants(c.storeContext(), c.Scope.Caller.Tenant, prefix) {
		if err != nil {
			return nil, err
		}
		if isCounted := rerun != nil && rerun.Grant == g.ID; g.Consent >= need.Consent && (isCounted || g.Left > 0) {
			if !isCounted { // The claim stores this.
				g.entry.facts.Grant.Left--
			}
			return g, nil
		}
	}
	return nil, nil
}
