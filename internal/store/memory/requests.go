package memory

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/internal/store"
)

// requests are the requests for consent. They need the store's lock.
type requests struct {
	byID, byIntent map[string]*store.Request
	// pending has each request in all its [pendingGroups], and unused is grouped by holder.
	pending, unused, bySubject listing
	ends                       expiry
}

func newRequests() requests {
	return requests{
		byID:      map[string]*store.Request{},
		byIntent:  map[string]*store.Request{},
		pending:   newListing(),
		unused:    newListing(),
		bySubject: newListing(),
		ends:      newExpiry(),
	}
}

func (t *requests) read(q store.Query, now time.Time) (found []store.Request) {
	seen := map[*store.Request]bool{nil: true}
	look := func(index map[string]*store.Request, names []string) {
		for _, name := range names {
			if r := index[name]; !seen[r] {
				seen[r] = true
				found = append(found, requestAsOf(r, now))
			}
		}
	}
	look(t.byID, q.Requests)
	look(t.byIntent, q.RequestIntents)
	return found
}

func requestAsOf(r *store.Request, now time.Time) store.Request {
	c := r.Clone()
	c.AsOf = now
	return c
}

func (t *requests) conflicts(c store.RequestChange) bool {
	old, sameID := t.byIntent[c.Request.Intent], t.byID[c.Request.ID]
	switch {
	case sameID != nil && sameID != old:
		return true
	case old == nil:
		return c.ID != ""
	}
	return old.ID != c.ID || old.Version != c.Request.Version
}

// countUnused counts the requests that the holder would have, once the changes
// were made, that are unused and have not expired.
func (t *requests) countUnused(holderKey string, changes []store.RequestChange, now time.Time) (count int) {
	isLive := func(r *store.Request) bool {
		return now.Before(cmp.Or(r.Since, now).Add(r.TTL))
	}
	for id := range t.unused.After(holderKey, "") {
		isReplaced := slices.ContainsFunc(changes, func(c store.RequestChange) bool { return c.ID == id })
		if !isReplaced && isLive(t.byID[id]) {
			count++
		}
	}
	for _, c := range changes {
		if !c.Delete && c.Request.Unused() && isLive(&c.Request) && c.Request.HolderKey() == holderKey {
			count++
		}
	}
	return count
}

// put adds the request of a change whose old request has been removed, and returns it as stored.
func (t *requests) put(c store.RequestChange, now time.Time) store.Request {
	r := c.Request
	if c.ID == "" {
		r.Version = 0
	}
	r.Version++
	r.AsOf = now
	if r.Since.IsZero() {
		r.Since = now
	}
	stored := new(r.Clone())
	t.byID[r.ID], t.byIntent[r.Intent] = stored, stored
	t.ends.Add(r.Since.Add(r.TTL), r.ID)
	if r.Subject != "" {
		t.bySubject.Add(store.Key(r.Tenant, r.Subject), r.ID)
	}
	if r.Unused() {
		t.unused.Add(r.HolderKey(), r.ID)
	}
	if r.State == approval.Pending {
		for _, group := range pendingGroups(&r) {
			t.pending.Add(group, r.ID)
		}
	}
	return r
}

func (t *requests) remove(id string) {
	r := t.byID[id]
	if r == nil {
		return
	}
	delete(t.byID, id)
	delete(t.byIntent, r.Intent)
	t.ends.Remove(r.Since.Add(r.TTL), id)
	t.bySubject.Remove(store.Key(r.Tenant, r.Subject), id)
	t.unused.Remove(r.HolderKey(), id)
	t.unlistPending(r)
}

func (t *requests) unlistPending(r *store.Request) {
	for _, group := range pendingGroups(r) {
		t.pending.Remove(group, r.ID)
	}
}

// pendingGroups returns the group of each page that would list the request.
func pendingGroups(r *store.Request) [3]string {
	return [...]string{
		pendingGroup(store.Page{Tenant: r.Tenant}),
		pendingGroup(store.Page{Tenant: r.Tenant, Tool: r.Tool}),
		pendingGroup(store.Page{Tenant: r.Tenant, SubjectKey: store.Key(r.Tenant, r.Subject)}),
	}
}

func pendingGroup(p store.Page) string {
	switch {
	case p.SubjectKey != "":
		return "subject " + p.SubjectKey
	case p.Tool != "":
		return "tool " + store.Key(p.Tenant, p.Tool)
	}
	return "tenant " + p.Tenant
}

// erase returns the subject's unused requests, which it deletes. It strips the others.
func (t *requests) erase(subjectKey string, now time.Time) (withdrawn []store.Request) {
	for _, id := range slices.Collect(t.bySubject.After(subjectKey, "")) {
		r := requestAsOf(t.byID[id], now)
		t.remove(id)
		if r.Unused() {
			withdrawn = append(withdrawn, r)
		} else {
			t.put(store.RequestChange{ID: id, Request: r.Erased()}, now)
		}
	}
	return withdrawn
}

func (b *backend) Pending(ctx context.Context, p store.Page) (page []store.Request, _ error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var expired []string
	for id := range b.requests.pending.After(pendingGroup(p), p.After) {
		if len(page) >= p.Limit {
			break
		}
		if r := requestAsOf(b.requests.byID[id], time.Now()); r.Expired() {
			expired = append(expired, id)
		} else {
			page = append(page, r)
		}
	}
	// Later listings need not pass over these again.
	for _, id := range expired {
		b.requests.unlistPending(b.requests.byID[id])
	}
	return page, ctx.Err()
}

func (b *backend) ExpiredRequests(ctx context.Context, limit int) (found []store.Request, _ error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	for id := range b.requests.ends.Until(now) {
		if len(found) >= limit {
			break
		}
		found = append(found, requestAsOf(b.requests.byID[id], now))
	}
	return found, ctx.Err()
}
