// Package check is the fast way to find that a document fits its schema. It
// is compiled from the validator's own form of the schema, builds no tree, and
// allocates nothing on the usual path.
//
// It works in two ways. [Accepts] reads the text once, and knows the keywords that
// ordinary tools use. [Run.Check] reads a tape of tokens, and knows all but
// dynamic references.
//
// Only [Yes] accepts a document. On [No] or [Doubt] the validator decides and
// explains. A No result must also be correct, because "not" inverts it and
// repairs go by it.
package check

import (
	"iter"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolcontract/toolcontract/internal/json/scan"
)

// Node is one subschema. It is read-only once [Compile] returns. Its exported
// fields are for repair and for explanations.
type Node struct {
	// Kinds holds every kind of value that could fit.
	Kinds scan.Kind
	// examined holds the kinds of which more is asked than the kind.
	examined scan.Kind
	// composed is set if other nodes apply to the same value.
	composed bool
	// Dynamic is set if a reference here depends on the way that led to it. It
	// is the one thing that the checker lacks.
	Dynamic bool

	// forwards lists the nodes of a lone reference or a small union, if that is
	// all that this node holds.
	forwards []*Node
	// streams is set if [Accepts] knows all the node's keywords.
	streams bool

	// Referent is where the references from here end, for as long as each is all
	// that is said about the value's content. It may be the node itself.
	Referent *Node
	// fallback is the default that stands here or where the references lead.
	fallback *any

	// Values is what enum and const leave, or nil.
	Values *Values

	length  span
	pattern *Pattern
	format  *jsonschema.Format
	usual   func([]byte) bool

	bounds []bound
	// Every number from low to high is within the bounds.
	low, high  int64
	multipleOf *scan.Decimal

	// Properties are sorted by name, and include names that are only required.
	Properties []Property
	byName     map[string]*Property
	// Tags are the properties that have listed values, and so can tell the
	// branches of a union apart.
	Tags               []*Property
	required, defaults int
	// Bit i stands for Properties[i], among the first 64.
	requiredBits, defaultBits uint64
	members                   span
	patterned                 []patterned
	// Additional is for the members that nothing else here names.
	Additional    *Node
	propertyNames *Node
	Dependents    []Dependent

	items    span
	prefix   []*Node
	rest     *Node
	unique   bool
	contains *Node
	matches  span
	// containsEvaluates is set from draft 2020-12 on.
	containsEvaluates bool

	// All holds the targets of references, and allOf.
	All, AnyOf, OneOf []*Node
	not               *Node
	If, Then, Else    *Node

	unevaluatedMembers, unevaluatedItems *Node
}

// Property is a name that an object's schema mentions.
type Property struct {
	Name string
	// Node is nil if the name is only required.
	Node     *Node
	Required bool
	// Default is JSON that fits Node, or nil. A required property has none.
	Default []byte

	bit uint64
	// If the name is written plain, without escapes, its first eight bytes are
	// word under mask.
	plain      bool
	word, mask uint64
}

// Dependent is what follows from a member's presence.
type Dependent struct {
	Name     string
	Node     *Node // or nil
	required []string
}

// Values is a set of JSON values.
type Values struct {
	// Listed holds their canonical texts, in the schema's order.
	Listed []string
	kinds  scan.Kind
	// strings holds the content of those that are strings; others, the canonical
	// texts of the rest.
	strings, others map[string]struct{}
}

type span struct{ min, max int }

func (s span) holds(n int) bool { return s.min <= n && n <= s.max }

// surely reports whether the size of text alone, at one to four bytes a
// character, shows that its length is within s.
func (s span) surely(text []byte) bool { return len(text) <= s.max && (len(text)+3)/4 >= s.min }

// bound refuses the numbers that compare to limit as side does.
type bound struct {
	limit     scan.Decimal
	side      int
	exclusive bool
}

type patterned struct {
	pattern *Pattern
	node    *Node
}

