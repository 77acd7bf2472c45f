package infer

import (
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolcontract/toolcontract/internal/json/bind"
)

// This file finds where a Go type and its schema part ways without a word.

// Misfits holds an input schema that was given, whole or in part, against the type that is decoded from it.
func Misfits(s *jsonschema.Schema, t reflect.Type) []error {
	f := fitting{seen: map[pairing]bool{}}
	f.fit(s, t, shortName(bind.Pointee(t)))
	return f.found
}

type pairing struct {
	*jsonschema.Schema
	reflect.Type
}

type fitting struct {
	seen  map[pairing]bool
	found []error
}

func (f *fitting) report(where, format string, args ...any) {
	err := fmt.Errorf("%s: %s", where, fmt.Sprintf(format, args...))
	if !slices.ContainsFunc(f.found, func(told error) bool { return told.Error() == err.Error() }) {
		f.found = append(f.found, err)
	}
}

func (f *fitting) fit(s *jsonschema.Schema, t reflect.Type, where string) {
	if t = bind.Pointee(t); bind.IsThreeState(t) {
		t = bind.Pointee(bind.Held(t))
	}
	if s == nil || f.seen[pairing{s, t}] || bind.Read(t) != bind.ByKind || t.Kind() == reflect.Interface {
		return
	}
	f.seen[pairing{s, t}] = true
	parts := partsOf(s)
	declared := map[string][]*jsonschema.Schema{}
	for _, part := range parts {
		for name, property := range part.Properties {
			declared[name] = append(declared[name], property)
		}
	}
	if s.Types != nil && !isOnlyNull(s) && !slices.ContainsFunc(s.Types.ToStrings(), func(name string) bool { return takes(t, name) }) {
		f.report(where, "its schema says %s, and %s cannot be decoded from that: give the type an UnmarshalJSON, or use another",
			strings.Join(s.Types.ToStrings(), " or "), t)
	}
	for _, part := range parts {
		switch t.Kind() {
		case reflect.Struct:
			f.fitFields(part, declared, t, where)
		case reflect.Slice, reflect.Array:
			old, _ := part.Items.(*jsonschema.Schema)
			for _, item := range append([]*jsonschema.Schema{old, part.Items2020}, part.PrefixItems...) {
				f.fit(item, t.Elem(), where)
			}
		case reflect.Map:
			rest, _ := part.AdditionalProperties.(*jsonschema.Schema)
			f.fit(rest, t.Elem(), where)
			for _, name := range slices.Sorted(maps.Keys(part.Properties)) {
				f.fit(part.Properties[name], t.Elem(), where)
			}
		}
	}
}

func (f *fitting) fitFields(s *jsonschema.Schema, declared map[string][]*jsonschema.Schema, t reflect.Type, where string) {
	exact, alike := map[string]*bind.Field{}, map[string]*bind.Field{}
	for _, field := range bind.Fields(t) {
		if exact[field.Property] = &field; declared[field.Property] == nil {
			alike[fold(field.Property)] = &field
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if field := exact[name]; field != nil && !field.Quoted() {
			f.fit(s.Properties[name], field.Type, where+"."+field.Name)
		} else if like := alike[fold(name)]; field == nil && like != nil {
			f.report(where+"."+like.Name, "the schema has the property %q and the field is read from %q, so it would stay zero: make the names equal%s",
				name, like.Property, protoAdvice(t))
		}
	}
	for _, name := range s.Required {
		isMisnamed := alike[fold(name)] != nil && s.Properties[name] != nil // That has been reported.
		if exact[name] == nil && !isMisnamed && !haveOneValue(declared[name]) {
			f.report(where, "the schema requires the property %q, and %s has no field for it, so its value would be dropped: "+
				"add the field, take the property out of the schema, or use json.RawMessage", name, t)
		}
	}
}

func isOnlyNull(s *jsonschema.Schema) bool {
	return slices.Equal(s.Types.ToStrings(), []string{"null"})
}

// haveOneValue reports whether a property's schemas allow it a single value, so that to drop it loses nothing.
func haveOneValue(schemas []*jsonschema.Schema) bool {
	var values []any
	for _, s := range schemas {
		if s.Ref != nil {
			s = s.Ref
		}
		switch {
		case s.Const != nil:
			values = append(values, *s.Const)
		case s.Enum != nil:
			values = append(values, s.Enum.Values...)
		default:
			return false
		}
	}
	return len(values) > 0 && !slices.ContainsFunc(values, func(v any) bool { return !reflect.DeepEqual(v, values[0]) })
}

var separators = strings.NewReplacer("_", "", "-", "")

func fold(name string) string { return strings.ToLower(separators.Replace(name)) }

// partsOf returns s and the schemas that may apply to the same value.
func partsOf(s *jsonschema.Schema) (parts []*jsonschema.Schema) {
	seen := map[*jsonschema.Schema]bool{}
	for queue := []*jsonschema.Schema{s}; len(queue) > 0; queue = queue[1:] {
		if part := queue[0]; part != nil && !seen[part] {
			seen[part], parts = true, append(parts, part)
			queue = append(queue, slices.Concat([]*jsonschema.Schema{part.Ref, part.Then, part.Else}, part.AllOf, part.AnyOf, part.OneOf)...)
		}
	}
	return parts
}

// takes reports whether a value of the JSON type can be decoded into t, by t's kind.
func takes(t reflect.Type, jsonType string) bool {
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return jsonType == "object"
	case reflect.Slice, reflect.Array:
		return jsonType == "array"
	case reflect.String:
		return jsonType == "string"
	case reflect.Bool:
		return jsonType == "boolean"
	}
	return jsonType == "integer" || jsonType == "number"
}

