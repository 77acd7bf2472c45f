package review

import (
	"maps"
	"slices"
	"strconv"

	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
)

func (s *site) arrays() {
	s.count("minItems", s.before.MinItems, s.after.MinItems, lower)
	s.count("maxItems", s.before.MaxItems, s.after.MaxItems, upper)
	if s.before.UniqueItems != s.after.UniqueItems {
		s.report("uniqueItems", presence(s.before.UniqueItems, s.after.UniqueItems), "uniqueItems is now %t", s.after.UniqueItems)
	}

	peers := s.peersBelow(func(peer *compiled.Schema) []*compiled.Schema {
		prefix, rest := compiled.Items(peer)
		return append(slices.Clone(prefix), rest, peer.Contains, peer.UnevaluatedItems)
	})
	prefixBefore, restBefore := compiled.Items(s.before)
	prefixAfter, restAfter := compiled.Items(s.after)
	for i := range max(len(prefixBefore), len(prefixAfter)) {
		s.descend(compiled.Item(s.before, i), compiled.Item(s.after, i), peers, "prefixItems", strconv.Itoa(i))
	}
	s.descend(restBefore, restAfter, peers, "items")

	counts := func(s *compiled.Schema) string { return show([]*int{s.MinContains, s.MaxContains}) }
	s.opaque("contains", s.before.Contains, s.after.Contains, counts(s.before) == counts(s.after))
}

func (s *site) objects() {
	s.count("minProperties", s.before.MinProperties, s.after.MinProperties, lower)
	s.count("maxProperties", s.before.MaxProperties, s.after.MaxProperties, upper)
	s.descend(s.before.PropertyNames, s.after.PropertyNames, nil, "propertyNames")

	for _, name := range union(s.before.Properties, s.after.Properties) {
		s.property(name)
	}
	for _, name := range s.after.Required {
		if !slices.Contains(s.before.Required, name) {
			s.report("required", Narrows, "the property %q is now required", name)
		}
	}
	for _, name := range s.before.Required {
		if !slices.Contains(s.after.Required, name) {
			s.report("required", Widens, "the property %q is no longer required", name)
		}
	}

	peers := s.peersBelow(func(peer *compiled.Schema) []*compiled.Schema {
		return slices.Concat(slices.Collect(maps.Values(peer.Properties)), slices.Collect(maps.Values(peer.PatternProperties)),
			[]*compiled.Schema{compiled.Additional(peer), peer.UnevaluatedProperties})
	})
	patternsBefore, patternsAfter := patterns(s.before), patterns(s.after)
	for _, pattern := range union(patternsBefore, patternsAfter) {
		if before, after := patternsBefore[pattern], patternsAfter[pattern]; before != nil && after != nil {
			s.descend(before, after, peers, "patternProperties", pattern)
		} else { // Names move between it and additionalProperties.
			s.report("patternProperties", either, "the pattern %q was %s", pattern, addedOrRemoved(after))
		}
	}
	switch before, after := compiled.Additional(s.before), compiled.Additional(s.after); {
	case compiled.IsFalse(before) && !compiled.IsFalse(after):
		s.report("additionalProperties", Widens, "undeclared properties are now allowed")
	case !compiled.IsFalse(before) && compiled.IsFalse(after):
		s.report("additionalProperties", Narrows, "undeclared properties are no longer allowed")
	default:
		s.descend(before, after, peers, "additionalProperties")
	}

	dependentsBefore, dependentsAfter := compiled.Dependents(s.before), compiled.Dependents(s.after)
	for _, name := range union(dependentsBefore, dependentsAfter) {
		switch before, after := dependentsBefore[name], dependentsAfter[name]; {
		case before == nil && !s.declared(name):
			s.report("dependentSchemas", 0, "the new property %q brings conditions with it", name)
		case before == nil || after == nil:
			s.report("dependentSchemas", presence(before != nil, after != nil), "the conditions that %q brings with it were %s", name, addedOrRemoved(after))
		default:
			s.descend(before, after, s.peers, "dependentSchemas", name)
		}
	}
}

func (s *site) property(name string) {
	pointer := compiled.Join(s.at("properties"), name)
	peers := s.peersBelow(func(peer *compiled.Schema) []*compiled.Schema {
		return append(compiled.Property(peer, name), peer.UnevaluatedProperties)
	})
	before, after := s.before.Properties[name], s.after.Properties[name]
	if before != nil && after != nil {
		s.changes = append(s.changes, s.compare(before, after, pointer, peers)...)
		return
	}
	// The side that does not name the property leaves it to its patterns, or to additionalProperties.
	whole := func(s *compiled.Schema) *compiled.Schema {
		if schemas := compiled.Property(s, name); len(schemas) == 1 {
			return schemas[0]
		}
		return &compiled.Schema{AllOf: compiled.Property(s, name)}
	}
	effect := effectOf(s.compare(whole(s.before), whole(s.after), pointer, peers)) & either
	message := "the property was " + addedOrRemoved(after)
	switch {
	case after == nil:
		effect |= Alters // Even where it is still let through, nothing reads it.
	case isFree(whole(s.before)):
		effect &^= Widens
	case compiled.IsFalse(whole(s.before)):
		message += " to a closed object"
	}
	if after != nil && !s.declared(name) {
		effect &^= Narrows
	}
	if fallback := notesOf(after).fallback; fallback != "" {
		effect |= Fills
		message += ", with the default " + fallback
	}
	s.changes = append(s.changes, Change{pointer, message, effect})
}

// declared reports whether a value of the earlier schema may have had a property.
func (s *site) declared(name string) bool {
	return s.exact || slices.ContainsFunc(s.peers, func(peer *compiled.Schema) bool {
		schemas := append(compiled.Property(peer, name), peer.UnevaluatedProperties)
		return peer.Properties[name] != nil || slices.Contains(peer.Required, name) || compiled.Dependents(peer)[name] != nil ||
			peer.PropertyNames != nil || slices.ContainsFunc(schemas, func(s *compiled.Schema) bool { return s != nil && s.Bool == nil && !isFree(s) })
	})
}

// peersBelow returns the earlier schemas that speak of a part of the value.
func (s *site) peersBelow(of func(peer *compiled.Schema) []*compiled.Schema) []*compiled.Schema {
	var below []*compiled.Schema
	for _, peer := range s.peers {
		below = append(below, of(peer)...)
	}
	return compiled.InPlace(below...)
}

func patterns(s *compiled.Schema) map[string]*compiled.Schema {
	byText := map[string]*compiled.Schema{}
	for pattern, schema := range s.PatternProperties {
		byText[pattern.String()] = schema
	}
	return byText
}

func union(a, b map[string]*compiled.Schema) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(compiled.Names(a), compiled.Names(b)...))))
}

func addedOrRemoved(after *compiled.Schema) string {
	if after == nil {
		return "removed"
	}
	return "added"
}
