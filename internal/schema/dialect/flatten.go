package dialect

import (
	"bytes"
	"slices"
)

// The functions of this file return a schema that accepts at least what the
// original does. What they cannot keep, they move.

// flatten returns a copy of n with its allOf merged in. With follow, it merges
// in what references lead to as well.
func (p *projector) flatten(n *node, follow bool) *node {
	flat := n.clone()
	parts := n.branches("allOf")
	if p.merges+len(parts) > maxMerges {
		parts = nil
		flat.move("allOf", "unevaluatedProperties", "unevaluatedItems")
	}
	p.merges += len(parts)
	flat.remove("allOf")
	if k := n.get("$ref"); follow && k != nil && k.target != nil && p.follows < maxFollows {
		p.follows++
		parts = append([]*node{k.target}, parts...)
		flat.remove("$ref")
	}
	for _, part := range parts {
		merge(flat, p.flatten(part, follow))
	}
	if len(parts) > 0 {
		flat.move("unevaluatedProperties", "unevaluatedItems") // They saw the parts one by one.
	}
	return flat
}

// group returns the keywords whose meaning depends on each other.
func group(name string) []string {
	for _, names := range [][]string{
		{"if", "then", "else"},
		{"prefixItems", "items"},
		{"contains", "minContains", "maxContains"},
		{"patternProperties", "additionalProperties"},
	} {
		if slices.Contains(names, name) {
			return names
		}
	}
	return []string{name}
}

// merge adds the constraints of src to dst.
func merge(dst, src *node) {
	before := dst.clone()
	dst.moved = append(dst.moved, src.moved...)
	for _, k := range src.keywords {
		old := before.get(k.name)
		switch {
		case !before.has(group(k.name)...):
			dst.set(k)
		case k.name == "description":
			absorbAnnotation(dst, k)
		case isAnnotation(k.name), old != nil && k.raw != nil && bytes.Equal(old.raw, k.raw) && old.target == k.target:
		case k.name == "additionalProperties" && before.isClosed() && src.isClosed():
		case k.name == "properties":
			dst.set(mergeProperties(*old, k))
		case k.name == "required":
			had := setOf(dst.strings("required"))
			added := slices.DeleteFunc(slices.Clone(src.strings("required")), func(name string) bool { return had[name] })
			dst.set(listing("required", slices.Concat(dst.strings("required"), added)))
		case k.name == "type" && commonTypes(dst, src) != nil:
			dst.setTypes(commonTypes(dst, src))
		case k.name == "items" && !before.has("prefixItems") && !src.has("prefixItems"):
			dst.set(keyword{name: "items", subs: []*node{both(old.subs[0], k.subs[0])}})
		default:
			dst.moved = append(dst.moved, k)
		}
	}
}

// absorbAnnotation sets an annotation, and keeps both of two descriptions.
func absorbAnnotation(n *node, k keyword) {
	if old := n.text("description"); k.name == "description" && old != "" && k.raw[0] == '"' && old != unquote(k.raw) {
		k.raw = quote(nil, paragraphs(old, unquote(k.raw)))
	}
	n.set(k)
}

func both(a, b *node) *node { return a.beside(keyword{name: "allOf", subs: []*node{a, b}}) }

func mergeProperties(dst, src keyword) keyword {
	dst.names, dst.subs = slices.Clone(dst.names), slices.Clone(dst.subs)
	added := (&node{keywords: []keyword{src}}).properties()
	for i, name := range dst.names {
		if sub := added[name]; sub != nil {
			dst.subs[i] = both(dst.subs[i], sub)
			delete(added, name)
		}
	}
	for _, name := range src.names {
		if sub := added[name]; sub != nil {
			dst.names, dst.subs = append(dst.names, name), append(dst.subs, sub)
		}
	}
	return dst
}

func commonTypes(a, b *node) (common []string) {
	for _, t := range a.strings("type") {
		if t == "number" && !b.hasType("number") {
			t = "integer"
		}
		if (b.hasType(t) || t == "integer" && b.hasType("number")) && !slices.Contains(common, t) {
			common = append(common, t)
		}
	}
	return common
}

// object returns n as a plain object schema. The properties of a union's
// branches become its own, and the union moves.
func (p *projector) object(n *node) *node {
	flat := p.flatten(n, true)
	for _, union := range []string{"oneOf", "anyOf"} {
		var branches []*node
		for _, b := range flat.branches(union) {
			if b = p.object(b); !b.has("type") || b.hasType("object") {
				branches = append(branches, b)
			}
		}
		if flat.has(union) {
			p.hoist(flat, branches)
			flat.move(union, "unevaluatedProperties")
		}
	}
	return flat
}

// hoist declares on n what its branches declare, and requires what all require.
func (p *projector) hoist(n *node, branches []*node) {
	if len(branches) == 0 {
		return
	}
	own, hoisted := n.properties(), keyword{name: "properties", owner: n}
	options := map[string][]*node{}
	declaredByOpen, required := map[string]int{}, map[string]int{}
	open := 0
	for _, b := range branches {
		if !b.isClosed() {
			open++
		}
		for name := range setOf(b.strings("required")) {
			required[name]++
		}
		k := b.get("properties")
		for i := 0; k != nil && i < len(k.names); i++ {
			name := k.names[i]
			if options[name] == nil && own[name] == nil && !n.isClosed() {
				hoisted.names = append(hoisted.names, name)
			}
			options[name] = append(options[name], k.subs[i])
			if !b.isClosed() {
				declaredByOpen[name]++
			}
		}
	}
	for _, name := range hoisted.names {
		all := options[name]
		if declaredByOpen[name] < open && !p.Strict { // To a branch that is open and silent, any value will do.
			all = append(all, all[0].beside())
		}
		hoisted.subs = append(hoisted.subs, p.either(all))
	}
	common := n.beside()
	if hoisted.names != nil {
		common.set(hoisted)
	}
	if names := slices.DeleteFunc(slices.Clone(branches[0].strings("required")), func(name string) bool { return required[name] < len(branches) }); len(names) > 0 {
		common.set(listing("required", names))
	}
	if open == 0 && !n.has("additionalProperties", "patternProperties") {
		common.set(keyword{name: "additionalProperties", subs: []*node{falseAt(n)}})
	}
	merge(n, common)
}

// either returns a schema that accepts what any of the options does.
func (p *projector) either(options []*node) *node {
	seen := map[string]bool{}
	options = slices.DeleteFunc(options, func(n *node) bool {
		text := string(p.appendSchema(nil, n))
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
	if len(options) == 1 {
		return options[0]
	}
	return options[0].beside(keyword{name: "anyOf", subs: options})
}