// Pitfalls finds the parts of a type that do not do in JSON what their author would expect.
func Pitfalls(root reflect.Type, o Options) (found []error) {
	form, seen := bind.Read, map[reflect.Type]bool{}
	if o.Output {
		form = bind.Written
	}
	var visit func(t reflect.Type, where string)
	visit = func(t reflect.Type, where string) {
		if t = bind.Pointee(t); bind.IsThreeState(t) {
			t = bind.Pointee(bind.Held(t))
		}
		if seen[t] || form(t) != bind.ByKind {
			return
		}
		switch seen[t] = true; {
		case t == reflect.TypeFor[error]() && o.Output && o.Types[t] == nil: // Nothing is ever decoded into an interface.
			found = append(found, fmt.Errorf("%s: an error has no form in JSON, and is mostly written as {}: return it, or use a string", where))
		case t == reflect.TypeFor[url.URL]():
			found = append(found, fmt.Errorf(`%s: a url.URL is an object of its parts in JSON: use a string with format:"uri"`, where))
		case needsProtoJSON(t):
			found = append(found, fmt.Errorf("%s: %s is a protobuf message that needs protojson: use prototool.New, or a plain Go type", where, t))
		case t.Kind() == reflect.Slice || t.Kind() == reflect.Array || t.Kind() == reflect.Map:
			visit(t.Elem(), where)
		case t.Kind() == reflect.Struct:
			for _, f := range bind.Fields(t) {
				if o.Output || !new(builder).tags(f.Tag, "").hidden { // A hidden field is written, and never read.
					visit(f.Type, where+"."+f.Name)
				}
			}
		}
	}
	visit(root, shortName(bind.Pointee(root)))
	return found
}

func isProtoMessage(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && bind.HasMethods(t) && reflect.New(t).MethodByName("ProtoReflect").IsValid()
}

// needsProtoJSON reports whether t is a well-known protobuf type, or a message with an
// enum, a oneof or an unexported field. Other messages work as the plain structs that they are.
func needsProtoJSON(t reflect.Type) bool {
	if !isProtoMessage(t) {
		return false
	}
	for f := range t.Fields() {
		tag := f.Tag.Get("protobuf") + f.Tag.Get("protobuf_val")
		if f.Tag.Get("protobuf_oneof") != "" || strings.Contains(tag, ",enum=") || tag != "" && !f.IsExported() {
			return true
		}
	}
	isWellKnown := strings.HasPrefix(t.PkgPath(), "google.golang.org/protobuf/types/known/")
	return isWellKnown && len(bind.Fields(t)) > 0 // Empty is {} either way.
}

func protoAdvice(t reflect.Type) string {
	if isProtoMessage(t) {
		return ", or use prototool.New for this protobuf message"
	}
	return ""
}
