package dialect

import (
	"encoding/json"
	"slices"
)

// tighten gives n the form that constrained decoding needs, or says why it has none.
func (p *projector) tighten(n *node) {
	if k := n.get("anyOf"); k != nil {
		p.isolateUnion(n, *k)
	}
	switch {
	case n.has("$ref", "anyOf"):
		if declaresOthers(n.moved, nil) {
			p.notStrict(n, "it adds properties to a reference or a union")
		}
		return
	case !n.has("type"):
		p.notStrict(n, "the value has no type")
	}
	if n.hasType("object") {
		p.close(n)
	} else {
		n.remove("properties", "required", "additionalProperties") // They say nothing of other types.
	}
	if !n.hasType("array") {
		n.remove("items")
	} else if !n.has("items") {
		p.notStrict(n, "the array's items have no one schema")
	}
}

// isolateUnion leaves either anyOf or the constraints beside it.
func (p *projector) isolateUnion(n *node, union keyword) {
	if n.has("properties", "items") && n.has("type") {
		n.move("anyOf")
		return
	}
	shared := n.beside()
	n.keywords = slices.DeleteFunc(n.keywords, func(k keyword) bool {
		if k.name == "anyOf" || isAnnotation(k.name) {
			return false
		}
		if k.subs == nil {
			shared.set(k)
		} else {
			n.moved = append(n.moved, k)
		}
		return true
	})
	if shared.keywords == nil {
		return
	}
	union.subs = slices.Clone(union.subs)
	for i, branch := range union.subs {
		union.subs[i] = both(branch, shared)
	}
	n.set(union)
}

// close makes an object refuse undeclared properties, if it is a record and not a map.
func (p *projector) close(n *node) {
	declared := n.properties()
	if k := n.get("properties"); k != nil { // In a closed object, to omit a property forbids it.
		kept := keyword{name: k.name, owner: k.owner}
		for i, sub := range k.subs {
			if !sub.isFalse() {
				kept.names, kept.subs = append(kept.names, k.names[i]), append(kept.subs, sub)
			}
		}
		*k = kept
	}
	sent := n.properties()
	isMap := slices.ContainsFunc(n.moved, func(k keyword) bool {
		return k.name == "patternProperties" || k.name == "unevaluatedProperties" && !k.subs[0].isFalse()
	})
	switch {
	case slices.ContainsFunc(n.strings("required"), func(name string) bool { return sent[name] == nil }):
		p.notStrict(n, "the object requires a property that it does not declare")
	case declaresOthers(n.moved, declared):
		p.notStrict(n, "some of the object's properties are declared only under a condition")
	case n.isClosed():
	case isMap, n.has("additionalProperties"), len(declared) == 0 && (n.parent != nil || !n.has("properties")):
		p.notStrict(n, "the object takes properties of any name")
	default:
		p.lose(string(n.pointer()), "the object was closed, so the model cannot send undeclared properties")
		n.set(keyword{name: "additionalProperties", subs: []*node{falseAt(n)}})
	}
}

// declaresOthers reports whether moved keywords name a property that is not
// declared at some depth. A closed object would keep the model from sending it.
func declaresOthers(moved []keyword, declared map[string]*node) bool {
	var named []string
	seen := map[*node]bool{}
	walk(&node{keywords: moved}, seen, func(n *node) {
		if k := n.get("not"); k != nil {
			seen[k.subs[0]] = true
		}
		named = append(named, n.strings("required")...)
		if k := n.get("properties"); k != nil {
			named = append(named, k.names...)
		}
		if k := n.get("dependentRequired"); k != nil {
			named = append(named, dependents(k.raw)...)
		}
	})
	if named == nil {
		return false
	}
	known := map[string]bool{}
	clear(seen)
	for name, sub := range declared {
		known[name] = true
		walk(sub, seen, func(n *node) {
			for name := range n.properties() {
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
