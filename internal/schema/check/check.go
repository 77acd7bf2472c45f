package check

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/toolcontract/toolcontract/internal/json/scan"
)

// Verdict says whether a value fits a node.
type Verdict uint8

// The verdicts.
const (
	Yes Verdict = iota
	No
	Doubt
)

func verdict(fits bool) Verdict {
	if fits {
		return Yes
	}
	return No
}

// longString is the size from which a string is not worth matching twice.
const longString = 64 << 10

// Check checks value i against n.
func (r *Run) Check(n *Node, i int) Verdict {
	r.Work--
	token := &r.Tokens[i]
	kind := token.Kind
	if n.Kinds&kind == 0 {
		return No
	}
	if token.Odd && kind == scan.Integer && n.Kinds&scan.Fraction == 0 {
		r.OddInteger = true
	}
	if n.examined&kind == 0 {
		return Yes
	}
	if !r.Spend(0) {
		return Doubt
	}
	long := kind == scan.String && len(r.Text(i)) > longString
	if !n.composed && kind&scan.Container == 0 && !long {
		return r.direct(n, i, kind)
	}

	if r.memo != nil {
		if v, known := r.memo[visit{n, i}]; known {
			return v
		}
	}
	before := r.Work
	r.Nesting--
	v := r.direct(n, i, kind)
	if v == Yes && n.composed {
		v = r.composition(n, i)
	}
	r.Nesting++
	if cost := before - r.Work; r.Work < r.memoBelow && cost > 64 || long && cost > longString {
		r.remember(visit{n, i}, v)
	}
	return v
}

func (r *Run) remember(at visit, v Verdict) {
	if r.memo == nil {
		r.memo = map[visit]Verdict{}
	}
	r.Work -= 16
	r.memo[at] = v
}

// direct checks the keywords that do not apply other nodes to the same value.
func (r *Run) direct(n *Node, i int, kind scan.Kind) Verdict {
	if n.Values != nil && !r.listed(n.Values, i) {
		return No
	}
	switch kind {
	case scan.String:
		return r.string(n, r.String(i))
	case scan.Integer, scan.Fraction:
		return r.number(n, i)
	case scan.Object:
		return r.object(n, i)
	case scan.Array:
		return r.array(n, i)
	}
	return Yes
}

func (r *Run) listed(set *Values, i int) bool {
	r.Work -= int64(len(r.Text(i)) / 8)
	if r.Tokens[i].Kind == scan.String {
		return has(set.strings, r.String(i))
	}
	r.Work -= 2 * int64(r.Next(i)-i)
	r.text = scan.AppendCanonicalValue(r.text[:0], &r.Tape, i)
	return has(set.others, r.text)
}

func (r *Run) string(n *Node, s []byte) Verdict {
	if !n.length.surely(s) {
		r.Work -= int64(len(s) / 8)
		if !n.length.holds(utf8.RuneCount(s)) {
			return No
		}
	}
	if n.format != nil {
		r.Work -= int64(len(s) / 4)
		if n.usual == nil || !n.usual(s) {
			if !r.Spend(FormatCost(n.format.Name, string(s))) {
				return Doubt
			}
			if n.format.Validate(string(s)) != nil {
				return No
			}
		}
	}
	if n.pattern != nil {
		return r.Match(n.pattern, s)
	}
	return Yes
}

// FormatCost returns the steps that the validator takes over a format.
func FormatCost(name, value string) int {
	if name != "regex" {
		return 16 + len(value)/2
	}
	return 56*min(len(value), 1<<24) + ParseCost(value)
}

func (r *Run) number(n *Node, i int) Verdict {
	if n.bounds == nil && n.multipleOf == nil {
		return Yes
	}
	x := r.Number(i)
	r.Work -= int64(2 + len(r.Text(i))/8)
	if n.multipleOf != nil {
		r.Work -= 16
	}
	return verdict(n.admits(&x))
}

