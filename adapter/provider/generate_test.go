package provider_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

type object = map[string]any

func parse(text []byte) (v any) {
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	if err := dec.Decode(&v); err != nil {
		panic(err)
	}
	return v
}

// generator draws schemas, and values that are likely to be valid under them.
type generator struct{ *rand.Rand }

func pick[T any](g generator, options ...T) T { return options[g.IntN(len(options))] }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// root draws an input schema. Its properties are named like keywords.
func (g generator) root() object {
	s := g.object(2)
	switch g.IntN(8) {
	case 0:
		s = object{pick(g, "anyOf", "oneOf", "allOf"): []any{g.object(1), g.object(1)}}
	case 1:
		s[pick(g, "anyOf", "oneOf", "allOf")] = []any{g.object(1), object{"required": []any{"type"}}}
	case 2:
		s = object{"$ref": "#/$defs/tree"}
	}
	tree := g.object(1)
	tree["properties"].(object)["children"] = object{"type": "array", "items": object{"$ref": "#/$defs/tree"}}
	s["$defs"] = object{"tree": tree, "leaf": g.schema(0)}
	return s
}

func (g generator) object(depth int) object {
	properties, required := object{}, []any{}
	for range 1 + g.IntN(3) {
		name := pick(g, "pattern", "type", "properties", "required", "minimum", "oneOf", "description", "items")
		if properties[name] == nil && g.oneIn(2) {
			required = append(required, name)
		}
		properties[name] = g.schema(depth)
	}
	s := object{"type": "object", "properties": properties, "required": required}
	if !g.oneIn(3) {
		s[pick(g, "additionalProperties", "additionalProperties", "unevaluatedProperties")] = false
	}
	if g.oneIn(8) {
		maps.Copy(s, parse([]byte(pick(g,
			`{"dependentRequired":{"type":["pattern"]}}`, `{"not":{"required":["type","items"]}}`, `{"minProperties":1}`,
			`{"if":{"required":["type"]},"then":{"required":["pattern"]}}`, `{"patternProperties":{"^x":{"type":"string"}}}`,
		))).(object))
	}
	return s
}

func (g generator) schema(depth int) any {
	if depth == 0 || g.oneIn(2) {
		if g.oneIn(12) {
			return parse([]byte(pick(g, `true`, `false`, `{}`, `{"type":"array"}`, `{"type":"object"}`, `{"enum":[[1],{"a":1},true]}`, `{"not":{"type":"string"}}`)))
		}
		return parse([]byte(pick(g,
			`{"type":"string"}`, `{"type":"string","minLength":1,"maxLength":9,"description":"Text."}`, `{"type":"string","pattern":"^[a-z]+$"}`,
			`{"type":"string","format":"uuid"}`, `{"type":"integer"}`, `{"type":"integer","minimum":1}`, `{"type":"number","exclusiveMaximum":1e20}`,
			`{"type":"boolean"}`, `{"type":["string","integer"]}`, `{"type":["string","null"]}`, `{"enum":["abc","b",7]}`, `{"const":"abc"}`, `{"const":true}`,
			`{"type":["string","null"],"enum":["abc"]}`,
		)))
	}
	switch g.IntN(10) {
	case 0, 1:
		return object{"type": "array", "items": g.schema(depth - 1), pick(g, "maxItems", "minItems"): 2}
	case 2:
		return object{pick(g, "anyOf", "oneOf"): []any{g.schema(depth - 1), g.schema(depth - 1)}}
	case 3:
		return object{"type": "object", pick(g, "anyOf", "oneOf", "allOf"): []any{g.object(depth - 1), g.object(depth - 1)}}
	case 4:
		return object{"$ref": pick(g, "#/$defs/leaf", "#/$defs/tree"), "description": "Shared."}
	case 5:
		return object{"$ref": pick(g, "#/$defs/leaf", "#/$defs/tree"), pick(g, "minProperties", "minLength"): 1}
	case 6:
		return pick(g, object{"type": "object", "additionalProperties": g.schema(depth - 1)},
			object{"type": "array", "prefixItems": []any{g.schema(0)}, "items": g.schema(0)},
			object{"anyOf": []any{g.object(depth - 1), object{"type": "null"}}})
	}
	return g.object(depth - 1)
}

