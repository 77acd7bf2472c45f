package dialect

import (
	"fmt"
	"slices"

	"github.com/toolcontract/toolcontract/internal/schema/tree"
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
func (p *projector) lower(n *tree.Node, at position) *tree.Node {
	if p.Takes == nil {
		n = n.Clone()
	} else {
		n = p.flatten(n, false)
	}
	p.lowerInPlace(n, at)
	if note := p.note(n); note != "" {
		n.Set(tree.Keyword{Name: "description", Raw: quote(nil, tree.Paragraphs(n.Text("description"), note))})
	}
	n.Moved = nil
	if k := n.Get("$ref"); p.Takes != nil && k != nil && len(n.Keywords) > 1 { // Nothing may stand beside it.
		*k = tree.Keyword{Name: "anyOf", Owner: n, Subs: []*tree.Node{n.Beside(*k)}}
	}
	return n
}

// lowerInPlace leaves the keywords that n loses in n.moved.
func (p *projector) lowerInPlace(n *tree.Node, at position) {
	n.MoveIf(func(k tree.Keyword) bool {
		return tree.IsReference(k.Name) && (k.Target == nil || !p.takesDefinitions())
	})
	if !p.exact {
		n.Move("dependencies", "unevaluatedItems", "unevaluatedProperties", "maxContains", "if", "then", "else")
		n.MoveIf(func(k tree.Keyword) bool { return k.Name == "not" && len(k.Subs[0].Keywords) > 0 })
	}
	if k := n.Get("oneOf"); k != nil && (!p.exact || p.Takes != nil) && !n.Has("anyOf") {
		p.lose(string(k.Owner.Pointer().AppendToken("oneOf")), "oneOf sent as anyOf")
		k.Name = "anyOf"
	} else if !p.exact {
		n.Move("oneOf")
	}
	n.Move(p.refusedPatterns(n)...)
	if p.Takes != nil {
		p.restrict(n)
	}
	if p.DeclaredRequired {
		moveUndeclaredRequired(n)
	}
	if p.Strict {
		p.tighten(n)
	}
	if n.HasType("array") && !n.Has("items") {
		items := n.Beside()
		if rest := n.Sub("unevaluatedItems"); rest != nil && !n.Has("allOf", "anyOf", "oneOf", "if", "$ref", "contains") {
			items = rest
		}
		n.Set(tree.Keyword{Name: "items", Subs: []*tree.Node{items}})
	}
	if n.HasType("object") && !n.Has("properties") {
		n.Set(tree.Keyword{Name: "properties"})
	}
	at.unsure = at.unsure || slices.ContainsFunc(n.Moved, isConditional)
	if k := n.Get("$ref"); k != nil {
		p.define(k.Target)
		p.unsureReference = p.unsureReference || at.unsure
	}
	p.checkNames(n)

	optional := p.optional(n, at)
	for i := range n.Keywords {
		k := &n.Keywords[i]
		if k.Subs == nil || k.Name == "additionalProperties" && k.Subs[0].IsFalse() {
			continue
		}
		below := at
		below.unsure = at.unsure || k.Name == "anyOf" && isAmbiguous(k.Subs)
		k.Subs = slices.Clone(k.Subs)
		for j, sub := range k.Subs {
			k.Subs[j] = p.lower(sub, below)
			if k.Name == "properties" && optional[k.Names[j]] {
				k.Subs[j] = nullable(k.Subs[j])
			}
		}
	}
	if p.AllRequired && n.HasType("object") {
		n.Set(tree.Listing("required", n.Get("properties").Names))
	}
}

// refusedPatterns returns the keywords of n that must go because of a pattern.
func (p *projector) refusedPatterns(n *tree.Node) (keywords []string) {
	if p.RefusesPattern == nil {
		return nil
	}
	if n.Has("pattern") && p.RefusesPattern(n.Text("pattern")) {
		keywords = append(keywords, "pattern")
	}
	if slices.ContainsFunc(n.Strings("patternProperties"), p.RefusesPattern) {
		keywords = append(keywords, "patternProperties", "additionalProperties")
	}
	return keywords
}

func moveUndeclaredRequired(n *tree.Node) {
	declared := n.Properties()
	var kept, moved []string
	for _, name := range n.Strings("required") {
		if declared[name] != nil {
			kept = append(kept, name)
		} else {
			moved = append(moved, name)
		}
	}
	if moved == nil {
		return
	}
	k := tree.Listing("required", moved)
	k.Owner = n.Get("required").Owner
	n.Moved = append(n.Moved, k)
	if n.Remove("required"); kept != nil {
		n.Set(tree.Listing("required", kept))
	}
}

// define has the target of a reference written under $defs.
func (p *projector) define(target *tree.Node) {
	if _, known := p.defined[target]; !known {
		p.defined[target] = nil
		p.targets = append(p.targets, target)
	}
}

func (p *projector) checkNames(n *tree.Node) {
	k := n.Get("properties")
	if k == nil || p.PropertyName == nil {
		return
	}
	for i, name := range k.Names {
		if !p.PropertyName.MatchString(name) {
			p.fail(fmt.Errorf("the name of the property %q, at %q, must match %s", name, k.Subs[i].Pointer(), p.PropertyName))
		}
	}
}

// restrict moves the keywords that the dialect does not take.
func (p *projector) restrict(n *tree.Node) {
	if n.Has("$ref") {
		n.MoveIf(func(k tree.Keyword) bool { return k.Name != "$ref" && k.Name != "description" })
	}
	if k := n.Get("const"); k != nil && !p.Takes("const", k.Raw) && !n.Has("enum") {
		if one := slices.Concat([]byte("["), k.Raw, []byte("]")); p.Takes("enum", one) {
			k.Name, k.Raw = "enum", one
		}
	}
	if !n.Has("type") {
		if types := typesOfValues(n); types != nil {
			n.SetTypes(types)
		}
	}
	// A keyword that speaks of the rest means more once its partner is gone.
	if n.Has("patternProperties") {
		n.Move("patternProperties", "additionalProperties")
	}
	if n.Has("prefixItems") && !p.Takes("prefixItems", nil) {
		n.Move("prefixItems", "items")
	}
	n.MoveIf(func(k tree.Keyword) bool {
		switch k.Name {
		case "type", "description", "properties", "required", "additionalProperties", "items", "prefixItems", "anyOf", "$ref":
			return false
		}
		return !tree.HeldBy(k.Name).IsRaw() || !p.Takes(k.Name, k.Raw)
	})
}

// typesOfValues returns the types of a schema's const or enum.
func typesOfValues(n *tree.Node) (types []string) {
	k := n.Get("const")
	if k == nil {
		k = n.Get("enum")
	}
	if k == nil {
		return nil
	}
	for _, value := range k.Values() {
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
