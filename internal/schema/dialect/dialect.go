// Package dialect rewrites a tool's input schema into the part of JSON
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

	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

const (
	// maxFollows bounds the references that are followed to make the root an
	// object, and maxMerges the members of allOf that one projection merges.
	// Those that remain are moved.
	maxFollows, maxMerges = 64, 1000
	// maxProjected is the most levels of JSON in a
	// projection. JSON encoders stop at 10,000.
	maxProjected = 9000
)

// Dialect says what an API takes.
type Dialect struct {
	// Takes reports whether a keyword with a plain value may stay, or, with a
	// nil value, prefixItems. Of the other keywords that hold schemas only
	// properties, additionalProperties, items and anyOf stay. When Takes is
	// nil, every keyword stays.
	Takes func(keyword string, value []byte) bool
	// RefusesPattern, if set, reports the regular expressions that cannot stay.
	RefusesPattern func(string) bool
	// DeclaredRequired demands that "required" name only declared properties.
	DeclaredRequired bool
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

	targets []*tree.Node // of the references that stay
	defined map[*tree.Node]*tree.Node
	names   map[*tree.Node]string
	taken   map[string]bool

	nulls map[*tree.Node]bool // what admitsNull has found
	// unsureReference says that a union refers to a definition, and
	// nullInDefinition is a property of a definition that was made nullable.
	unsureReference  bool
	nullInDefinition *tree.Node

	losses []Loss
	lost   map[Loss]bool
	err    error
}

// Project returns s in a dialect. Equal inputs give equal bytes.
func Project(s *tree.Schema, d Dialect) (Projection, error) {
	p := &projector{
		Dialect: d, exact: s.Exact,
		defined: map[*tree.Node]*tree.Node{}, names: map[*tree.Node]string{}, taken: map[string]bool{},
		nulls: map[*tree.Node]bool{}, lost: map[Loss]bool{},
	}
	if !p.takesDefinitions() {
		tree.Walk(s.Root, map[*tree.Node]bool{}, func(n *tree.Node) { p.exact = p.exact && !n.Has("$ref") })
	}

	if d.RefusesPattern != nil && d.Takes == nil {
		tree.Walk(s.Root, map[*tree.Node]bool{}, func(n *tree.Node) { p.exact = p.exact && p.refusedPatterns(n) == nil })
	}

	root := p.object(s.Root)
	if root.Has("type") && !root.HasType("object") {
		return Projection{}, errors.New("it does not describe an object")
	}
	root.SetTypes([]string{"object"})
	root.Move("$ref")
	noArguments := takesNoArguments(root)
	if d.NotAtRoot != nil {
		root.MoveIf(func(k tree.Keyword) bool { return d.NotAtRoot(k.Name) })
	}
	if noArguments && d.Strict && !root.Has("properties") {
		root.Set(tree.Keyword{Name: "properties"})
	}
	p.lowerInPlace(root, position{})
	note := p.note(root)

	definitions := tree.Keyword{Name: "$defs"}
	for i := 0; i < len(p.targets); i++ { // The list grows.
		target := p.targets[i]
		p.defined[target] = p.lower(target, position{defined: true})
		definitions.Names, definitions.Subs = append(definitions.Names, p.nameOf(target)), append(definitions.Subs, p.defined[target])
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
	if definitions.Subs != nil {
		root.Set(definitions)
	}
	text := p.appendSchema(make([]byte, 0, s.Size), root)
	if tree.NestsDeeper(text, maxProjected) {
		return Projection{}, errors.New("its references nest too deeply")
	}
	return Projection{text, note, p.losses, noArguments, size}, nil
}

// takesNoArguments tells a tool without parameters from one that takes any object.
func takesNoArguments(root *tree.Node) bool {
	others := slices.ContainsFunc(root.Keywords, func(k tree.Keyword) bool {
		return !tree.IsAnnotation(k.Name) && k.Name != "type" && k.Name != "properties" && k.Name != "additionalProperties" && string(k.Raw) != "[]"
	})
	return !others && len(root.Moved) == 0 && len(root.Branches("properties")) == 0 &&
		(root.IsClosed() || root.Has("properties") && !root.Has("additionalProperties"))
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

func (p *projector) notStrict(n *tree.Node, why string) {
	p.fail(&NotStrictError{string(n.Pointer()), why})
}
