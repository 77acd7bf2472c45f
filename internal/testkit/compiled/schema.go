// Package compiled reads a compiled schema the same way whatever its draft. The
// argument generator, the schema diff and the lint rules share it.
package compiled

import (
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolcontract/toolcontract/internal/schema"
)

// Schema is a compiled schema, with its references resolved.
type Schema = jsonschema.Schema

// Types are the names of JSON Schema's types.
var Types = []string{"string", "integer", "number", "boolean", "object", "array", "null"}

// Parse compiles a schema of any size.
func Parse(text []byte) (*Schema, error) {
	s, err := schema.Compile(text, schema.Limits{SchemaBytes: len(text)})
	if err != nil {
		return nil, err
	}
	return s.Compiled(), nil
}

// IsFalse reports whether s is the schema that refuses everything.
func IsFalse(s *Schema) bool { return s != nil && s.Bool != nil && !*s.Bool }

// Admits reports whether the keyword "type" of s lets values of a type through.
func Admits(s *Schema, name string) bool {
	if s.Types == nil {
		return !IsFalse(s)
	}
	names := s.Types.ToStrings()
	return slices.Contains(names, name) || name == "integer" && slices.Contains(names, "number")
}

// Values returns the only values that s admits, if it lists them.
func Values(s *Schema) (values []any, listed bool) {
	switch {
	case s.Const != nil && s.Enum != nil && !Contains(s.Enum.Values, *s.Const):
		return nil, true
	case s.Const != nil:
		return []any{*s.Const}, true
	case s.Enum != nil:
		return s.Enum.Values, true
	}
	return nil, false
}

// Additional returns the schema of the properties that s does not name, or nil.
func Additional(s *Schema) *Schema { return asSchema(s.AdditionalProperties) }

// Property returns the schemas that s itself gives to a property.
func Property(s *Schema, name string) (schemas []*Schema) {
	if p := s.Properties[name]; p != nil {
		schemas = append(schemas, p)
	}
	for _, pattern := range Patterns(s) {
		if pattern.MatchString(name) {
			schemas = append(schemas, s.PatternProperties[pattern])
		}
	}
	if rest := Additional(s); len(schemas) == 0 && rest != nil {
		return []*Schema{rest}
	}
	return schemas
}

// Patterns returns the keys of "patternProperties", sorted.
func Patterns(s *Schema) []jsonschema.Regexp {
	return slices.SortedFunc(maps.Keys(s.PatternProperties), func(a, b jsonschema.Regexp) int {
		return strings.Compare(a.String(), b.String())
	})
}

// Items returns the schemas of an array's first items, and that of the rest or nil.
func Items(s *Schema) (prefix []*Schema, rest *Schema) {
	switch items := s.Items.(type) {
	case []*Schema:
		return items, asSchema(s.AdditionalItems)
	case *Schema:
		return nil, items
	}
	return s.PrefixItems, s.Items2020
}

// Item returns the schema of the item at an index, or nil.
func Item(s *Schema, index int) *Schema {
	prefix, rest := Items(s)
	if index < len(prefix) {
		return prefix[index]
	}
	return rest
}

// Dependents returns what the presence of each property brings with it.
func Dependents(s *Schema) map[string]*Schema {
	dependents := map[string]*Schema{}
	add := func(name string, d *Schema) {
		if earlier := dependents[name]; earlier != nil {
			d = &Schema{AllOf: []*Schema{earlier, d}}
		}
		dependents[name] = d
	}
	for name, d := range s.Dependencies {
		if names, ok := d.([]string); ok {
			add(name, &Schema{Required: names})
		} else {
			add(name, asSchema(d))
		}
	}
	for name, names := range s.DependentRequired {
		add(name, &Schema{Required: names})
	}
	for name, d := range s.DependentSchemas {
		add(name, d)
	}
	return dependents
}

// Conjuncts returns the schemas that a value of s must also fit. A dynamic
// reference is taken at its static target.
func Conjuncts(s *Schema) []*Schema {
	all := append([]*Schema{s.Ref, s.RecursiveRef}, s.AllOf...)
	if s.DynamicRef != nil {
		all = append(all, s.DynamicRef.Ref)
	}
	return slices.DeleteFunc(all, func(s *Schema) bool { return s == nil })
}

// InPlace returns the schemas, and every one that may apply to the same value
// through them, each once. It does not follow "not" and "if".
func InPlace(schemas ...*Schema) (all []*Schema) {
	seen := map[*Schema]bool{nil: true}
	for queue := slices.Clone(schemas); len(queue) > 0; queue = queue[1:] {
		s := queue[0]
		if seen[s] {
			continue
		}
		seen[s], all = true, append(all, s)
		queue = append(queue, slices.Concat(Conjuncts(s), s.AnyOf, s.OneOf, []*Schema{s.Then, s.Else})...)
		dependents := Dependents(s)
		for _, name := range Names(dependents) {
			queue = append(queue, dependents[name])
		}
	}
	return all
}

// Names returns the keys of a map, sorted.
func Names[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func asSchema(v any) *Schema {
	switch v := v.(type) {
	case bool:
		return &Schema{Bool: &v}
	case *Schema:
		return v
	}
	return nil
}
