package infer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// supplied returns the schema that t was given or that it gives itself. The text
// is nil after a fault.
func (b *builder) supplied(t reflect.Type, where string) (text []byte, ok bool) {
	if text := b.Types[t]; text != nil {
		return text, true
	}
	text, ok, err := ownSchema(t)
	if err != nil {
		b.fault(where, "the method JSONSchema of %s: %w", t, err)
		return nil, true
	}
	if !ok || t.Kind() != reflect.Struct {
		return text, ok
	}
	// Go promotes the method of an embedded type, whose schema may not be true of t.
	for f := range t.Fields() {
		inner := bind.Pointee(f.Type)
		if theirs, _, _ := ownSchema(inner); !f.Anonymous || !bytes.Equal(text, theirs) || sameWire(t, f) {
			continue
		}
		if inner.Kind() != reflect.Struct || f.Tag.Get("json") != "" {
			return nil, false // It is an ordinary property, and has its schema there.
		}
		b.fault(where, "%s has more to it than the %s that it embeds, and only the JSONSchema of that: %s", t, inner, giveSchema)
		return nil, true
	}
	return text, true
}

// ownSchema also takes a method that returns a schema as a Go value, as other libraries have it.
func ownSchema(t reflect.Type) (text []byte, ok bool, err error) {
	if !bind.HasMethods(t) {
		return nil, false, nil
	}
	result, ok, err := call(reflect.New(t).MethodByName("JSONSchema"))
	switch {
	case !ok || err != nil:
		return nil, ok, err
	case result.Kind() == reflect.String:
		return append([]byte{}, result.String()...), true, nil
	case result.Kind() == reflect.Slice && result.Type().Elem().Kind() == reflect.Uint8:
		return append([]byte{}, result.Bytes()...), true, nil
	}
	text, err = json.Marshal(result.Interface())
	return text, true, err
}

// call calls a method if it takes nothing and returns one value. Callers look it
// up by a constant name, which lets the linker go on discarding unused methods.
func call(method reflect.Value) (result reflect.Value, ok bool, err error) {
	if !method.IsValid() || method.Type().NumIn() != 0 || method.Type().NumOut() != 1 {
		return result, false, nil
	}
	err = guard(func() error {
		result = method.Call(nil)[0]
		return nil
	})
	return result, true, err
}

// guard runs a type's own code, which may not expect a zero value.
func guard(run func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic: %v", v)
		}
	}()
	return run()
}

func (b *builder) parse(text []byte, t reflect.Type, where string) tree.Object {
	if !b.Output && t.Kind() == reflect.Interface && t.NumMethod() > 0 {
		return b.byKind(t, where)
	}
	if text == nil || string(bytes.TrimSpace(text)) == "true" {
		return nil
	}
	s, err := tree.Parse(text)
	if err != nil {
		return b.fault(where, "the schema of %s is not a JSON object: %w", t, err)
	}
	return s
}

// nest makes a supplied schema fit to stand inside another. One that refers to
// its own parts moves under $defs, where those have one address.
func (b *builder) nest(t reflect.Type, s tree.Object) tree.Object {
	if v := b.seen[b.key(t)]; v != nil {
		return reference(v.def)
	}
	if strings.Contains(tree.Unquote(s.Get("$schema")), "2020-12") {
		s = s.Delete("$schema")
	}
	text := s.JSON()
	addressed := false
	for _, keyword := range []string{`"$ref"`, `"$id"`, `"$schema"`, `"$anchor"`, `"$dynamicAnchor"`} {
		addressed = addressed || bytes.Contains(text, []byte(keyword))
	}
	if !addressed {
		return s
	}
	def := b.reserve(t)
	b.seen[b.key(t)] = &visit{def: def, done: true}
	switch {
	case s.Get("$id") != nil: // Its references are relative to that.
	case s.Get("$schema") != nil: // Only a resource of its own can be of another draft.
		text = s.Set("$id", tree.Quote("urn:toolcontract:"+def)).JSON()
	default:
		text = tree.Rebase(text, defsPrefix+def)
	}
	b.defs = b.defs.Set(def, text)
	return reference(def)
}
