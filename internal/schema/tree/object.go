// Package tree is the editable form of a schema.
//
// [HeldBy] says which keywords hold subschemas. [Read] turns a schema of any
// draft into nodes of draft 2020-12, and is the one place that resolves $ref.
// [Object] edits one level of JSON text, and keeps the order of its members and
// the spelling of their values.
package tree

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Member is a name and its value, as JSON.
type Member struct {
	Name  string
	Value []byte
}

// Object is a JSON object. As with a slice, Set and Delete may change it in place.
type Object []Member

// Parse reads one JSON object.
func Parse(text []byte) (Object, error) {
	value := jsontext.Value(bytes.Clone(text))
	if err := value.Compact(jsontext.AllowDuplicateNames(false)); err != nil {
		return nil, err
	}
	if value.Kind() != '{' {
		return nil, errors.New("the value is not an object")
	}
	var o Object
	dec := jsontext.NewDecoder(bytes.NewReader(value))
	_, _ = dec.ReadToken() // The text is valid, so no read fails.
	for dec.PeekKind() == '"' {
		token, _ := dec.ReadToken()
		name := token.String()
		member, _ := dec.ReadValue()
		o = append(o, Member{name, bytes.Clone(member)})
	}
	return o, nil
}

func (o Object) index(name string) int {
	return slices.IndexFunc(o, func(m Member) bool { return m.Name == name })
}

// Get returns the named value, or nil.
func (o Object) Get(name string) []byte {
	if i := o.index(name); i >= 0 {
		return o[i].Value
	}
	return nil
}

// Set replaces the named value where it stands, or adds it at the end.
func (o Object) Set(name string, value []byte) Object {
	if i := o.index(name); i >= 0 {
		o[i].Value = value
		return o
	}
	return append(o, Member{name, value})
}

// Delete removes the named value.
func (o Object) Delete(name string) Object {
	return slices.DeleteFunc(o, func(m Member) bool { return m.Name == name })
}

// JSON returns the object's text.
func (o Object) JSON() []byte {
	text := []byte{'{'}
	for i, m := range o {
		if i > 0 {
			text = append(text, ',')
		}
		text, _ = jsontext.AppendQuote(text, m.Name) // Invalid UTF-8 is replaced.
		text = append(append(text, ':'), m.Value...)
	}
	return append(text, '}')
}
