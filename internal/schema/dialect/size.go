package dialect

import (
	"unicode/utf8"

	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// Size is what the limits of strict modes count. A definition counts once for
// each reference to it, except within itself.
type Size struct {
	Properties, Optional int
	// Unions counts anyOf and lists of types.
	Unions int
	// Depth counts nested objects and arrays.
	Depth      int
	EnumValues int
	// Characters are those of names, enum values and constants.
	Characters int
	// LongEnum is the most characters in an enum of more than 250 values.
	LongEnum  int
	Recursive bool
}

// ceiling keeps a count from overflowing. It is above every limit.
const ceiling = 1 << 28

func (s *Size) add(more Size) {
	s.Properties = min(s.Properties+more.Properties, ceiling)
	s.Optional = min(s.Optional+more.Optional, ceiling)
	s.Unions = min(s.Unions+more.Unions, ceiling)
	s.EnumValues = min(s.EnumValues+more.EnumValues, ceiling)
	s.Characters = min(s.Characters+more.Characters, ceiling)
	s.Depth, s.LongEnum = max(s.Depth, more.Depth), max(s.LongEnum, more.LongEnum)
	s.Recursive = s.Recursive || more.Recursive
}

func (p *projector) measure(root *tree.Node) Size {
	definitions := map[*tree.Node]Size{}
	var measure func(*tree.Node) Size
	measure = func(n *tree.Node) Size {
		s := ownSize(n)
		for _, k := range n.Keywords {
			for _, sub := range k.Subs {
				s.add(measure(sub))
			}
			if k.Target == nil {
				continue
			}
			if _, known := definitions[k.Target]; !known {
				definitions[k.Target] = Size{Recursive: true} // As seen from within.
				definitions[k.Target] = measure(p.defined[k.Target])
			}
			s.add(definitions[k.Target])
			s.Characters += len(p.nameOf(k.Target))
		}
		if n.HasType("object") || n.HasType("array") {
			s.Depth++
		}
		return s
	}
	return measure(root)
}

func ownSize(n *tree.Node) (s Size) {
	if n.Has("anyOf") || len(n.Strings("type")) > 1 {
		s.Unions = 1
	}
	for _, k := range n.Keywords {
		switch k.Name {
		case "properties":
			required := setOf(n.Strings("required"))
			for _, name := range k.Names {
				s.Properties++
				s.Characters += utf8.RuneCountInString(name)
				if !required[name] {
					s.Optional++
				}
			}
		case "enum", "const":
			characters, values := 0, k.Values()
			for _, value := range values {
				if value[0] == '"' {
					characters += utf8.RuneCountInString(tree.Unquote(value))
				} else {
					characters += len(value)
				}
			}
			s.Characters += characters
			if k.Name == "enum" {
				s.EnumValues = len(values)
			}
			if len(values) > 250 {
				s.LongEnum = characters
			}
		}
	}
	return s
}
