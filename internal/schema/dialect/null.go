package dialect

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

const optionalInUnion = "the property is optional under a union or a condition, where its null could not be told from a value"

// optional returns the properties of n that must be made nullable. The Executor
// reads such a null as absent only where the original refuses null.
func (p *projector) optional(n *node, at position) map[string]bool {
	k := n.get("properties")
	if !p.AllRequired || k == nil {
		return nil
	}
	optional, required := map[string]bool{}, setOf(n.strings("required"))
	for i, name := range k.names {
		switch sub := k.subs[i]; {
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

func isConditional(k keyword) bool {
	return shapeOf(k.name) == listed && k.name != "prefixItems" || k.name == "if" || k.name == "dependentSchemas" || isReference(k.name)
}

// isAmbiguous reports whether more than one branch may hold an object.
func isAmbiguous(branches []*node) bool {
	holders := 0
	for _, b := range branches {
		if !b.has("type") || b.hasType("object") || b.hasType("array") {
			holders++
		}
	}
	return holders > 1
}

func isNull(value jsontext.Value) bool { return value[0] == 'n' }

// admitsNull reports whether null is valid under n. Where it cannot tell, it says yes.
func (p *projector) admitsNull(n *node) bool {
	if n == nil {
		return true
	}
	if admits, known := p.nulls[n]; known {
		return admits
	}
	p.nulls[n] = true // For a cycle.
	p.nulls[n] = !slices.ContainsFunc(n.keywords, func(k keyword) bool {
		switch k.name {
		case "type":
			return !n.hasType("null")
		case "enum", "const":
			return !slices.ContainsFunc(k.values(), isNull)
		case "$ref":
			return !p.admitsNull(k.target)
		case "anyOf", "oneOf":
			return !slices.ContainsFunc(k.subs, p.admitsNull)
		case "allOf":
			return slices.ContainsFunc(k.subs, func(sub *node) bool { return !p.admitsNull(sub) })
		}
		return false
	})
	return p.nulls[n]
}

// nullable makes a lowered schema accept null.
func nullable(n *node) *node {
	null := n.beside(keyword{name: "type", raw: []byte(`"null"`), names: []string{"null"}})
	if k := n.get("anyOf"); k != nil {
		k.subs = append(k.subs, null)
		return n
	}
	if n.has("$ref", "const") {
		return n.beside(keyword{name: "anyOf", subs: []*node{n, null}})
	}
	if !n.hasType("null") {
		n.setTypes(append(slices.Clip(n.strings("type")), "null"))
	}
	if k := n.get("enum"); k != nil && !slices.ContainsFunc(k.values(), isNull) {
		separator := ","
		if len(k.values()) == 0 {
			separator = ""
		}
		k.raw = slices.Concat(k.raw[:len(k.raw)-1], []byte(separator+"null]"))
	}
	return n
}
