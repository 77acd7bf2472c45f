package storetest

import (
	"fmt"
	"math"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/store"
)

func chargeRules() []rule {
	return []rule{
		{"charges stop at the limit", "a budget is a promise about money.", probe.chargesStopAtLimit},
		{"an operation has one charge on a total", "what is returned or charged twice must count once.", probe.chargesOncePerOperation},
		{"a charge that is a fact is never refused", "money that has left must be counted, however much it is.", probe.factsAreCharged},
		{"a charge counts only in its window", "a daily budget starts again, and a caller is told when.", probe.chargesEnd},
		{"racers cannot pass a limit", "two nodes must not both spend the last of a budget.", probe.limitsRacingCharges},
	}
}

// charge takes from a total whose limit is 10.
func charge(key, operation string, value int64) store.Charge {
	return store.Charge{Amount: store.Amount{Key: key, Value: value, Window: time.Hour}, Operation: operation, Limit: 10}
}

func returned(key, operation string) store.Charge {
	return store.Charge{Amount: store.Amount{Key: key}, Operation: operation, Return: true}
}

func ofCharges(charges ...store.Charge) store.Change { return store.Change{Charges: charges} }

func (p probe) quote(key string, value int64) store.Quote {
	p.Helper()
	q, err := p.backend.Quote(p.Context(), charge(key, "", value))
	require.NoError(p, err)
	return q
}

func (p probe) hasSpent(key string, want int64) {
	p.Helper()
	require.Equal(p, want, p.quote(key, 0).Spent, "the total %q", key)
}

func (p probe) chargesStopAtLimit() {
	p.hasSpent("x", 0)
	p.refuses(ofCharges(charge("x", "a", 11)), store.ErrOverBudget, "more than the whole limit")
	p.apply(ofCharges(charge("x", "a", 6), charge("y", "a", 1)))
	p.refuses(ofCharges(charge("x", "b", 5)), store.ErrOverBudget, "one more than is left")
	p.refuses(ofCharges(charge("x", "b", math.MaxInt64)), store.ErrOverBudget, "an amount that overflows the total")
	p.refuses(ofCharges(charge("x", "b", 4), charge("y", "b", 10)), store.ErrOverBudget, "a charge beside one that does not fit")
	p.apply(ofCharges(charge("x", "b", 4)))
	p.hasSpent("x", 10)
	p.hasSpent("y", 1)
}

func (p probe) chargesOncePerOperation() {
	p.apply(ofCharges(charge("x", "a", 2), charge("y", "a", 1)))
	p.apply(ofCharges(charge("x", "b", 4)))
	p.apply(ofCharges(charge("x", "a", 3)))
	p.hasSpent("x", 7)
	for range 2 {
		p.apply(ofCharges(returned("x", "a")))
		p.hasSpent("x", 4)
	}
	p.apply(ofCharges(returned("x", "b"), returned("z", "b")))
	p.hasSpent("x", 0)
	p.hasSpent("y", 1)
}

func (p probe) factsAreCharged() {
	fact := func(operation string, value int64) store.Change {
		c := charge("x", operation, value)
		c.IsFact = true
		return ofCharges(c)
	}
	for range 2 {
		p.apply(fact("a", 15))
		p.hasSpent("x", 15)
	}
	p.apply(fact("b", math.MaxInt64))
	p.hasSpent("x", math.MaxInt64)
	p.apply(ofCharges(returned("x", "b")))
	p.hasSpent("x", 15)
}

func (p probe) chargesEnd() {
	for i, window := range []time.Duration{time.Hour, 2 * time.Hour, 0, time.Microsecond} {
		c := charge("x", fmt.Sprint(i), 2)
		c.Window = window
		p.apply(ofCharges(c))
	}
	p.tick()
	p.hasSpent("x", 6)
	for value, roomIn := range map[int64]time.Duration{4: 0, 5: time.Hour, 6: time.Hour, 7: 2 * time.Hour, 10: store.Never, 11: 0} {
		require.InDelta(p, roomIn.Seconds(), p.quote("x", value).RoomIn.Seconds(), 60, "the wait for room for %d", value)
	}
	p.apply(ofCharges(charge("x", "last", 4)))
	p.hasSpent("x", 10)
}

func (p probe) limitsRacingCharges() {
	p.race(3, store.ErrOverBudget, func(round int) func(int) store.Change {
		return func(racer int) store.Change {
			// The totals are in either order, which must not make two changes wait for each other.
			first, second := fmt.Sprint(round, "-", racer%2), fmt.Sprint(round, "-", 1-racer%2)
			return ofCharges(charge(first, fmt.Sprint(racer), 3), charge(second, fmt.Sprint(racer), 3))
		}
	})
}
