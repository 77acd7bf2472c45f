package tree

import "strings"

// Rebase rewrites the local references of a schema, or of a list of schemas,
// for its place at base, such as "#/$defs/x". It follows unknown keywords too,
// since a reference may lead into one.
func Rebase(text []byte, base string) []byte {
	if schemas, ok := Items(text); ok {
		for i := range schemas {
			schemas[i] = Rebase(schemas[i], base)
		}
		return List(schemas...)
	}
	s, err := Parse(text)
	if err != nil {
		return text
	}
	if id := Unquote(s.Get("$id")); id != "" && id[0] != '#' {
		return text // Its references start from itself, wherever it stands.
	}
	for i, m := range s {
		switch holds := HeldBy(m.Name); {
		case holds == Data:
		case m.Name == "$ref", m.Name == "$dynamicRef":
			if target := Unquote(m.Value); target == "#" || strings.HasPrefix(target, "#/") {
				s[i].Value = Quote(base + target[1:])
			}
		case holds.ByName():
			s[i].Value = EditMembers(m.Value, func(sub []byte) []byte { return Rebase(sub, base) })
		default:
			s[i].Value = Rebase(m.Value, base)
		}
	}
	return s.JSON()
}
