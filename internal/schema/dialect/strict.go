package dialect

import (
	"encoding/json"
	"slices"

	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// tighten gives n the form that constrained decoding needs, or says why it has none.
func (p *projector) tighten(n *tree.Node) {
	if k := n.Get("anyOf"); k != nil {
		p.isolateUnion(n, *k)
	}
	switch {
	case n.Has("$ref", "anyOf"):
		if declaresOthers(n.Moved, nil) {
			p.notStrict(n, "it adds properties to a reference or a union")
		}
		return
	case !n.Has("type"):
		p.notStrict(n, "the value has no type")
	}
	if n.HasType("object") {
		p.close(n)
	} else {
		n.Remove("properties", "required", "additionalProperties") // They say nothing of other types.
	}
	if !n.HasType("array") {
		n.Remove("items")
	} else if !n.Has("items") {
		p.notStrict(n, "the array's items have no one schema")
	}
}

// isolateUnion leaves either anyOf or the constraints beside it.
func (p *projector) isolateUnion(n *tree.Node, union tree.Keyword) {
	if n.Has("properties", "items") && n.Has("type") {
		n.Move("anyOf")
		return
	}
	shared := n.Beside()
	n.Keywords = slices.DeleteFunc(n.Keywords, func(k tree.Keyword) bool {
		if k.Name == "anyOf" || tree.IsAnnotation(k.Name) {
			return false
		}
		if k.Subs == nil {
			shared.Set(k)
		} else {
			n.Moved = append(n.Moved, k)
		}
		return true
	})
	if shared.Keywords == nil {
		return
	}
	union.Subs = slices.Clone(union.Subs)
	for i, branch := range union.Subs {
		union.Subs[i] = both(branch, shared)
	}
	n.Set(union)
}

// close makes an object refuse undeclared properties, if it is a record and not a map.
func (p *projector) close(n *tree.Node) {
	declared := n.Properties()
	if k := n.Get("properties"); k != nil { // In a closed object, to omit a property forbids it.
		kept := tree.Keyword{Name: k.Name, Owner: k.Owner}
		for i, sub := range k.Subs {
			if !sub.IsFalse() {
				kept.Names, kept.Subs = append(kept.Names, k.Names[i]), append(kept.Subs, sub)
			}
		}
		*k = kept
	}
	sent := n.Properties()
	isMap := slices.ContainsFunc(n.Moved, func(k tree.Keyword) bool {
		return k.Name == "patternProperties" || k.Name == "unevaluatedProperties" && !k.Subs[0].IsFalse()
	})
	switch {
	case slices.ContainsFunc(n.Strings("required"), func(name string) bool { return sent[name] == nil }):
		p.notStrict(n, "the object requires a property that it does not declare")
	case declaresOthers(n.Moved, declared):
		p.notStrict(n, "some of the object's properties are declared only under a condition")
	case n.IsClosed():
	case isMap, n.Has("additionalProperties"), len(declared) == 0 && (n.Parent != nil || !n.Has("properties")):
		p.notStrict(n, "the object takes properties of any name")
	default:
		p.lose(string(n.Pointer()), "the object was closed, so the model cannot send undeclared properties")
		n.Set(tree.Keyword{Name: "additionalProperties", Subs: []*tree.Node{tree.FalseAt(n)}})
	}
}

// declaresOthers reports whether moved keywords name a property that is not
// declared at some depth. A closed object would keep the model from sending it.
func declaresOthers(moved []tree.Keyword, declared map[string]*tree.Node) bool {
	var named []string
	seen := map[*tree.Node]bool{}
	tree.Walk(&tree.Node{Keywords: moved}, seen, func(n *tree.Node) {
		if k := n.Get("not"); k != nil {
			seen[k.Subs[0]] = true
		}
		named = append(named, n.Strings("required")...)
		if k := n.Get("properties"); k != nil {
			named = append(named, k.Names...)
		}
		if k := n.Get("dependentRequired"); k != nil {
			named = append(named, dependents(k.Raw)...)
		}
	})
	if named == nil {
		return false
	}
	known := map[string]bool{}
	clear(seen)
	for name, sub := range declared {
		known[name] = true
		tree.Walk(sub, seen, func(n *tree.Node) {
			for name := range n.Properties() {
				known[name] = true
			}
		})
	}
	return slices.ContainsFunc(named, func(name string) bool { return !known[name] })
}

func dependents(text []byte) (names []string) {
	var lists map[string][]string
	_ = json.Unmarshal(text, &lists) // Any other value names nothing.
	for _, list := range lists {
		names = append(names, list...)
	}
	return names
}
