package scan

import "strings"

// Kind is the type of a value, or a set of types.
type Kind uint8

// The kinds. A number's goes by its value, so 5.0 is an Integer.
const (
	Object Kind = 1 << iota
	Array
	String
	Integer
	Fraction
	Boolean
	Null

	Number    = Integer | Fraction
	Container = Object | Array
	Any       = Container | String | Number | Boolean | Null
)

var kindNames = [...]struct {
	kind         Kind
	name, phrase string
}{
	{Object, "object", "an object"},
	{Array, "array", "an array"},
	{String, "string", "a string"},
	{Number, "number", "a number"},
	{Integer, "integer", "an integer"},
	{Fraction, "", "a number with a fraction"},
	{Boolean, "boolean", "a boolean"},
	{Null, "null", "null"},
}

// KindNamed returns the kinds that a type of JSON Schema stands for.
func KindNamed(name string) Kind {
	for _, k := range kindNames {
		if k.name == name {
			return k.kind
		}
	}
	return 0
}

// String returns a phrase such as "an integer or null".
func (k Kind) String() string {
	var phrases []string
	for _, named := range kindNames {
		if k&named.kind == named.kind {
			phrases, k = append(phrases, named.phrase), k&^named.kind
		}
	}
	return strings.Join(phrases, " or ")
}
