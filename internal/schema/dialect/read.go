package dialect

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// reader turns the text of a schema of any draft into nodes of draft 2020-12.
type reader struct {
	text []byte
	dec  *jsontext.Decoder
	// nodes are all that were read, each after its subschemas.
	nodes []*node
	// linked says that some keyword refers to a schema.
	linked bool
}

// Schema is a schema with its references resolved. Projections leave it as it is.
type Schema struct {
	root *node
	// exact is false if the target of some reference is not known.
	exact bool
	size  int
}

// Read reads the text of a schema.
func Read(text []byte) (*Schema, error) {
	compact := jsontext.Value(bytes.Clone(bytes.TrimPrefix(text, []byte("\uFEFF"))))
	if err := compact.Compact(jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false)); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	if compact.Kind() != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	if nestsDeeper(compact, maxNesting) {
		return nil, fmt.Errorf("it is nested more than %d levels deep", maxNesting)
	}
	var r reader
	root := new(node)
	if err := r.from(compact, root); err != nil {
		return nil, err
	}
	draft := root.text("$schema")
	old := strings.Contains(draft, "/draft-0")
	exact := true
	if r.linked {
		exact = r.resolve(root, old, strings.Contains(draft, "/draft-04"))
	}
	for i := 0; i < len(r.nodes); i++ { // The list grows.
		if err := r.modernize(r.nodes[i], old); err != nil {
			return nil, err
		}
	}
	if r.linked {
		inline(root)
	}
	return &Schema{root, exact, len(compact)}, nil
}

