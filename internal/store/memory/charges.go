package memory

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/toolcontract/toolcontract/internal/store"
)

// totals are the budgets' totals, by key. They need the store's lock.
type totals map[string]*total

type total struct {
	sum     int64
	charges map[string]charge // by operation
	ends    expiry
}

type charge struct {
	amount int64
	end    time.Time
}

func (t *total) remove(operation string) {
	c := t.charges[operation]
	delete(t.charges, operation)
	t.ends.Remove(c.end, operation)
	t.sum -= c.amount
}

// current returns the total under a key, without the charges that have expired.
func (all totals) current(key string, now time.Time) *total {
	t := all[key]
	if t == nil {
		return &total{charges: map[string]charge{}, ends: newExpiry()}
	}
	for first, ok := t.ends.First(); ok && !now.Before(t.charges[first].end); first, ok = t.ends.First() {
		t.remove(first)
	}
	return t
}

func (all totals) charge(c store.Charge, now time.Time) {
	t := all.current(c.Key, now)
	t.remove(c.Operation)
	if c.Return {
		return
	}
	added := charge{amount: min(c.Value, math.MaxInt64-t.sum), end: now.Add(cmp.Or(c.Window, store.Never))}
	t.charges[c.Operation] = added
	t.sum += added.amount
	t.ends.Add(added.end, c.Operation)
	all[c.Key] = t
}

func (b *backend) Quote(ctx context.Context, c store.Charge) (store.Quote, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	t := b.totals.current(c.Key, time.Now())
	q := store.Quote{Spent: t.sum}
	if c.Fits(t.sum) || !c.Fits(0) {
		return q, ctx.Err()
	}
	left := t.sum
	for operation := range t.ends.All() {
		left -= t.charges[operation].amount
		if c.Fits(left) {
			q.RoomIn = time.Until(t.charges[operation].end)
			break
		}
	}
	return q, ctx.Err()
}
