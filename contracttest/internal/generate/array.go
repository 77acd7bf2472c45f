package generate

import (
	"slices"

	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
)

const (
	longArray = 100
	maxArray  = 2000
)

// arrays tries each length of interest, and then varies one item at a time.
func (g *generator) arrays(way all, level int) (samples []Sample) {
	least, most := way.span(func(s *compiled.Schema) (*int, *int) { return s.MinItems, s.MaxItems })
	var tuple int
	var contained all // What the first items are to fit, one each.
	for _, s := range way {
		prefix, _ := compiled.Items(s)
		tuple = max(tuple, len(prefix))
		if s.Contains != nil {
			times := 1
			if s.MinContains != nil {
				times = min(*s.MinContains, maxArray)
			}
			contained = append(contained, slices.Repeat(all{s.Contains}, times)...)
		}
	}
	unique := slices.ContainsFunc(way, func(s *compiled.Schema) bool { return s.UniqueItems })
	of := func(i int) Set {
		schemas := way.item(i)
		if j := i - tuple; j >= 0 && j < len(contained) {
			schemas = append(schemas, contained[j])
		}
		return g.explore(schemas, level-1)
	}
	// build stops short where no item can follow.
	build := func(n int) []any {
		array, used := []any{}, map[string]bool{}
		for i := range n {
			set := of(i)
			if len(set.Valid) == 0 {
				break
			}
			value := set.Valid[0].Value
			if unique {
				var found bool
				if value, found = unused(set, way.item(i), used); !found {
					break
				}
			}
			array = append(array, value)
		}
		return array
	}

	plain := max(least, min(level, 1))
	if len(contained) > 0 || level > 0 {
		plain = max(plain, tuple+len(contained))
	}
	if most >= 0 {
		plain = min(plain, most)
	}
	if plain > maxArray {
		return nil
	}
	base := build(plain)
	samples = append(samples, Sample{Value: base})
	if level == 0 {
		return samples
	}
	for _, n := range lengths(least, most, longArray, maxArray) {
		if n <= max(plain, 2) || size(samples[0]) < 2*small {
			samples = append(samples, varied(build(n))...)
		}
	}
	if len(base) > 0 {
		samples = append(samples, varied(append(slices.Clone(base), base[len(base)-1]))...)
	}
	for i := range min(len(base), tuple+1) {
		set := of(i)
		for _, s := range slices.Concat(set.Valid, set.Invalid) {
			array := slices.Clone(base)
			array[i] = s.Value
			samples = append(samples, s.within(array, i))
		}
	}
	// A batch that fails halfway has an ordinary item before the odd one.
	if level == levels-1 && len(base) == 1 && most != 1 {
		for _, s := range of(1).Valid {
			if size(s) < small {
				samples = append(samples, s.within([]any{base[0], s.Value}, 1))
			}
		}
	}
	return samples
}

// unused finds an item that is not yet in an array, and notes it in used.
func unused(set Set, schemas all, used map[string]bool) (any, bool) {
	take := func(v any) bool {
		text := string(compiled.Encode(v))
		fresh := !used[text]
		used[text] = true
		return fresh
	}
	if len(used) > 0 {
		for v := range Nudged(set.Valid[0], len(used)) {
			if schemas.accept(v) && take(v) {
				return v, true
			}
		}
	}
	for _, s := range set.Valid {
		if take(s.Value) {
			return s.Value, true
		}
	}
	return nil, false
}

func (a all) item(index int) (schemas all) {
	for _, s := range a {
		if item := compiled.Item(s, index); item != nil {
			schemas = append(schemas, item)
		}
	}
	if len(schemas) == 0 {
		for _, s := range a {
			if s.UnevaluatedItems != nil {
				schemas = append(schemas, s.UnevaluatedItems)
			}
		}
	}
	return schemas
}
