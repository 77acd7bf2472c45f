package store

import (
	"cmp"
	"context"
	"maps"
	"math"
	"time"

	"github.com/toolcontract/toolcontract/internal/store/index"
)

// memoryTotal is the charges under one key of a memory store. It needs the store's lock.
type memoryTotal struct {
	sum     int64
	charges map[string]memoryCharge // by operation
	ends    index.Expiry
}

type memoryCharge struct {
	amount int64
	end    time.Time
}

// Never is the window of a charge that counts for good.
const Never = 200 * 365 * 24 * time.Hour

func (t *memoryTotal) remove(operation string) {
	c := t.charges[operation]
	delete(t.charges, operation)
	t.ends.Remove(c.end, operation)
	t.sum -= c.amount
}

// total returns the total under a key, without the charges that have expired.
func (m *memory) total(key string) *memoryTotal {
	t := m.totals[key]
	if t == nil {
		return &memoryTotal{charges: map[string]memoryCharge{}, ends: index.NewExpiry()}
	}
	for first, ok := t.ends.First(); ok && !time.Now().Before(t.charges[first].end); first, ok = t.ends.First() {
		t.remove(first)
	}
	return t
}

func (m *memory) charge(c Charge) {
	t := m.total(c.Key)
	if t.remove(c.Operation); !c.Return {
		added := memoryCharge{min(c.Amount, math.MaxInt64-t.sum), time.Now().Add(cmp.Or(c.Window, Never))}
		t.charges[c.Operation], t.sum, m.totals[c.Key] = added, t.sum+added.amount, t
		t.ends.Add(added.end, c.Operation)
	}
}

func (m *memory) Quote(ctx context.Context, c Charge) (Quote, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.total(c.Key)
	q, left := Quote{Spent: t.sum}, t.sum
	if !c.Fits(left) && c.Fits(0) {
		for operation := range t.ends.All() {
			if left -= t.charges[operation].amount; c.Fits(left) {
				q.RoomIn = time.Until(t.charges[operation].end)
				break
			}
		}
	}
	return q, ctx.Err()
}

// PruneCharges looks at every total, so it leaves nothing for a second call.
func (m *memory) PruneCharges(context.Context, int) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.totals, func(key string, _ *memoryTotal) bool { return len(m.total(key).charges) == 0 })
	return 0, nil
}
