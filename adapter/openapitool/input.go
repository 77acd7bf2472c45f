package openapitool

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/toolcontract/toolcontract/adapter/httptool"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// maxSubschemas bounds the work for one operation. A schema that large would be refused for its size anyway.
const maxSubschemas = 50_000

var (
	null      = []byte("null")
	one       = []byte("1")
	jsonFalse = []byte("false")
)

// use is how a schema is used at one place.
type use struct {
	carriage
	only selection
	// isPartial says that other schemas declare properties of the same object, so this one must not close it.
	isPartial bool
}

// carriage says what the request can carry of a value.
type carriage struct {
	// isJSON says that the value is sent as JSON. Nothing else can carry null.
	isJSON bool
	// dropsEmpty says that an empty object leaves no trace in the request, as in the style deepObject.
	dropsEmpty bool
	// mustShow says that the request would be wrong without a trace of the value, so no object in it may be empty.
	mustShow bool
}

// inside returns the carriage of a property or an item.
func (c carriage) inside(isRequired bool) carriage {
	c.mustShow = c.dropsEmpty && (c.mustShow || isRequired)
	return c
}

// definition identifies a schema that can be written once for several places.
type definition struct {
	carriage
	identity  string
	isPartial bool
}

// inputWriter writes an operation's arguments as a JSON Schema of draft 2020-12.
//
// It makes two passes. The first counts the uses of each object. The second puts those with
// several uses in $defs, so that a cycle ends, and the text grows no faster than the document.
type inputWriter struct {
	isCounting bool
	uses       map[definition]int
	names      map[definition]string
	defs       tree.Object
	written    int
	// secrets are the properties whose format is "password".
	secrets []string
	fault   error
}

// inputSchema returns the schema of an object with these arguments, and the names of its secrets.
func inputSchema(arguments []argument) (text []byte, secrets []string, _ error) {
	w := inputWriter{isCounting: true, uses: map[definition]int{}, names: map[definition]string{}}
	if w.root(arguments); w.fault != nil {
		return nil, nil, w.fault
	}
	w.isCounting = false
	root := w.root(arguments)
	if w.defs != nil {
		root = root.Set("$defs", w.defs.JSON())
	}
	return root.JSON(), w.secrets, w.fault
}

func (w *inputWriter) root(arguments []argument) tree.Object {
	var properties tree.Object
	var required []string
	for _, a := range arguments {
		c := carriage{isJSON: a.isJSON, dropsEmpty: a.style == httptool.DeepObject || a.style == httptool.Exploded}
		s := w.property(a.property, use{only: a.only, carriage: c.inside(a.isRequired)})
		if a.isRequired && !a.isJSON && a.schema.hasType("array") && !s.Has("minItems") && (a.in != inBody || a.style != httptool.DeepObject) {
			s = s.Set("minItems", one) // An empty one would leave no trace in the request.
		}
		if a.description != "" {
			s = s.Set("description", describe(a.description, a.schema.notes()))
		}
		if a.in == inPath && a.schema.hasType("string") && !s.Has("minLength", "enum") {
			s = s.Set("minLength", one)
		}
		properties = append(properties, tree.Member{Name: a.shown, Value: s.JSON()})
		if a.isRequired {
			required = append(required, a.shown)
		}
	}
	root := tree.Object{{Name: "type", Value: tree.Quote("object")}, {Name: "properties", Value: properties.JSON()}}
	if required != nil {
		root = root.Set("required", quoteAll(required))
	}
	return root.Set("additionalProperties", jsonFalse)
}

func (w *inputWriter) fail(err error) { w.fault = cmp.Or(w.fault, err) }

func (w *inputWriter) property(p property, u use) tree.Object {
	if p.schema.first("format").text() == "password" && !slices.Contains(w.secrets, p.shown) {
		w.secrets = append(w.secrets, p.shown)
	}
	return w.schema(p.schema, u)
}

// schema writes a node for one place.
func (w *inputWriter) schema(n *schemaNode, u use) tree.Object {
	w.written++
	if w.written > 2*maxSubschemas {
		w.fail(fmt.Errorf("its arguments have more than %d schemas: choose some with Input", maxSubschemas))
	}
	if w.fail(n.fault); w.fault != nil {
		return nil
	}
	if n.isFalse() {
		return tree.Object{{Name: "not", Value: []byte("{}")}}
	}
	s := w.referenceOrRules(n, u)
	if u.isJSON && n.admitsNull() {
		s = orNull(s)
	}
	if n.description() != "" || n.notes() != "" {
		s = s.Set("description", describe(n.description(), n.notes()))
	}
	return s
}

