package mcpbridge

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// Before 2026-07-28, structured content and the roots of schemas must be
// objects, and so must the schemas of properties. Some clients refuse a whole
// listing for one that is not. All clients get the same forms.

// shape says how an output becomes structured content.
type shape int

const (
	// asIs is for an output that is always an object.
	asIs shape = iota
	// wrapped puts every output under "result".
	wrapped
	// mixed wraps the outputs that are not objects.
	mixed
)

func (s shape) apply(output json.RawMessage) json.RawMessage {
	if s == asIs || s == mixed && bytes.HasPrefix(output, []byte("{")) {
		return output
	}
	return tree.Object{{Name: "result", Value: output}}.JSON()
}

// inputSchema says at the root that arguments are an object, as they always are.
func inputSchema(schema []byte) json.RawMessage {
	root, _ := tree.Parse(new(rewriter).rewrite(schema)) // It is an object once rewritten.
	return root.Set("type", []byte(`"object"`)).JSON()
}

func outputSchema(schema []byte) (json.RawMessage, shape) {
	var r rewriter
	root, _ := tree.Parse(r.rewrite(schema)) // Likewise.
	switch {
	case len(root) == 0, r.unportable:
		return nil, mixed
	case tree.Unquote(root.Get("type")) == "object":
		return root.JSON(), asIs
	}
	var wrapper tree.Object
	if dialect := root.Get("$schema"); dialect != nil {
		wrapper = wrapper.Set("$schema", dialect)
	}
	root, wrapper = root.Delete("$schema"), wrapper.Set("type", []byte(`"object"`))
	if string(root.Get("type")) == `["object","null"]` { // A pointer to a struct, which is seldom nil.
		const null = `{"properties":{"result":{"type":"null"}},"required":["result"],"additionalProperties":false}`
		return wrapper.Set("anyOf", fmt.Appendf(nil, "[%s,%s]", tree.Rebase(root.JSON(), "#/anyOf/0"), null)).JSON(), mixed
	}
	inner := tree.Rebase(root.JSON(), "#/properties/result")
	return wrapper.
		Set("properties", wrapped.apply(inner)).
		Set("required", []byte(`["result"]`)).JSON(), wrapped
}

// takesBoolean reports whether every client takes a boolean schema in the keyword.
func takesBoolean(keyword string) bool {
	return strings.HasPrefix(keyword, "additional") || strings.HasPrefix(keyword, "unevaluated")
}

// rewriter walks a schema, and notes whether any part of it is unportable.
type rewriter struct{ unportable bool }

// rewrite spells out boolean schemas as objects, in a schema or a list of them.
func (r *rewriter) rewrite(schema []byte) []byte {
	switch schema = bytes.TrimSpace(schema); {
	case string(schema) == "true":
		return []byte(`{}`)
	case string(schema) == "false":
		return []byte(`{"not":{}}`)
	case bytes.HasPrefix(schema, []byte("[")):
		items, _ := tree.Items(schema) // The schema has been compiled, so it is JSON.
		for i, item := range items {
			items[i] = r.rewrite(item)
		}
		return tree.List(items...)
	}
	members, err := tree.Parse(schema)
	if err != nil {
		return schema // A property's name, in "dependencies".
	}
	r.unportable = r.unportable || !portable(members)
	for i, m := range members {
		switch holds := tree.HeldBy(m.Name); {
		case holds.ByName():
			members[i].Value = tree.EditMembers(m.Value, r.rewrite)
		case holds == tree.Several, holds == tree.One && (!takesBoolean(m.Name) || bytes.HasPrefix(m.Value, []byte("{"))):
			members[i].Value = r.rewrite(m.Value)
		}
	}
	return members.JSON()
}
