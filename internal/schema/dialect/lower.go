package dialect

import (
	"fmt"
	"slices"
)

// position is what is known of the place of a schema.
type position struct {
	// defined says that it is under $defs.
	defined bool
	// unsure says that which schema applies to a value here depends on a union
	// or a condition, which a null in place of an absent property could sway.
	unsure bool
}

// lower returns n in the dialect, with what had to move in its description.
func (p *projector) lower(n *node, at position) *node {
	if p.Takes == nil {
		n = n.clone()
	} else {
		n = p.flatten(n, false)
	}
	p.lowerInPlace(n, at)
	if note := p.note(n); note != "" {
		n.set(keyword{name: "description", raw: quote(nil, paragraphs(n.text("description"), note))})
	}
	n.moved = nil
	if k := n.get("$ref"); p.Takes != nil && k != nil && len(n.keywords) > 1 { // Nothing may stand beside it.
		*k = keyword{name: "anyOf", owner: n, subs: []*node{n.beside(*k)}}
	}
	return n
}

// lowerInPlace leaves the keywords that n loses in n.moved.
func (p *projector) lowerInPlace(n *node, at position) {
	n.moveIf(func(k keyword) bool { return isReference(k.name) && (k.target == nil || !p.takesDefinitions()) })
	if !p.exact {
		n.move("dependencies", "unevaluatedItems", "unevaluatedProperties", "maxContains", "if", "then", "else")
		n.moveIf(func(k keyword) bool { return k.name == "not" && len(k.subs[0].keywords) > 0 })
	}
	if k := n.get("oneOf"); k != nil && (!p.exact || p.Takes != nil) && !n.has("anyOf") {
		p.lose(string(k.owner.pointer().AppendToken("oneOf")), "oneOf sent as anyOf")
		k.name = "anyOf"
	} else if !p.exact {
		n.move("oneOf")
	}
	if p.Takes != nil {
		p.restrict(n)
	}
	if p.Strict {
		p.tighten(n)
	}
	if n.hasType("array") && !n.has("items") {
		items := n.beside()
		if rest := n.sub("unevaluatedItems"); rest != nil && !n.has("allOf", "anyOf", "oneOf", "if", "$ref", "contains") {
			items = rest
		}
		n.set(keyword{name: "items", subs: []*node{items}})
	}
	if n.hasType("object") && !n.has("properties") {
		n.set(keyword{name: "properties"})
	}
	at.unsure = at.unsure || slices.ContainsFunc(n.moved, isConditional)
	if k := n.get("$ref"); k != nil {
		p.define(k.target)
		p.unsureReference = p.unsureReference || at.unsure
	}
	p.checkNames(n)

	optional := p.optional(n, at)
	for i := range n.keywords {
		k := &n.keywords[i]
		if k.subs == nil || k.name == "additionalProperties" && k.subs[0].isFalse() {
			continue
		}
		below := at
		below.unsure = at.unsure || k.name == "anyOf" && isAmbiguous(k.subs)
		k.subs = slices.Clone(k.subs)
		for j, sub := range k.subs {
			k.subs[j] = p.lower(sub, below)
			if k.name == "properties" && optional[k.names[j]] {
				k.subs[j] = nullable(k.subs[j])
			}
		}
	}
	if p.AllRequired && n.hasType("object") {
		n.set(listing("required", n.get("properties").names))
	}
}

// define has the target of a reference written under $defs.
func (p *projector) define(target *node) {
	if _, known := p.defined[target]; !known {
		p.defined[target] = nil
		p.targets = append(p.targets, target)
	}
}

func (p *projector) checkNames(n *node) {
	k := n.get("properties")
	if k == nil || p.PropertyName == nil {
		return
	}
	for i, name := range k.names {
		if !p.PropertyName.MatchString(name) {
			p.fail(fmt.Errorf("the name of the property %q, at %q, must match %s", name, k.subs[i].pointer(), p.PropertyName))
		}
	}
}

// restrict moves the keywords that the dialect does not take.
func (p *projector) restrict(n *node) {
	if n.has("$ref") {
		n.moveIf(func(k keyword) bool { return k.name != "$ref" && k.name != "description" })
	}
	if k := n.get("const"); k != nil && !p.Takes("const", k.raw) && !n.has("enum") {
		if one := slices.Concat([]byte("["), k.raw, []byte("]")); p.Takes("enum", one) {
			k.name, k.raw = "enum", one
		}
	}
	if !n.has("type") {
		if types := typesOfValues(n); types != nil {
			n.setTypes(types)
		}
	}
	// A keyword that speaks of the rest means more once its partner is gone.
	if n.has("patternProperties") {
		n.move("patternProperties", "additionalProperties")
	}
	if n.has("prefixItems") && !p.Takes("prefixItems", nil) {
		n.move("prefixItems", "items")
	}
	n.moveIf(func(k keyword) bool {
		switch k.name {
		case "type", "description", "properties", "required", "additionalProperties", "items", "prefixItems", "anyOf", "$ref":
			return false
		}
		return shapeOf(k.name) != plain || !p.Takes(k.name, k.raw)
	})
}

// typesOfValues returns the types of a schema's const or enum.
func typesOfValues(n *node) (types []string) {
	k := n.get("const")
	if k == nil {
		k = n.get("enum")
	}
	if k == nil {
		return nil
	}
	for _, value := range k.values() {
		t := "number"
		switch value[0] {
		case '"':
			t = "string"
		case 't', 'f':
			t = "boolean"
		case 'n':
			t = "null"
		case '[':
			t = "array"
		case '{':
			t = "object"
		}
		if !slices.Contains(types, t) {
			types = append(types, t)
		}
	}
	return types
}
