package prototool

import (
	"cmp"
	"encoding/json"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// InputSchema returns the schema that [New] gives to a request. Generated code drops
// comments, so pass the message's descriptor from a set that has source info to
// have them as descriptions, and put the result in the Spec.
func InputSchema(m protoreflect.MessageDescriptor) json.RawMessage { return schemaOf(m, readRules(m)) }

// OutputSchema is [InputSchema] for a response.
func OutputSchema(m protoreflect.MessageDescriptor) json.RawMessage { return schemaOf(m, nil) }

// builder makes one schema. A message that several fields use is defined once for each purpose, under
// $defs, which ends recursion and keeps the schema in proportion to the descriptors.
type builder struct {
	output bool
	rules  *rulebook
	uses   map[protoreflect.FullName]int
	defs   tree.Object
}

// schemaOf returns the schema of a request with those rules, or of a response if rules is nil.
func schemaOf(m protoreflect.MessageDescriptor, rules *rulebook) []byte {
	b := &builder{output: rules == nil, rules: cmp.Or(rules, new(rulebook)), uses: map[protoreflect.FullName]int{m.FullName(): 1}}
	eachField(m, func(f protoreflect.FieldDescriptor) {
		if f.Message() != nil {
			b.uses[f.Message().FullName()]++
		}
	})
	s, known := b.wellKnown(m)
	if !known {
		s = b.object(m, place{}) // Providers want the root spelt out.
	}
	if len(b.defs) > 0 {
		s = s.Set("$defs", b.defs.JSON())
	}
	return s.JSON()
}

func (b *builder) message(m protoreflect.MessageDescriptor, at place) tree.Object {
	if s, known := b.wellKnown(m); known {
		return s
	}
	if b.uses[m.FullName()] == 1 {
		return b.object(m, at)
	}
	name := string(m.FullName()) + at.suffix()
	if !b.defs.Has(name) {
		b.defs = b.defs.Set(name, []byte("{}"))
		definition := b.object(m, at).JSON()
		b.defs = b.defs.Set(name, definition)
	}
	return tree.Object{{Name: "$ref", Value: tree.Quote("#/$defs/" + name)}}
}

func (b *builder) object(m protoreflect.MessageDescriptor, at place) tree.Object {
	inner := at
	if !b.output {
		at, inner = at.enter(m)
	}
	var properties, exclusions tree.Object
	var required [][]byte
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		if !b.shows(f, at) {
			continue
		}
		s := described(b.field(f, inner), commentOn(f))
		if rivals := b.rivals(f, at); len(rivals) > 0 {
			s = described(s, "Not together with "+strings.Join(rivals, " or ")+".")
			var forbidden tree.Object
			for _, rival := range rivals {
				forbidden = forbidden.Set(rival, []byte("false"))
			}
			exclusions = exclusions.Set(f.JSONName(), tree.Object{{Name: "properties", Value: forbidden.JSON()}}.JSON())
		} else if b.requires(f, at) {
			required = append(required, tree.Quote(f.JSONName()))
			s = b.withoutZero(s, f, at)
		}
		properties = append(properties, tree.Member{Name: f.JSONName(), Value: s.JSON()})
	}
	s := described(typed("object"), commentOn(m))
	if !at.ignoresRules {
		for _, group := range b.rules.groups[m.FullName()] {
			s = described(s, "It "+group.text()+".")
		}
	}
	s = s.Set("properties", properties.JSON())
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

func (b *builder) shows(f protoreflect.FieldDescriptor, at place) bool {
	return b.output || !hasBehavior(f, behaviorOutputOnly) || at.isUpdated && identifiesResource(f)
}

// rulesOf returns the buf.validate rules that hold for a field in that place.
func (b *builder) rulesOf(f protoreflect.FieldDescriptor, at place) fieldRules {
	if at.ignoresRules {
		return fieldRules{}
	}
	return b.rules.fields[f.FullName()]
}

// requires reports whether a request has to hold the field.
func (b *builder) requires(f protoreflect.FieldDescriptor, at place) bool {
	rules := b.rulesOf(f, at)
	switch {
	case b.output || hasBehavior(f, behaviorOutputOnly):
		return false
	case f.Cardinality() == protoreflect.Required || rules.required:
		return true
	case hasBehavior(f, behaviorRequired) && !at.isMasked:
		return true
	}
	// A field without presence that is left out is checked as its zero. A rule on the form of
	// request_id does not make it the model's to choose.
	return f.Name() != requestIDName && !f.HasPresence() && !rules.ignoresZero && rules.refusesZero(f)
}

// withoutZero makes the schema of a required field refuse the value that is the same on the wire as no value.
// REQUIRED leaves a boolean alone, since APIs use it for a switch that must be stated.
func (b *builder) withoutZero(s tree.Object, f protoreflect.FieldDescriptor, at place) tree.Object {
	rules := b.rulesOf(f, at)
	if f.HasPresence() || rules.refusesZero(f) && !rules.ignoresZero {
		return s
	}
	one := []byte("1")
	switch {
	case f.IsMap():
		return s.Set("minProperties", one)
	case f.IsList():
		return s.Set("minItems", one)
	case f.Kind() == protoreflect.StringKind || f.Kind() == protoreflect.BytesKind:
		return s.Set("minLength", one)
	case f.Kind() == protoreflect.EnumKind:
		return withEnumValues(s, f.Enum(), func(v protoreflect.Value) bool { return v.Enum() != 0 })
	case f.Kind() == protoreflect.BoolKind && rules.required:
		return s.Set("const", []byte("true"))
	case f.Kind() == protoreflect.BoolKind:
		return s
	case string(s.Get("minimum")) == "0":
		return s.Delete("minimum").Set("exclusiveMinimum", []byte("0"))
	}
	return s.Set("not", []byte(`{"const":0}`))
}

// rivals returns the other members of a request field's oneof.
func (b *builder) rivals(f protoreflect.FieldDescriptor, at place) (names []string) {
	if oneof := f.ContainingOneof(); oneof != nil && !b.output {
		for i := range oneof.Fields().Len() {
			if other := oneof.Fields().Get(i); other.Number() != f.Number() && b.shows(other, at) {
				names = append(names, other.JSONName())
			}
		}
	}
	return names
}

func (b *builder) field(f protoreflect.FieldDescriptor, at place) tree.Object {
	rules := b.rulesOf(f, at)
	items := rules.ofItems()
	at.ignoresRules = at.ignoresRules || rules.ignored || items.ignored
	switch {
	case f.IsMap():
		s := typed("object")
		if names := keyNames(f.MapKey().Kind()); names != "" {
			s = s.Set("propertyNames", []byte(names))
		}
		for _, r := range rules.ofKeys().rules {
			s = described(s, "Each key "+r.text+".")
		}
		values := items.showOnValue(b.value(f.MapValue(), at), f.MapValue())
		return rules.show(s.Set("additionalProperties", values.JSON()), []byte("{}"), rules.refusesZero(f))
	case f.IsList():
		s := typed("array").Set("items", items.showOnValue(b.value(f, at), f).JSON())
		return rules.show(s, []byte("[]"), rules.refusesZero(f))
	}
	return rules.showOnValue(b.value(f, at), f)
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
