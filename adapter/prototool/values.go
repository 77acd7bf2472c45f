package prototool

import (
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

const (
	signedDigits   = `"pattern":"^(0|-?[1-9][0-9]*)$"`
	unsignedDigits = `"pattern":"^(0|[1-9][0-9]*)$"`
)

// value returns the schema of one value of a field.
//
// In a request a 64-bit integer is a number, which the Executor keeps exact. It repairs protojson's
// own spelling, "42", into that. To admit both would make two operations of one payment.
func (b *builder) value(f protoreflect.FieldDescriptor, at place) tree.Object {
	switch f.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return b.message(f.Message(), at)
	case protoreflect.EnumKind:
		return b.enum(f.Enum())
	case protoreflect.BoolKind:
		return typed("boolean")
	case protoreflect.StringKind:
		return typed("string")
	case protoreflect.BytesKind:
		return parse(`{"type":"string","contentEncoding":"base64"}`)
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return parse(`{"type":"integer","minimum":-2147483648,"maximum":2147483647}`)
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return parse(`{"type":"integer","minimum":0,"maximum":4294967295}`)
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		return b.either(`{"type":"integer"}`, `{"type":"string",`+signedDigits+`}`)
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return b.either(`{"type":"integer","minimum":0}`, `{"type":"string",`+unsignedDigits+`}`)
	default:
		return b.either(`{"type":"number"}`, `{"anyOf":[{"type":"number"},{"type":"string","enum":["NaN","Infinity","-Infinity"]}]}`)
	}
}

func (b *builder) either(input, output string) tree.Object {
	if b.output {
		return parse(output)
	}
	return parse(input)
}

func (b *builder) enum(e protoreflect.EnumDescriptor) tree.Object {
	if e.FullName() == "google.protobuf.NullValue" {
		return typed("null")
	}
	var names [][]byte
	var notes tree.Object
	for i := range e.Values().Len() {
		v := e.Values().Get(i)
		if e.Values().ByNumber(v.Number()).Name() != v.Name() { // An alias would be a second spelling.
			continue
		}
		names = append(names, tree.Quote(string(v.Name())))
		if comment := commentOn(v); comment != "" {
			notes = described(notes, string(v.Name())+": "+comment)
		}
	}
	s := typed("string").Set("enum", tree.List(names...))
	if b.output { // A newer server may answer with a value that has no name here.
		s = tree.Object{{Name: "anyOf", Value: tree.List(s.JSON(), typed("integer").JSON())}}
	}
	return append(s, notes...)
}

// wellKnown returns the schema of a message that protojson writes in a form of its own.
func (b *builder) wellKnown(m protoreflect.MessageDescriptor) (tree.Object, bool) {
	if m.FullName().Parent() != "google.protobuf" {
		return nil, false
	}
	switch m.Name() {
	case "Timestamp":
		return parse(`{"type":"string","format":"date-time"}`), true
	case "Duration":
		return parse(`{"type":"string","pattern":"^-?(0|[1-9][0-9]*)(\\.[0-9]{1,9})?s$","description":"Seconds, as in 1.5s."}`), true
	case "FieldMask":
		return parse(`{"type":"string","description":"Paths of fields, with commas between them, as in name,address.postCode. In an update, * means every field."}`), true
	case "Any":
		// Some providers refuse a schema with a property named @type, so it is only described.
		return b.either(`{"type":"object","description":"A message's fields, with the URL of its type in \"@type\".","required":["@type"]}`,
			`{"type":"object"}`), true
	case "Struct":
		return typed("object"), true
	case "ListValue":
		return parse(`{"type":"array","items":{}}`), true
	case "Value":
		return nil, true
	case "BoolValue", "StringValue", "BytesValue", "Int32Value", "Int64Value", "UInt32Value", "UInt64Value", "FloatValue", "DoubleValue":
		return b.value(m.Fields().ByName("value"), place{}), true
	}
	return nil, false
}

// keyNames returns the schema of a map's keys, or "" if any name will do.
func keyNames(kind protoreflect.Kind) string {
	switch kind {
	case protoreflect.StringKind:
		return ""
	case protoreflect.BoolKind:
		return `{"enum":["true","false"]}`
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind, protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return "{" + unsignedDigits + "}"
	}
	return "{" + signedDigits + "}"
}

func parse(constant string) tree.Object {
	s, _ := tree.Parse([]byte(constant)) // Each is an object, written in this file.
	return s
}