// value draws a value for s. With extras, objects may get undeclared properties.
func (g generator) value(root, schema any, depth int, extras bool) any {
	s, _ := schema.(object)
	if depth > 8 { // A map or a tuple of trees need not end.
		return nil
	}
	below := func(sub any) any { return g.value(root, sub, depth+1, extras) }
	if values, ok := s["enum"].([]any); ok {
		return pick(g, values...)
	}
	if value, ok := s["const"]; ok {
		return value
	}
	var parts []any
	if ref, ok := s["$ref"].(string); ok {
		parts = append(parts, follow(root, ref))
	}
	all, _ := s["allOf"].([]any)
	parts = append(parts, all...)
	for _, union := range []string{"anyOf", "oneOf"} {
		if branches, ok := s[union].([]any); ok {
			parts = append(parts, pick(g, branches...))
		}
	}
	kind := s["type"]
	if types, ok := kind.([]any); ok {
		kind = pick(g, types...)
	}
	if kind == nil && parts != nil {
		kind = "object"
	}
	switch kind {
	case "object":
		o := object{}
		properties, _ := s["properties"].(object)
		required, _ := s["required"].([]any)
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			if depth < 7 && slices.Contains(required, any(name)) || depth < 4 && g.oneIn(2) {
				o[name] = below(properties[name])
			}
		}
		if rest, isMap := s["additionalProperties"].(object); isMap || extras && g.oneIn(4) {
			o[pick(g, "x", "type", "pattern")] = below(rest)
		}
		for _, part := range parts {
			v := g.value(root, part, depth, extras)
			if more, ok := v.(object); ok {
				maps.Copy(o, more)
			} else if s["type"] == nil {
				return v
			}
		}
		return o
	case "array":
		items := []any{}
		prefix, _ := s["prefixItems"].([]any)
		for _, sub := range prefix {
			items = append(items, below(sub))
		}
		for range min(g.IntN(4), max(5-depth, 0)) {
			items = append(items, below(s["items"]))
		}
		return items
	case "string":
		if s["format"] == "uuid" {
			return "0b9f6f0e-5d0c-4c3a-9a57-3f1f0d1c2b4e"
		}
		return pick(g, "abc", "abc", "null", "12", `é"<\>`)
	case "integer":
		return json.Number(pick(g, "1", "7", "9007199254740993"))
	case "number":
		return json.Number(pick(g, "1", "2.5", "10.000000000000000000001"))
	case "boolean":
		return g.oneIn(2)
	case "null":
		return nil
	}
	return pick[any](g, "abc", json.Number("7"), nil, true, []any{"abc"}, object{"x": nil})
}

// closed makes a schema refuse the properties that no branch of it that fits
// declares. whole says that it is all that speaks of its value.
func closed(schema any, whole bool) any {
	s, _ := schema.(object)
	if s == nil {
		return schema
	}
	for keyword, value := range s {
		switch members, _ := value.(object); keyword {
		case "properties", "$defs":
			for _, sub := range members {
				closed(sub, keyword == "properties")
			}
		case "items":
			closed(value, true)
		case "allOf", "anyOf", "oneOf":
			for _, branch := range value.([]any) {
				closed(branch, false)
			}
		}
	}
	if whole {
		s["unevaluatedProperties"] = false
	}
	return s
}

func follow(root any, ref string) any {
	for _, key := range strings.Split(ref, "/")[1:] {
		root = root.(object)[key]
	}
	return root
}

// withNulls returns v as a model would write it under an OpenAI strict schema.
func withNulls(root, schema, v any) any {
	s, _ := schema.(object)
	if ref, ok := s["$ref"].(string); ok {
		return withNulls(root, follow(root, ref), v)
	}
	if branches, ok := s["anyOf"].([]any); ok {
		holders := slices.DeleteFunc(slices.Clone(branches), func(b any) bool {
			return !bytes.Contains(marshal(b), []byte(`"properties"`)) && !bytes.Contains(marshal(b), []byte(`"$ref"`))
		})
		if len(holders) == 1 { // Among several, no property may be optional.
			return withNulls(root, holders[0], v)
		}
	}
	switch v := v.(type) {
	case object:
		filled := maps.Clone(v)
		properties, _ := s["properties"].(object)
		for name, sub := range properties {
			filled[name] = withNulls(root, sub, v[name])
		}
		return filled
	case []any:
		filled := []any{}
		for _, item := range v {
			filled = append(filled, withNulls(root, s["items"], item))
		}
		return filled
	}
	return v
}