func describe(description, notes string) []byte {
	return tree.Quote(paragraphs(safetext.Cut(description, maxDescription), safetext.Cut(notes, maxDescription)))
}

func (w *inputWriter) referenceOrRules(n *schemaNode, u use) tree.Object {
	if u.only != nil || !n.holdsSchemas() {
		return w.rules(n, u)
	}
	key := definition{u.carriage, n.identity, u.isPartial}
	if w.isCounting {
		w.uses[key]++
		if w.uses[key] > 1 {
			return nil
		}
	}
	if w.uses[key] == 1 {
		return w.rules(n, u)
	}
	if w.names[key] == "" {
		name := "d" + strconv.Itoa(len(w.names)+1)
		w.names[key] = name
		rules := w.rules(n, u)
		w.defs = append(w.defs, tree.Member{Name: name, Value: rules.JSON()})
	}
	return tree.Object{{Name: "$ref", Value: tree.Quote("#/$defs/" + w.names[key])}}
}

func (n *schemaNode) holdsSchemas() bool {
	return slices.ContainsFunc(n.parts, func(part *value) bool {
		return slices.ContainsFunc(part.entries(), func(m member) bool { return m.name != "allOf" && !tree.HeldBy(m.name).IsRaw() })
	})
}

// rules writes all that a node demands of a value.
func (w *inputWriter) rules(n *schemaNode, u use) tree.Object {
	s, also := n.rules()
	s = w.object(s, n, u)
	if items := n.sub("items"); items != nil {
		s = s.Set("items", w.schema(items, use{only: u.only, carriage: u.inside(true)}).JSON())
	} else if n.hasType("array") {
		s = s.Set("items", []byte("{}")) // Some providers demand it.
	}
	for _, part := range n.parts {
		applied := w.applicators(n, part, u)
		if slices.ContainsFunc(applied, func(m tree.Member) bool { return s.Has(m.Name) }) {
			also = append(also, applied.JSON())
		} else {
			s = append(s, applied...)
		}
	}
	if also != nil {
		s = s.Set("allOf", tree.List(also...))
	}
	return s
}

// object adds the keywords about an object's properties.
func (w *inputWriter) object(s tree.Object, n *schemaNode, u use) tree.Object {
	var properties tree.Object
	isDeclared, isLeftOut := map[string]bool{}, map[string]bool{}
	for _, p := range n.properties() {
		only, isSelected := u.only.under(p.name, p.shown)
		isReadOnly := p.schema.first("readOnly").isTrue()
		isDeclared[p.name], isLeftOut[p.name] = true, isReadOnly
		if isSelected && !isReadOnly {
			properties = append(properties, tree.Member{Name: p.shown, Value: w.property(p, use{only: only, carriage: u.inside(p.isRequired)}).JSON()})
		} else if p.isRequired && !isReadOnly && !u.isPartial {
			w.fail(fmt.Errorf("the field %q is required, so Input must have it", p.shown))
		}
	}
	if properties != nil {
		s = s.Set("properties", properties.JSON())
	}
	var required []string
	requiresOthers := false
	for _, name := range n.required() {
		if !isLeftOut[name] {
			required = append(required, n.shownName(name))
			requiresOthers = requiresOthers || !isDeclared[name]
		}
	}
	if required != nil {
		s = s.Set("required", quoteAll(required))
	} else if u.mustShow && n.hasType("object") && !s.Has("minProperties") {
		s = s.Set("minProperties", one)
	}

	others := n.sub("additionalProperties")
	isWhole := !u.isPartial && !requiresOthers && len(n.branches()) == 0 && n.first("patternProperties") == nil
	switch {
	case others != nil && others.isFalse(), isWhole && len(isDeclared) > 0 && (others == nil || u.only != nil):
		return s.Set("additionalProperties", jsonFalse)
	case u.only != nil && !u.isPartial && !n.hasType("array") && len(fieldsOf("readOnly", n)) > 0:
		// This keeps out what Input leaves out, whichever branch declares it.
		return s.Set("propertyNames", tree.Object{{Name: "enum", Value: quoteAll(selectedNames(n, u.only))}}.JSON())
	case others != nil:
		return s.Set("additionalProperties", w.schema(others, use{carriage: u.carriage}).JSON())
	case requiresOthers && !u.isPartial && len(n.branches()) == 0:
		return s.Set("additionalProperties", []byte("true")) // A closed object could not have what it requires.
	}
	return s
}

