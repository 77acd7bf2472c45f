package memory

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// records are the operations. They need the store's lock.
type records struct {
	byID, byKey, openByIntent map[string]*store.Record
	// unsettled has the unsettled records, all in the group "", and byTenant the same ones by tenant.
	unsettled, byTenant listing
	bySubject           listing
	// byParent is grouped by Parent, and byAlias has the open records by their other intents.
	byParent, byAlias listing
	// byOrigin and byHolder have the unsettled and the doubted records.
	byOrigin, byHolder listing
	// bySameCall has the done records, in the order in which they were done.
	bySameCall listing
	// prunable has the settled records, apart from tombstones.
	prunable expiry
}

func newRecords() records {
	return records{
		byID:         map[string]*store.Record{},
		byKey:        map[string]*store.Record{},
		openByIntent: map[string]*store.Record{},
		unsettled:    newListing(),
		byTenant:     newListing(),
		bySubject:    newListing(),
		byParent:     newListing(),
		byAlias:      newListing(),
		byOrigin:     newListing(),
		byHolder:     newListing(),
		bySameCall:   newListing(),
		prunable:     newExpiry(),
	}
}

func (t *records) read(q store.Query, now time.Time) (found []store.Record) {
	seen := map[*store.Record]bool{nil: true}
	var stored []*store.Record
	look := func(index map[string]*store.Record, names []string) {
		for _, name := range names {
			if r := index[name]; !seen[r] {
				seen[r] = true
				stored = append(stored, r)
			}
		}
	}
	look(t.byID, q.Operations)
	look(t.byKey, q.Keys)
	look(t.openByIntent, q.Intents)
	for _, name := range q.Aliases {
		look(t.byID, slices.Collect(t.byAlias.After(name, "")))
	}
	for _, id := range q.Parents {
		look(t.byID, slices.Collect(t.byParent.After(id, "")))
	}
	look(t.byID, t.repeats(q.Repeats, now))
	found = slices.Grow(found, len(stored))
	for _, r := range stored {
		found = append(found, recordAsOf(r, now))
	}
	return found
}

// repeats returns the IDs of the records that q selects. One may come twice.
func (t *records) repeats(q store.Repeats, now time.Time) (ids []string) {
	if q == (store.Repeats{}) {
		return nil
	}
	candidates := slices.Collect(t.byOrigin.After(q.Origin, ""))
	candidates = slices.AppendSeq(candidates, t.byHolder.After(q.Holder, ""))
	for name := range t.bySameCall.After(q.SameCall, doneAt(now.Add(-store.SameCallWindow), "")) {
		candidates = append(candidates, name[len(doneAt(now, "")):])
	}
	for _, id := range candidates {
		r := *t.byID[id]
		r.AsOf = now
		if q.Selects(r) {
			ids = append(ids, id)
		}
	}
	return ids
}

// doneAt returns a name for an ID that sorts by time.
func doneAt(t time.Time, id string) string { return fmt.Sprintf("%020d", t.UnixNano()) + id }

// inOtherListings calls edit with each listing, group and name under which r is found by its RecordIndex or its Parent.
func (t *records) inOtherListings(r *store.Record, edit func(listing, string, string)) {
	in := func(l listing, group, name string) {
		if group != "" {
			edit(l, group, name)
		}
	}
	in(t.byParent, r.Parent, r.ID)
	if r.Open {
		in(t.byAlias, r.SentIntent, r.ID)
		in(t.byAlias, r.BareIntent, r.ID)
	}
	if !r.Settled() || r.Doubted {
		in(t.byOrigin, r.Origin, r.ID)
		in(t.byHolder, r.Holder, r.ID)
	}
	if r.State == idempotency.Done && r.SameCall != "" {
		in(t.bySameCall, r.SameCall, doneAt(r.Since, r.ID))
	}
}

func recordAsOf(r *store.Record, now time.Time) store.Record {
	c := r.Clone()
	c.AsOf = now
	return c
}

func (t *records) conflicts(r store.Record) bool {
	stored := t.byID[r.ID]
	if stored == nil && r.Version != 0 || stored != nil && stored.Version != r.Version {
		return true
	}
	isAnothers := func(holder *store.Record) bool { return holder != nil && holder != stored }
	if r.Open && isAnothers(t.openByIntent[r.Intent]) {
		return true
	}
	return slices.ContainsFunc(r.Keys, func(key string) bool { return isAnothers(t.byKey[key]) })
}

// put writes r in place of the record with its ID, and returns it as stored.
func (t *records) put(r store.Record, now time.Time) store.Record {
	if old := t.byID[r.ID]; old != nil {
		t.remove(old)
	}
	r.Version++
	r.AsOf = now
	if r.Since.IsZero() {
		r.Since = now
	}
	stored := new(r.Clone())
	t.byID[r.ID] = stored
	t.inOtherListings(stored, listing.Add)
	for _, key := range r.Keys {
		t.byKey[key] = stored
	}
	if r.Subject != "" {
		t.bySubject.Add(store.Key(r.Tenant, r.Subject), r.ID)
	}
	if r.Open {
		t.openByIntent[r.Intent] = stored
	}
	if !r.Settled() {
		t.unsettled.Add("", r.ID)
		t.byTenant.Add(r.Tenant, r.ID)
	} else if !r.Tombstone {
		t.prunable.Add(r.Since.Add(r.TTL), r.ID)
	}
	return r
}

func (t *records) remove(r *store.Record) {
	delete(t.byID, r.ID)
	t.inOtherListings(r, listing.Remove)
	for _, key := range r.Keys {
		delete(t.byKey, key)
	}
	t.bySubject.Remove(store.Key(r.Tenant, r.Subject), r.ID)
	if r.Open {
		delete(t.openByIntent, r.Intent)
	}
	if r.Settled() {
		t.prunable.Remove(r.Since.Add(r.TTL), r.ID)
	} else {
		t.unsettled.Remove("", r.ID)
		t.byTenant.Remove(r.Tenant, r.ID)
	}
}

func (t *records) prune(limit int, isKept func(id string) bool, now time.Time) int {
	var due []*store.Record
	for id := range t.prunable.Until(now) {
		if len(due) >= limit {
			break
		}
		r := t.byID[id]
		parent := t.byID[r.Parent]
		if !isKept(id) && (parent == nil || parent.Tombstone) {
			due = append(due, r)
		}
	}
	for _, r := range due {
		if r.State == idempotency.Done && r.Permanent {
			t.put(r.AsTombstone(), now)
		} else {
			t.remove(r)
		}
	}
	return len(due)
}

func (b *backend) Unsettled(ctx context.Context, p store.Page) (page []store.Record, _ error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	ids := b.records.byTenant.After(p.Tenant, p.After)
	if p.AllTenants {
		ids = b.records.unsettled.After("", p.After)
	}
	if p.Holder != "" {
		ids = b.records.byHolder.After(p.Holder, p.After)
	}
	for id := range ids {
		if len(page) >= p.Limit {
			break
		}
		if r := b.records.byID[id]; !r.Settled() {
			page = append(page, recordAsOf(r, time.Now()))
		}
	}
	return page, ctx.Err()
}
