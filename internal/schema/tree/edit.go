package tree

import "slices"

// Place says where a subschema stands.
type Place struct {
	// Under are the keywords that lead to it from the root.
	Under []string
	// Parent is the schema that holds it, or nil.
	Parent Object
}

// Edit passes each schema object in text through edit, a parent before its
// subschemas, and returns the result. It keeps order and spelling.
func Edit(text []byte, edit func(Object, Place) Object) []byte { return editAt(text, Place{}, edit) }

func editAt(text []byte, at Place, edit func(Object, Place) Object) []byte {
	if schemas, ok := Items(text); ok {
		for i := range schemas {
			schemas[i] = editAt(schemas[i], at, edit)
		}
		return List(schemas...)
	}
	s, err := Parse(text)
	if err != nil {
		return text // A boolean schema, or a property's name in "dependencies".
	}
	s = edit(s, at)
	for i, m := range s {
		below := func(sub []byte) []byte { return editAt(sub, Place{append(slices.Clip(at.Under), m.Name), s}, edit) }
		if holds := HeldBy(m.Name); holds.ByName() {
			s[i].Value = EditMembers(m.Value, below)
		} else if !holds.IsRaw() {
			s[i].Value = below(m.Value)
		}
	}
	return s.JSON()
}

// Has reports whether o has any of the names.
func (o Object) Has(names ...string) bool {
	return slices.ContainsFunc(o, func(m Member) bool { return slices.Contains(names, m.Name) })
}
