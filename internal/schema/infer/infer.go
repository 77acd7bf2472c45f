// Package infer derives JSON Schemas from Go types and their tags.
//
// A schema describes what package bind reads and writes. Whatever cannot be
// described truly is a fault that names its field.
package infer

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// Options say which schema of a type is wanted.
type Options struct {
	// Output asks for what is encoded, with null for a nil pointer, rather than
	// for what is accepted.
	Output bool
	// Types gives schemas to types. They win over a type's own.
	Types map[reflect.Type]json.RawMessage
	// IgnoreValidatorTags leaves the tags validate and binding unread, as they always are in an output.
	IgnoreValidatorTags bool
}

// Schema returns the schema of t, or every fault that prevents one.
func Schema(t reflect.Type, o Options) (json.RawMessage, error) {
	b := &builder{Options: o, seen: map[visitKey]*visit{}}
	if o.Output || o.IgnoreValidatorTags {
		b.skipped = tagSet{true, true}
	}
	root := b.root(t)
	for _, c := range b.checks {
		b.run(c)
	}
	if len(b.faults) > 0 {
		return nil, errors.Join(b.faults...)
	}
	return b.withDefs(root), nil
}

// builder holds the state of one inference. Its methods take the path of the
// field at hand as where, and after a fault they go on with an empty schema.
type builder struct {
	Options
	seen   map[visitKey]*visit
	defs   tree.Object
	checks []check
	faults []error
	// skipped holds the validator tags that are not read in the field at hand.
	skipped tagSet
}

// visitKey has the skipped tags, because they change a type's schema.
type visitKey struct {
	reflect.Type
	skipped tagSet
}

func (b *builder) key(t reflect.Type) visitKey { return visitKey{t, b.skipped} }

// visit is what is known of a type that could contain itself.
type visit struct {
	schema tree.Object
	done   bool
	def    string // its name under $defs, if it is there
}

func (b *builder) fault(where, format string, args ...any) tree.Object {
	err := fmt.Errorf("%s: %w", where, fmt.Errorf(format, args...))
	if !slices.ContainsFunc(b.faults, func(told error) bool { return told.Error() == err.Error() }) {
		b.faults = append(b.faults, err)
	}
	return nil
}

func (b *builder) root(t reflect.Type) tree.Object {
	core, pointers, threeState := b.unwrap(t)
	where, null := shortName(core), threeState || b.Output && pointers > 0
	if text, ok := b.supplied(core, where); ok && !null {
		return b.parse(text, core, where)
	}
	s := b.of(core, where)
	if v := b.seen[b.key(core)]; v != nil && v.def != "" && v.schema != nil {
		s = slices.Clone(v.schema) // Providers want the root spelt out.
	}
	switch {
	case !b.Output && len(s) == 0:
		return typed("object")
	case null:
		return nullable(s)
	}
	return s
}

// unwrap takes pointers and three-state fields off t.
func (b *builder) unwrap(t reflect.Type) (core reflect.Type, pointers int, threeState bool) {
	var layers []reflect.Type // A type can point to itself.
	for b.Types[t] == nil && (t.Kind() == reflect.Pointer || bind.IsThreeState(t)) && !slices.Contains(layers, t) {
		if layers = append(layers, t); t.Kind() == reflect.Pointer {
			t, pointers = t.Elem(), pointers+1
		} else {
			t, threeState = bind.Held(t), true
		}
	}
	return t, pointers, threeState
}

// of returns the schema of an unwrapped type, which the caller may change.
func (b *builder) of(t reflect.Type, where string) tree.Object {
	if text, ok := b.supplied(t, where); ok {
		return b.nest(t, b.parse(text, t, where))
	}
	if s, ok := b.enum(t, where); ok {
		return s
	}
	if s, ok := b.byForm(t, where); ok {
		return s
	}
	switch kind := t.Kind(); {
	case kind == reflect.Struct, t.Name() != "" && (kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map):
		return b.once(t, where)
	}
	return b.byKind(t, where)
}

// once infers a type that could contain itself, and gives a reference if it does.
func (b *builder) once(t reflect.Type, where string) tree.Object {
	v := b.seen[b.key(t)]
	switch {
	case v == nil:
		v = new(visit)
		b.seen[b.key(t)] = v
		v.schema, v.done = b.byKind(t, where), true
		if v.def != "" {
			b.defs = b.defs.Set(v.def, v.schema.JSON())
		}
	case !v.done && v.def == "":
		v.def = b.reserve(t)
	}
	if v.def != "" {
		return reference(v.def)
	}
	return slices.Clone(v.schema)
}

// reserve gives t a name under $defs that needs no escape in a reference.
func (b *builder) reserve(t reflect.Type) string {
	base, _, _ := strings.Cut(t.Name(), "[")
	if base == "" || strings.ContainsFunc(base, func(r rune) bool { return r > 'z' }) {
		base = "Type"
	}
	name := base
	for n := 2; b.defs.Get(name) != nil; n++ {
		name = base + strconv.Itoa(n)
	}
	b.defs = b.defs.Set(name, []byte("{}"))
	return name
}

func (b *builder) withDefs(s tree.Object) []byte {
	if len(b.defs) > 0 {
		s = slices.Clone(s).Set("$defs", b.defs.JSON())
	}
	return s.JSON()
}

func shortName(t reflect.Type) string {
	if name, _, _ := strings.Cut(t.Name(), "["); name != "" {
		return name
	}
	return t.Kind().String()
}
