package prototool

import (
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// The numbers of the options that this package reads.
const (
	optionFieldBehavior = 1052      // google.api.field_behavior
	optionResource      = 1053      // google.api.resource
	optionFieldInfo     = 291403980 // google.api.field_info
	optionValidate      = 1159      // buf.validate.field, .oneof and .message
	optionOldValidate   = 1071      // validate.rules and validate.required, of protoc-gen-validate
)

// Values of google.api.field_behavior.
const (
	behaviorRequired   = 2
	behaviorOutputOnly = 3
	behaviorIdentifier = 8
)

func optionsOf(d protoreflect.Descriptor) encoded { return encode(d.Options()) }

func hasBehavior(f protoreflect.FieldDescriptor, behavior uint64) bool {
	return slices.Contains(optionsOf(f).numbers(optionFieldBehavior), behavior)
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
