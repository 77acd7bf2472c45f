package dialect

import (
	"bytes"
	"slices"

	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// The functions of this file return a schema that accepts at least what the
// original does. What they cannot keep, they move.

// flatten returns a copy of n with its allOf merged in. With follow, it merges
// in what references lead to as well.
func (p *projector) flatten(n *tree.Node, follow bool) *tree.Node {
	flat := n.Clone()
	parts := n.Branches("allOf")
	if p.merges+len(parts) > maxMerges {
		parts = nil
		flat.Move("allOf", "unevaluatedProperties", "unevaluatedItems")
	}
	p.merges += len(parts)
	flat.Remove("allOf")
	if k := n.Get("$ref"); follow && k != nil && k.Target != nil && p.follows < maxFollows {
		p.follows++
		parts = append([]*tree.Node{k.Target}, parts...)
		flat.Remove("$ref")
	}
	for _, part := range parts {
		merge(flat, p.flatten(part, follow))
	}
	if len(parts) > 0 {
		flat.Move("unevaluatedProperties", "unevaluatedItems") // They saw the parts one by one.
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
func merge(dst, src *tree.Node) {
	before := dst.Clone()
	dst.Moved = append(dst.Moved, src.Moved...)
	for _, k := range src.Keywords {
		old := before.Get(k.Name)
		switch {
		case !before.Has(group(k.Name)...):
			dst.Set(k)
		case k.Name == "description":
			tree.AbsorbAnnotation(dst, k)
		case tree.IsAnnotation(k.Name), old != nil && k.Raw != nil && bytes.Equal(old.Raw, k.Raw) && old.Target == k.Target:
		case k.Name == "additionalProperties" && before.IsClosed() && src.IsClosed():
		case k.Name == "properties":
			dst.Set(mergeProperties(*old, k))
		case k.Name == "required":
			had := setOf(dst.Strings("required"))
			added := slices.DeleteFunc(slices.Clone(src.Strings("required")), func(name string) bool { return had[name] })
			dst.Set(tree.Listing("required", slices.Concat(dst.Strings("required"), added)))
		case k.Name == "type" && commonTypes(dst, src) != nil:
			dst.SetTypes(commonTypes(dst, src))
		case k.Name == "items" && !before.Has("prefixItems") && !src.Has("prefixItems"):
			dst.Set(tree.Keyword{Name: "items", Subs: []*tree.Node{both(old.Subs[0], k.Subs[0])}})
		default:
			dst.Moved = append(dst.Moved, k)
		}
	}
}

func both(a, b *tree.Node) *tree.Node {
	return a.Beside(tree.Keyword{Name: "allOf", Subs: []*tree.Node{a, b}})
}

func mergeProperties(dst, src tree.Keyword) tree.Keyword {
	dst.Names, dst.Subs = slices.Clone(dst.Names), slices.Clone(dst.Subs)
	added := (&tree.Node{Keywords: []tree.Keyword{src}}).Properties()
	for i, name := range dst.Names {
		if sub := added[name]; sub != nil {
			dst.Subs[i] = both(dst.Subs[i], sub)
			delete(added, name)
		}
	}
	for _, name := range src.Names {
		if sub := added[name]; sub != nil {
			dst.Names, dst.Subs = append(dst.Names, name), append(dst.Subs, sub)
		}
	}
	return dst
}

func commonTypes(a, b *tree.Node) (common []string) {
	for _, t := range a.Strings("type") {
		if t == "number" && !b.HasType("number") {
			t = "integer"
		}
		if (b.HasType(t) || t == "integer" && b.HasType("number")) && !slices.Contains(common, t) {
			common = append(common, t)
		}
	}
	return common
}

// object returns n as a plain object schema. The properties of a union's
// branches become its own, and the union moves.
func (p *projector) object(n *tree.Node) *tree.Node {
	flat := p.flatten(n, true)
	for _, union := range []string{"oneOf", "anyOf"} {
		var branches []*tree.Node
		for _, b := range flat.Branches(union) {
			if b = p.object(b); !b.Has("type") || b.HasType("object") {
				branches = append(branches, b)
			}
		}
		if flat.Has(union) {
			p.hoist(flat, branches)
			flat.Move(union, "unevaluatedProperties")
		}
	}
	return flat
}

// hoist declares on n what its branches declare, and requires what all require.
func (p *projector) hoist(n *tree.Node, branches []*tree.Node) {
	if len(branches) == 0 {
		return
	}
	own, hoisted := n.Properties(), tree.Keyword{Name: "properties", Owner: n}
	options := map[string][]*tree.Node{}
	declaredByOpen, required := map[string]int{}, map[string]int{}
	open := 0
	for _, b := range branches {
		if !b.IsClosed() {
			open++
		}
		for name := range setOf(b.Strings("required")) {
			required[name]++
		}
		k := b.Get("properties")
		for i := 0; k != nil && i < len(k.Names); i++ {
			name := k.Names[i]
			if options[name] == nil && own[name] == nil && !n.IsClosed() {
				hoisted.Names = append(hoisted.Names, name)
			}
			options[name] = append(options[name], k.Subs[i])
			if !b.IsClosed() {
				declaredByOpen[name]++
			}
		}
	}
	for _, name := range hoisted.Names {
		all := options[name]
		if declaredByOpen[name] < open && !p.Strict { // To a branch that is open and silent, any value will do.
			all = append(all, all[0].Beside())
		}
		hoisted.Subs = append(hoisted.Subs, p.either(all))
	}
	common := n.Beside()
	if hoisted.Names != nil {
		common.Set(hoisted)
	}
	if names := slices.DeleteFunc(slices.Clone(branches[0].Strings("required")), func(name string) bool { return required[name] < len(branches) }); len(names) > 0 {
		common.Set(tree.Listing("required", names))
	}
	if open == 0 && !n.Has("additionalProperties", "patternProperties") {
		common.Set(tree.Keyword{Name: "additionalProperties", Subs: []*tree.Node{tree.FalseAt(n)}})
	}
	merge(n, common)
}

// either returns a schema that accepts what any of the options does.
func (p *projector) either(options []*tree.Node) *tree.Node {
	seen := map[string]bool{}
	options = slices.DeleteFunc(options, func(n *tree.Node) bool {
		text := string(p.appendSchema(nil, n))
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
	if len(options) == 1 {
		return options[0]
	}
	return options[0].Beside(tree.Keyword{Name: "anyOf", Subs: options})
}

// setOf returns the strings as a set.
func setOf(list []string) map[string]bool {
	set := make(map[string]bool, len(list))
	for _, s := range list {
		set[s] = true
	}
	return set
}
