package prototool

import (
	"encoding/json"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// InputSchema returns the schema that [New] gives to a request. Generated code drops
// comments, so pass the message's descriptor from a set that has source info to
// have them as descriptions, and put the result in the Spec.
func InputSchema(m protoreflect.MessageDescriptor) json.RawMessage { return schemaOf(m, false) }

// OutputSchema is [InputSchema] for a response.
func OutputSchema(m protoreflect.MessageDescriptor) json.RawMessage { return schemaOf(m, true) }

// builder makes one schema. A message that several fields use is defined once, under $defs,
// which ends recursion and keeps the schema no larger than the descriptors.
type builder struct {
	output bool
	uses   map[protoreflect.FullName]int
	defs   tree.Object
}

func schemaOf(m protoreflect.MessageDescriptor, output bool) []byte {
	b := &builder{output: output, uses: map[protoreflect.FullName]int{m.FullName(): 1}}
	eachField(m, func(f protoreflect.FieldDescriptor) {
		if f.Message() != nil {
			b.uses[f.Message().FullName()]++
		}
	})
	s, known := b.wellKnown(m)
	if !known {
		s = b.object(m) // Providers want the root spelt out.
	}
	if len(b.defs) > 0 {
		s = s.Set("$defs", b.defs.JSON())
	}
	return s.JSON()
}

func (b *builder) message(m protoreflect.MessageDescriptor) tree.Object {
	if s, known := b.wellKnown(m); known {
		return s
	}
	if b.uses[m.FullName()] == 1 {
		return b.object(m)
	}
	name := string(m.FullName())
	if !b.defs.Has(name) {
		b.defs = b.defs.Set(name, []byte("{}"))
		definition := b.object(m).JSON()
		b.defs = b.defs.Set(name, definition)
	}
	return tree.Object{{Name: "$ref", Value: tree.Quote("#/$defs/" + name)}}
}

func (b *builder) object(m protoreflect.MessageDescriptor) tree.Object {
	var properties, exclusions tree.Object
	var required [][]byte
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		if !b.shows(f) {
			continue
		}
		s := described(b.field(f), commentOn(f))
		if rivals := b.rivals(f); len(rivals) > 0 {
			s = described(s, "Not together with "+strings.Join(rivals, " or ")+".")
			var forbidden tree.Object
			for _, rival := range rivals {
				forbidden = forbidden.Set(rival, []byte("false"))
			}
			exclusions = exclusions.Set(f.JSONName(), tree.Object{{Name: "properties", Value: forbidden.JSON()}}.JSON())
		} else if !b.output && (f.Cardinality() == protoreflect.Required || slices.Contains(behaviors(f), behaviorRequired)) {
			required = append(required, tree.Quote(f.JSONName()))
		}
		properties = append(properties, tree.Member{Name: f.JSONName(), Value: s.JSON()})
	}
	s := described(typed("object"), commentOn(m)).Set("properties", properties.JSON())
	if len(required) > 0 {
		s = s.Set("required", tree.List(required...))
	}
	if len(exclusions) > 0 { // This says "at most one" without a union, which providers refuse at the root.
		s = s.Set("dependentSchemas", exclusions.JSON())
	}
	if !b.output || m.ExtensionRanges().Len() == 0 {
		s = s.Set("additionalProperties", []byte("false"))
	}
	return s
}

func (b *builder) shows(f protoreflect.FieldDescriptor) bool {
	return b.output || !slices.Contains(behaviors(f), behaviorOutputOnly)
}

// rivals returns the other members of a request field's oneof.
func (b *builder) rivals(f protoreflect.FieldDescriptor) (names []string) {
	if oneof := f.ContainingOneof(); oneof != nil && !b.output {
		for i := range oneof.Fields().Len() {
			if other := oneof.Fields().Get(i); other.Number() != f.Number() && b.shows(other) {
				names = append(names, other.JSONName())
			}
		}
	}
	return names
}

func (b *builder) field(f protoreflect.FieldDescriptor) tree.Object {
	switch {
	case f.IsMap():
		s := typed("object")
		if names := keyNames(f.MapKey().Kind()); names != "" {
			s = s.Set("propertyNames", []byte(names))
		}
		return s.Set("additionalProperties", b.value(f.MapValue()).JSON())
	case f.IsList():
		return typed("array").Set("items", b.value(f).JSON())
	}
	return b.value(f)
}

func commentOn(d protoreflect.Descriptor) string {
	place := d.ParentFile().SourceLocations().ByDescriptor(d)
	return strings.Join(strings.Fields(place.LeadingComments+" "+place.TrailingComments), " ")
}

// described adds a sentence to the description of s.
func described(s tree.Object, sentence string) tree.Object {
	if sentence == "" {
		return s
	}
	return s.Set("description", tree.Quote(strings.TrimSpace(tree.Unquote(s.Get("description"))+" "+sentence)))
}

func typed(name string) tree.Object { return tree.Object{{Name: "type", Value: tree.Quote(name)}} }
