package dialect

import (
	"fmt"
	"strings"
)

func (p *projector) appendSchema(dst []byte, n *node) []byte {
	dst = append(dst, '{')
	for i, k := range n.keywords {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = p.appendKeyword(dst, k)
	}
	return append(dst, '}')
}

func (p *projector) appendKeyword(dst []byte, k keyword) []byte {
	dst = append(quote(dst, k.name), ':')
	shape := shapeOf(k.name)
	switch {
	case k.target != nil:
		if !p.Strict && p.takesDefinitions() { // A description may be all that refers to it.
			p.define(k.target)
		}
		return quote(dst, "#/$defs/"+p.nameOf(k.target))
	case shape == plain:
		return append(dst, k.raw...)
	case shape == single:
		// Providers take a boolean only where it says whether an object is open.
		if strings.HasSuffix(k.name, "Properties") && (k.subs[0].isFalse() || len(k.subs[0].keywords) == 0) {
			return fmt.Append(dst, !k.subs[0].isFalse())
		}
		return p.appendSchema(dst, k.subs[0])
	}
	brackets := "[]"
	if shape == named {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, sub := range k.subs {
		if i > 0 {
			dst = append(dst, ',')
		}
		if shape == named {
			dst = append(quote(dst, k.names[i]), ':')
		}
		dst = p.appendSchema(dst, sub)
	}
	return append(dst, brackets[1])
}

// nameOf returns the name under $defs of a reference's target. It needs no escapes.
func (p *projector) nameOf(target *node) string {
	if name, ok := p.names[target]; ok {
		return name
	}
	name := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' && r < 'A' || r > 'Z' && r < 'a' || r > 'z' {
			return '_'
		}
		return r
	}, target.key)
	if name == "" {
		name = "schema"
	}
	for p.taken[name] {
		name = fmt.Sprint(name, "_", len(p.names))
	}
	p.names[target], p.taken[name] = name, true
	return name
}

// note lists the keywords that n has moved as losses, and returns them as a
// sentence for a description.
func (p *projector) note(n *node) string {
	if len(n.moved) == 0 {
		return ""
	}
	text := []byte("Also, as JSON Schema: {")
	written := map[string]bool{}
	for i, k := range n.moved {
		p.lose(string(k.owner.pointer().AppendToken(k.name)), k.name+" moved into the description")
		if written[k.name] {
			text = append(text, "} and {"...)
			clear(written)
		} else if i > 0 {
			text = append(text, ',')
		}
		written[k.name] = true
		text = p.appendKeyword(text, k)
	}
	return string(append(text, '}'))
}

// paragraphs joins two texts, of which either may be empty.
func paragraphs(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n\n" + b
}
