package tree

import "slices"

// Holds says what the value of a keyword is.
type Holds int

// Only what stands in a keyword's own place is a schema: a property called
// "pattern", or a value in an enum, never is.
const (
	// Other is a plain value, or that of an unknown keyword. A reference may lead into it.
	Other Holds = iota
	// Data is an instance, however much it looks like a schema.
	Data
	// One is a subschema. Before draft 2020-12, "items" may also be a list of them.
	One
	// Several is a list of subschemas.
	Several
	// Named is an object of subschemas.
	Named
	// NamedOrNames is an object whose members are subschemas or lists of property names.
	NamedOrNames
)

// HeldBy is the one table of the keywords that hold subschemas, in every draft.
func HeldBy(keyword string) Holds {
	switch keyword {
	case "const", "enum", "default", "examples":
		return Data
	case "items", "additionalItems", "additionalProperties", "unevaluatedItems", "unevaluatedProperties",
		"contains", "propertyNames", "contentSchema", "not", "if", "then", "else":
		return One
	case "allOf", "anyOf", "oneOf", "prefixItems":
		return Several
	case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
		return Named
	case "dependencies":
		return NamedOrNames
	}
	return Other
}

// ByName reports whether the value is an object whose names are not keywords.
func (h Holds) ByName() bool { return h == Named || h == NamedOrNames }

// EditMembers returns an object with each member's value passed through edit.
// Other text is returned as it is.
func EditMembers(object []byte, edit func([]byte) []byte) []byte {
	members, err := Parse(object)
	if err != nil {
		return object
	}
	for i := range members {
		members[i].Value = edit(members[i].Value)
	}
	return members.JSON()
}

// IsRaw reports whether a [Keyword] keeps the value as text, and not as subschemas.
func (h Holds) IsRaw() bool { return h != One && h != Several && h != Named }

// IsType reports whether "type" may have that name.
func IsType(name string) bool {
	return slices.Contains([]string{"object", "array", "string", "integer", "number", "boolean", "null"}, name)
}
