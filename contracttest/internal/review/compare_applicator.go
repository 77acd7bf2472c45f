package review

import (
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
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
	unevaluated := func(s *compiled.Schema) bool { return !allNil(s.UnevaluatedItems, s.UnevaluatedProperties) }
	dynamic := func(s *compiled.Schema) bool { return s.DynamicRef != nil || s.RecursiveRef != nil }
	s.descend(before.UnevaluatedItems, after.UnevaluatedItems, nil, "unevaluatedItems")
	s.descend(before.UnevaluatedProperties, after.UnevaluatedProperties, nil, "unevaluatedProperties")
	switch {
	case dynamic(before) || dynamic(after):
		s.report("", either, "what a change does to a dynamic reference cannot be decided")
	case !unevaluated(before) && !unevaluated(after):
	case effectOf(s.changes) != 0 || !slices.EqualFunc(compiled.InPlace(before), compiled.InPlace(after), evaluateAlike):
		s.report("", either, "what a change does to unevaluated properties or items cannot be decided")
	}
}

// evaluateAlike reports whether two schemas leave the same parts of a value unevaluated.
func evaluateAlike(a, b *compiled.Schema) bool {
	prefixA, restA := compiled.Items(a)
	prefixB, restB := compiled.Items(b)
	return slices.Equal(compiled.Names(a.Properties), compiled.Names(b.Properties)) && len(prefixA) == len(prefixB) &&
		slices.EqualFunc(
			[]*compiled.Schema{restA, compiled.Additional(a), a.UnevaluatedItems, a.UnevaluatedProperties},
			[]*compiled.Schema{restB, compiled.Additional(b), b.UnevaluatedItems, b.UnevaluatedProperties},
			func(a, b *compiled.Schema) bool { return (a == nil) == (b == nil) },
		) && allNil(a.If, b.If)
}

// opaque reports a subschema in which a change may work either way. rest says
// that the keywords that go with it are unchanged.
func (s *site) opaque(keyword string, before, after *compiled.Schema, rest bool) {
	switch {
	case before == nil && after == nil:
	case before == nil || after == nil:
		s.report(keyword, presence(before != nil, after != nil), "%q was %s", keyword, addedOrRemoved(after))
	case !rest || !s.same(before, after):
		s.report(keyword, either, "%q changed, and what that does cannot be decided", keyword)
	}
}

func (s *site) union(keyword string, before, after []*compiled.Schema) {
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
	alone := func(s *compiled.Schema) (keyword string, branches []*compiled.Schema) {
		rest := *s
		if rest.AnyOf = nil; s.AnyOf != nil && isFree(&rest) {
			return "anyOf", s.AnyOf
		}
		if rest.AnyOf, rest.OneOf = s.AnyOf, nil; s.OneOf != nil && isFree(&rest) && disjoint(s.OneOf) {
			return "oneOf", s.OneOf
		}
		return "", nil
	}
	bare := func(s *compiled.Schema, others []*compiled.Schema) []*compiled.Schema {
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
func byType(s *compiled.Schema, others []*compiled.Schema) (branches []*compiled.Schema) {
	mixed := func(s *compiled.Schema) bool { s = target(s); return s.Types == nil || len(s.Types.ToStrings()) != 1 }
	if s.Types == nil || slices.ContainsFunc(others, mixed) {
		return []*compiled.Schema{s}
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
func (s *site) branches(keyword string, before, after []*compiled.Schema, added Effect) {
	partner := slices.Repeat([]int{-1}, len(after))
	taken := make([]bool, len(before))
	for _, alike := range []func(a, b *compiled.Schema) bool{
		s.same,
		func(a, b *compiled.Schema) bool { return !apart(a, b) },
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
func disjoint(schemas []*compiled.Schema) bool {
	for i, a := range schemas {
		if slices.ContainsFunc(schemas[:i], func(b *compiled.Schema) bool { return !apart(a, b) }) {
			return false
		}
	}
	return true
}

// apart reports whether two schemas differ in type, in their listed values, or
// in those of a property that both require.
func apart(a, b *compiled.Schema) bool {
	a, b = target(a), target(b)
	shared := slices.DeleteFunc(slices.Clone(compiled.Types), func(name string) bool { return !compiled.Admits(a, name) || !compiled.Admits(b, name) })
	if len(shared) == 0 || valuesApart(a, b) {
		return true
	}
	return slices.Equal(shared, []string{"object"}) && slices.ContainsFunc(a.Required, func(name string) bool {
		return slices.Contains(b.Required, name) && valuesApart(target(a.Properties[name]), target(b.Properties[name]))
	})
}

func valuesApart(a, b *compiled.Schema) bool {
	valuesA, listedA := compiled.Values(a)
	valuesB, listedB := compiled.Values(b)
	return listedA && listedB && !slices.ContainsFunc(valuesA, func(v any) bool { return compiled.Contains(valuesB, v) })
}

func target(s *compiled.Schema) *compiled.Schema {
	if s = orAnything(s); isReference(s) {
		return s.Ref
	}
	return s
}