// nestsDeeper reports whether JSON has more than so many levels.
func nestsDeeper(text []byte, levels int) bool {
	if bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) <= levels {
		return false
	}
	for dec := jsontext.NewDecoder(bytes.NewBuffer(text)); dec.StackDepth() <= levels; {
		if _, err := dec.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// from reads valid, compact JSON into n.
func (r *reader) from(text []byte, n *node) error {
	r.text, r.dec = text, jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
	return r.schema(n)
}

// value returns the next value. The text is valid, so no read fails.
func (r *reader) value() []byte {
	v, _ := r.dec.ReadValue()
	end := int(r.dec.InputOffset())
	return r.text[end-len(v) : end : end]
}

func (r *reader) skipDelimiter() { _, _ = r.dec.ReadToken() }

func (r *reader) schema(n *node) error {
	switch r.dec.PeekKind() {
	case 't':
		r.value()
	case 'f':
		r.value()
		n.keywords = falseAt(n).keywords
	case '{':
		r.skipDelimiter()
		n.keywords = make([]keyword, 0, 4)
		for r.dec.PeekKind() == '"' {
			k := keyword{name: unquote(r.value()), owner: n}
			if err := r.keyword(&k); err != nil {
				return err
			}
			if k.name == "prefixItems" && n.has(k.name) {
				return fmt.Errorf("the schema at %q has both prefixItems and a list of items", n.pointer())
			}
			n.keywords = append(n.keywords, k)
		}
		r.skipDelimiter()
	default:
		return fmt.Errorf("the value at %q is not a schema", n.pointer())
	}
	r.nodes = append(r.nodes, n)
	return nil
}

func (r *reader) keyword(k *keyword) error {
	add := func(key string) error {
		sub := &node{parent: k.owner, under: k.name, key: key}
		k.subs = append(k.subs, sub)
		return r.schema(sub)
	}
	switch shape, kind := shapeOf(k.name), r.dec.PeekKind(); {
	case shape == plain:
		k.raw = r.value()
		r.linked = r.linked || isReference(k.name) || k.name == "dependencies"
		if k.name == "type" && kind == '"' {
			k.names = []string{unquote(k.raw)}
		} else if (k.name == "type" || k.name == "required") && json.Unmarshal(k.raw, &k.names) != nil {
			return fmt.Errorf("%s at %q is not a list of names", k.name, k.owner.pointer())
		}
		return nil
	case kind == '[' && (shape == listed || k.name == "items"):
		r.skipDelimiter()
		for r.dec.PeekKind() != ']' {
			if err := add(strconv.Itoa(len(k.subs))); err != nil {
				return err
			}
		}
		if k.name == "items" { // A tuple, as drafts before 2020-12 spell it.
			k.name = "prefixItems"
		}
	case shape == single:
		return add("")
	case kind == '{' && shape == named:
		r.skipDelimiter()
		for r.dec.PeekKind() == '"' {
			name := unquote(r.value())
			k.names = append(k.names, name)
			if err := add(name); err != nil {
				return err
			}
		}
	default:
		return fmt.Errorf("%s at %q does not hold schemas", k.name, k.owner.pointer())
	}
	r.skipDelimiter()
	return nil
}

func isReference(name string) bool {
	return name == "$ref" || name == "$dynamicRef" || name == "$recursiveRef"
}

// resolve gives each $ref its target, and reports whether all have one.
func (r *reader) resolve(root *node, old, draft4 bool) (exact bool) {
	id := "$id"
	if draft4 {
		id = "id"
	}
	places := map[string]*node{} // by absolute URI, with a pointer or an anchor
	bases := map[*node]*url.URL{}
	var index func(n *node, base *url.URL)
	index = func(n *node, base *url.URL) {
		if u, err := base.Parse(n.text(id)); err == nil && n.text(id) != "" && (!old || !n.has("$ref")) {
			places[place(u, u.Fragment)] = n
			base = u
		}
		bases[n] = base
		for _, anchor := range []string{n.text("$anchor"), n.text("$dynamicAnchor")} {
			if anchor != "" {
				places[place(base, anchor)] = n
			}
		}
		for _, k := range n.keywords {
			for _, sub := range k.subs {
				index(sub, base)
			}
		}
	}
	base := &url.URL{Scheme: "schema", Path: "/"}
	places[place(base, "")] = root
	index(root, base)

	byPointer := make(map[jsontext.Pointer]*node, len(r.nodes))
	for _, n := range r.nodes {
		byPointer[n.pointer()] = n
	}
	exact = true
	for _, n := range r.nodes {
		if k := n.get("$ref"); k != nil {
			if u, err := bases[n].Parse(n.text("$ref")); err == nil {
				k.target = places[place(u, u.Fragment)]
				if resource := places[place(u, "")]; resource != nil && strings.HasPrefix(u.Fragment, "/") {
					k.target = byPointer[resource.pointer()+jsontext.Pointer(u.Fragment)]
				}
			}
			exact = exact && k.target != nil
		}
		dependencies := n.get("dependencies") // Its references are not resolved.
		exact = exact && !n.has("$dynamicRef", "$recursiveRef") && (dependencies == nil || !bytes.Contains(dependencies.raw, []byte("$ref")))
	}
	return exact
}

func place(u *url.URL, fragment string) string {
	resource := *u
	resource.Fragment = ""
	return resource.String() + "#" + fragment
}

// modernize respells what older drafts say otherwise, and removes what served
// only to resolve references.
func (r *reader) modernize(n *node, old bool) error {
	n.remove("$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary", "$comment", "$defs", "definitions")
	if old && n.has("$ref") { // These drafts ignore what stands beside it.
		n.moveIf(func(k keyword) bool { return k.name != "$ref" && !isAnnotation(k.name) })
		n.moved = nil
	}
	if k := n.get("additionalItems"); k != nil && n.has("prefixItems") && !n.has("items") {
		k.name = "items"
	}
	n.remove("additionalItems")
	for _, pair := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		if flag := n.get(pair[0]); flag != nil && (flag.raw[0] == 't' || flag.raw[0] == 'f') {
			exclusive := flag.raw[0] == 't'
			n.remove(pair[0])
			if bound := n.get(pair[1]); bound != nil && exclusive {
				bound.name = pair[0]
			}
		}
	}
	if k := n.get("dependencies"); k != nil && !n.has("dependentRequired", "dependentSchemas") {
		return r.splitDependencies(n, k.raw)
	}
	return nil
}

func (r *reader) splitDependencies(n *node, text []byte) error {
	members, err := tree.Parse(text)
	if err != nil {
		return fmt.Errorf("dependencies at %q: %w", n.pointer(), err)
	}
	n.remove("dependencies")
	var lists tree.Object
	schemas := keyword{name: "dependentSchemas"}
	for _, m := range members {
		if m.Value[0] == '[' {
			lists = append(lists, m)
			continue
		}
		sub := &node{parent: n, under: "dependencies", key: m.Name}
		if err := r.from(m.Value, sub); err != nil {
			return err
		}
		schemas.names, schemas.subs = append(schemas.names, m.Name), append(schemas.subs, sub)
	}
	if lists != nil {
		n.set(keyword{name: "dependentRequired", raw: lists.JSON()})
	}
	if schemas.subs != nil {
		n.set(schemas)
	}
	return nil
}
