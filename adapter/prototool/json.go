package prototool

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/bind"
)

// This file covers the places where protojson refuses too much or too little.

const fieldMaskName = "google.protobuf.FieldMask"

// unmarshal reads a message. protojson refuses the wildcard * in a field mask (AIP-161),
// so a random name stands in for it while protojson reads.
func unmarshal(text []byte, m proto.Message, options protojson.UnmarshalOptions) error {
	err := options.Unmarshal(text, m)
	if err == nil || !bytes.Contains(text, []byte("*")) {
		return err
	}
	standIn := wildcardStandIn()
	document := editLeaves(parseValue(text), m.ProtoReflect().Descriptor(), nil, func(l leaf) any {
		if paths, isText := l.value.(string); isText && l.isMask {
			return replaceSteps(paths, "*", standIn)
		}
		return l.value
	})
	text, _ = json.Marshal(document) // It was just parsed.
	if err := options.Unmarshal(text, m); err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), standIn, "*"))
	}
	return replaceInMasks(m, standIn, "*")
}

// marshal writes a message, also if a field mask in it has a wildcard.
func marshal(m proto.Message, options protojson.MarshalOptions) ([]byte, error) {
	text, err := options.Marshal(m)
	if err == nil {
		return text, nil
	}
	standIn := wildcardStandIn()
	m = proto.Clone(m)
	if err := replaceInMasks(m, "*", standIn); err != nil {
		return nil, err
	}
	text, err = options.Marshal(m)
	return bytes.ReplaceAll(text, []byte(standIn), []byte("*")), err
}

func wildcardStandIn() string { return "x" + strings.ToLower(rand.Text()) }

// replaceSteps replaces the whole steps of a list of paths that equal from.
func replaceSteps(paths, from, to string) string {
	list := strings.Split(paths, ",")
	for i, path := range list {
		steps := strings.Split(path, ".")
		for j, step := range steps {
			if step == from {
				steps[j] = to
			}
		}
		list[i] = strings.Join(steps, ".")
	}
	return strings.Join(list, ",")
}

func replaceInMasks(m proto.Message, from, to string) error {
	return protorange.Range(m.ProtoReflect(), func(v protopath.Values) error {
		mask, isMessage := v.Index(-1).Value.Interface().(protoreflect.Message)
		if !isMessage || mask.Descriptor().FullName() != fieldMaskName {
			return nil
		}
		paths := get(mask, "paths").List()
		for i := range paths.Len() {
			paths.Set(i, protoreflect.ValueOfString(replaceSteps(paths.Get(i).String(), from, to)))
		}
		return nil
	})
}

// tolerantResolver lets a response hold an Any whose type is not linked in. It is written as its @type alone.
type tolerantResolver struct{ *protoregistry.Types }

func (r tolerantResolver) FindMessageByURL(url string) (protoreflect.MessageType, error) {
	found, err := r.Types.FindMessageByURL(url)
	if err != nil {
		return fieldlessType()
	}
	return found, nil
}

var fieldlessType = sync.OnceValues(func() (protoreflect.MessageType, error) {
	file, err := protodesc.NewFile(&descriptorpb.FileDescriptorProto{
		Name:        new("prototool/unlinked.proto"),
		MessageType: []*descriptorpb.DescriptorProto{{Name: new("Unlinked")}},
	}, nil)
	if err != nil {
		return nil, err
	}
	return dynamicpb.NewMessageType(file.Messages().Get(0)), nil
})

// refusingRounding makes a decoder refuse the numbers that a Go float field refuses. protojson would
// turn 9007199254740993 into its neighbour, after an approver has seen the original.
func refusingRounding(in protoreflect.MessageDescriptor, decode func([]byte) (any, *errors.Error)) func([]byte) (any, *errors.Error) {
	return func(arguments []byte) (any, *errors.Error) {
		refusal := errors.Validation(errors.CodeInvalidArguments, "The arguments hold a value that the tool cannot take.")
		editLeaves(parseValue(arguments), in, nil, func(l leaf) any {
			if fault := l.roundingFault(); fault != "" {
				addViolation(refusal, pointerOf(l.path), fault)
			}
			return l.value
		})
		if refusal.Violations != nil {
			return nil, refusal
		}
		return decode(arguments)
	}
}