func (r *Run) object(n *Node, i int) Verdict {
	if size := r.Len(i); size < n.required || !n.members.holds(size) {
		return No
	}
	required, defaults := 0, 0
	for key, end := i+1, r.Next(i); key < end; key = r.Next(key + 1) {
		name := r.String(key)
		r.Work -= int64(1 + len(name)/64)
		named := false
		if p := n.Property(name); p != nil {
			if p.Required {
				required++
			} else if p.Default != nil {
				defaults++
			}
			if named = p.Node != nil; named {
				if v := r.Check(p.Node, key+1); v != Yes {
					return v
				}
			}
		}
		r.Undeclared = r.Undeclared || !named && len(n.Properties) > 0
		if !named || n.patterned != nil || n.propertyNames != nil {
			if v := r.otherMember(n, key, named); v != Yes {
				return v
			}
		}
	}
	if defaults < n.defaults {
		r.AbsentDefault = true
	}
	return verdict(required == n.required)
}

// otherMember applies to one member all but the keyword "properties".
func (r *Run) otherMember(n *Node, key int, named bool) Verdict {
	for _, p := range n.patterned {
		switch r.Match(p.pattern, r.String(key)) {
		case Doubt:
			return Doubt
		case Yes:
			named = true
			if v := r.Check(p.node, key+1); v != Yes {
				return v
			}
		}
	}
	if !named && n.Additional != nil {
		if v := r.Check(n.Additional, key+1); v != Yes {
			return v
		}
	}
	if n.propertyNames != nil {
		return r.Check(n.propertyNames, key)
	}
	return Yes
}

// AppendMemberNodes appends the nodes that n applies to a member of that name.
func (r *Run) AppendMemberNodes(nodes []*Node, n *Node, name []byte) []*Node {
	before := len(nodes)
	if p := n.Property(name); p != nil && p.Node != nil {
		nodes = append(nodes, p.Node)
	}
	for _, p := range n.patterned {
		if r.Match(p.pattern, name) == Yes {
			nodes = append(nodes, p.node)
		}
	}
	if len(nodes) == before && n.Additional != nil {
		nodes = append(nodes, n.Additional)
	}
	return nodes
}

func (r *Run) array(n *Node, i int) Verdict {
	if !n.items.holds(r.Len(i)) {
		return No
	}
	for position, at := range r.Children(i) {
		item := n.Item(position)
		if item == nil {
			break
		}
		if v := r.Check(item, at); v != Yes {
			return v
		}
	}
	if n.unique {
		if _, _, found := r.Duplicates(i); found {
			return No
		}
	}
	if n.contains == nil {
		return Yes
	}
	matches := 0
	for _, at := range r.Children(i) {
		switch r.Check(n.contains, at) {
		case Doubt:
			return Doubt
		case Yes:
			matches++
		}
	}
	return verdict(n.matches.holds(matches))
}

// extent is where an item's canonical text lies in Run.text.
type extent struct{ position, start, end int }

// Duplicates returns the first position in array i that repeats an earlier one,
// and that one. It sorts, so no choice of items makes it slow.
func (r *Run) Duplicates(i int) (earlier, later int, found bool) {
	if r.Len(i) < 2 {
		return 0, 0, false
	}
	r.Work -= 2*int64(r.Next(i)-i) + 8*int64(r.Len(i)) + int64(len(r.Text(i))/8)
	text, extents := r.text[:0], r.extents[:0]
	for position, at := range r.Children(i) {
		start := len(text)
		text = scan.AppendCanonicalValue(text, &r.Tape, at)
		extents = append(extents, extent{position, start, len(text)})
	}
	r.text, r.extents = text, extents
	slices.SortFunc(extents, func(a, b extent) int {
		if order := bytes.Compare(text[a.start:a.end], text[b.start:b.end]); order != 0 {
			return order
		}
		return a.position - b.position
	})
	for j, b := range extents[1:] {
		if a := extents[j]; (!found || b.position < later) && bytes.Equal(text[a.start:a.end], text[b.start:b.end]) {
			earlier, later, found = a.position, b.position, true
		}
	}
	return earlier, later, found
}
