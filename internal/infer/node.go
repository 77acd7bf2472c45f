package infer

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/internal/ordered"
)

const defsPrefix = "#/$defs/"

func typed(name string) ordered.Object {
	return append(make(ordered.Object, 0, 4), ordered.Member{Name: "type", Value: ordered.Quote(name)})
}

func reference(def string) ordered.Object {
	return ordered.Object{{Name: "$ref", Value: ordered.Quote(defsPrefix + def)}}
}

// typesOf returns the types that s names, which are none if it admits any.
func typesOf(s ordered.Object) (names []string) {
	text := s.Get("type")
	values, many := ordered.Items(text)
	if !many && text != nil {
		return []string{ordered.Unquote(text)}
	}
	for _, value := range values {
		names = append(names, ordered.Unquote(value))
	}
	return names
}

// nullable makes s admit null.
func nullable(s ordered.Object) ordered.Object {
	if slices.ContainsFunc(s, func(m ordered.Member) bool { return constrainsNull(m.Name) }) {
		var inner, notes ordered.Object
		for _, m := range s {
			if isAnnotation(m.Name) {
				notes = append(notes, m)
			} else {
				inner = append(inner, m)
			}
		}
		return append(ordered.Object{{Name: "anyOf", Value: ordered.List(inner.JSON(), typed("null").JSON())}}, notes...)
	}
	s = include(s, "type", ordered.Quote("null"))
	return include(s, "enum", []byte("null"))
}

// include adds a value to the alternatives of a keyword, if s has the keyword.
func include(s ordered.Object, keyword string, value []byte) ordered.Object {
	text := s.Get(keyword)
	values, many := ordered.Items(text)
	if !many {
		values = [][]byte{text}
	}
	if text == nil || contains(values, value) {
		return s
	}
	return s.Set(keyword, ordered.List(append(values, value)...))
}

func contains(values [][]byte, value []byte) bool {
	return slices.ContainsFunc(values, func(v []byte) bool { return bytes.Equal(v, value) })
}

// constrain adds a keyword to s. One that s has already goes on applying.
func constrain(s ordered.Object, keyword string, value []byte) ordered.Object {
	if old := s.Get(keyword); old == nil || bytes.Equal(old, value) {
		return s.Set(keyword, value)
	}
	all, _ := ordered.Items(s.Get("allOf"))
	return s.Set("allOf", ordered.List(append(all, ordered.Object{{Name: keyword, Value: value}}.JSON())...))
}

func constrainsNull(keyword string) bool {
	switch keyword {
	case "$ref", "$dynamicRef", "const", "allOf", "anyOf", "oneOf", "not", "if":
		return true
	}
	return false
}

func isAnnotation(keyword string) bool {
	switch keyword {
	case "title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly":
		return true
	}
	return false
}

func typeOfValue(text []byte) string {
	switch jsontext.Value(text).Kind() {
	case '"':
		return "string"
	case '{':
		return "object"
	case '[':
		return "array"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	if bytes.ContainsAny(text, ".eE") {
		return "number"
	}
	return "integer"
}
