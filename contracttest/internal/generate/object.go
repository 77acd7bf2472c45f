package generate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
)

const (
	// mixtures is how many random objects are added to the systematic ones.
	mixtures = 24
	longMap  = 50
	// maxPairs bounds the samples that vary two properties together.
	maxPairs = 100
)

// objects varies one property at a time, and then mixes them at random.
func (g *generator) objects(way all, level int) []Sample {
	required, optional := way.names()
	least, most := way.span(func(s *compiled.Schema) (*int, *int) { return s.MinProperties, s.MaxProperties })
	extra := g.extraNames(way, min(max(least+1, most+1, longMap), maxSamples), level)
	extra = slices.DeleteFunc(extra, func(name string) bool {
		return slices.Contains(required, name) || slices.Contains(optional, name)
	})
	of := func(name string) Set { return g.explore(way.property(name), level-1) }

	base := map[string]any{}
	for _, name := range required {
		if !fill(base, name, of(name)) {
			return nil
		}
	}
	grown := func(names []string, n int) map[string]any {
		object := maps.Clone(base)
		for _, name := range names {
			if len(object) < n {
				fill(object, name, of(name))
			}
		}
		return object
	}
	// Undeclared names are valid in any open object, but of interest only in a map.
	isMap := way.isMap()
	if least > len(base) {
		base = grown(slices.Concat(optional, extra), least)
	}
	samples := []Sample{{Value: base}}
	if level == 0 {
		return samples
	}
	samples = append(samples, Sample{Value: grown(optional, len(base)+len(optional))})
	for _, name := range required {
		without := maps.Clone(base)
		delete(without, name)
		samples = append(samples, Sample{Value: without})
	}
	names := slices.Concat(required, optional)
	if isMap {
		names = append(names, extra[:min(len(extra), 2)]...)
		for _, n := range lengths(least, most, longMap, maxSamples) {
			samples = append(samples, varied(grown(slices.Concat(optional, extra), n))...)
		}
	}
	for _, name := range names {
		set := of(name)
		for _, s := range slices.Concat(set.Valid, set.Invalid) {
			samples = append(samples, s.within(with(base, name, s.Value), name))
		}
	}
	// Left out where it is valid: a handler cannot be expected to see such a property.
	if unknown := with(base, "undeclared_property", "test"); !way.accept(unknown) {
		samples = append(samples, Sample{Value: unknown})
	}
	for range min(mixtures, 4*len(names)) {
		object := maps.Clone(base)
		for i, name := range names {
			if set := of(name); len(set.Valid) > 0 && (i < len(required) || g.random.IntN(2) == 0) {
				object[name] = g.pick(set)
			}
		}
		samples = append(samples, Sample{Value: object})
	}
	if level == levels {
		samples = append(samples, pairs(way, base, names, of)...)
	}
	return samples
}

// pairs crosses the enums and booleans of the outermost object, two at a time.
func pairs(way all, base map[string]any, names []string, of func(string) Set) (samples []Sample) {
	switches := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !slices.ContainsFunc(compiled.InPlace(way.property(name)...), func(s *compiled.Schema) bool {
			_, listed := compiled.Values(s)
			return listed || compiled.Admits(s, "boolean") && !compiled.Admits(s, "string")
		})
	})
	for i, first := range switches {
		for _, second := range switches[i+1:] {
			for _, a := range of(first).Valid {
				for _, b := range of(second).Valid {
					if len(samples) == maxPairs {
						return samples
					}
					samples = append(samples, Sample{
						Value:  with(with(base, first, a.Value), second, b.Value),
						Varied: true, Focus: compiled.Join("", first), Partner: compiled.Join("", second),
					})
				}
			}
		}
	}
	return samples
}

// fill gives a property its plainest value. A text differs from those of the
// other properties if it can, since "from" and "to" must often differ.
func fill(object map[string]any, name string, set Set) bool {
	if len(set.Valid) == 0 {
		return false
	}
	value := set.Valid[0].Value
	if text, ok := value.(string); ok && len(set.Valid) > 1 && slices.Contains(slices.Collect(maps.Values(object)), any(text)) {
		if second, _ := set.Valid[1].Value.(string); second != "" {
			value = second
		}
	}
	object[name] = value
	return true
}

func with(object map[string]any, name string, value any) map[string]any {
	object = maps.Clone(object)
	object[name] = value
	return object
}

func (a all) names() (required, optional []string) {
	for _, s := range a {
		for _, name := range s.Required {
			if !slices.Contains(required, name) {
				required = append(required, name)
			}
		}
	}
	for _, s := range a {
		for _, name := range compiled.Names(s.Properties) {
			if !slices.Contains(required, name) && !slices.Contains(optional, name) {
				optional = append(optional, name)
			}
		}
	}
	return required, optional
}

func (a all) property(name string) (schemas all) {
	for _, s := range a {
		schemas = append(schemas, compiled.Property(s, name)...)
	}
	if len(schemas) == 0 {
		for _, s := range a {
			if s.UnevaluatedProperties != nil {
				schemas = append(schemas, s.UnevaluatedProperties)
			}
		}
	}
	return schemas
}

// isMap reports whether the schemas say anything of properties that they do not name.
func (a all) isMap() bool {
	return slices.ContainsFunc(a, func(s *compiled.Schema) bool {
		rest := compiled.Additional(s)
		return rest != nil && rest.Bool == nil || len(s.PatternProperties) > 0 ||
			s.PropertyNames != nil || s.MinProperties != nil || s.MaxProperties != nil
	})
}

// extraNames makes up about n property names.
func (g *generator) extraNames(way all, n, level int) (names []string) {
	if !way.isMap() {
		return nil
	}
	var rules all
	for _, s := range way {
		for _, pattern := range compiled.Patterns(s) {
			names = append(names, g.matches(pattern.String(), 0, -1)...)
		}
		if s.PropertyNames != nil {
			rules = append(rules, s.PropertyNames)
		}
	}
	if rules != nil {
		for _, s := range g.explore(append(rules, &compiled.Schema{Types: typesOf("string")}), level-1).Valid {
			names = append(names, s.Value.(string))
		}
	}
	for i := range n {
		names = append(names, fmt.Sprint("key", i+1))
	}
	return slices.DeleteFunc(names, func(name string) bool { return len(name) > small || !rules.accept(name) })
}
