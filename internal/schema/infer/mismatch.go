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

// Mismatch is one such place.
type Mismatch struct {
	Text string
	// Misnamed says that a property and a field differ only in spelling, so the field would stay zero.
	Misnamed bool
}

// Misfits holds an input schema that was given, whole or in part, against the type that is decoded from it.
func Misfits(s *jsonschema.Schema, t reflect.Type) []Mismatch {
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
	found []Mismatch
}

func (f *fitting) report(misnamed bool, where, format string, args ...any) {
	if m := (Mismatch{where + ": " + fmt.Sprintf(format, args...), misnamed}); !slices.Contains(f.found, m) {
		f.found = append(f.found, m)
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
	declared := map[string]bool{}
	for _, part := range parts {
		for name := range part.Properties {
			declared[name] = true
		}
	}
	if s.Types != nil && !slices.ContainsFunc(s.Types.ToStrings(), func(name string) bool { return takes(t, name) }) {
		f.report(false, where, "its schema says %s, and %s cannot be decoded from that: give the type an UnmarshalJSON, or use another",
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

func (f *fitting) fitFields(s *jsonschema.Schema, declared map[string]bool, t reflect.Type, where string) {
	exact, alike := map[string]*bind.Field{}, map[string]*bind.Field{}
	for _, field := range bind.Fields(t) {
		if exact[field.Property] = &field; !declared[field.Property] {
			alike[fold(field.Property)] = &field
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if field := exact[name]; field != nil && !field.Quoted() {
			f.fit(s.Properties[name], field.Type, where+"."+field.Name)
		} else if like := alike[fold(name)]; field == nil && like != nil {
			f.report(true, where+"."+like.Name, "the schema has the property %q and the field is read from %q, so it would stay zero: make the names equal%s",
				name, like.Property, protoAdvice(t))
		}
	}
	for _, name := range s.Required {
		if exact[name] == nil && (alike[fold(name)] == nil || s.Properties[name] == nil) {
			f.report(false, where, "the schema requires the property %q, and %s has no field for it, so its value is dropped", name, t)
		}
	}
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
func Pitfalls(root reflect.Type, o Options) (found []string) {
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
		case t == reflect.TypeFor[error]():
			found = append(found, where+": an error has no form in JSON, and is mostly written as {}: return it, or use a string")
		case t == reflect.TypeFor[url.URL]():
			found = append(found, where+`: a url.URL is an object of its parts in JSON: use a string with format:"uri"`)
		case protoAdvice(t) != "":
			found = append(found, fmt.Sprintf("%s: %s is a protobuf message, whose enums, oneofs and names need protojson: use prototool.New", where, t))
		case t.Kind() == reflect.Slice || t.Kind() == reflect.Array || t.Kind() == reflect.Map:
			visit(t.Elem(), where)
		case t.Kind() == reflect.Struct:
			for _, f := range bind.Fields(t) {
				for _, name := range validatorTags {
					if !o.Output && !o.ValidatorTags && slices.ContainsFunc(validatorRules(f.Tag, name), func(rule string) bool { return !isOmit(rule) }) {
						found = append(found, fmt.Sprintf("%s.%s: its tag %s is not read: set ValidatorTags", where, f.Name, name))
					}
				}
				visit(f.Type, where+"."+f.Name)
			}
		}
	}
	visit(root, shortName(bind.Pointee(root)))
	return found
}

func protoAdvice(t reflect.Type) string {
	if t.Kind() == reflect.Struct && bind.HasMethods(t) && reflect.New(t).MethodByName("ProtoReflect").IsValid() {
		return ", or use prototool.New for this protobuf message"
	}
	return ""
}
