package schema

import (
	"slices"

	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/schema/check"
)

// reading is one way in which the schema can take a value: nodes that all apply
// to it. Under unions a value has several, and is changed only if none of them
// allows it as it is. No reading at all leaves it alone.
type reading []*check.Node

// maxReadings is where a value is too ambiguous to be changed.
const maxReadings = 64

// allowed returns the kinds that some reading allows.
func allowed(readings []reading) (kinds scan.Kind) {
	for _, nodes := range readings {
		kinds |= nodes.kinds()
	}
	return kinds
}

func (nodes reading) kinds() scan.Kind {
	kinds := scan.Any
	for _, n := range nodes {
		kinds &= n.Kinds
	}
	return kinds
}

func (nodes reading) refuses(r *check.Run, i int) bool {
	return slices.ContainsFunc(nodes, func(n *check.Node) bool { return r.Check(n, i) == check.No })
}

// optional reports whether the nodes declare a property and do not require it.
func (nodes reading) optional(name []byte) (declared bool) {
	for _, n := range nodes {
		if p := n.Property(name); p != nil {
			if declared = true; p.Required {
				return false
			}
		}
	}
	return declared
}

// omissible reports whether one of the nodes declares a property and does not
// require it. Another may, as a branch of "x or y" does, which a null for x seems
// to fit. Whether the object can do without it is for validation to say.
func (nodes reading) omissible(name []byte) bool {
	return slices.ContainsFunc(nodes, func(n *check.Node) bool {
		p := n.Property(name)
		return p != nil && !p.Required
	})
}

// unfolding turns the readings of a container into ones that say no more than
// what its children must be: references are followed, and branches chosen.
type unfolding struct {
	*check.Run
	container int
	readings  []reading
	ways      int // taken through the unions so far
}

func unfold(r *check.Run, i int, readings []reading) []reading {
	u := unfolding{Run: r, container: i}
	for _, nodes := range readings {
		if nodes.kinds()&r.Tokens[i].Kind != 0 {
			u.follow(append(make(reading, 0, 4), nodes...), 0, nil)
		}
	}
	if u.ways > maxReadings {
		return nil
	}
	return u.readings
}

// follow adds to nodes all that those from next on lead to, and then takes each
// way through the unions that are still open.
func (u *unfolding) follow(nodes reading, next int, open [][]*check.Node) {
	add := func(n *check.Node) {
		if n != nil && u.Spend(1+len(nodes)/16) && !slices.Contains(nodes, n) {
			nodes = append(nodes, n)
		}
	}
	for ; next < len(nodes); next++ {
		n := nodes[next]
		for _, m := range n.All {
			add(m)
		}
		if n.If != nil {
			chosen, _ := u.Conditional(n, u.container)
			add(chosen)
		}
		for _, d := range n.Dependents {
			if u.Tokens[u.container].Kind == scan.Object && u.Find(u.container, d.Name) != 0 {
				add(d.Node)
			}
		}
		for _, union := range [...][]*check.Node{n.AnyOf, n.OneOf} {
			if branches := u.candidates(union); len(branches) == 1 {
				add(branches[0])
			} else if branches != nil {
				open = append(open, branches)
			}
		}
	}
	if len(open) > 0 {
		for _, branch := range open[0] {
			if u.ways <= maxReadings && u.Spend(8+len(nodes)) {
				u.follow(append(slices.Clone(nodes), branch), next, slices.Clone(open[1:]))
			}
		}
		return
	}
	nodes = slices.DeleteFunc(nodes, func(n *check.Node) bool { return !n.ShapesChildren() })
	if !slices.ContainsFunc(u.readings, func(other reading) bool { return slices.Equal(other, nodes) }) {
		u.readings = append(u.readings, nodes)
	}
	u.ways++
}

// candidates returns the first branch that the container fits, or else those
// that repairs might make it fit.
func (u *unfolding) candidates(union []*check.Node) (branches []*check.Node) {
	for _, n := range union {
		if u.Branch(n, u.container) == check.Yes {
			return []*check.Node{n}
		}
	}
	var alike []*check.Node
	for _, n := range union {
		if n.Kinds&u.Tokens[u.container].Kind == 0 {
			continue
		}
		if alike = append(alike, n); !u.hopeless(n.Referent) {
			branches = append(branches, n)
		}
	}
	if branches == nil {
		return alike // The call will be refused, and not for slips as well.
	}
	return branches
}

// hopeless reports whether an object lacks what n requires, has what it
// forbids, or has the tag of another branch.
func (u *unfolding) hopeless(n *check.Node) bool {
	if u.Tokens[u.container].Kind != scan.Object {
		return false
	}
	for _, tag := range n.Tags {
		at := u.Find(u.container, tag.Name)
		if at != 0 && tag.Node.Kinds&u.Tokens[at].Kind != 0 && u.Check(tag.Node, at) == check.No {
			return true
		}
	}
	u.Spend(len(n.Properties)/4 + 2*u.Len(u.container))
	for _, p := range n.Properties {
		if p.Required && u.Find(u.container, p.Name) == 0 {
			return true
		}
	}
	for _, at := range u.Children(u.container) {
		var room [4]*check.Node
		if u.Tokens[at].Kind != scan.Null && reading(u.AppendMemberNodes(room[:0], n, u.String(at-1))).kinds() == 0 {
			return true
		}
	}
	return false
}
