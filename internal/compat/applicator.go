package compat

import (
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolcontract/toolcontract/internal/shape"
)

func (s *site) applicators() {
	before, after := s.before, s.after
	if before.Ref != nil || after.Ref != nil {
		s.descend(before.Ref, after.Ref, s.peers)
	}
	s.branches("allOf", before.AllOf, after.AllOf, Narrows)
	s.union("anyOf", before.AnyOf, after.AnyOf)
	// Where branches can overlap, to widen one may make a value fit two, and be refused.
	if before.OneOf == nil || after.OneOf == nil || disjoint(before.OneOf) && disjoint(after.OneOf) ||
		slices.EqualFunc(before.OneOf, after.OneOf, s.same) {
		s.union("oneOf", before.OneOf, after.OneOf)
	} else {
		s.report("oneOf", either, "branches that may overlap changed, and what that does cannot be decided")
	}

	s.opaque("not", before.Not, after.Not, true)
	if before.If != nil && after.If != nil && s.same(before.If, after.If) {
		s.descend(before.Then, after.Then, s.peers, "then")
		s.descend(before.Else, after.Else, s.peers, "else")
	} else {
		s.opaque("if", before.If, after.If, true)
	}

	// What these keywords mean depends on everything around them.
	unevaluated := func(s *shape.Schema) bool { return !allNil(s.UnevaluatedItems, s.UnevaluatedProperties) }
	dynamic := func(s *shape.Schema) bool { return s.DynamicRef != nil || s.RecursiveRef != nil }
	s.descend(before.UnevaluatedItems, after.UnevaluatedItems, nil, "unevaluatedItems")
	s.descend(before.UnevaluatedProperties, after.UnevaluatedProperties, nil, "unevaluatedProperties")
	switch {
	case dynamic(before) || dynamic(after):
		s.report("", either, "what a change does to a dynamic reference cannot be decided")
	case !unevaluated(before) && !unevaluated(after):
	case effectOf(s.changes) != 0 || !slices.EqualFunc(shape.InPlace(before), shape.InPlace(after), evaluateAlike):
		s.report("", either, "what a change does to unevaluated properties or items cannot be decided")
	}
}

// evaluateAlike reports whether two schemas leave the same parts of a value unevaluated.
func evaluateAlike(a, b *shape.Schema) bool {
	prefixA, restA := shape.Items(a)
	prefixB, restB := shape.Items(b)
	return slices.Equal(shape.Names(a.Properties), shape.Names(b.Properties)) && len(prefixA) == len(prefixB) &&
		slices.EqualFunc(
			[]*shape.Schema{restA, shape.Additional(a), a.UnevaluatedItems, a.UnevaluatedProperties},
			[]*shape.Schema{restB, shape.Additional(b), b.UnevaluatedItems, b.UnevaluatedProperties},
			func(a, b *shape.Schema) bool { return (a == nil) == (b == nil) },
		) && allNil(a.If, b.If)
}

// opaque reports a subschema in which a change may work either way. rest says
// that the keywords that go with it are unchanged.
func (s *site) opaque(keyword string, before, after *shape.Schema, rest bool) {
	switch {
	case before == nil && after == nil:
	case before == nil || after == nil:
		s.report(keyword, presence(before != nil, after != nil), "%q was %s", keyword, addedOrRemoved(after))
	case !rest || !s.same(before, after):
		s.report(keyword, either, "%q changed, and what that does cannot be decided", keyword)
	}
}

func (s *site) union(keyword string, before, after []*shape.Schema) {
	switch {
	case before != nil && after != nil:
		s.branches(keyword, before, after, Widens)
	case before != nil:
		s.report(keyword, Widens, "%q was removed", keyword)
	case after != nil:
		s.report(keyword, Narrows, "%q was added", keyword)
	}
}

