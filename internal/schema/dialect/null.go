package dialect

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

const optionalInUnion = "the property is optional under a union or a condition, where its null could not be told from a value"

// optional returns the properties of n that must be made nullable. The Executor
// reads such a null as absent only where the original refuses null.
func (p *projector) optional(n *tree.Node, at position) map[string]bool {
	k := n.Get("properties")
	if !p.AllRequired || k == nil {
		return nil
	}
	optional, required := map[string]bool{}, setOf(n.Strings("required"))
	for i, name := range k.Names {
		switch sub := k.Subs[i]; {
		case required[name]:
			continue
		case p.admitsNull(sub):
			p.notStrict(sub, "the property may be absent or null, and a strict model could not leave it out")
		case at.unsure:
			p.notStrict(sub, optionalInUnion)
		case at.defined:
			p.nullInDefinition = sub
		}
		optional[name] = true
	}
	return optional
}

func isConditional(k tree.Keyword) bool {
	return tree.HeldBy(k.Name) == tree.Several && k.Name != "prefixItems" || k.Name == "if" || k.Name == "dependentSchemas" || tree.IsReference(k.Name)
}

// isAmbiguous reports whether more than one branch may hold an object.
func isAmbiguous(branches []*tree.Node) bool {
	holders := 0
	for _, b := range branches {
		if !b.Has("type") || b.HasType("object") || b.HasType("array") {
			holders++
		}
	}
	return holders > 1
}

func isNull(value jsontext.Value) bool { return value[0] == 'n' }

// admitsNull reports whether null is valid under n. Where it cannot tell, it says yes.
func (p *projector) admitsNull(n *tree.Node) bool {
	if n == nil {
		return true
	}
	if admits, known := p.nulls[n]; known {
		return admits
	}
	p.nulls[n] = true // For a cycle.
	p.nulls[n] = !slices.ContainsFunc(n.Keywords, func(k tree.Keyword) bool {
		switch k.Name {
		case "type":
			return !n.HasType("null")
		case "enum", "const":
			return !slices.ContainsFunc(k.Values(), isNull)
		case "$ref":
			return !p.admitsNull(k.Target)
		case "anyOf", "oneOf":
			return !slices.ContainsFunc(k.Subs, p.admitsNull)
		case "allOf":
			return slices.ContainsFunc(k.Subs, func(sub *tree.Node) bool { return !p.admitsNull(sub) })
		}
		return false
	})
	return p.nulls[n]
}

// nullable makes a lowered schema accept null.
func nullable(n *tree.Node) *tree.Node {
	null := n.Beside(tree.Keyword{Name: "type", Raw: []byte(`"null"`), Names: []string{"null"}})
	if k := n.Get("anyOf"); k != nil {
		k.Subs = append(k.Subs, null)
		return n
	}
	if n.Has("$ref", "const") {
		return n.Beside(tree.Keyword{Name: "anyOf", Subs: []*tree.Node{n, null}})
	}
	if !n.HasType("null") {
		n.SetTypes(append(slices.Clip(n.Strings("type")), "null"))
	}
	if k := n.Get("enum"); k != nil && !slices.ContainsFunc(k.Values(), isNull) {
		separator := ","
		if len(k.Values()) == 0 {
			separator = ""
		}
		k.Raw = slices.Concat(k.Raw[:len(k.Raw)-1], []byte(separator+"null]"))
	}
	return n
}
