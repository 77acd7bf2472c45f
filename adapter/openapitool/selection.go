package openapitool

import (
	"fmt"
	"slices"
	"strings"
)

// selection is a list of dotted paths. nil selects everything.
type selection []string

// under returns what is selected of a property that goes by these names, and whether anything is.
func (s selection) under(names ...string) (inner selection, isSelected bool) {
	if s == nil {
		return nil, true
	}
	for _, path := range s {
		for _, name := range names {
			if path == name {
				return nil, true
			}
			if rest, ok := strings.CutPrefix(path, name+"."); ok {
				inner = append(inner, rest)
			}
		}
	}
	return inner, inner != nil
}

// faults reports the paths that name no field. option is the field of [Operation] that s came from.
func (s selection) faults(option string, fields []property, hiddenBy string) (faults []error) {
	for _, path := range s {
		if err := checkPath("", path, fields, hiddenBy); err != nil {
			faults = append(faults, fmt.Errorf("%s has %q, which is no field%w", option, path, err))
		}
	}
	return faults
}

// checkPath returns the end of a message if the rest of a path does not lead through the fields.
func checkPath(walked, rest string, fields []property, hiddenBy string) error {
	// A name may have dots of its own, so the longest that fits is taken.
	step := ""
	var names []string
	for _, p := range fields {
		names = append(names, walked+p.shown)
		for _, name := range []string{p.name, p.shown} {
			if name == rest {
				return nil
			}
			if strings.HasPrefix(rest, name+".") && len(name) > len(step) {
				step = name
			}
		}
	}
	if step == "" {
		misspelt, _, _ := strings.Cut(rest, ".")
		return fmt.Errorf("%s", nearest(walked+misspelt, slices.Compact(slices.Sorted(slices.Values(names)))))
	}
	var inner []*schemaNode
	for _, p := range fields {
		if p.name == step || p.shown == step {
			inner = append(inner, p.schema)
		}
	}
	return checkPath(walked+step+".", rest[len(step)+1:], fieldsOf(hiddenBy, inner...), hiddenBy)
}

// keep returns the selected parts of v. A path looks through arrays.
func (s selection) keep(v *value) *value {
	if s == nil || !v.is('{') && !v.is('[') {
		return v
	}
	kept := &value{kind: v.kind}
	for _, item := range v.items {
		kept.items = append(kept.items, s.keep(item))
	}
	for _, m := range v.members {
		if inner, isSelected := s.under(m.name, safeName(m.name)); isSelected {
			kept.set(m.name, inner.keep(m.value))
		}
	}
	return kept
}
