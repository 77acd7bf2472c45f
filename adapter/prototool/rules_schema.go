package prototool

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// showOnValue adds the rules to the schema of one value of f's type.
func (r fieldRules) showOnValue(s tree.Object, f protoreflect.FieldDescriptor) tree.Object {
	switch {
	case len(r.rules) == 0:
		return s
	case f.Enum() != nil:
		return withEnumValues(s, f.Enum(), func(v protoreflect.Value) bool { return r.skips(f, v) || r.allow(v) })
	case f.Message() != nil:
		return r.show(s, nil, false)
	}
	zero := zeroValue(f)
	return r.show(s, []byte(spell(zero)), !r.allow(zero))
}

// show adds each rule to a schema: as keywords if there are any, and otherwise as a sentence.
// zero is the JSON of the value that IGNORE_IF_ZERO_VALUE lets pass.
func (r fieldRules) show(s tree.Object, zero []byte, refusesZero bool) tree.Object {
	var added tree.Object
	for _, rule := range r.rules {
		keywords, err := tree.Parse([]byte(rule.keywords))
		clashes := slices.ContainsFunc(keywords, func(m tree.Member) bool { return added.Has(m.Name) })
		if err != nil || clashes {
			s = described(s, "Must"+strings.TrimPrefix(rule.text, "must")+".")
			continue
		}
		added = append(added, keywords...)
	}
	if r.ignoresZero && refusesZero && len(added) > 0 {
		return s.Set("anyOf", tree.List(added.JSON(), tree.Object{{Name: "const", Value: zero}}.JSON()))
	}
	// A rule's bound lies within the range of its type, so it takes the place of the type's own.
	if added.Has("exclusiveMinimum") {
		s = s.Delete("minimum")
	}
	if added.Has("exclusiveMaximum") {
		s = s.Delete("maximum")
	}
	for _, m := range added {
		s = s.Set(m.Name, m.Value)
	}
	return s
}

// withEnumValues keeps those names in an enum's schema whose values are allowed.
func withEnumValues(s tree.Object, e protoreflect.EnumDescriptor, isAllowed func(protoreflect.Value) bool) tree.Object {
	names, _ := tree.Items(s.Get("enum"))
	names = slices.DeleteFunc(names, func(name []byte) bool {
		return !isAllowed(protoreflect.ValueOfEnum(e.Values().ByName(protoreflect.Name(tree.Unquote(name))).Number()))
	})
	if len(names) == 0 {
		return s // A schema's enum cannot be empty.
	}
	return s.Set("enum", tree.List(names...))
}

// refusesZero reports whether the rules refuse what a field without presence holds when it is left out.
func (r fieldRules) refusesZero(f protoreflect.FieldDescriptor) bool {
	return len(r.rules) > 0 && !r.allow(dynamicpb.NewMessage(f.ContainingMessage()).Get(f))
}

// zeroValue returns the zero of one value of a field that does not hold messages.
func zeroValue(f protoreflect.FieldDescriptor) protoreflect.Value {
	switch {
	case f.Kind() == protoreflect.BytesKind:
		return protoreflect.ValueOfBytes([]byte{})
	case f.IsList():
		return dynamicpb.NewMessage(f.ContainingMessage()).NewField(f).List().NewElement()
	}
	return f.Default()
}