func selectedNames(n *schemaNode, only selection) []string {
	var names []string
	for _, p := range fieldsOf("readOnly", n) {
		if _, isSelected := only.under(p.name, p.shown); isSelected {
			names = append(names, p.shown)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// applicators writes the other keywords of one part that hold subschemas.
func (w *inputWriter) applicators(n *schemaNode, part *value, u use) (s tree.Object) {
	branch := u
	branch.isPartial = u.isPartial || u.only != nil || len(n.properties()) > 0 || len(n.all("anyOf"))+len(n.all("oneOf")) > 1
	condition := use{carriage: carriage{isJSON: u.isJSON}, isPartial: true}
	inner := use{carriage: u.inside(true)}
	for _, m := range part.entries() {
		switch m.name {
		case "anyOf", "oneOf":
			// A discriminator is what tells its branches apart, and they may overlap without it.
			if m.name == "oneOf" && part.get("discriminator") != nil && part.get("anyOf") == nil {
				m.name = "anyOf"
			}
			s = w.several(s, n, m, branch)
		case "prefixItems":
			s = w.several(s, n, m, inner)
		case "then", "else":
			s = s.Set(m.name, w.schema(n.doc.schema(m.value), use{only: u.only, carriage: u.carriage, isPartial: true}).JSON())
		case "not", "if", "contains", "propertyNames", "unevaluatedItems", "unevaluatedProperties":
			s = s.Set(m.name, w.schema(n.doc.schema(m.value), condition).JSON())
		case "patternProperties", "dependentSchemas":
			var byName tree.Object
			for _, entry := range m.value.entries() {
				byName = append(byName, tree.Member{Name: entry.name, Value: w.schema(n.doc.schema(entry.value), condition).JSON()})
			}
			s = s.Set(m.name, byName.JSON())
		case "$dynamicRef":
			w.fail(errors.New("a schema has $dynamicRef, which is not supported"))
		}
	}
	return s
}

func (w *inputWriter) several(s tree.Object, n *schemaNode, list member, u use) tree.Object {
	var schemas [][]byte
	for _, source := range list.value.list() {
		item := n.doc.schema(source)
		switch {
		case list.name == "prefixItems":
		case !u.isJSON && item.first("type").text() == "null":
			continue
		case n.isExtendedBy(item):
			// The branch has the node's own rules in it, and would lead back here for ever.
			item = item.without(n)
		}
		schemas = append(schemas, w.schema(item, u).JSON())
	}
	if schemas == nil {
		return s
	}
	return s.Set(list.name, tree.List(schemas...))
}

// isExtendedBy reports whether a branch of the node includes the node's union, as a subtype includes its base.
func (n *schemaNode) isExtendedBy(branch *schemaNode) bool {
	return slices.ContainsFunc(branch.parts, func(part *value) bool {
		return (part.get("oneOf") != nil || part.get("anyOf") != nil) && slices.Contains(n.parts, part)
	})
}

// without returns the node less the parts that it shares with another.
func (n *schemaNode) without(other *schemaNode) *schemaNode {
	parts := slices.DeleteFunc(slices.Clone(n.parts), func(part *value) bool { return slices.Contains(other.parts, part) })
	return &schemaNode{doc: n.doc, parts: parts, identity: n.doc.keyOf(parts), fault: n.fault}
}

// orNull returns a schema that also admits null.
func orNull(s tree.Object) tree.Object {
	if s.Has("$ref", "const", "allOf", "anyOf", "oneOf", "not", "if") {
		return tree.Object{{Name: "anyOf", Value: tree.List(s.JSON(), []byte(`{"type":"null"}`))}}
	}
	for _, m := range []tree.Member{{Name: "type", Value: tree.Quote("null")}, {Name: "enum", Value: null}} {
		listed := s.Get(m.Name)
		items, isList := tree.Items(listed)
		if !isList {
			items = [][]byte{listed}
		}
		if listed != nil && !slices.ContainsFunc(items, func(item []byte) bool { return bytes.Equal(item, m.Value) }) {
			s = s.Set(m.Name, tree.List(append(items, m.Value)...))
		}
	}
	return s
}