// wrapped compares a schema with a union that has taken its place, or the
// reverse, as when a value becomes nullable. It reports whether that is the case.
func (s *site) wrapped() bool {
	alone := func(s *shape.Schema) (keyword string, branches []*shape.Schema) {
		rest := *s
		if rest.AnyOf = nil; s.AnyOf != nil && isFree(&rest) {
			return "anyOf", s.AnyOf
		}
		if rest.AnyOf, rest.OneOf = s.AnyOf, nil; s.OneOf != nil && isFree(&rest) && disjoint(s.OneOf) {
			return "oneOf", s.OneOf
		}
		return "", nil
	}
	bare := func(s *shape.Schema, others []*shape.Schema) []*shape.Schema {
		branch := *s
		branch.Title, branch.Description, branch.Default, branch.Deprecated = "", "", nil, false
		return byType(&branch, others)
	}
	keywordBefore, before := alone(s.before)
	keyword, after := alone(s.after)
	switch {
	case keyword == keywordBefore:
		return false
	case before == nil:
		before = bare(s.before, after)
	case after == nil:
		keyword, after = keywordBefore, bare(s.after, before)
	}
	s.branches(keyword, before, after, Widens)
	return true
}

// byType writes a list of types as a union, if the other union's branches have one type each.
func byType(s *shape.Schema, others []*shape.Schema) (branches []*shape.Schema) {
	mixed := func(s *shape.Schema) bool { s = target(s); return s.Types == nil || len(s.Types.ToStrings()) != 1 }
	if s.Types == nil || slices.ContainsFunc(others, mixed) {
		return []*shape.Schema{s}
	}
	for _, name := range s.Types.ToStrings() {
		branch := *s
		branch.Types = new(jsonschema.Types)
		branch.Types.Add(name)
		branches = append(branches, &branch)
	}
	return branches
}

// branches pairs the members of two lists, the most alike first, and compares
// the pairs. added is the effect of one member more.
func (s *site) branches(keyword string, before, after []*shape.Schema, added Effect) {
	partner := slices.Repeat([]int{-1}, len(after))
	taken := make([]bool, len(before))
	for _, alike := range []func(a, b *shape.Schema) bool{
		s.same,
		func(a, b *shape.Schema) bool { return !apart(a, b) },
	} {
		for j, b := range after {
			for i, a := range before {
				if partner[j] < 0 && !taken[i] && alike(a, b) {
					partner[j], taken[i] = i, true
				}
			}
		}
	}
	for i := range before {
		if !taken[i] {
			s.changes = append(s.changes, Change{s.at(keyword, strconv.Itoa(i)), "the branch was removed", either &^ added})
		}
	}
	for j, i := range partner {
		if i < 0 {
			s.changes = append(s.changes, Change{s.at(keyword, strconv.Itoa(j)), "the branch was added", added})
		} else {
			s.descend(before[i], after[j], s.peers, keyword, strconv.Itoa(j))
		}
	}
}

// disjoint reports whether surely no value fits two of the schemas.
func disjoint(schemas []*shape.Schema) bool {
	for i, a := range schemas {
		if slices.ContainsFunc(schemas[:i], func(b *shape.Schema) bool { return !apart(a, b) }) {
			return false
		}
	}
	return true
}

// apart reports whether two schemas differ in type, in their listed values, or
// in those of a property that both require.
func apart(a, b *shape.Schema) bool {
	a, b = target(a), target(b)
	shared := slices.DeleteFunc(slices.Clone(shape.Types), func(name string) bool { return !shape.Admits(a, name) || !shape.Admits(b, name) })
	if len(shared) == 0 || valuesApart(a, b) {
		return true
	}
	return slices.Equal(shared, []string{"object"}) && slices.ContainsFunc(a.Required, func(name string) bool {
		return slices.Contains(b.Required, name) && valuesApart(target(a.Properties[name]), target(b.Properties[name]))
	})
}

func valuesApart(a, b *shape.Schema) bool {
	valuesA, listedA := shape.Values(a)
	valuesB, listedB := shape.Values(b)
	return listedA && listedB && !slices.ContainsFunc(valuesA, func(v any) bool { return shape.Contains(valuesB, v) })
}

func target(s *shape.Schema) *shape.Schema {
	if s = orAnything(s); isReference(s) {
		return s.Ref
	}
	return s
}
