package openapitool

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// value is a JSON value that keeps the order of its members and the spelling of its numbers.
// The methods that read it treat nil as a value that is absent.
type value struct {
	// kind is '{', '[', '"', '0', 't', 'f' or 'n'.
	kind jsontext.Kind
	// scalar is the text of a string, or the spelling of another scalar.
	scalar  string
	items   []*value
	members []member
	// index is made once an object has too many members to search.
	index map[string]int
}

type member struct {
	name  string
	value *value
}

const (
	indexFrom = 16
	// maxDepth bounds the nesting of a document.
	maxDepth = 500
)

// parseJSON reads one JSON value. Of two members with one name, the later counts.
func parseJSON(text []byte) (*value, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	v, err := readValue(dec)
	if err != nil {
		return nil, err
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more follows the JSON value")
	}
	return v, nil
}

func readValue(dec *jsontext.Decoder) (*value, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	v := &value{kind: token.Kind()}
	if v.kind != '{' && v.kind != '[' {
		v.scalar = token.String()
		return v, nil
	}
	if dec.StackDepth() > maxDepth {
		return nil, fmt.Errorf("it nests deeper than %d levels", maxDepth)
	}
	for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		name := ""
		if v.kind == '{' {
			if token, err = dec.ReadToken(); err != nil {
				return nil, err
			}
			name = token.String()
		}
		inner, err := readValue(dec)
		if err != nil {
			return nil, err
		}
		if v.kind == '{' {
			v.set(name, inner)
		} else {
			v.items = append(v.items, inner)
		}
	}
	_, err = dec.ReadToken()
	return v, err
}

func newObject() *value { return &value{kind: '{'} }

func newString(text string) *value { return &value{kind: '"', scalar: text} }

func (v *value) is(kind jsontext.Kind) bool { return v != nil && v.kind == kind }

func (v *value) isTrue() bool { return v.is('t') }

// text returns a scalar as text, and "" for null or a container.
func (v *value) text() string {
	if v == nil || v.kind == 'n' {
		return ""
	}
	return v.scalar
}

func (v *value) list() []*value {
	if v == nil {
		return nil
	}
	return v.items
}

func (v *value) entries() []member {
	if v == nil {
		return nil
	}
	return v.members
}

// position returns where the named member is, or -1.
func (v *value) position(name string) int {
	if v == nil || v.index == nil {
		return slices.IndexFunc(v.entries(), func(m member) bool { return m.name == name })
	}
	if i, ok := v.index[name]; ok {
		return i
	}
	return -1
}

func (v *value) get(name string) *value {
	if i := v.position(name); i >= 0 {
		return v.members[i].value
	}
	return nil
}

// set replaces the named member where it stands, or adds it.
func (v *value) set(name string, to *value) {
	if i := v.position(name); i >= 0 {
		v.members[i].value = to
		return
	}
	v.members = append(v.members, member{name, to})
	if v.index == nil && len(v.members) >= indexFrom {
		v.index = map[string]int{}
	}
	for i := len(v.index); v.index != nil && i < len(v.members); i++ {
		v.index[v.members[i].name] = i
	}
}

func (v *value) json() []byte { return v.appendJSON(nil) }

func (v *value) appendJSON(out []byte) []byte {
	switch v.kind {
	case '"':
		return append(out, tree.Quote(v.scalar)...)
	case '[':
		out = append(out, '[')
		for i, item := range v.items {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.appendJSON(out)
		}
		return append(out, ']')
	case '{':
		out = append(out, '{')
		for i, m := range v.members {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(out, tree.Quote(m.name)...)
			out = m.value.appendJSON(append(out, ':'))
		}
		return append(out, '}')
	}
	return append(out, v.scalar...)
}

// sortedMembers returns the members by name, in a slice of its own.
func (v *value) sortedMembers() []member {
	return slices.SortedFunc(slices.Values(v.entries()), func(a, b member) int { return strings.Compare(a.name, b.name) })
}
