// Package review lints tools, and compares two schemas keyword by keyword. It says of each
// difference whether it lets more values through, or fewer.
//
// The keywords of a schema must all hold, so if no difference narrows, the
// schema as a whole does not. The reverse is not true: the answer errs towards
// reporting a change that another keyword makes up for.
package review

import (
	"fmt"
	"slices"

	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
)

// Effect is what a change may do. It is zero for one that only documents.
type Effect uint8

const (
	// Narrows says that a value that was valid may now be refused.
	Narrows Effect = 1 << iota
	// Widens says that a value that was refused may now be valid.
	Widens
	// Alters says that a valid value may now be taken to mean something else.
	Alters
	// Fills says that a default now completes a value that used to be left as it was.
	Fills

	either = Narrows | Widens
)

// Change is one difference. Pointer leads to it through the schema, with references followed.
type Change struct {
	Pointer, Message string
	Effect           Effect
}

// maxSteps ends the comparison of schemas whose references multiply.
const maxSteps = 30_000

// Compare lists the differences between two schemas. Properties that before does
// not declare are taken to be absent from its values, so an optional property
// that is added to an open object does not narrow it.
func Compare(before, after *compiled.Schema) []Change {
	c := comparison{active: map[pair]bool{}, steps: new(int)}
	changes := c.compare(before, after, "", compiled.InPlace(before))
	if *c.steps > maxSteps {
		return []Change{{"", "the schemas are too intricate to compare", either}}
	}
	return changes
}

type pair struct {
	before, after *compiled.Schema
	exact         bool
}

type comparison struct {
	// active are the pairs being compared. Met again, they add nothing.
	active map[pair]bool
	steps  *int
	// exact is set where any change counts, even an added optional property.
	exact bool
}

// site is one pair of schemas, with the changes found in it.
type site struct {
	comparison
	before, after *compiled.Schema
	pointer       string
	// peers are all the earlier schemas that speak of the same value.
	peers   []*compiled.Schema
	changes []Change
}

func (c comparison) compare(before, after *compiled.Schema, pointer string, peers []*compiled.Schema) []Change {
	at := pair{before, after, c.exact}
	if *c.steps++; before == after || c.active[at] || *c.steps > maxSteps {
		return nil
	}
	c.active[at] = true
	defer delete(c.active, at)

	s := &site{comparison: c, before: orAnything(before), after: orAnything(after), pointer: pointer, peers: peers}
	switch refusedBefore, refusedAfter := compiled.IsFalse(before), compiled.IsFalse(after); {
	case refusedBefore && refusedAfter:
	case refusedBefore:
		s.report("", Widens, "values are now allowed here")
	case refusedAfter:
		s.report("", Narrows, "no value is allowed here any more")
	case isReference(s.before) || isReference(s.after):
		s.references()
	default:
		s.keywords()
	}
	return s.changes
}

func (s *site) keywords() {
	s.annotations()
	if s.wrapped() {
		return
	}
	s.types()
	s.values()
	// What is said of a type that only one side admits changes nothing more.
	both := func(name string) bool { return compiled.Admits(s.before, name) && compiled.Admits(s.after, name) }
	if both("integer") {
		s.numbers()
	}
	if both("string") {
		s.strings()
	}
	if both("array") {
		s.arrays()
	}
	if both("object") {
		s.objects()
	}
	s.applicators()
}

func (s *site) report(keyword string, effect Effect, format string, args ...any) {
	s.changes = append(s.changes, Change{s.at(keyword), fmt.Sprintf(format, args...), effect})
}

func (s *site) at(tokens ...string) string {
	pointer := s.pointer
	for _, token := range tokens {
		if token != "" {
			pointer = compiled.Join(pointer, token)
		}
	}
	return pointer
}

// descend compares two subschemas and keeps the changes.
func (s *site) descend(before, after *compiled.Schema, peers []*compiled.Schema, tokens ...string) {
	s.changes = append(s.changes, s.compare(before, after, s.at(tokens...), peers)...)
}

// same reports whether two subschemas surely admit the same values.
func (s *site) same(before, after *compiled.Schema) bool {
	exact := s.comparison
	exact.exact = true
	return effectOf(exact.compare(before, after, "", nil))&either == 0
}

func effectOf(changes []Change) (effect Effect) {
	for _, c := range changes {
		effect |= c.Effect
	}
	return effect
}

func orAnything(s *compiled.Schema) *compiled.Schema {
	if s == nil {
		return &compiled.Schema{}
	}
	return s
}

// references looks through a reference that stands alone, so that to move a
// schema into $defs is no change. Annotations beside it replace its target's.
func (s *site) references() {
	before, after := s.before, s.after
	if isReference(before) {
		before = before.Ref
	}
	if isReference(after) {
		after = after.Ref
	}
	s.annotations()
	for _, c := range s.compare(before, after, s.pointer, s.peers) {
		if !slices.ContainsFunc(annotationKeywords, func(k string) bool { return c.Pointer == s.at(k) }) {
			s.changes = append(s.changes, c)
		}
	}
}

func isReference(s *compiled.Schema) bool {
	rest := *s
	rest.Ref = nil
	return s.Ref != nil && isFree(&rest)
}

// isFree reports whether s has no keyword that could refuse a value.
func isFree(s *compiled.Schema) bool {
	_, listed := compiled.Values(s)
	prefix, rest := compiled.Items(s)
	subschemas := slices.Concat(compiled.Conjuncts(s), s.AnyOf, s.OneOf, prefix, []*compiled.Schema{
		s.Not, s.If, rest, s.Contains, s.PropertyNames, compiled.Additional(s), s.UnevaluatedItems, s.UnevaluatedProperties,
	})
	return !listed && !compiled.IsFalse(s) && s.Types == nil && s.Format == nil && s.Pattern == nil && !s.UniqueItems &&
		len(s.Required)+len(s.Properties)+len(s.PatternProperties)+len(compiled.Dependents(s)) == 0 &&
		allNil(subschemas...) &&
		allNil(s.MinLength, s.MaxLength, s.MinItems, s.MaxItems, s.MinProperties, s.MaxProperties) &&
		allNil(s.Minimum, s.Maximum, s.ExclusiveMinimum, s.ExclusiveMaximum, s.MultipleOf)
}

func allNil[T any](pointers ...*T) bool {
	return !slices.ContainsFunc(pointers, func(p *T) bool { return p != nil })
}

// show spells a value for a message.
func show(value any) string { return safetext.Cut(string(compiled.Encode(value)), 200) }
