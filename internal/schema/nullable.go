package schema

import (
	"bytes"
	"slices"

	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// SharedWithNullable is [Shared], but first rewrites OpenAPI 3.0's "nullable":true as JSON Schema.
// A schema that does not use the keyword keeps its text.
func SharedWithNullable(text []byte, l Limits) (*Schema, error) {
	s, err := Shared(text, l) // This bounds the size and depth of what is edited.
	if err != nil || !bytes.Contains(s.text, []byte(`"nullable"`)) {
		return s, err
	}
	found := false
	edited := tree.Edit(s.text, func(o tree.Object, at tree.Place) tree.Object {
		found = found || isNullable(o, at)
		return AdmitNull(o, at)
	})
	if !found {
		return s, nil
	}
	return Shared(edited, l)
}

func isNullable(s tree.Object, at tree.Place) bool {
	return string(s.Get("nullable")) == "true" && at.Parent != nil
}

// AdmitNull is an edit for [tree.Edit]. It makes a subschema with "nullable":true admit null.
func AdmitNull(s tree.Object, at tree.Place) tree.Object {
	if !isNullable(s, at) {
		return s
	}
	s = s.Delete("nullable")
	for _, list := range [][2]string{{"type", `"null"`}, {"enum", "null"}} {
		value, null := s.Get(list[0]), []byte(list[1])
		items, isList := tree.Items(value)
		if !isList {
			items = [][]byte{value}
		}
		if value != nil && !slices.ContainsFunc(items, func(item []byte) bool { return bytes.Equal(item, null) }) {
			s = s.Set(list[0], tree.List(append(items, null)...))
		}
	}
	var others tree.Object // The keywords that could still refuse null.
	for _, name := range []string{"$ref", "const", "allOf", "anyOf", "oneOf", "not"} {
		if value := s.Get(name); value != nil {
			s, others = s.Delete(name), others.Set(name, value)
		}
	}
	if others != nil {
		s = s.Set("anyOf", tree.List(others.JSON(), []byte(`{"type":"null"}`)))
	}
	return s
}
