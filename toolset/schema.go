package toolset

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// narrowSchema returns the parent's schema, tightened and without the fixed properties.
func narrowSchema(parent []byte, fixed map[string]json.RawMessage, tighten json.RawMessage) ([]byte, error) {
	root, err := tree.Parse(parent)
	if err != nil {
		return nil, err
	}
	var faults []error
	if tighten != nil {
		if overlay, err := tree.Parse(tighten); err != nil {
			faults = append(faults, fmt.Errorf("its Tighten must be a JSON object: %w", err))
		} else {
			faults = tightenedFaults(root, overlay)
			root = merge(root, overlay)
		}
	}
	properties, _ := tree.Parse(root.Get("properties")) // If there are none, no name is found below.
	for _, name := range slices.Sorted(maps.Keys(fixed)) {
		if properties.Get(name) == nil {
			faults = append(faults, fmt.Errorf("its Fixed names %q, which is not among the top-level properties of the parent's schema", name))
		}
		properties = properties.Delete(name)
	}
	if len(fixed) > 0 {
		root = root.Set("properties", properties.JSON())
		if required, ok := names(root.Get("required")); ok {
			root = root.Set("required", list(slices.DeleteFunc(required, func(name string) bool { return fixed[name] != nil })))
		}
	}
	return root.JSON(), errors.Join(faults...)
}

func merge(base, overlay tree.Object) tree.Object {
	for _, m := range overlay {
		value, old := m.Value, base.Get(m.Name)
		inner, innerErr := tree.Parse(old)
		patch, patchErr := tree.Parse(value)
		oldNames, wasList := names(old)
		newNames, isList := names(value)
		switch {
		case innerErr == nil && patchErr == nil:
			value = merge(inner, patch).JSON()
		case m.Name == "required" && wasList && isList:
			value = list(append(oldNames, slices.DeleteFunc(newNames, func(name string) bool { return slices.Contains(oldNames, name) })...))
		}
		base = base.Set(m.Name, value)
	}
	return base
}

func names(value []byte) (list []string, ok bool) {
	err := json.Unmarshal(value, &list)
	return list, err == nil
}

func list(names []string) []byte {
	text, _ := bind.Encode(names) // Strings always encode.
	return text
}

// compileNarrowed requires each argument whose default the narrowing has ruled
// out, since a call that left it out would be refused.
func compileNarrowed(text []byte, parent *tool.Tool) (*schema.Schema, error) {
	limits := schema.Limits{SchemaBytes: parent.MaxSchemaBytes}
	compiled, err := schema.Compile(text, limits)
	if err != nil {
		return nil, err
	}
	root, _ := tree.Parse(text) // It was made from an object.
	properties, _ := tree.Parse(root.Get("properties"))
	defaults := map[string]json.RawMessage{}
	for _, p := range properties {
		if keywords, _ := tree.Parse(p.Value); keywords.Get("default") != nil {
			defaults[p.Name] = keywords.Get("default")
		}
	}
	ruledOut, neverFilled := misfits(compiled, defaults), misfits(parent.Input, defaults)
	maps.DeleteFunc(ruledOut, func(name string, _ []errors.Violation) bool { return neverFilled[name] != nil })
	if len(ruledOut) == 0 {
		return compiled, nil
	}
	for name := range ruledOut {
		keywords, _ := tree.Parse(properties.Get(name))
		properties = properties.Set(name, keywords.Delete("default").JSON())
	}
	required := tree.Object{{Name: "required", Value: list(slices.Sorted(maps.Keys(ruledOut)))}}
	return schema.Compile(merge(root.Set("properties", properties.JSON()), required).JSON(), limits)
}
