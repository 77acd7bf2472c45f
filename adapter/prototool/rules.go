package prototool

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
)

// This file reads buf.validate's options. Their own library, protovalidate, needs CEL,
// so the standard rules are enforced here and the rest are named as unenforced.

// rulebook holds the rules of a request and of every message in it.
type rulebook struct {
	fields map[protoreflect.FullName]fieldRules
	groups map[protoreflect.FullName][]fieldGroup
	// unenforced names each rule that is left to the tool's Check.
	unenforced []string
}

// fieldRules are the rules of a field, or of its items, keys or values.
type fieldRules struct {
	required, ignoresZero, ignored bool
	rules                          []rule
	// items are the rules of a list's items or a map's values. Both may be nil.
	items, keys *fieldRules
}

// rule is one condition on a value.
type rule struct {
	// text completes a sentence about the value, as in "must be at least 1".
	text  string
	holds func(protoreflect.Value) bool
	// keywords say the same in JSON Schema, as an object. They are empty if a schema cannot say it.
	keywords string
}

// fieldGroup is a set of fields of which at most one may be set.
type fieldGroup struct {
	fields   []protoreflect.FieldDescriptor
	required bool
}

func (g fieldGroup) text() string {
	var names []string
	for _, f := range g.fields {
		names = append(names, f.JSONName())
	}
	if g.required {
		return "must have exactly one of " + strings.Join(names, ", ")
	}
	return "must have at most one of " + strings.Join(names, ", ")
}

func (r fieldRules) ofItems() fieldRules { return orNoRules(r.items) }
func (r fieldRules) ofKeys() fieldRules  { return orNoRules(r.keys) }

func orNoRules(r *fieldRules) fieldRules {
	if r == nil {
		return fieldRules{}
	}
	return *r
}

func readRules(root protoreflect.MessageDescriptor) *rulebook {
	book := &rulebook{fields: map[protoreflect.FullName]fieldRules{}, groups: map[protoreflect.FullName][]fieldGroup{}}
	seen := map[protoreflect.FullName]bool{}
	var read func(protoreflect.MessageDescriptor)
	read = func(m protoreflect.MessageDescriptor) {
		if m == nil || seen[m.FullName()] {
			return
		}
		seen[m.FullName()] = true
		inGroups := book.readMessage(m)
		for i := range m.Oneofs().Len() {
			book.readOneof(m, m.Oneofs().Get(i))
		}
		for i := range m.Fields().Len() {
			f := m.Fields().Get(i)
			if option := book.option(f, "FieldRules"); option != nil {
				rules := book.readField(f, f, option, true)
				// The fields of a message's oneof rule are checked only if they are set.
				rules.ignoresZero = rules.ignoresZero || slices.Contains(inGroups, f) && !f.HasPresence()
				book.fields[f.FullName()] = rules
			}
			if rules := book.fields[f.FullName()]; !rules.ignored && !rules.ofItems().ignored {
				read(f.Message())
			}
		}
	}
	read(root)
	return book
}

func (b *rulebook) cannotEnforce(d protoreflect.Descriptor, rule string) {
	b.unenforced = append(b.unenforced, fmt.Sprintf("%s has %s", d.FullName(), rule))
}

// option returns the buf.validate option of d, which is a message of that name, or nil.
// Its type comes from the imports of d's file, so its Go package need not be imported here.
func (b *rulebook) option(d protoreflect.Descriptor, name protoreflect.Name) protoreflect.Message {
	options := optionsOf(d)
	if _, isMessage := d.(protoreflect.MessageDescriptor); !isMessage && options.all(optionOldValidate) != nil {
		b.cannotEnforce(d, "rules of protoc-gen-validate")
	}
	if options.all(optionValidate) == nil {
		return nil
	}
	if file := findValidateFile(d.ParentFile()); file != nil && file.Messages().ByName(name) != nil {
		option := dynamicpb.NewMessage(file.Messages().ByName(name))
		// With no resolver, a predefined rule stays an unknown field, and is reported as one.
		if (proto.UnmarshalOptions{Resolver: new(protoregistry.Types)}).Unmarshal(options.message(optionValidate), option) == nil {
			return option
		}
	}
	b.cannotEnforce(d, "buf.validate rules that cannot be read, since buf/validate/validate.proto is not linked in")
	return nil
}

func findValidateFile(from protoreflect.FileDescriptor) protoreflect.FileDescriptor {
	for i := range from.Imports().Len() {
		if imported := from.Imports().Get(i); imported.Package() == "buf.validate" && imported.Messages().ByName("FieldRules") != nil {
			return imported.FileDescriptor
		}
	}
	linked, _ := protoregistry.GlobalFiles.FindFileByPath("buf/validate/validate.proto") // It is nil if it is not found.
	return linked
}

// eachRule passes the fields that are set in an option to enforce, in the order of their declaration.
// It notes those for which enforce returns false, and those that this version of the option does not name.
func (b *rulebook) eachRule(d protoreflect.Descriptor, option protoreflect.Message, enforce func(name string, v protoreflect.Value) bool) {
	fields := option.Descriptor().Fields()
	for i := range fields.Len() {
		f := fields.Get(i)
		if option.Has(f) && f.Name() != "example" && !enforce(string(f.Name()), option.Get(f)) {
			b.cannotEnforce(d, "the rule "+string(f.FullName()))
		}
	}
	if len(option.GetUnknown()) > 0 {
		b.cannotEnforce(d, "a predefined or unknown rule in "+string(option.Descriptor().FullName()))
	}
}

