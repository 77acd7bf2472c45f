package openapitool

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// maxSchemas bounds the schemas that one document may come to, once allOf is merged.
const maxSchemas = 1_000_000

// schemaNode is a schema with its $ref and allOf merged in. Its subschemas are
// read when they are asked for, so cycles and unused parts cost nothing.
type schemaNode struct {
	doc *document
	// parts are the Schema Objects that all apply, the outermost first.
	parts []*value
	// identity is equal for nodes that differ only in what they say about one use, such as a description.
	identity string
	// fault says why the schema cannot be used.
	fault error

	ownProperties []property
	hasProperties bool
}

// property is one property of an object.
type property struct {
	// name is what the service calls it, and shown what the model does.
	name, shown string
	schema      *schemaNode
	isRequired  bool
}

// schema returns the node for all the sources together. A source may be nil.
func (d *document) schema(sources ...*value) *schemaNode {
	key := d.keyOf(sources)
	if known := d.schemas[key]; known != nil {
		return known
	}
	n := &schemaNode{doc: d}
	if len(d.schemas) >= maxSchemas {
		n.fault = fmt.Errorf("the document comes to more than %d schemas", maxSchemas)
		return n
	}
	d.schemas[key] = n
	seen := map[*value]bool{}
	for _, source := range sources {
		n.merge(source, seen)
	}
	n.identity = d.keyOf(slices.DeleteFunc(slices.Clone(n.parts), onlyDescribes))
	return n
}

func (d *document) keyOf(values []*value) string {
	var key []byte
	for _, v := range values {
		if d.ids[v] == 0 {
			d.ids[v] = len(d.ids) + 1
		}
		key = strconv.AppendInt(append(key, ' '), int64(d.ids[v]), 36)
	}
	return string(key)
}

func (n *schemaNode) merge(source *value, seen map[*value]bool) {
	if source == nil || seen[source] {
		return
	}
	seen[source] = true
	n.parts = append(n.parts, source)
	if reference := source.get("$ref"); reference.is('"') {
		target, err := n.doc.target(reference.text())
		n.fault = cmp.Or(n.fault, err)
		n.merge(target, seen)
	}
	for _, part := range source.get("allOf").list() {
		n.merge(part, seen)
	}
}

// onlyDescribes reports whether a Schema Object adds no rule to those that it refers to.
func onlyDescribes(part *value) bool {
	return part.is('{') && !slices.ContainsFunc(part.members, func(m member) bool {
		_, isRule := plainKeywords[m.name]
		holdsSchemas := m.name != "allOf" && !tree.HeldBy(m.name).IsRaw()
		return isRule || holdsSchemas || m.name == "required" || m.name == "dependentRequired" || m.name == "$dynamicRef"
	})
}

// first returns the outermost value of a keyword, or nil.
func (n *schemaNode) first(keyword string) *value {
	for _, part := range n.parts {
		if v := part.get(keyword); v != nil {
			return v
		}
	}
	return nil
}

// all returns each part's value of a keyword.
func (n *schemaNode) all(keyword string) (values []*value) {
	for _, part := range n.parts {
		if v := part.get(keyword); v != nil {
			values = append(values, v)
		}
	}
	return values
}

// sub returns the schema under a keyword that holds one, or nil.
func (n *schemaNode) sub(keyword string) *schemaNode {
	sources := slices.DeleteFunc(n.all(keyword), func(v *value) bool { return v.is('[') || v.is('n') })
	if len(sources) == 0 {
		return nil
	}
	return n.doc.schema(sources...)
}

func (n *schemaNode) isFalse() bool {
	return slices.ContainsFunc(n.parts, func(part *value) bool { return part.is('f') })
}

// hasType reports whether the outermost "type" lists the name.
func (n *schemaNode) hasType(name string) bool {
	types := n.first("type")
	return types.text() == name || slices.ContainsFunc(types.list(), func(v *value) bool { return v.text() == name })
}

// required returns the names that an object must have.
func (n *schemaNode) required() (names []string) {
	seen := map[string]bool{}
	for _, list := range n.all("required") {
		for _, name := range list.list() {
			if !seen[name.text()] {
				seen[name.text()] = true
				names = append(names, name.text())
			}
		}
	}
	return names
}

// properties returns the properties that the node itself declares, in the document's order.
func (n *schemaNode) properties() []property {
	if n.hasProperties {
		return n.ownProperties
	}
	n.hasProperties = true
	var names []string
	sources, taken, isRequired := map[string][]*value{}, namer{}, map[string]bool{}
	for _, declared := range n.all("properties") {
		for _, m := range declared.entries() {
			if sources[m.name] == nil {
				names = append(names, m.name)
			}
			sources[m.name], taken[m.name] = append(sources[m.name], m.value), true
		}
	}
	for _, name := range n.required() {
		isRequired[name] = true
	}
	for _, name := range names {
		p := property{name: name, shown: name, schema: n.doc.schema(sources[name]...), isRequired: isRequired[name]}
		if !propertyName.MatchString(name) {
			p.shown = taken.take(name)
		}
		n.ownProperties = append(n.ownProperties, p)
	}
	return n.ownProperties
}

// branches returns the subschemas that may apply to the same value as the node does.
func (n *schemaNode) branches() (found []*schemaNode) {
	for _, list := range slices.Concat(n.all("anyOf"), n.all("oneOf")) {
		for _, branch := range list.list() {
			found = append(found, n.doc.schema(branch))
		}
	}
	for _, branch := range slices.Concat(n.all("then"), n.all("else")) {
		found = append(found, n.doc.schema(branch))
	}
	for _, byName := range n.all("dependentSchemas") {
		for _, m := range byName.entries() {
			found = append(found, n.doc.schema(m.value))
		}
	}
	return found
}

// alternatives returns the nodes, with all their branches and the schemas of their items, at any depth.
// A dotted path looks through both.
func alternatives(start ...*schemaNode) (found []*schemaNode) {
	seen := map[*schemaNode]bool{}
	for queue := slices.Clone(start); len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; n != nil && !seen[n] {
			seen[n] = true
			found = append(found, n)
			queue = append(append(queue, n.sub("items")), n.branches()...)
		}
	}
	return found
}

// fieldsOf returns the properties that a value of any of the nodes may have, less those
// that are marked with hiddenBy, which is "readOnly" or "writeOnly".
func fieldsOf(hiddenBy string, nodes ...*schemaNode) (fields []property) {
	for _, n := range alternatives(nodes...) {
		for _, p := range n.properties() {
			if !p.schema.first(hiddenBy).isTrue() {
				fields = append(fields, p)
			}
		}
	}
	return fields
}

func (n *schemaNode) description() string {
	return strings.TrimSpace(cmp.Or(n.first("description").text(), n.first("title").text()))
}
