package mcpbridge

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// This file makes other servers' schemas say what those servers mean.

// mendInput reads "nullable" as OpenAPI does, and drops "default":null. Servers
// write that for any optional property, and a null that is sent may clear a field.
func mendInput(s tree.Object, at tree.Place) tree.Object {
	if string(s.Get("default")) == "null" {
		s = s.Delete("default")
	}
	return admitNull(s, at)
}

// mendOutput also drops formats. The call has happened by then, and servers
// often write, say, a date-time with no offset.
func mendOutput(s tree.Object, at tree.Place) tree.Object {
	if branches := s.Get("oneOf"); bytes.Contains(branches, []byte(`"format"`)) && !s.Has("anyOf") {
		s = s.Delete("oneOf").Set("anyOf", branches) // The format may be all that told them apart.
	}
	if !slices.Contains(at.Under, "not") && !slices.Contains(at.Under, "if") {
		s = s.Delete("format")
	}
	return admitNull(s, at)
}

func admitNull(s tree.Object, at tree.Place) tree.Object {
	if string(s.Get("nullable")) != "true" || at.Parent == nil {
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

// closeObjects closes each object that declares all its properties in one place.
func closeObjects(schema []byte) []byte {
	extendsDefinitions := bytes.Contains(schema, []byte(`"allOf"`))
	return tree.Edit(schema, func(s tree.Object, at tree.Place) tree.Object {
		for i, keyword := range at.Under {
			switch keyword {
			case "properties", "patternProperties", "additionalProperties", "items", "prefixItems":
			case "$defs", "definitions":
				if extendsDefinitions {
					return s
				}
			case "anyOf", "oneOf":
				if i == len(at.Under)-1 && at.Parent.Has("properties") {
					return s
				}
			default: // A condition, or one part of an object.
				return s
			}
		}
		if s.Has("properties") && !s.Has("additionalProperties", "unevaluatedProperties", "$ref", "allOf", "anyOf", "oneOf", "if", "dependentSchemas", "dependencies") {
			return s.Set("additionalProperties", []byte("false"))
		}
		return s
	})
}

// newImported makes the contract with a mended input schema.
func newImported(spec contract.Spec[json.RawMessage, json.RawMessage], closed bool) (*contract.Tool, error) {
	given, limits := spec.InputSchema, schema.Limits{SchemaBytes: spec.MaxSchemaBytes}
	if given == nil {
		return contract.New(spec)
	}
	if _, err := schema.Compile(given, limits); err != nil { // This bounds the size and depth of what is edited.
		return contract.New(spec) // It reports the fault.
	}
	spec.InputSchema = tree.Edit(given, mendInput)
	if closed {
		spec.InputSchema = closeObjects(spec.InputSchema)
	}
	return contract.New(spec)
}