// readMessage reads the rules of m itself, and returns the fields that they name.
func (b *rulebook) readMessage(m protoreflect.MessageDescriptor) (named []protoreflect.FieldDescriptor) {
	option := b.option(m, "MessageRules")
	if option == nil {
		return nil
	}
	b.eachRule(m, option, func(name string, v protoreflect.Value) bool {
		if name != "oneof" {
			return false
		}
		for _, oneof := range itemsOf(v) {
			group := fieldGroup{required: get(oneof.Message(), "required").Bool()}
			for _, member := range itemsOf(get(oneof.Message(), "fields")) {
				f := m.Fields().ByName(protoreflect.Name(member.String()))
				if f == nil {
					return false
				}
				group.fields = append(group.fields, f)
			}
			b.groups[m.FullName()] = append(b.groups[m.FullName()], group)
			named = append(named, group.fields...)
		}
		return true
	})
	return named
}

func (b *rulebook) readOneof(m protoreflect.MessageDescriptor, oneof protoreflect.OneofDescriptor) {
	option := b.option(oneof, "OneofRules")
	if option == nil {
		return
	}
	b.eachRule(oneof, option, func(name string, v protoreflect.Value) bool {
		if name == "required" && v.Bool() {
			group := fieldGroup{required: true}
			for i := range oneof.Fields().Len() {
				group.fields = append(group.fields, oneof.Fields().Get(i))
			}
			b.groups[m.FullName()] = append(b.groups[m.FullName()], group)
		}
		return name == "required"
	})
}

// readField reads a FieldRules that stands on owner. It is about the whole of f, or else about one value of f's type.
func (b *rulebook) readField(owner, f protoreflect.FieldDescriptor, option protoreflect.Message, isWhole bool) (rules fieldRules) {
	const ignoreIfZero, ignoreAlways = 1, 3
	if ignore := get(option, "ignore"); ignore.IsValid() && ignore.Enum() == ignoreAlways {
		return fieldRules{ignored: true}
	}
	isList, isMap := isWhole && f.IsList(), isWhole && f.IsMap()
	b.eachRule(owner, option, func(name string, v protoreflect.Value) bool {
		switch {
		case name == "required":
			rules.required = v.Bool() && isWhole
		case name == "ignore":
			rules.ignoresZero = v.Enum() == ignoreIfZero && (!isWhole || !f.HasPresence())
			return v.Enum() <= ignoreIfZero
		case name == "repeated" && isList, name == "map" && isMap:
			b.readCollection(f, v.Message(), &rules)
		case name == ruleTypeOf(f) && !isList && !isMap:
			rules.rules = b.readValueRules(owner, f, v.Message())
		default:
			return false
		}
		return true
	})
	return rules
}

func (b *rulebook) readCollection(f protoreflect.FieldDescriptor, option protoreflect.Message, into *fieldRules) {
	listLength := func(v protoreflect.Value) int { return v.List().Len() }
	mapLength := func(v protoreflect.Value) int { return v.Map().Len() }
	b.eachRule(f, option, func(name string, v protoreflect.Value) bool {
		switch name {
		case "min_items", "max_items":
			into.rules = append(into.rules, lengthRule(name, v.Uint(), "items", "Items", listLength))
		case "min_pairs", "max_pairs":
			into.rules = append(into.rules, lengthRule(name, v.Uint(), "entries", "Properties", mapLength))
		case "unique":
			if v.Bool() && f.Message() == nil {
				into.rules = append(into.rules, rule{"must not repeat an item", isUnique, `{"uniqueItems":true}`})
			}
			return f.Message() == nil
		case "items":
			into.items = new(b.readField(f, f, v.Message(), false))
		case "keys":
			into.keys = new(b.readField(f, f.MapKey(), v.Message(), false))
		case "values":
			into.items = new(b.readField(f, f.MapValue(), v.Message(), false))
		default:
			return false
		}
		return true
	})
}

// ruleTypeOf returns the field of FieldRules that is for values of f's type, or "".
func ruleTypeOf(f protoreflect.FieldDescriptor) string {
	if f.Message() == nil {
		return f.Kind().String()
	}
	if inner := wrappedField(f); inner != nil {
		return inner.Kind().String()
	}
	return map[protoreflect.FullName]string{
		"google.protobuf.Any": "any", "google.protobuf.Duration": "duration", "google.protobuf.Timestamp": "timestamp", fieldMaskName: "field_mask",
	}[f.Message().FullName()]
}

// wrappedField returns the one field of a wrapper such as Int64Value, or nil.
func wrappedField(f protoreflect.FieldDescriptor) protoreflect.FieldDescriptor {
	m := f.Message()
	if m == nil || m.FullName().Parent() != "google.protobuf" || !strings.HasSuffix(string(m.Name()), "Value") {
		return nil
	}
	return m.Fields().ByName("value")
}

// get returns a field by its name. The value is not valid if m has no such field.
func get(m protoreflect.Message, name protoreflect.Name) protoreflect.Value {
	f := m.Descriptor().Fields().ByName(name)
	if f == nil {
		return protoreflect.Value{}
	}
	return m.Get(f)
}

func itemsOf(list protoreflect.Value) (items []protoreflect.Value) {
	for i := range list.List().Len() {
		items = append(items, list.List().Get(i))
	}
	return items
}
