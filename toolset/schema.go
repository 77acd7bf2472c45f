package toolset

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/internal/codec"
	"github.com/toolcontract/toolcontract/internal/engine"
	"github.com/toolcontract/toolcontract/internal/ordered"
	"github.com/toolcontract/toolcontract/internal/schema"
)

// narrowSchema returns the parent's schema, tightened and without the fixed properties.
func narrowSchema(parent []byte, fixed map[string]json.RawMessage, tighten json.RawMessage) ([]byte, error) {
	root, err := ordered.Parse(parent)
	if err != nil {
		return nil, err
	}
	var faults []error
	if tighten != nil {
		if overlay, err := ordered.Parse(tighten); err != nil {
			faults = append(faults, fmt.Errorf("its Tighten must be a JSON object: %w", err))
		} else {
			faults = tightenedFaults(root, overlay)
			root = merge(root, overlay)
		}
	}
	properties, _ := ordered.Parse(root.Get("properties")) // If there are none, no name is found below.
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

// tightenedFaults catches misspelt properties, which would leave the real ones loose.
func tightenedFaults(parent, overlay ordered.Object) (faults []error) {
	declared, _ := ordered.Parse(parent.Get("properties"))
	tightened, _ := ordered.Parse(overlay.Get("properties"))
	for _, m := range tightened {
		old := declared.Get(m.Name)
		if old == nil && len(declared) > 0 {
			faults = append(faults, fmt.Errorf("the property %q of Tighten is not in the parent's schema", m.Name))
		}
		inner, _ := ordered.Parse(old)
		patch, _ := ordered.Parse(m.Value)
		faults = append(faults, tightenedFaults(inner, patch)...)
	}
	if items, err := ordered.Parse(overlay.Get("items")); err == nil {
		inner, _ := ordered.Parse(parent.Get("items"))
		faults = append(faults, tightenedFaults(inner, items)...)
	}
	return faults
}

func merge(base, overlay ordered.Object) ordered.Object {
	for _, m := range overlay {
		value, old := m.Value, base.Get(m.Name)
		inner, innerErr := ordered.Parse(old)
		patch, patchErr := ordered.Parse(value)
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
	text, _ := codec.Encode(names) // Strings always encode.
	return text
}

// fixedFaults reports fixed values that the parent would refuse on every call.
func fixedFaults(parent *engine.Tool, fixed map[string]json.RawMessage) (faults []error) {
	if len(fixed) == 0 {
		return nil
	}
	object, err := codec.Encode(fixed)
	if err != nil {
		return []error{err}
	}
	limits := schema.DefaultLimits()
	limits.Violations, limits.ErrorBytes = math.MaxInt32, math.MaxInt32
	// The other arguments are missing, so only violations at the fixed ones count.
	if refusal := parent.Input.Validate(object, &limits); refusal != nil {
		for _, v := range refusal.Violations {
			for name := range fixed {
				if strings.HasPrefix(v.Pointer+"/", string(jsontext.Pointer("").AppendToken(name))+"/") {
					faults = append(faults, fmt.Errorf("its Fixed does not fit the parent's schema at %q: %s", v.Pointer, v.Message))
				}
			}
		}
	}
	return faults
}
