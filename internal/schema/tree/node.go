package tree

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Node is a schema. The schema true is a node without keywords, and false is {"not":{}}.
type Node struct {
	Keywords []Keyword
	// Moved are keywords that hold, but that only a description can carry.
	Moved []Keyword

	// Parent, Under and Key say where the node stands in the original.
	Parent *Node
	Under  string
	Key    string
}

// Keyword is a name with a plain value, or with subschemas, or with a target.
type Keyword struct {
	Name  string
	Owner *Node // the node of the original that has it

	Raw    []byte
	Subs   []*Node
	Names  []string // of subs, in a keyword that holds [Named]; or those in type and required
	Target *Node    // of $ref; nil if it cannot be told without a document
}

// IsAnnotation reports whether a keyword only describes, and refuses nothing.
func IsAnnotation(name string) bool {
	switch name {
	case "description", "title", "default", "examples", "deprecated", "readOnly", "writeOnly":
		return true
	}
	return false
}

// Get returns the keyword of that name, or nil.
func (n *Node) Get(name string) *Keyword {
	for i := range n.Keywords {
		if n.Keywords[i].Name == name {
			return &n.Keywords[i]
		}
	}
	return nil
}

// Has reports whether n has any of the keywords.
func (n *Node) Has(names ...string) bool {
	return slices.ContainsFunc(n.Keywords, func(k Keyword) bool { return slices.Contains(names, k.Name) })
}

// Set replaces a keyword where it stands, or adds it.
func (n *Node) Set(k Keyword) {
	if k.Owner == nil {
		k.Owner = n
	}
	if old := n.Get(k.Name); old != nil {
		*old = k
		return
	}
	n.Keywords = append(n.Keywords, k)
}

// Remove deletes keywords.
func (n *Node) Remove(names ...string) {
	n.Keywords = slices.DeleteFunc(n.Keywords, func(k Keyword) bool { return slices.Contains(names, k.Name) })
}

// Move takes keywords out of the schema, for the description.
func (n *Node) Move(names ...string) {
	n.MoveIf(func(k Keyword) bool { return slices.Contains(names, k.Name) })
}

// MoveIf is Move for the keywords that leaves selects.
func (n *Node) MoveIf(leaves func(Keyword) bool) {
	n.Keywords = slices.DeleteFunc(n.Keywords, func(k Keyword) bool {
		if !leaves(k) {
			return false
		}
		n.Moved = append(n.Moved, k)
		return true
	})
}

// Clone returns a node whose keywords can be set and moved. It shares subschemas.
func (n *Node) Clone() *Node {
	c := *n
	c.Keywords, c.Moved = slices.Clone(n.Keywords), slices.Clip(n.Moved)
	return &c
}

// Beside returns a new node that stands where n does.
func (n *Node) Beside(keywords ...Keyword) *Node {
	c := &Node{Parent: n.Parent, Under: n.Under, Key: n.Key}
	for _, k := range keywords {
		c.Set(k)
	}
	return c
}

// Sub returns the subschema of a keyword that holds [One], or nil.
func (n *Node) Sub(name string) *Node {
	if k := n.Get(name); k != nil {
		return k.Subs[0]
	}
	return nil
}

// Branches returns the subschemas of a keyword, or none.
func (n *Node) Branches(name string) []*Node {
	if k := n.Get(name); k != nil {
		return k.Subs
	}
	return nil
}

// Properties returns the declared properties by name.
func (n *Node) Properties() map[string]*Node {
	k := n.Get("properties")
	if k == nil {
		return nil
	}
	all := make(map[string]*Node, len(k.Names))
	for i, name := range k.Names {
		all[name] = k.Subs[i]
	}
	return all
}

// Strings returns the names in type or required, to be read only.
func (n *Node) Strings(name string) []string {
	if k := n.Get(name); k != nil {
		return k.Names
	}
	return nil
}

// Text returns the value of a keyword that is a string, or "".
func (n *Node) Text(name string) string {
	if k := n.Get(name); k != nil && k.Raw[0] == '"' {
		return Unquote(k.Raw)
	}
	return ""
}

// HasType reports whether "type" lists the name.
func (n *Node) HasType(name string) bool { return slices.Contains(n.Strings("type"), name) }

// SetTypes replaces "type".
func (n *Node) SetTypes(types []string) {
	k := Listing("type", types)
	if len(types) == 1 {
		k.Raw = k.Raw[1 : len(k.Raw)-1]
	}
	n.Set(k)
}

// Values returns the members of enum, or the value of const.
func (k *Keyword) Values() []jsontext.Value {
	if k.Name == "const" {
		return []jsontext.Value{k.Raw}
	}
	var list []jsontext.Value
	_ = json.Unmarshal(k.Raw, &list) // Any other value is no list.
	return list
}

// IsFalse reports whether n is the schema that nothing fits.
func (n *Node) IsFalse() bool {
	return n != nil && len(n.Keywords) == 1 && n.Keywords[0].Name == "not" && len(n.Sub("not").Keywords) == 0
}

// IsClosed reports whether n allows only the properties that it declares.
func (n *Node) IsClosed() bool {
	return n.Sub("additionalProperties").IsFalse() && !n.Has("patternProperties")
}

// Pointer says where n stands in the original.
func (n *Node) Pointer() jsontext.Pointer {
	if n.Parent == nil {
		return ""
	}
	p := n.Parent.Pointer().AppendToken(n.Under)
	if n.Key != "" || HeldBy(n.Under) == Named {
		p = p.AppendToken(n.Key)
	}
	return p
}

// FalseAt returns the schema false, standing where n does.
func FalseAt(n *Node) *Node { return n.Beside(Keyword{Name: "not", Subs: []*Node{n.Beside()}}) }

// Listing returns a keyword whose value is a list of names.
func Listing(name string, list []string) Keyword {
	text := []byte{'['}
	for i, s := range list {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, Quote(s)...)
	}
	return Keyword{Name: name, Raw: append(text, ']'), Names: list}
}
