package interleave

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// rewriting returns a sabotage that edits each change on its way to the store.
func rewriting(edit func(store.Backend, *store.Change)) func(store.Store) store.Store {
	return func(s store.Store) store.Store {
		backend := store.BackendOf(s)
		return store.Intercept(s, func(ctx context.Context, _ string, argument any, call func(context.Context) (any, error)) (any, error) {
			c, isWrite := argument.(store.Change)
			if !isWrite {
				return call(ctx)
			}
			c.Records, c.Requests = slices.Clone(c.Records), slices.Clone(c.Requests)
			edit(backend, &c)
			return backend.Apply(ctx, c)
		})
	}
}

// rewritingRecords returns a sabotage that edits each record.
func rewritingRecords(edit func(store.Backend, *store.Record)) func(store.Store) store.Store {
	return rewriting(func(b store.Backend, c *store.Change) {
		for i := range c.Records {
			edit(b, &c.Records[i])
		}
	})
}

func ignoreVersion(b store.Backend, r *store.Record) {
	found, _ := b.Read(context.Background(), store.Query{Operations: []string{r.ID}})
	if stored := found.Record(r.ID); stored != nil && stored.State != idempotency.Done {
		r.Version = stored.Version
	}
}

// overwriteEntries lets a write replace an entry that has changed since it was read.
func overwriteEntries(b store.Backend, c *store.Change) {
	c.Entries = slices.Clone(c.Entries)
	for i, e := range c.Entries {
		found, _ := b.Read(context.Background(), store.Query{Entries: []string{e.Key}})
		if len(found.Entries) == 1 {
			c.Entries[i].Version = found.Entries[0].Version
		}
	}
	c.Uses = nil
}

func loseSpending(_ store.Backend, c *store.Change) {
	c.Requests = slices.DeleteFunc(c.Requests, func(r store.RequestChange) bool { return r.Request.State == approval.Spent })
}

func approveUnasked(_ store.Backend, c *store.Change) {
	for i := range c.Requests {
		if r := &c.Requests[i].Request; r.State == approval.Pending {
			r.State, r.ValidUntil = approval.Approved, time.Now().Add(time.Hour)
		}
	}
}

func TestTheSearchFindsAPlantedBreach(t *testing.T) {
	oneKey := []actor{pays(1, "k1"), pays(1, "k1")}
	twoKeys := []actor{pays(1, "k1"), pays(1, "k2")}
	for _, c := range []struct {
		name, breach string
		// faults is the fewest that show it.
		faults int
		scenario
	}{
		{"the store ignores versions", atMostOnce, 0, scenario{actors: oneKey, earlier: isRefused, sabotage: rewritingRecords(ignoreVersion)}},
		{"the store forgets keys", atMostOnce, 0, scenario{actors: oneKey, sabotage: rewritingRecords(func(_ store.Backend, r *store.Record) {
			r.Keys = nil
		})}},
		{"the store has no open intents", noEscape, 0, scenario{actors: twoKeys, sabotage: rewritingRecords(func(_ store.Backend, r *store.Record) {
			r.Open = false
		})}},
		{"the store closes an intent before its retry", noEscape, 1, scenario{actors: twoKeys, sabotage: rewritingRecords(func(_ store.Backend, r *store.Record) {
			r.Open = !r.Settled()
		})}},
		{"the store changes outputs", ownSuccess, 0, scenario{actors: oneKey, sabotage: rewritingRecords(func(_ store.Backend, r *store.Record) {
			r.Output = []byte(`{"number":9}`)
		})}},
		{"the store loses outputs", sameAnswer, 0, scenario{actors: oneKey, sabotage: rewritingRecords(func(_ store.Backend, r *store.Record) {
			r.Output = nil
		})}},
		{"the store keeps records for an hour", keptInTime, 0, scenario{actors: oneKey, sabotage: rewritingRecords(func(_ store.Backend, r *store.Record) {
			r.TTL = min(r.TTL, time.Hour)
		})}},
		{"the store loses the spending of an approval", oneApproval, 0, scenario{actors: twoKeys, traits: []trait{needsApproval}, sabotage: rewriting(loseSpending)}},
		{"the store approves by itself", hadConsent, 0, scenario{actors: oneKey, traits: []trait{needsApproval, undecided}, sabotage: rewriting(approveUnasked)}},
		{"the store overwrites positions", finalsAgree, 0, scenario{actors: []actor{executesTurn(), endsTurn()}, sabotage: rewriting(overwriteEntries)}},
		{string(forgetsKeys), atMostOnce, 1, scenario{actors: oneKey, traits: []trait{idempotent, forgetsKeys}}},
		{string(refusesFalsely), noEffect, 1, scenario{actors: oneKey, traits: []trait{refusesFalsely}}},
		{string(reconcilesFalsely), noEffect, 1, scenario{actors: oneKey, traits: []trait{reconciles, reconcilesFalsely}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			found := explore(t, c.scenario, bound{c.faults, 2})
			t.Logf("after %d runs:\n%s", found.runs, found.log)
			require.Equal(t, c.breach, found.breach)
			require.Contains(t, found.log, "BREACH: "+c.breach, "its replay breaks the same promise")
		})
	}
}