// Property returns the property of that name, or nil.
func (n *Node) Property(name []byte) *Property {
	if n.byName != nil {
		return n.byName[string(name)]
	}
	for i := range n.Properties {
		if p := &n.Properties[i]; p.Name == string(name) {
			return p
		}
	}
	return nil
}

// OtherCase returns a property whose name differs from this one only in case,
// as encoding/json folds it, or nil.
func (n *Node) OtherCase(name []byte) *Property {
	for i := range n.Properties {
		if p := &n.Properties[i]; p.Node != nil && p.Name != string(name) && strings.EqualFold(p.Name, string(name)) {
			return p
		}
	}
	return nil
}

// admits reports whether x keeps to n's bounds and multipleOf.
func (n *Node) admits(x *scan.Decimal) bool {
	for j := range n.bounds {
		b := &n.bounds[j]
		if order := x.Compare(&b.limit); order == b.side || order == 0 && b.exclusive {
			return false
		}
	}
	return n.multipleOf == nil || x.MultipleOf(n.multipleOf)
}

// Item returns the node for the item at that position, or nil.
func (n *Node) Item(position int) *Node {
	if position < len(n.prefix) {
		return n.prefix[position]
	}
	return n.rest
}

// TakesMembers reports whether n itself describes any member of an object.
func (n *Node) TakesMembers() bool {
	return len(n.Properties)+len(n.patterned) > 0 || n.Additional != nil && n.Additional.Kinds != 0
}

// DeclaresMembers reports whether n gives a schema to some name or pattern of names.
func (n *Node) DeclaresMembers() bool {
	return len(n.patterned) > 0 || slices.ContainsFunc(n.Properties, func(p Property) bool { return p.Node != nil })
}

// UnevaluatedMembers returns n's unevaluatedProperties, or nil.
func (n *Node) UnevaluatedMembers() *Node { return n.unevaluatedMembers }

// ShapesChildren reports whether n itself says anything of a member or an item.
func (n *Node) ShapesChildren() bool {
	return len(n.Properties)+len(n.patterned)+len(n.prefix) > 0 || n.Additional != nil || n.rest != nil ||
		admitsAny(n.unevaluatedMembers) || admitsAny(n.unevaluatedItems)
}

// HasDefaults reports whether one of n's properties has a default.
func (n *Node) HasDefaults() bool { return n.defaults > 0 }

// inPlace returns the nodes that can apply to the same value as n.
func (n *Node) inPlace() (nodes []*Node) {
	nodes = append(append(append(nodes, n.All...), n.AnyOf...), n.OneOf...)
	for _, m := range [...]*Node{n.not, n.If, n.Then, n.Else} {
		if m != nil {
			nodes = append(nodes, m)
		}
	}
	for _, d := range n.Dependents {
		if d.Node != nil {
			nodes = append(nodes, d.Node)
		}
	}
	return nodes
}

// Family yields n and, once each, all nodes that can apply in its place.
func (n *Node) Family() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		seen := map[*Node]bool{n: true}
		for queue := []*Node{n}; len(queue) > 0 && yield(queue[0]); queue = queue[1:] {
			for _, m := range queue[0].inPlace() {
				if !seen[m] {
					seen[m], queue = true, append(queue, m)
				}
			}
		}
	}
}

// OtherSpelling returns a property whose name differs from this one only in case,
// '_', '-' and spaces, or nil. Where the schema says what other members must be,
// they are meant, and it returns nil.
func (n *Node) OtherSpelling(name []byte) *Property {
	if rest := n.Additional; rest != nil && (rest.examined != 0 || rest.composed || rest.Kinds != scan.Any) {
		return nil
	}
	if slices.ContainsFunc(n.patterned, func(p patterned) bool { return p.pattern.MatchesQuickly(name) }) {
		return nil
	}
	for i := range n.Properties {
		if p := &n.Properties[i]; p.Node != nil && p.Name != string(name) && scan.SameWord(p.Name, string(name)) {
			return p
		}
	}
	return nil
}
