package toolset

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// tightenedFaults catches misspelt properties, which would leave the real ones loose.
func tightenedFaults(parent, overlay tree.Object) (faults []error) {
	declared, _ := tree.Parse(parent.Get("properties"))
	tightened, _ := tree.Parse(overlay.Get("properties"))
	for _, m := range tightened {
		old := declared.Get(m.Name)
		if old == nil && len(declared) > 0 {
			faults = append(faults, fmt.Errorf("the property %q of Tighten is not in the parent's schema", m.Name))
		}
		inner, _ := tree.Parse(old)
		patch, _ := tree.Parse(m.Value)
		faults = append(faults, tightenedFaults(inner, patch)...)
	}
	if items, err := tree.Parse(overlay.Get("items")); err == nil {
		inner, _ := tree.Parse(parent.Get("items"))
		faults = append(faults, tightenedFaults(inner, items)...)
	}
	return faults
}

// unfilledFaults catches fields that no argument reaches. A Check would see
// their zeros, and pass every call.
func unfilledFaults(in reflect.Type, subschema []byte) (faults []error) {
	keywords, err := tree.Parse(subschema)
	if in = bind.Pointee(in); bind.IsThreeState(in) {
		in = bind.Pointee(bind.Held(in))
	}
	if err != nil || bind.Read(in) != bind.ByKind {
		return nil
	}
	switch declared, _ := tree.Parse(keywords.Get("properties")); {
	case in.Kind() == reflect.Slice, in.Kind() == reflect.Array:
		return unfilledFaults(in.Elem(), keywords.Get("items"))
	case in.Kind() == reflect.Map:
		return unfilledFaults(in.Elem(), keywords.Get("additionalProperties"))
	case in.Kind() == reflect.Struct && len(declared) > 0:
		for _, f := range bind.Fields(in) {
			if declared.Get(f.Property) == nil {
				faults = append(faults, fmt.Errorf("its Check reads the field %s as %q, which is not in the parent's schema at that place", f.Name, f.Property))
			}
			faults = append(faults, unfilledFaults(f.Type, declared.Get(f.Property))...)
		}
	}
	return faults
}

// fixedFaults reports fixed values that the parent would refuse on every call.
func fixedFaults(parent *tool.Tool, fixed map[string]json.RawMessage) (faults []error) {
	refused := misfits(parent.Input, fixed)
	for _, name := range slices.Sorted(maps.Keys(refused)) {
		for _, v := range refused[name] {
			faults = append(faults, fmt.Errorf("its Fixed does not fit the parent's schema at %q: %s", v.Pointer, v.Message))
		}
	}
	return faults
}

// misfits returns the violations of each of some arguments that s refuses.
func misfits(s *schema.Schema, arguments map[string]json.RawMessage) map[string][]errors.Violation {
	object, _ := bind.Encode(arguments) // Each is JSON.
	limits := schema.DefaultLimits()
	limits.Violations, limits.ErrorBytes = math.MaxInt32, math.MaxInt32
	found := map[string][]errors.Violation{}
	// The other arguments are missing, so only violations at these count.
	if refusal := s.Validate(object, &limits); refusal != nil {
		for _, v := range refusal.Violations {
			for name := range arguments {
				if strings.HasPrefix(v.Pointer+"/", string(jsontext.Pointer("").AppendToken(name))+"/") {
					found[name] = append(found[name], v)
				}
			}
		}
	}
	return found
}
