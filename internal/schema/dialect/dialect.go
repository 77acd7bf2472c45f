// Package projection rewrites a tool's input schema into the part of JSON
// Schema that one model API takes.
//
// A projection accepts every document that the original does. A constraint
// that cannot stay moves into the nearest description, and is listed as a
// [Loss]. Strict dialects make two exceptions: they close an object that
// declares properties and is silent about others, and some spell an absent
// property as null.
package dialect

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
)

const (
	// maxFollows bounds the references that are followed to make the root an
	// object, and maxMerges the members of allOf that one projection merges.
	// Those that remain are moved.
	maxFollows, maxMerges = 64, 1000
	// maxNesting is the most levels of JSON in a schema, and maxProjected in its
	// projection. JSON encoders stop at 10,000.
	maxNesting, maxProjected = 1000, 9000
)

// Dialect says what an API takes.
type Dialect struct {
	// Takes reports whether a keyword with a plain value may stay, or, with a
	// nil value, prefixItems. Of the other keywords that hold schemas only
	// properties, additionalProperties, items and anyOf stay. When Takes is
	// nil, every keyword stays.
	Takes func(keyword string, value []byte) bool
	// NotAtRoot reports keywords that are refused at the root. Unions and
	// references always are.
	NotAtRoot func(keyword string) bool
	// PropertyName, if set, is what the name of every property must match.
	PropertyName *regexp.Regexp
	// Strict demands closed objects, and a type for every value. It needs Takes.
	Strict bool
	// AllRequired demands that optional properties be required and nullable.
	AllRequired bool
}

// Projection is a schema in a dialect.
type Projection struct {
	Schema []byte
	// Note holds what moved out of the root. It belongs in the tool's description.
	Note   string
	Losses []Loss
	// NoArguments says that the schema declares that there are no properties.
	NoArguments bool
	// Size is measured for strict dialects only.
	Size Size
}

// Loss is one way in which a projection differs in meaning from the original.
type Loss struct {
	// Pointer is an RFC 6901 pointer into the original.
	Pointer, Message string
}

// NotStrictError says why a schema has no projection in a strict dialect.
type NotStrictError Loss

func (e *NotStrictError) Error() string { return fmt.Sprintf("at %q: %s", e.Pointer, e.Message) }

// projector holds the state of one projection.
type projector struct {
	Dialect
	// exact says that no subschema has to be loosened. Otherwise keywords such
	// as not must go, because they turn a looser subschema into a tighter schema.
	exact bool

	follows, merges int

	targets []*node // of the references that stay
	defined map[*node]*node
	names   map[*node]string
	taken   map[string]bool

	nulls map[*node]bool // what admitsNull has found
	// unsureReference says that a union refers to a definition, and
	// nullInDefinition is a property of a definition that was made nullable.
	unsureReference  bool
	nullInDefinition *node

	losses []Loss
	lost   map[Loss]bool
	err    error
}

// Project returns s in a dialect. Equal inputs give equal bytes.
func (s *Schema) Project(d Dialect) (Projection, error) {
	p := &projector{
		Dialect: d, exact: s.exact,
		defined: map[*node]*node{}, names: map[*node]string{}, taken: map[string]bool{},
		nulls: map[*node]bool{}, lost: map[Loss]bool{},
	}
	if !p.takesDefinitions() {
		walk(s.root, map[*node]bool{}, func(n *node) { p.exact = p.exact && !n.has("$ref") })
	}

	root := p.object(s.root)
	if root.has("type") && !root.hasType("object") {
		return Projection{}, errors.New("it does not describe an object")
	}
	root.setTypes([]string{"object"})
	root.move("$ref")
	noArguments := takesNoArguments(root)
	if d.NotAtRoot != nil {
		root.moveIf(func(k keyword) bool { return d.NotAtRoot(k.name) })
	}
	if noArguments && d.Strict && !root.has("properties") {
		root.set(keyword{name: "properties"})
	}
	p.lowerInPlace(root, position{})
	note := p.note(root)

	definitions := keyword{name: "$defs"}
	for i := 0; i < len(p.targets); i++ { // The list grows.
		target := p.targets[i]
		p.defined[target] = p.lower(target, position{defined: true})
		definitions.names, definitions.subs = append(definitions.names, p.nameOf(target)), append(definitions.subs, p.defined[target])
	}
	if p.unsureReference && p.nullInDefinition != nil {
		p.notStrict(p.nullInDefinition, optionalInUnion)
	}
	if p.err != nil {
		return Projection{}, p.err
	}
	var size Size
	if d.Strict {
		size = p.measure(root)
	}
	if definitions.subs != nil {
		root.set(definitions)
	}
	text := p.appendSchema(make([]byte, 0, s.size), root)
	if nestsDeeper(text, maxProjected) {
		return Projection{}, errors.New("its references nest too deeply")
	}
	return Projection{text, note, p.losses, noArguments, size}, nil
}

// takesNoArguments tells a tool without parameters from one that takes any object.
func takesNoArguments(root *node) bool {
	others := slices.ContainsFunc(root.keywords, func(k keyword) bool {
		return !isAnnotation(k.name) && k.name != "type" && k.name != "properties" && k.name != "additionalProperties" && string(k.raw) != "[]"
	})
	return !others && len(root.moved) == 0 && len(root.branches("properties")) == 0 &&
		(root.isClosed() || root.has("properties") && !root.has("additionalProperties"))
}

func (p *projector) takesDefinitions() bool { return p.NotAtRoot == nil || !p.NotAtRoot("$defs") }

func (p *projector) lose(pointer, message string) {
	if loss := (Loss{pointer, message}); !p.lost[loss] {
		p.lost[loss] = true
		p.losses = append(p.losses, loss)
	}
}

func (p *projector) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *projector) notStrict(n *node, why string) {
	p.fail(&NotStrictError{string(n.pointer()), why})
}