// leaf is a JSON value that protojson reads as a float or as a field mask.
type leaf struct {
	value     any
	path      []string
	floatBits int
	isMask    bool
}

func (l leaf) roundingFault() string {
	number, _ := l.value.(json.Number)
	if quoted, isText := l.value.(string); isText && bind.IsNumber(quoted) {
		number = json.Number(quoted)
	}
	if number == "" || l.isMask {
		return ""
	}
	var target any = new(float64)
	if l.floatBits == 32 {
		target = new(float32)
	}
	if refusal := bind.Decode([]byte(number), target); refusal != nil {
		return refusal.Violations[0].Message
	}
	return ""
}

func pointerOf(path []string) (pointer string) {
	for _, step := range path {
		pointer = below(pointer, step)
	}
	return pointer
}

// parseValue returns nil for text that is not JSON, which protojson then refuses.
func parseValue(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

// editLeaves replaces each leaf in the JSON form of a message by what edit returns.
func editLeaves(value any, m protoreflect.MessageDescriptor, path []string, edit func(leaf) any) any {
	switch m.FullName() {
	case fieldMaskName:
		return edit(leaf{value: value, path: path, isMask: true})
	case "google.protobuf.FloatValue", "google.protobuf.DoubleValue":
		return editValue(value, m.Fields().ByName("value"), path, edit)
	case "google.protobuf.Struct", "google.protobuf.ListValue", "google.protobuf.Value":
		if _, isNumber := value.(json.Number); isNumber {
			return edit(leaf{value: value, path: path, floatBits: 64})
		}
		return editChildren(value, func(name string, child any) any { return editLeaves(child, m, append(path, name), edit) })
	case "google.protobuf.Any":
		return editAny(value, path, edit)
	}
	return editChildren(value, func(name string, child any) any {
		f := m.Fields().ByJSONName(name)
		if f == nil {
			f = m.Fields().ByTextName(name)
		}
		path := append(path, name) // The steps are a stack, which no leaf keeps.
		switch {
		case f == nil:
			return child
		case f.IsMap():
			f = f.MapValue()
		case !f.IsList():
			return editValue(child, f, path, edit)
		}
		return editChildren(child, func(name string, item any) any { return editValue(item, f, append(path, name), edit) })
	})
}

func editAny(value any, path []string, edit func(leaf) any) any {
	object, _ := value.(map[string]any)
	url, _ := object["@type"].(string)
	packed, err := protoregistry.GlobalTypes.FindMessageByURL(url)
	if err != nil {
		return value
	}
	m := packed.Descriptor()
	if _, isWellKnown := new(builder).wellKnown(m); !isWellKnown {
		return editLeaves(value, m, path, edit)
	}
	if inner, found := object["value"]; found {
		object["value"] = editLeaves(inner, m, append(path, "value"), edit)
	}
	return object
}

func editValue(value any, f protoreflect.FieldDescriptor, path []string, edit func(leaf) any) any {
	switch {
	case f.Message() != nil:
		return editLeaves(value, f.Message(), path, edit)
	case f.Kind() == protoreflect.FloatKind:
		return edit(leaf{value: value, path: path, floatBits: 32})
	case f.Kind() == protoreflect.DoubleKind:
		return edit(leaf{value: value, path: path, floatBits: 64})
	}
	return value
}

func editChildren(value any, edit func(name string, child any) any) any {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			value[name] = edit(name, value[name])
		}
	case []any:
		for i, item := range value {
			value[i] = edit(strconv.Itoa(i), item)
		}
	}
	return value
}
