package generate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
)

// all are schemas that one value must fit together.
type all []*compiled.Schema

func (a all) accept(value any) bool {
	return !slices.ContainsFunc(a, func(s *compiled.Schema) bool { return s.Validate(value) != nil })
}

func (a all) key() string {
	var key strings.Builder
	for _, s := range a {
		if s.Location == "" { // Made on the spot, so its address says nothing.
			fmt.Fprint(&key, compiled.IsFalse(s), s.Types, s.Required, ";")
		} else {
			fmt.Fprintf(&key, "%p;", s)
		}
	}
	return key.String()
}

// ways resolves references and choices. Each way holds one branch of every
// union and condition, and only the direct keywords of its schemas count.
func (a all) ways() (ways []all) {
	var walk func(way, todo all)
	walk = func(way, todo all) {
		switch {
		case len(ways) >= maxWays:
		case len(todo) == 0:
			ways = append(ways, way)
		case todo[0] == nil || slices.Contains(way, todo[0]):
			walk(way, todo[1:])
		default:
			for _, branches := range combinations(choices(todo[0])) {
				walk(append(slices.Clip(way), todo[0]), slices.Concat(compiled.Conjuncts(todo[0]), branches, todo[1:]))
			}
		}
	}
	walk(nil, a)
	return ways
}

// choices lists, for each choice that s makes, what each answer brings with it.
func choices(s *compiled.Schema) (choices [][]all) {
	for _, union := range [][]*compiled.Schema{s.AnyOf, s.OneOf} {
		var answers []all
		for _, branch := range union {
			answers = append(answers, all{branch})
		}
		if answers != nil {
			choices = append(choices, answers)
		}
	}
	if s.If != nil {
		choices = append(choices, []all{{s.Else}, {s.If, s.Then}})
	}
	if dependents := compiled.Dependents(s); len(dependents) > 0 {
		answers, every := []all{nil}, all{}
		for _, name := range compiled.Names(dependents) {
			answer := all{{Required: []string{name}}, dependents[name]}
			answers, every = append(answers, answer), append(every, answer...)
		}
		choices = append(choices, append(answers, every))
	}
	return choices
}

func combinations(choices [][]all) []all {
	combined := []all{nil}
	for _, answers := range choices {
		var next []all
		for _, earlier := range combined {
			for _, answer := range answers {
				next = append(next, slices.Concat(earlier, answer))
			}
		}
		combined = next[:min(len(next), maxWays)]
	}
	return combined
}

// types returns the types that every schema admits, with those first that some
// keyword speaks of.
func (a all) types() []string {
	var hinted, rest []string
	for _, name := range compiled.Types {
		switch {
		case slices.ContainsFunc(a, func(s *compiled.Schema) bool { return !compiled.Admits(s, name) }):
		case slices.ContainsFunc(a, func(s *compiled.Schema) bool { return hints(s, name) }):
			hinted = append(hinted, name)
		default:
			rest = append(rest, name)
		}
	}
	return append(hinted, rest...)
}

func hints(s *compiled.Schema, name string) bool {
	prefix, rest := compiled.Items(s)
	return name == "object" && len(s.Properties)+len(s.Required) > 0 || name == "array" && (rest != nil || prefix != nil)
}

// span returns the tightest of the limits that get reads. most is negative if there is none.
func (a all) span(get func(*compiled.Schema) (least, most *int)) (least, most int) {
	most = -1
	for _, s := range a {
		lo, hi := get(s)
		if lo != nil {
			least = max(least, *lo)
		}
		if hi != nil && (most < 0 || *hi < most) {
			most = *hi
		}
	}
	return least, most
}

// lengths returns those worth trying, up to a ceiling: at and beside each
// limit, and a long one where there is none.
func lengths(least, most, long, ceiling int) []int {
	wanted := []int{least, least - 1, 0, 1, 2, most, most + 1}
	if most < 0 || most > long {
		wanted = append(wanted, max(long, least))
	}
	return slices.DeleteFunc(wanted, func(n int) bool { return n < 0 || n > ceiling })
}

func typesOf(name string) *jsonschema.Types {
	types := new(jsonschema.Types)
	types.Add(name)
	return types
}
