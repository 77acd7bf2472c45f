package tree

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxNesting is the most levels of JSON in a schema.
const maxNesting = 1000

// reader turns the text of a schema of any draft into nodes of draft 2020-12.
type reader struct {
	text []byte
	dec  *jsontext.Decoder
	// nodes are all that were read, each after its subschemas.
	nodes []*Node
	// linked says that some keyword refers to a schema.
	linked bool
}

// Schema is a schema with its references resolved. Dialects leave it as it is.
type Schema struct {
	Root *Node
	// Exact is false if the target of some reference is not known.
	Exact bool
	// Size is that of the compact text.
	Size int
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
	if NestsDeeper(compact, maxNesting) {
		return nil, fmt.Errorf("it is nested more than %d levels deep", maxNesting)
	}
	var r reader
	root := new(Node)
	if err := r.from(compact, root); err != nil {
		return nil, err
	}
	draft := root.Text("$schema")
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

// NestsDeeper reports whether JSON has more than so many levels.
func NestsDeeper(text []byte, levels int) bool {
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
func (r *reader) from(text []byte, n *Node) error {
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

func (r *reader) schema(n *Node) error {
	switch r.dec.PeekKind() {
	case 't':
		r.value()
	case 'f':
		r.value()
		n.Keywords = FalseAt(n).Keywords
	case '{':
		r.skipDelimiter()
		n.Keywords = make([]Keyword, 0, 4)
		for r.dec.PeekKind() == '"' {
			k := Keyword{Name: Unquote(r.value()), Owner: n}
			if err := r.keyword(&k); err != nil {
				return err
			}
			if k.Name == "prefixItems" && n.Has(k.Name) {
				return fmt.Errorf("the schema at %q has both prefixItems and a list of items", n.Pointer())
			}
			n.Keywords = append(n.Keywords, k)
		}
		r.skipDelimiter()
	default:
		return fmt.Errorf("the value at %q is not a schema", n.Pointer())
	}
	r.nodes = append(r.nodes, n)
	return nil
}

func (r *reader) keyword(k *Keyword) error {
	add := func(key string) error {
		sub := &Node{Parent: k.Owner, Under: k.Name, Key: key}
		k.Subs = append(k.Subs, sub)
		return r.schema(sub)
	}
	switch shape, kind := HeldBy(k.Name), r.dec.PeekKind(); {
	case shape.IsRaw():
		k.Raw = r.value()
		r.linked = r.linked || IsReference(k.Name) || k.Name == "dependencies"
		if k.Name == "type" && kind == '"' {
			k.Names = []string{Unquote(k.Raw)}
		} else if (k.Name == "type" || k.Name == "required") && json.Unmarshal(k.Raw, &k.Names) != nil {
			return fmt.Errorf("%s at %q is not a list of names", k.Name, k.Owner.Pointer())
		}
		return nil
	case kind == '[' && (shape == Several || k.Name == "items"):
		r.skipDelimiter()
		for r.dec.PeekKind() != ']' {
			if err := add(strconv.Itoa(len(k.Subs))); err != nil {
				return err
			}
		}
		if k.Name == "items" { // A tuple, as drafts before 2020-12 spell it.
			k.Name = "prefixItems"
		}
	case shape == One:
		return add("")
	case kind == '{' && shape == Named:
		r.skipDelimiter()
		for r.dec.PeekKind() == '"' {
			name := Unquote(r.value())
			k.Names = append(k.Names, name)
			if err := add(name); err != nil {
				return err
			}
		}
	default:
		return fmt.Errorf("%s at %q does not hold schemas", k.Name, k.Owner.Pointer())
	}
	r.skipDelimiter()
	return nil
}

// IsReference reports whether a keyword refers to a schema.
func IsReference(name string) bool {
	return name == "$ref" || name == "$dynamicRef" || name == "$recursiveRef"
}

// resolve gives each $ref its target, and reports whether all have one.
func (r *reader) resolve(root *Node, old, draft4 bool) (exact bool) {
	id := "$id"
	if draft4 {
		id = "id"
	}
	places := map[string]*Node{} // by absolute URI, with a pointer or an anchor
	bases := map[*Node]*url.URL{}
	var index func(n *Node, base *url.URL)
	index = func(n *Node, base *url.URL) {
		if u, err := base.Parse(n.Text(id)); err == nil && n.Text(id) != "" && (!old || !n.Has("$ref")) {
			places[place(u, u.Fragment)] = n
			base = u
		}
		bases[n] = base
		for _, anchor := range []string{n.Text("$anchor"), n.Text("$dynamicAnchor")} {
			if anchor != "" {
				places[place(base, anchor)] = n
			}
		}
		for _, k := range n.Keywords {
			for _, sub := range k.Subs {
				index(sub, base)
			}
		}
	}
	base := &url.URL{Scheme: "schema", Path: "/"}
	places[place(base, "")] = root
	index(root, base)

	byPointer := make(map[jsontext.Pointer]*Node, len(r.nodes))
	for _, n := range r.nodes {
		byPointer[n.Pointer()] = n
	}
	exact = true
	for _, n := range r.nodes {
		if k := n.Get("$ref"); k != nil {
			if u, err := bases[n].Parse(n.Text("$ref")); err == nil {
				k.Target = places[place(u, u.Fragment)]
				if resource := places[place(u, "")]; resource != nil && strings.HasPrefix(u.Fragment, "/") {
					k.Target = byPointer[resource.Pointer()+jsontext.Pointer(u.Fragment)]
				}
			}
			exact = exact && k.Target != nil
		}
		dependencies := n.Get("dependencies") // Its references are not resolved.
		exact = exact && !n.Has("$dynamicRef", "$recursiveRef") && (dependencies == nil || !bytes.Contains(dependencies.Raw, []byte("$ref")))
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
func (r *reader) modernize(n *Node, old bool) error {
	n.Remove("$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary", "$comment", "$defs", "definitions")
	if old && n.Has("$ref") { // These drafts ignore what stands beside it.
		n.MoveIf(func(k Keyword) bool { return k.Name != "$ref" && !IsAnnotation(k.Name) })
		n.Moved = nil
	}
	if k := n.Get("additionalItems"); k != nil && n.Has("prefixItems") && !n.Has("items") {
		k.Name = "items"
	}
	n.Remove("additionalItems")
	for _, pair := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		if flag := n.Get(pair[0]); flag != nil && (flag.Raw[0] == 't' || flag.Raw[0] == 'f') {
			exclusive := flag.Raw[0] == 't'
			n.Remove(pair[0])
			if bound := n.Get(pair[1]); bound != nil && exclusive {
				bound.Name = pair[0]
			}
		}
	}
	if k := n.Get("dependencies"); k != nil && !n.Has("dependentRequired", "dependentSchemas") {
		return r.splitDependencies(n, k.Raw)
	}
	return nil
}

func (r *reader) splitDependencies(n *Node, text []byte) error {
	members, err := Parse(text)
	if err != nil {
		return fmt.Errorf("dependencies at %q: %w", n.Pointer(), err)
	}
	n.Remove("dependencies")
	var lists Object
	schemas := Keyword{Name: "dependentSchemas"}
	for _, m := range members {
		if m.Value[0] == '[' {
			lists = append(lists, m)
			continue
		}
		sub := &Node{Parent: n, Under: "dependencies", Key: m.Name}
		if err := r.from(m.Value, sub); err != nil {
			return err
		}
		schemas.Names, schemas.Subs = append(schemas.Names, m.Name), append(schemas.Subs, sub)
	}
	if lists != nil {
		n.Set(Keyword{Name: "dependentRequired", Raw: lists.JSON()})
	}
	if schemas.Subs != nil {
		n.Set(schemas)
	}
	return nil
}
