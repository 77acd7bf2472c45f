package generate

import (
	"math"
	"math/big"

	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
)

// numbers proposes small numbers, those at and beside each bound, and huge ones.
func (g *generator) numbers(way all, whole bool) (samples []Sample) {
	var lows, highs []*big.Rat
	var step *big.Rat
	if whole {
		step = big.NewRat(1, 1)
	}
	for _, s := range way {
		lows, highs = appendSet(lows, s.Minimum, s.ExclusiveMinimum), appendSet(highs, s.Maximum, s.ExclusiveMaximum)
		if s.MultipleOf != nil {
			step = commonMultiple(step, s.MultipleOf)
		}
	}
	add := func(r *big.Rat) { samples = append(samples, varied(compiled.Number(r))...) }
	// around adds the nearest allowed numbers on either side of r, and r.
	around := func(r *big.Rat) {
		unit, at := big.NewRat(1, 100), r
		if step != nil {
			quotient := new(big.Rat).Quo(r, step)
			floor := new(big.Int).Div(quotient.Num(), quotient.Denom())
			unit, at = step, new(big.Rat).Mul(new(big.Rat).SetInt(floor), step)
		}
		add(at)
		add(new(big.Rat).Add(at, unit))
		add(new(big.Rat).Sub(at, unit))
		add(r)
	}

	if step != nil {
		add(step)
	}
	for _, n := range []int64{1, 2, 0, -1} {
		add(big.NewRat(n, 1))
	}
	add(big.NewRat(1, 2))
	for _, bound := range append(lows, highs...) {
		around(bound)
	}
	if len(lows) > 0 && len(highs) > 0 {
		width := new(big.Rat).Sub(highs[0], lows[0])
		for _, percent := range []int64{50, 1 + g.random.Int64N(99)} {
			part := new(big.Rat).Mul(width, big.NewRat(percent, 100))
			around(part.Add(part, lows[0]))
		}
	}
	// Nothing between a thousand and 2^53: a handler that allocates by such a
	// number would end the process, where a greater one only panics.
	for _, n := range []int64{3 + g.random.Int64N(97), 1000, 1<<53 + 1, math.MaxInt64, math.MinInt64} {
		add(big.NewRat(n, 1))
	}
	return samples
}

func appendSet(list []*big.Rat, values ...*big.Rat) []*big.Rat {
	for _, v := range values {
		if v != nil {
			list = append(list, v)
		}
	}
	return list
}

// commonMultiple returns the least common multiple of two positive rationals. a may be nil.
func commonMultiple(a, b *big.Rat) *big.Rat {
	if a == nil {
		return b
	}
	ratio := new(big.Rat).Quo(a, b)
	return new(big.Rat).Mul(a, new(big.Rat).SetInt(ratio.Denom()))
}
