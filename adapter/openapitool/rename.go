package openapitool

import (
	"fmt"
	"slices"
)

// renaming turns the names that the model knows inside a value back into the service's.
// It holds nothing of the document, which a tool would otherwise keep in memory.
// nil changes nothing.
type renaming struct {
	// names maps a property's shown name to its own, where they differ.
	names map[string]string
	// inner holds the renamings of the properties, by their shown names.
	inner map[string]*renaming
	// others is that of the properties that are not declared.
	others *renaming
}

// renamings makes the renamings of one operation. An array shares that of its items.
type renamings struct {
	made     map[string]*renaming
	isNeeded bool
	fault    error
}

// newRenaming returns nil if no name differs at any depth.
func newRenaming(n *schemaNode, only selection) (*renaming, error) {
	all := renamings{made: map[string]*renaming{}}
	r := all.of([]*schemaNode{n}, only)
	if !all.isNeeded {
		return nil, nil
	}
	return r, all.fault
}

func (all *renamings) of(nodes []*schemaNode, only selection) *renaming {
	nodes = alternatives(nodes...)
	var identities []string
	for _, n := range nodes {
		identities = append(identities, n.identity)
	}
	key := fmt.Sprintf("%q %q", slices.Compact(slices.Sorted(slices.Values(identities))), only)
	if known, ok := all.made[key]; ok || len(nodes) == 0 {
		return known
	}
	if len(all.made) > maxSubschemas {
		all.isNeeded, all.fault = true, fmt.Errorf("it has more than %d schemas: choose some fields with Input", maxSubschemas)
		return nil
	}
	r := &renaming{names: map[string]string{}, inner: map[string]*renaming{}}
	all.made[key] = r

	byName, owners := map[string][]*schemaNode{}, map[string]string{}
	for _, p := range fieldsOf("readOnly", nodes...) {
		if _, isSelected := only.under(p.shown, p.name); !isSelected {
			continue
		}
		if owner, ok := owners[p.shown]; ok && owner != p.name {
			all.fault = fmt.Errorf("its fields %q and %q, in different branches, would both be named %q: leave them out with Input", owner, p.name, p.shown)
		}
		owners[p.shown] = p.name
		byName[p.shown] = append(byName[p.shown], p.schema)
		if p.shown != p.name {
			r.names[p.shown], all.isNeeded = p.name, true
		}
	}
	for shown, schemas := range byName {
		inner, _ := only.under(shown, owners[shown])
		r.inner[shown] = all.of(schemas, inner)
	}
	var others []*schemaNode
	for _, n := range nodes {
		others = append(others, n.sub("additionalProperties"))
	}
	r.others = all.of(others, nil)
	return r
}

// apply returns v with the service's names.
func (r *renaming) apply(v *value) (*value, error) {
	if r == nil || !v.is('{') && !v.is('[') {
		return v, nil
	}
	renamed := &value{kind: v.kind}
	for _, item := range v.items {
		item, err := r.apply(item)
		if err != nil {
			return nil, err
		}
		renamed.items = append(renamed.items, item)
	}
	// Under its own name, a value would have passed as undeclared, and so unchecked.
	for shown, name := range r.names {
		if v.get(name) != nil {
			return nil, fmt.Errorf("must have %q in place of %q", shown, name)
		}
	}
	for _, m := range v.members {
		inner, isDeclared := r.inner[m.name]
		if !isDeclared {
			inner = r.others
		}
		converted, err := inner.apply(m.value)
		if err != nil {
			return nil, err
		}
		if name, differs := r.names[m.name]; differs {
			m.name = name
		}
		renamed.set(m.name, converted)
	}
	return renamed, nil
}
