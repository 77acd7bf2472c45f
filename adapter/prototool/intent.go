package prototool

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"regexp"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// normalizer returns a function that gives one spelling to all the arguments that decode to one message,
// so that "1.0s" and "1s", or "" and nothing, are the same operation. It keeps the usual spelling as it is.
func normalizer[M protoreflect.ProtoMessage]() func([]byte) []byte {
	return func(arguments []byte) []byte {
		var decoded wire[M]
		if decoded.UnmarshalJSON(arguments) != nil {
			return arguments
		}
		text, err := json.Marshal(normalMessage(parseValue(arguments), decoded.message.ProtoReflect()))
		if err != nil {
			return arguments
		}
		return text
	}
}

var trailingZeros = regexp.MustCompile(`(\.[0-9]*[1-9])0+([sZ])$`)

// normalMessage respells sent, which is the JSON that m was read from.
func normalMessage(sent any, m protoreflect.Message) any {
	descriptor := m.Descriptor()
	switch descriptor.FullName() {
	case "google.protobuf.Duration", "google.protobuf.Timestamp":
		quoted := []byte(spell(protoreflect.ValueOfMessage(m)))
		return trailingZeros.ReplaceAllString(string(bytes.Trim(quoted, `"`)), "$1$2")
	case "google.protobuf.BytesValue":
		return base64.StdEncoding.EncodeToString(get(m, "value").Bytes())
	}
	object, isObject := sent.(map[string]any)
	if _, isWellKnown := new(builder).wellKnown(descriptor); isWellKnown || !isObject {
		return sent
	}
	normal := map[string]any{}
	for f, v := range m.Range { // It leaves out the zero of a field without presence.
		member, found := object[f.JSONName()]
		if !found {
			member, found = object[f.TextName()]
		}
		if !found {
			return sent
		}
		normal[f.JSONName()] = normalField(member, f, v)
	}
	return normal
}

func normalField(sent any, f protoreflect.FieldDescriptor, v protoreflect.Value) any {
	switch {
	case f.IsMap():
		entries, _ := sent.(map[string]any)
		for key, value := range v.Map().Range {
			if entry, found := entries[key.String()]; found {
				entries[key.String()] = normalValue(entry, f.MapValue(), value)
			}
		}
	case f.IsList():
		items, _ := sent.([]any)
		for i := range min(len(items), v.List().Len()) {
			items[i] = normalValue(items[i], f, v.List().Get(i))
		}
	default:
		return normalValue(sent, f, v)
	}
	return sent
}

func normalValue(sent any, f protoreflect.FieldDescriptor, v protoreflect.Value) any {
	switch {
	case f.Message() != nil:
		return normalMessage(sent, v.Message())
	case f.Kind() == protoreflect.BytesKind:
		return base64.StdEncoding.EncodeToString(v.Bytes())
	}
	return sent
}
