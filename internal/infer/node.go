package infer

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/internal/ordered"
)

const defsPrefix = "#/$defs/"

func typed(name string) ordered.Object {
	return append(make(ordered.Object, 0, 4), ordered.Member{Name: "type", Value: quote(name)})
}

func reference(def string) ordered.Object {
	return ordered.Object{{Name: "$ref", Value: quote(defsPrefix + def)}}
}

func quote(s string) []byte {
	text, _ := jsontext.AppendQuote(make([]byte, 0, len(s)+2), s) // Invalid UTF-8 is replaced.
	return text
}

// unquote returns "" for anything but a JSON string.
func unquote(text []byte) string {
	s, _ := jsontext.AppendUnquote(nil, text)
	return string(s)
}

func list(values ...[]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(values, []byte(",")), []byte("]"))
}

// items returns the items of a JSON array. It is not ok for other text.
func items(text []byte) (values [][]byte, ok bool) {
	var raw []json.RawMessage
	if jsontext.Value(text).Kind() != '[' || json.Unmarshal(text, &raw) != nil {
		return nil, false
	}
	for _, value := range raw {
		values = append(values, value)
	}
	return values, true
}

// typesOf returns the types that s names, which are none if it admits any.
func typesOf(s ordered.Object) (names []string) {
	text := s.Get("type")
	values, many := items(text)
	if !many && text != nil {
		return []string{unquote(text)}
	}
	for _, value := range values {
		names = append(names, unquote(value))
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
		return append(ordered.Object{{Name: "anyOf", Value: list(inner.JSON(), typed("null").JSON())}}, notes...)
	}
	s = include(s, "type", quote("null"))
	return include(s, "enum", []byte("null"))
}

// include adds a value to the alternatives of a keyword, if s has the keyword.
func include(s ordered.Object, keyword string, value []byte) ordered.Object {
	text := s.Get(keyword)
	values, many := items(text)
	if !many {
		values = [][]byte{text}
	}
	if text == nil || contains(values, value) {
		return s
	}
	return s.Set(keyword, list(append(values, value)...))
}

func contains(values [][]byte, value []byte) bool {
	return slices.ContainsFunc(values, func(v []byte) bool { return bytes.Equal(v, value) })
}

// constrain adds a keyword to s. One that s has already goes on applying.
func constrain(s ordered.Object, keyword string, value []byte) ordered.Object {
	if old := s.Get(keyword); old == nil || bytes.Equal(old, value) {
		return s.Set(keyword, value)
	}
	all, _ := items(s.Get("allOf"))
	return s.Set("allOf", list(append(all, ordered.Object{{Name: keyword, Value: value}}.JSON())...))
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
