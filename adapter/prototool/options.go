package prototool

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// The number of the option google.api.field_behavior, and two of its values.
const fieldBehavior, behaviorRequired, behaviorOutputOnly = 1052, 2, 3

// behaviors reads the option from its bytes, so its Go package need not be linked.
func behaviors(f protoreflect.FieldDescriptor) (values []uint64) {
	options, _ := proto.Marshal(f.Options()) // They were unmarshaled.
	for len(options) > 0 {
		number, kind, tagSize := protowire.ConsumeTag(options)
		_, _, size := protowire.ConsumeField(options)
		if size < 0 {
			break
		}
		value := options[tagSize:size]
		if options = options[size:]; number != fieldBehavior {
			continue
		}
		if kind == protowire.BytesType { // A packed list.
			value, _ = protowire.ConsumeBytes(value)
		}
		for v, n := protowire.ConsumeVarint(value); n > 0; v, n = protowire.ConsumeVarint(value) {
			values, value = append(values, v), value[n:]
		}
	}
	return values
}

// redacted returns the JSON names of the fields with debug_redact, at any depth.
func redacted(root protoreflect.MessageDescriptor) (names []string) {
	eachField(root, func(f protoreflect.FieldDescriptor) {
		if options, _ := f.Options().(*descriptorpb.FieldOptions); options.GetDebugRedact() {
			names = append(names, f.JSONName())
		}
	})
	return names
}

// eachField visits the fields of root and of every message that it can hold, once each.
func eachField(root protoreflect.MessageDescriptor, visit func(protoreflect.FieldDescriptor)) {
	seen := map[protoreflect.FullName]bool{}
	var walk func(protoreflect.MessageDescriptor)
	walk = func(m protoreflect.MessageDescriptor) {
		if m == nil || seen[m.FullName()] {
			return
		}
		seen[m.FullName()] = true
		for i := range m.Fields().Len() {
			visit(m.Fields().Get(i))
			walk(m.Fields().Get(i).Message())
		}
	}
	walk(root)
}
