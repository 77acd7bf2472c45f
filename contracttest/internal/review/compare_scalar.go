package review

import (
	"math/big"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
)

var annotationKeywords = []string{"title", "description", "deprecated", "default"}

type notes struct {
	title, description, fallback string
	deprecated                   bool
}

// notesOf reads the annotations of s, and where it has none, those of what it refers to.
func notesOf(s *compiled.Schema) (n notes) {
	var chain []*compiled.Schema
	for ; s != nil && !slices.Contains(chain, s); s = s.Ref {
		chain = append(chain, s)
	}
	for _, s := range slices.Backward(chain) {
		if s.Title != "" {
			n.title = s.Title
		}
		if s.Description != "" {
			n.description = s.Description
		}
		if s.Default != nil {
			n.fallback = string(compiled.Encode(*s.Default))
		}
		n.deprecated = n.deprecated || s.Deprecated
	}
	return n
}

func (s *site) annotations() {
	before, after := notesOf(s.before), notesOf(s.after)
	if before.title != after.title {
		s.report("title", 0, "the title is now %s", show(after.title))
	}
	if before.description != after.description {
		s.report("description", 0, "the description is now %s", show(after.description))
	}
	if before.deprecated != after.deprecated {
		s.report("deprecated", 0, "deprecated is now %t", after.deprecated)
	}
	if before.fallback == "" {
		s.setting("default", before.fallback, after.fallback, Fills)
	} else {
		s.setting("default", before.fallback, after.fallback, Alters)
	}
}

// setting reports a keyword whose text, empty if it is absent, has changed.
func (s *site) setting(keyword, before, after string, effect Effect) {
	if before != after {
		s.report(keyword, effect, "%s", describe(keyword, before, after))
	}
}

func describe(keyword, before, after string) string {
	switch {
	case before == "":
		return keyword + " " + after + " was added"
	case after == "":
		return keyword + " " + before + " was removed"
	}
	return keyword + " changed from " + before + " to " + after
}

// rule reports a keyword of which it is only known that it can refuse values.
func (s *site) rule(keyword, before, after string) {
	s.setting(keyword, before, after, presence(before != "", after != ""))
}

// presence is the effect of a constraint that differs.
func presence(before, after bool) (effect Effect) {
	if before {
		effect |= Widens
	}
	if after {
		effect |= Narrows
	}
	return effect
}

func (s *site) types() {
	var effect Effect
	for _, name := range compiled.Types {
		if before, after := compiled.Admits(s.before, name), compiled.Admits(s.after, name); before != after {
			effect |= presence(after, before)
		}
	}
	spell := func(s *compiled.Schema) string {
		if s.Types == nil {
			return ""
		}
		return strings.Join(s.Types.ToStrings(), " or ")
	}
	if effect != 0 {
		s.setting("type", spell(s.before), spell(s.after), effect)
	}
}

func (s *site) values() {
	before, listedBefore := compiled.Values(s.before)
	after, listedAfter := compiled.Values(s.after)
	keyword := "enum"
	if s.before.Enum == nil && s.after.Enum == nil {
		keyword = "const"
	}
	switch {
	case listedBefore && listedAfter:
		for _, v := range before {
			if !compiled.Contains(after, v) {
				s.report(keyword, Narrows, "the value %s was removed", show(v))
			}
		}
		for _, v := range after {
			if !compiled.Contains(before, v) {
				s.report(keyword, Widens, "the value %s was added", show(v))
			}
		}
	case listedBefore:
		s.report(keyword, Widens, "values are no longer limited to %s", show(before))
	case listedAfter:
		s.report(keyword, Narrows, "values are now limited to %s", show(after))
	}
}

// The sign of the change by which a limit tightens.
const (
	lower = 1
	upper = -1
)

func (s *site) numbers() {
	s.bound("minimum", "exclusiveMinimum", lower, func(s *compiled.Schema) (_, _ *big.Rat) { return s.Minimum, s.ExclusiveMinimum })
	s.bound("maximum", "exclusiveMaximum", upper, func(s *compiled.Schema) (_, _ *big.Rat) { return s.Maximum, s.ExclusiveMaximum })

	before, after := s.before.MultipleOf, s.after.MultipleOf
	effect := presence(before != nil, after != nil)
	if effect == either {
		effect = presence(!new(big.Rat).Quo(after, before).IsInt(), !new(big.Rat).Quo(before, after).IsInt())
	}
	s.setting("multipleOf", spellNumber(before), spellNumber(after), effect)
}

// bound compares one end of a range, which either of two keywords may give.
func (s *site) bound(inclusive, exclusive string, tighter int, of func(*compiled.Schema) (in, ex *big.Rat)) {
	inBefore, exBefore := of(s.before)
	inAfter, exAfter := of(s.after)
	var effect Effect
	switch {
	case inBefore != nil && exBefore == nil && inAfter == nil && exAfter != nil:
		effect = Widens
		if exAfter.Cmp(inBefore) != -tighter {
			effect = Narrows
		}
		s.report(exclusive, effect, "%s %s became %s %s", inclusive, spellNumber(inBefore), exclusive, spellNumber(exAfter))
	case inBefore == nil && exBefore != nil && inAfter != nil && exAfter == nil:
		effect = Widens
		if inAfter.Cmp(exBefore) == tighter {
			effect = Narrows
		}
		s.report(inclusive, effect, "%s %s became %s %s", exclusive, spellNumber(exBefore), inclusive, spellNumber(inAfter))
	default:
		s.limit(inclusive, inBefore, inAfter, tighter)
		s.limit(exclusive, exBefore, exAfter, tighter)
	}
}

func (s *site) limit(keyword string, before, after *big.Rat, tighter int) {
	effect := presence(before != nil, after != nil)
	if effect == either {
		effect = presence(after.Cmp(before) == -tighter, after.Cmp(before) == tighter)
	}
	if effect != 0 {
		s.report(keyword, effect, "%s", describe(keyword, spellNumber(before), spellNumber(after)))
	}
}

// count compares a limit on a length. A lower limit of zero is none.
func (s *site) count(keyword string, before, after *int, tighter int) {
	rat := func(n *int) *big.Rat {
		if n == nil || *n == 0 && tighter == lower {
			return nil
		}
		return big.NewRat(int64(*n), 1)
	}
	s.limit(keyword, rat(before), rat(after), tighter)
}

func spellNumber(r *big.Rat) string {
	if r == nil {
		return ""
	}
	return string(compiled.Number(r))
}

func (s *site) strings() {
	s.count("minLength", s.before.MinLength, s.after.MinLength, lower)
	s.count("maxLength", s.before.MaxLength, s.after.MaxLength, upper)
	spell := func(s *compiled.Schema) (pattern, format string) {
		if s.Pattern != nil {
			pattern = string(compiled.Encode(s.Pattern.String()))
		}
		if s.Format != nil {
			format = s.Format.Name
		}
		return pattern, format
	}
	patternBefore, formatBefore := spell(s.before)
	patternAfter, formatAfter := spell(s.after)
	s.rule("pattern", patternBefore, patternAfter)
	s.rule("format", formatBefore, formatAfter)
}
