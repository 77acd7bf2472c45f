package dialect

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

func (p *projector) appendSchema(dst []byte, n *tree.Node) []byte {
	dst = append(dst, '{')
	for i, k := range n.Keywords {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = p.appendKeyword(dst, k)
	}
	return append(dst, '}')
}

func (p *projector) appendKeyword(dst []byte, k tree.Keyword) []byte {
	dst = append(quote(dst, k.Name), ':')
	shape := tree.HeldBy(k.Name)
	switch {
	case k.Target != nil:
		if !p.Strict && p.takesDefinitions() { // A description may be all that refers to it.
			p.define(k.Target)
		}
		return quote(dst, "#/$defs/"+p.nameOf(k.Target))
	case shape.IsRaw():
		return append(dst, k.Raw...)
	case shape == tree.One:
		// Providers take a boolean only where it says whether an object is open.
		if strings.HasSuffix(k.Name, "Properties") && (k.Subs[0].IsFalse() || len(k.Subs[0].Keywords) == 0) {
			return fmt.Append(dst, !k.Subs[0].IsFalse())
		}
		return p.appendSchema(dst, k.Subs[0])
	}
	brackets := "[]"
	if shape == tree.Named {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, sub := range k.Subs {
		if i > 0 {
			dst = append(dst, ',')
		}
		if shape == tree.Named {
			dst = append(quote(dst, k.Names[i]), ':')
		}
		dst = p.appendSchema(dst, sub)
	}
	return append(dst, brackets[1])
}

// nameOf returns the name under $defs of a reference's target. It needs no escapes.
func (p *projector) nameOf(target *tree.Node) string {
	if name, ok := p.names[target]; ok {
		return name
	}
	name := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' && r < 'A' || r > 'Z' && r < 'a' || r > 'z' {
			return '_'
		}
		return r
	}, target.Key)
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
func (p *projector) note(n *tree.Node) string {
	if len(n.Moved) == 0 {
		return ""
	}
	text := []byte("Also, as JSON Schema: {")
	written := map[string]bool{}
	for i, k := range n.Moved {
		p.lose(string(k.Owner.Pointer().AppendToken(k.Name)), k.Name+" moved into the description")
		if written[k.Name] {
			text = append(text, "} and {"...)
			clear(written)
		} else if i > 0 {
			text = append(text, ',')
		}
		written[k.Name] = true
		text = p.appendKeyword(text, k)
	}
	return string(append(text, '}'))
}

func quote(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // Invalid UTF-8 is replaced.
	return dst
}
