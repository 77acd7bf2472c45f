package explain

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/schema/check"
)

const (
	// quoteBytes is the most that a message quotes of one thing in the schema.
	quoteBytes = 300
	// shownBranches is the most alternatives that a message goes through.
	shownBranches = 4
	// suggestionCost is the steps that it takes to weigh one value as a suggestion.
	suggestionCost = 32
)

// message says what would be right. It never quotes a value of the document,
// which may be long or secret, and which its sender has.
func (e *explainer) message(f finding) string {
	switch {
	case f.named:
		return e.memberMessage(f)
	case f.besides != 0:
		return "must be " + f.besides.String() + ", or " + oneOf(f.listed) + e.nearestValue(f)
	case len(f.listed) > 0:
		return "must be " + oneOf(f.listed) + e.nearestValue(f)
	case f.tied != nil:
		return e.unionMessage(f)
	}
	switch k := f.kind.(type) {
	case *kind.Type:
		if f.node.Kinds != 0 {
			return fmt.Sprintf("must be %s, not %s", f.node.Kinds, e.kindOf(f))
		}
	case *kind.Format:
		return fmt.Sprintf("must have the format %s, as in %q", k.Want, check.FormatExample(k.Want))
	case *kind.Pattern:
		return "must match the pattern " + safetext.Cut(k.Want, quoteBytes)
	case *kind.MinLength:
		return size("at least", k.Want, k.Got, "character", "characters")
	case *kind.MaxLength:
		return size("at most", k.Want, k.Got, "character", "characters")
	case *kind.MinItems:
		return size("at least", k.Want, k.Got, "item", "items")
	case *kind.MaxItems:
		return size("at most", k.Want, k.Got, "item", "items")
	case *kind.AdditionalItems:
		return size("at most", e.Len(f.at)-k.Count, e.Len(f.at), "item", "items")
	case *kind.MinProperties:
		return size("at least", k.Want, k.Got, "property", "properties")
	case *kind.MaxProperties:
		return size("at most", k.Want, k.Got, "property", "properties")
	case *kind.Contains:
		return size("at least", 1, 0, containedItem, containedItems)
	case *kind.MinContains:
		return size("at least", k.Want, len(k.Got), containedItem, containedItems)
	case *kind.MaxContains:
		return size("at most", k.Want, len(k.Got), containedItem, containedItems)
	case *kind.UniqueItems:
		return fmt.Sprintf("must not repeat an item, and items %d and %d are equal", k.Duplicates[0], k.Duplicates[1])
	case *kind.Minimum:
		return "must be at least " + number(k.Want)
	case *kind.Maximum:
		return "must be at most " + number(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be greater than " + number(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + number(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + number(k.Want)
	case *kind.Not:
		return `must not fit the schema under "not"`
	case *kind.OneOf:
		if len(k.Subschemas) == 2 {
			return fmt.Sprintf(`must fit only one alternative of "oneOf", and fits both number %d and number %d`, k.Subschemas[0]+1, k.Subschemas[1]+1)
		}
	}
	return "is not allowed here"
}

const containedItem, containedItems = `item that fits "contains"`, `items that fit "contains"`

func (e *explainer) kindOf(f finding) scan.Kind {
	got := e.Tokens[f.at].Kind
	if got&scan.Number != 0 && f.node.Kinds&scan.Number == 0 {
		return scan.Number
	}
	return got
}

func size(limit string, want, got int, one, many string) string {
	if want == 1 {
		many = one
	}
	return fmt.Sprintf("must have %s %d %s, not %d", limit, want, many, got)
}

func number(r *big.Rat) string {
	n := scan.DecimalFromRat(r)
	return string(n.Append(nil))
}

func (e *explainer) memberMessage(f finding) string {
	switch k := f.kind.(type) {
	case *kind.Dependency:
		return fmt.Sprintf("is required when %q is given", k.Prop)
	case *kind.DependentRequired:
		return fmt.Sprintf("is required when %q is given", k.Prop)
	case *kind.AdditionalProperties:
		return e.unknownMessage(f)
	}
	p := f.node.Property([]byte(f.name))
	if f.listed == nil && p != nil && p.Node != nil {
		if f.listed = e.listed(p.Node); f.listed == nil && p.Node.Kinds != scan.Any && p.Node.Kinds != 0 {
			return "is required, and must be " + p.Node.Kinds.String()
		}
	}
	if len(f.listed) > 0 {
		return "is required, and must be " + oneOf(f.listed)
	}
	return "is required"
}

func (e *explainer) unknownMessage(f finding) string {
	known := maps.Clone(e.declares(f.node))
	for _, at := range e.Children(f.at) {
		delete(known, string(e.String(at-1)))
	}
	unused := slices.Sorted(maps.Keys(known))
	if near, ok := nearest(f.name, unused); ok {
		return fmt.Sprintf("is not a known property; did you mean %q?", near)
	}
	if len(unused) == 0 {
		return "is not a known property; remove it"
	}
	for i, name := range unused {
		unused[i] = strconv.Quote(name)
	}
	return "is not a known property; remove it, or use " + oneOf(unused)
}

func (e *explainer) nearestValue(f finding) string {
	if len(f.listed) == 1 {
		return ""
	}
	if near, ok := e.nearestListed(f); ok {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}

func (e *explainer) nearestListed(f finding) (string, bool) {
	if e.Tokens[f.at].Kind != scan.String || !e.Spend(suggestionCost*len(f.listed)) {
		return "", false
	}
	candidates := make([]string, 0, len(f.listed))
	for _, text := range f.listed {
		if s, err := jsontext.AppendUnquote(nil, text); err == nil {
			candidates = append(candidates, string(s))
		}
	}
	return nearest(string(e.String(f.at)), candidates)
}

// unionMessage gives the first violation of each branch that comes closest.
func (e *explainer) unionMessage(f finding) string {
	if e.brief {
		return "fits none of its alternatives"
	}
	var options []string
	for _, branch := range f.tied[:min(len(f.tied), shownBranches)] {
		inner := explainer{Run: e.Run, declared: e.declared, lists: e.lists, room: 1, brief: true}
		violations, _ := inner.explain(branch)
		for _, v := range violations {
			option := v.Message
			if v.Pointer != "" {
				option = safetext.Cut(v.Pointer[1:], quoteBytes) + " " + option
			}
			if !slices.Contains(options, option) {
				options = append(options, option)
			}
		}
	}
	return "fits none of its alternatives: " + strings.Join(options, "; or ")
}

// oneOf lists as many texts as fit in a message.
func oneOf(texts []string) string {
	if len(texts) == 1 {
		return safetext.Cut(texts[0], quoteBytes)
	}
	list := safetext.Cut(texts[0], quoteBytes)
	for i, text := range texts[1:] {
		if len(list)+len(text) > quoteBytes {
			return fmt.Sprintf("one of %s and %d more", list, len(texts)-1-i)
		}
		list += ", " + text
	}
	return "one of " + list
}

// listed returns the only values that can fit n, or nil if it does not list them.
func (e *explainer) listed(n *check.Node) []string {
	switch n = n.Referent; {
	case n.Values != nil:
		return n.Values.Listed
	case n.Kinds == scan.Null:
		return []string{"null"}
	}
	texts, known := e.lists[n]
	if !known {
		if texts = e.listedByAll(n.AnyOf); texts == nil {
			texts = e.listedByAll(n.OneOf)
		}
		e.lists[n] = texts
	}
	return texts
}

func (e *explainer) listedByAll(nodes []*check.Node) (texts []string) {
	seen := map[string]bool{}
	for _, n := range nodes {
		values := e.listed(n)
		if values == nil || !e.Spend(4*len(values)) {
			return nil
		}
		for _, text := range values {
			if !seen[text] {
				seen[text], texts = true, append(texts, text)
			}
		}
	}
	return texts
}
