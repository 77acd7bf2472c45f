package dialect

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// node is a schema. The schema true is a node without keywords, and false is {"not":{}}.
type node struct {
	keywords []keyword
	// moved are keywords that hold, but that only a description can carry.
	moved []keyword

	// parent, under and key say where the node stands in the original.
	parent *node
	under  string
	key    string
}

// keyword is a name with a plain value, or with subschemas, or with a target.
type keyword struct {
	name  string
	owner *node // the node of the original that has it

	raw    []byte
	subs   []*node
	names  []string // of subs, in a keyword of the shape named; or those in type and required
	target *node    // of $ref; nil if it cannot be told without a document
}

// shape says how a keyword holds subschemas. Only what stands in these places
// is a schema: a property called "pattern", or an enum value, never is.
type shape int

const (
	plain shape = iota
	single
	listed
	named
)

func shapeOf(name string) shape {
	switch name {
	case "items", "additionalItems", "additionalProperties", "unevaluatedItems", "unevaluatedProperties",
		"contains", "propertyNames", "contentSchema", "not", "if", "then", "else":
		return single
	case "allOf", "anyOf", "oneOf", "prefixItems":
		return listed
	case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
		return named
	}
	return plain
}

func isAnnotation(name string) bool {
	switch name {
	case "description", "title", "default", "examples", "deprecated", "readOnly", "writeOnly":
		return true
	}
	return false
}

func (n *node) get(name string) *keyword {
	for i := range n.keywords {
		if n.keywords[i].name == name {
			return &n.keywords[i]
		}
	}
	return nil
}

func (n *node) has(names ...string) bool {
	return slices.ContainsFunc(n.keywords, func(k keyword) bool { return slices.Contains(names, k.name) })
}

// set replaces a keyword where it stands, or adds it.
func (n *node) set(k keyword) {
	if k.owner == nil {
		k.owner = n
	}
	if old := n.get(k.name); old != nil {
		*old = k
		return
	}
	n.keywords = append(n.keywords, k)
}

func (n *node) remove(names ...string) {
	n.keywords = slices.DeleteFunc(n.keywords, func(k keyword) bool { return slices.Contains(names, k.name) })
}

// move takes keywords out of the schema, for the description.
func (n *node) move(names ...string) {
	n.moveIf(func(k keyword) bool { return slices.Contains(names, k.name) })
}

func (n *node) moveIf(leaves func(keyword) bool) {
	n.keywords = slices.DeleteFunc(n.keywords, func(k keyword) bool {
		if !leaves(k) {
			return false
		}
		n.moved = append(n.moved, k)
		return true
	})
}

// clone returns a node whose keywords can be set and moved. It shares subschemas.
func (n *node) clone() *node {
	c := *n
	c.keywords, c.moved = slices.Clone(n.keywords), slices.Clip(n.moved)
	return &c
}

// beside returns a new node that stands where n does.
func (n *node) beside(keywords ...keyword) *node {
	c := &node{parent: n.parent, under: n.under, key: n.key}
	for _, k := range keywords {
		c.set(k)
	}
	return c
}

// sub returns the subschema of a keyword of the shape single, or nil.
func (n *node) sub(name string) *node {
	if k := n.get(name); k != nil {
		return k.subs[0]
	}
	return nil
}

// branches returns the subschemas of a keyword, or none.
func (n *node) branches(name string) []*node {
	if k := n.get(name); k != nil {
		return k.subs
	}
	return nil
}

// properties returns the declared properties by name.
func (n *node) properties() map[string]*node {
	k := n.get("properties")
	if k == nil {
		return nil
	}
	all := make(map[string]*node, len(k.names))
	for i, name := range k.names {
		all[name] = k.subs[i]
	}
	return all
}

// strings returns the names in type or required, to be read only.
func (n *node) strings(name string) []string {
	if k := n.get(name); k != nil {
		return k.names
	}
	return nil
}

func (n *node) text(name string) string {
	if k := n.get(name); k != nil && k.raw[0] == '"' {
		return unquote(k.raw)
	}
	return ""
}

func (n *node) hasType(name string) bool { return slices.Contains(n.strings("type"), name) }

func (n *node) setTypes(types []string) {
	k := listing("type", types)
	if len(types) == 1 {
		k.raw = k.raw[1 : len(k.raw)-1]
	}
	n.set(k)
}

// values returns the members of enum, or the value of const.
func (k *keyword) values() []jsontext.Value {
	if k.name == "const" {
		return []jsontext.Value{k.raw}
	}
	var list []jsontext.Value
	_ = json.Unmarshal(k.raw, &list) // Any other value is no list.
	return list
}

func (n *node) isFalse() bool {
	return n != nil && len(n.keywords) == 1 && n.keywords[0].name == "not" && len(n.sub("not").keywords) == 0
}

func (n *node) isClosed() bool {
	return n.sub("additionalProperties").isFalse() && !n.has("patternProperties")
}

func (n *node) pointer() jsontext.Pointer {
	if n.parent == nil {
		return ""
	}
	p := n.parent.pointer().AppendToken(n.under)
	if n.key != "" || shapeOf(n.under) == named {
		p = p.AppendToken(n.key)
	}
	return p
}

func falseAt(n *node) *node { return n.beside(keyword{name: "not", subs: []*node{n.beside()}}) }

func unquote(text []byte) string {
	if bytes.IndexByte(text, '\\') < 0 {
		return string(text[1 : len(text)-1])
	}
	s, _ := jsontext.AppendUnquote(nil, text) // The text was checked when it was read.
	return string(s)
}

func quote(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // Invalid UTF-8 is replaced.
	return dst
}

// listing returns a keyword whose value is a list of names.
func listing(name string, list []string) keyword {
	text := []byte{'['}
	for i, s := range list {
		if i > 0 {
			text = append(text, ',')
		}
		text = quote(text, s)
	}
	return keyword{name: name, raw: append(text, ']'), names: list}
}

// setOf returns the strings as a set.
func setOf(list []string) map[string]bool {
	set := make(map[string]bool, len(list))
	for _, s := range list {
		set[s] = true
	}
	return set
}
