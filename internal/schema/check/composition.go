package check

import (
	"slices"

	"github.com/toolcontract/toolcontract/internal/json/scan"
)

// composition checks the keywords that apply other nodes to the same value.
func (r *Run) composition(n *Node, i int) Verdict {
	if n.Dynamic {
		return Doubt
	}
	for _, m := range n.All {
		if v := r.Check(m, i); v != Yes {
			return v
		}
	}
	if n.AnyOf != nil {
		if v := r.anyOf(n.AnyOf, i); v != Yes {
			return v
		}
	}
	if n.OneOf != nil {
		if v := r.oneOf(n.OneOf, i); v != Yes {
			return v
		}
	}
	if n.not != nil {
		switch r.Check(n.not, i) {
		case Yes:
			return No
		case Doubt:
			return Doubt
		}
	}
	if n.If != nil {
		next, v := r.Conditional(n, i)
		if next != nil {
			v = r.Check(next, i)
		} else if v == No {
			v = Yes
		}
		if v != Yes {
			return v
		}
	}
	switch r.Tokens[i].Kind {
	case scan.Object:
		if v := r.dependents(n, i); v != Yes {
			return v
		}
		return r.unevaluated(n, n.unevaluatedMembers, i)
	case scan.Array:
		return r.unevaluated(n, n.unevaluatedItems, i)
	}
	return Yes
}

// Conditional returns the verdict of n.If, and the node that it selects or nil.
func (r *Run) Conditional(n *Node, i int) (*Node, Verdict) {
	switch r.Check(n.If, i) {
	case Yes:
		return n.Then, Yes
	case No:
		return n.Else, No
	}
	return nil, Doubt
}

func (r *Run) anyOf(branches []*Node, i int) Verdict {
	result := No
	for _, m := range branches {
		switch r.Branch(m, i) {
		case Yes:
			return Yes
		case Doubt:
			result = Doubt
		}
	}
	return result
}

func (r *Run) oneOf(branches []*Node, i int) Verdict {
	matches := 0
	for _, m := range branches {
		switch r.Branch(m, i) {
		case Yes:
			matches++
		case Doubt:
			return Doubt
		}
	}
	return verdict(matches == 1)
}

// Branch is [Run.Check] for a branch of a union. It looks at tags first, so
// that a large value is read only by the branch that it is meant for.
func (r *Run) Branch(n *Node, i int) Verdict {
	if tag, _ := r.WrongTag(n, i); tag != nil {
		return No
	}
	return r.Check(n, i)
}

// WrongTag returns a tag of n for which value i has a value that is not listed,
// and that value. Tags with a single value come first.
func (r *Run) WrongTag(n *Node, i int) (wrong *Property, at int) {
	if r.Tokens[i].Kind != scan.Object {
		return nil, 0
	}
	for _, tag := range n.Referent.Tags {
		values := tag.Node.Referent.Values
		if member := r.Find(i, tag.Name); member != 0 && !r.listed(values, member) {
			if len(values.Listed) == 1 {
				return tag, member
			}
			if wrong == nil {
				wrong, at = tag, member
			}
		}
	}
	return wrong, at
}

// Find is [scan.Tape.Member] at the budget's expense.
func (r *Run) Find(i int, name string) int {
	if !r.Spend(1 + r.Len(i)/4) {
		return 0
	}
	return r.Member(i, name)
}

func (r *Run) dependents(n *Node, i int) Verdict {
	for _, d := range n.Dependents {
		if r.Find(i, d.Name) == 0 {
			continue
		}
		if slices.ContainsFunc(d.required, func(name string) bool { return r.Find(i, name) == 0 }) {
			return No
		}
		if d.Node != nil {
			if v := r.Check(d.Node, i); v != Yes {
				return v
			}
		}
	}
	return Yes
}

// unevaluated applies rest to the children of container i that nothing else in
// n evaluates. The container is known to fit all else in n.
func (r *Run) unevaluated(n, rest *Node, i int) Verdict {
	if rest == nil {
		return Yes
	}
	base := len(r.marks)
	r.marks = slices.Grow(r.marks, r.Len(i))[:base+r.Len(i)]
	clear(r.marks[base:])
	v := Doubt
	if r.mark(n, i, base) {
		v = Yes
		for position, at := range r.Children(i) {
			if v == Yes && !r.marks[base+position] {
				v = r.Check(rest, at)
			}
		}
	}
	r.marks = r.marks[:base]
	return v
}

// mark marks, from r.marks[base] on, the children of container i that n
// evaluates, its own unevaluated keywords aside. It returns false on doubt.
func (r *Run) mark(n *Node, i, base int) bool {
	if n.Dynamic || !r.Spend(4+r.Len(i)) {
		return false
	}
	object := r.Tokens[i].Kind == scan.Object
	for position, at := range r.Children(i) {
		var evaluated bool
		if object {
			var room [4]*Node
			evaluated = len(r.AppendMemberNodes(room[:0], n, r.String(at-1))) > 0
		} else if evaluated = n.Item(position) != nil; !evaluated && n.contains != nil && n.containsEvaluates {
			evaluated = r.Check(n.contains, at) == Yes // No doubt, or the array would not be known to fit.
		}
		r.marks[base+position] = r.marks[base+position] || evaluated
	}

	sure := true
	follow := func(m *Node, v Verdict) {
		switch {
		case v == Doubt:
			sure = false
		case v == No || m == nil:
		case object && m.unevaluatedMembers != nil || !object && m.unevaluatedItems != nil:
			for position := range r.Len(i) {
				r.marks[base+position] = true
			}
		default:
			r.Nesting--
			sure = sure && r.mark(m, i, base)
			r.Nesting++
		}
	}
	for _, m := range n.All {
		follow(m, Yes)
	}
	for _, branches := range [...][]*Node{n.AnyOf, n.OneOf} {
		for _, m := range branches {
			follow(m, r.Branch(m, i))
		}
	}
	if n.If != nil {
		next, v := r.Conditional(n, i)
		follow(n.If, v)
		follow(next, Yes)
	}
	for _, d := range n.Dependents {
		if object && r.Find(i, d.Name) != 0 {
			follow(d.Node, Yes)
		}
	}
	return sure
}
