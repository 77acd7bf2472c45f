package infer

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

const defsPrefix = "#/$defs/"

func typed(name string) tree.Object {
	return append(make(tree.Object, 0, 4), tree.Member{Name: "type", Value: tree.Quote(name)})
}

func reference(def string) tree.Object {
	return tree.Object{{Name: "$ref", Value: tree.Quote(defsPrefix + def)}}
}

// typesOf returns the types that s names, which are none if it admits any.
func typesOf(s tree.Object) (names []string) {
	text := s.Get("type")
	values, many := tree.Items(text)
	if !many && text != nil {
		return []string{tree.Unquote(text)}
	}
	for _, value := range values {
		names = append(names, tree.Unquote(value))
	}
	return names
}

// nullable makes s admit null.
func nullable(s tree.Object) tree.Object {
	if slices.ContainsFunc(s, func(m tree.Member) bool { return constrainsNull(m.Name) }) {
		var inner, notes tree.Object
		for _, m := range s {
			if isAnnotation(m.Name) {
				notes = append(notes, m)
			} else {
				inner = append(inner, m)
			}
		}
		return append(tree.Object{{Name: "anyOf", Value: tree.List(inner.JSON(), typed("null").JSON())}}, notes...)
	}
	s = include(s, "type", tree.Quote("null"))
	return include(s, "enum", []byte("null"))
}

// include adds a value to the alternatives of a keyword, if s has the keyword.
func include(s tree.Object, keyword string, value []byte) tree.Object {
	text := s.Get(keyword)
	values, many := tree.Items(text)
	if !many {
		values = [][]byte{text}
	}
	if text == nil || contains(values, value) {
		return s
	}
	return s.Set(keyword, tree.List(append(values, value)...))
}

func contains(values [][]byte, value []byte) bool {
	return slices.ContainsFunc(values, func(v []byte) bool { return bytes.Equal(v, value) })
}

// constrain adds a keyword to s. One that s has already goes on applying.
func constrain(s tree.Object, keyword string, value []byte) tree.Object {
	if old := s.Get(keyword); old == nil || bytes.Equal(old, value) {
		return s.Set(keyword, value)
	}
	return requireAlso(s, tree.Object{{Name: keyword, Value: value}})
}

// requireAlso adds a subschema to the allOf of s.
func requireAlso(s, other tree.Object) tree.Object {
	all, _ := tree.Items(s.Get("allOf"))
	return s.Set("allOf", tree.List(append(all, other.JSON())...))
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
