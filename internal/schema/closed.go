package schema

import (
	"slices"
	"strconv"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/schema/check"
)

// Closed returns a schema whose [Schema.Prepare] also refuses undeclared members.
//
// A member is declared if any subschema that applies to its object names it or
// allows other members. The branches of a union apply only if the object fits them.
// An inner object for which nothing is declared is a free-form map, and stays open.
//
// No keyword can say this in every draft, so the text of the schema is unchanged.
func (s *Schema) Closed() *Schema {
	closed := *s
	closed.isClosed = true
	return &closed
}

// checkClosed refuses the undeclared members of arguments that are otherwise valid.
func (s *Schema) checkClosed(r *check.Run, refuse refuser) *errors.Error {
	f := undeclaredFinder{Run: r}
	f.search(0, []*check.Node{s.full.Root})
	if r.Spent != check.NotSpent {
		return refuse.cost(r.Spent)
	}
	if f.found != nil {
		return refuse.misfit(f.found, 0)
	}
	return nil
}

type undeclaredFinder struct {
	*check.Run
	pointer []byte
	found   []errors.Violation
}

// search looks through value i, which the nodes describe.
func (f *undeclaredFinder) search(i int, nodes []*check.Node) {
	if f.Tokens[i].Kind&scan.Container == 0 || len(nodes) == 0 {
		return
	}
	nodes = f.applicable(i, nodes)
	isClosed := f.Tokens[i].Kind == scan.Object && (i == 0 || slices.ContainsFunc(nodes, (*check.Node).DeclaresMembers))
	depth := len(f.pointer)
	var inner []*check.Node
	for position, at := range f.Children(i) {
		if len(f.found) >= maxListed || !f.Spend(len(nodes)) {
			return
		}
		if f.Tokens[i].Kind == scan.Array {
			f.pointer = strconv.AppendInt(append(f.pointer[:depth], '/'), int64(position), 10)
			inner = f.appendItemNodes(inner[:0], nodes, position)
		} else {
			name := f.String(at - 1)
			f.pointer = scan.AppendPointer(f.pointer[:depth], name)
			inner = f.appendMemberNodes(inner[:0], nodes, name)
			isNamed := slices.ContainsFunc(nodes, func(n *check.Node) bool { return n.Property(name) != nil })
			if isClosed && !isNamed && len(inner) == 0 {
				f.found = append(f.found, errors.Violation{Pointer: string(f.pointer), Message: "is not a known property"})
			}
		}
		f.search(at, inner)
	}
}

// applicable returns the nodes, and all those that they apply to value i.
func (f *undeclaredFinder) applicable(i int, start []*check.Node) (nodes []*check.Node) {
	add := func(more ...*check.Node) {
		for _, n := range more {
			if n != nil && f.Spend(1+len(nodes)/16) && !slices.Contains(nodes, n) {
				nodes = append(nodes, n)
			}
		}
	}
	add(start...)
	for next := 0; next < len(nodes); next++ {
		n := nodes[next]
		add(n.All...)
		for _, branch := range slices.Concat(n.AnyOf, n.OneOf) {
			if f.Branch(branch, i) != check.No {
				add(branch)
			}
		}
		if n.If != nil {
			chosen, verdict := f.Conditional(n, i)
			add(chosen)
			if verdict == check.Yes {
				add(n.If)
			}
		}
		for _, d := range n.Dependents {
			if f.Tokens[i].Kind == scan.Object && f.Find(i, d.Name) != 0 {
				add(d.Node)
			}
		}
	}
	return nodes
}

func (f *undeclaredFinder) appendMemberNodes(inner, nodes []*check.Node, name []byte) []*check.Node {
	for _, n := range nodes {
		inner = f.AppendMemberNodes(inner, n, name)
	}
	if len(inner) > 0 {
		return inner
	}
	for _, n := range nodes {
		if rest := n.UnevaluatedMembers(); rest != nil {
			inner = append(inner, rest)
		}
	}
	return inner
}

func (f *undeclaredFinder) appendItemNodes(inner, nodes []*check.Node, position int) []*check.Node {
	for _, n := range nodes {
		if item := n.Item(position); item != nil {
			inner = append(inner, item)
		} else if rest := f.UnevaluatedItem(n, position); rest != nil {
			inner = append(inner, rest)
		}
	}
	return inner
}
