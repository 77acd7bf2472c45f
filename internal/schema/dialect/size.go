package dialect

import "unicode/utf8"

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

func (p *projector) measure(root *node) Size {
	definitions := map[*node]Size{}
	var measure func(*node) Size
	measure = func(n *node) Size {
		s := ownSize(n)
		for _, k := range n.keywords {
			for _, sub := range k.subs {
				s.add(measure(sub))
			}
			if k.target == nil {
				continue
			}
			if _, known := definitions[k.target]; !known {
				definitions[k.target] = Size{Recursive: true} // As seen from within.
				definitions[k.target] = measure(p.defined[k.target])
			}
			s.add(definitions[k.target])
			s.Characters += len(p.nameOf(k.target))
		}
		if n.hasType("object") || n.hasType("array") {
			s.Depth++
		}
		return s
	}
	return measure(root)
}

func ownSize(n *node) (s Size) {
	if n.has("anyOf") || len(n.strings("type")) > 1 {
		s.Unions = 1
	}
	for _, k := range n.keywords {
		switch k.name {
		case "properties":
			required := setOf(n.strings("required"))
			for _, name := range k.names {
				s.Properties++
				s.Characters += utf8.RuneCountInString(name)
				if !required[name] {
					s.Optional++
				}
			}
		case "enum", "const":
			characters, values := 0, k.values()
			for _, value := range values {
				if value[0] == '"' {
					characters += utf8.RuneCountInString(unquote(value))
				} else {
					characters += len(value)
				}
			}
			s.Characters += characters
			if k.name == "enum" {
				s.EnumValues = len(values)
			}
			if len(values) > 250 {
				s.LongEnum = characters
			}
		}
	}
	return s
}
