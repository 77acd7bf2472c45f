package mcpbridge

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// This file makes other servers' schemas say what those servers mean.

// mendInput reads "nullable" as OpenAPI does, and drops "default":null. Servers
// write that for any optional property, and a null that is sent may clear a field.
func mendInput(s tree.Object, at tree.Place) tree.Object {
	if string(s.Get("default")) == "null" {
		s = s.Delete("default")
	}
	return schema.AdmitNull(s, at)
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
	return schema.AdmitNull(s, at)
}

// showClosed writes "additionalProperties":false wherever that plainly says what
// [schema.Schema.Closed] enforces, so that a model can see it.
func showClosed(text []byte, isRoot bool) []byte {
	s, err := tree.Parse(text)
	if err != nil || s.Has("allOf", "anyOf", "oneOf", "if", "dependentSchemas", "dependencies", "patternProperties", "unevaluatedProperties") {
		return text
	}
	inner := func(text []byte) []byte { return showClosed(text, false) }
	properties, _ := tree.Parse(s.Get("properties")) // It may have none.
	if properties != nil {
		s = s.Set("properties", tree.EditMembers(s.Get("properties"), inner))
	}
	if s.Has("items") {
		s = s.Set("items", inner(s.Get("items")))
	}
	required, _ := tree.Items(s.Get("required"))
	requiresOthers := slices.ContainsFunc(required, func(name []byte) bool { return !properties.Has(tree.Unquote(name)) })
	if (isRoot || properties != nil) && !requiresOthers && !s.Has("additionalProperties") {
		s = s.Set("additionalProperties", []byte("false"))
	}
	return s.JSON()
}

// hasReferences reports whether a part of the schema may also apply somewhere else.
func hasReferences(text []byte) (found bool) {
	tree.Edit(text, func(s tree.Object, _ tree.Place) tree.Object {
		found = found || s.Has("$ref", "$dynamicRef", "$recursiveRef")
		return s
	})
	return found
}

// newImported makes the contract with a mended input schema, whose objects may be closed.
func newImported(spec contract.Spec[json.RawMessage, json.RawMessage], closed bool) (*contract.Tool, error) {
	given, limits := spec.InputSchema, schema.Limits{SchemaBytes: spec.MaxSchemaBytes}
	if given == nil {
		return contract.New(spec)
	}
	if _, err := schema.Compile(given, limits); err != nil { // This bounds the size and depth of what is edited.
		return contract.New(spec) // It reports the fault.
	}
	spec.InputSchema = tree.Edit(given, mendInput)
	if closed && !hasReferences(spec.InputSchema) {
		spec.InputSchema = showClosed(spec.InputSchema, true)
	}
	made, err := contract.New(spec)
	if err == nil && closed {
		t := (*tool.Handle)(made).Open()
		t.Input = t.Input.Closed()
	}
	return made, err
}
