package infer

import (
	"reflect"

	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// enumValues returns the slice that the method Enum of t gives. Methods of that
// name with other results, as in generated protocol buffers, mean something else.
func (b *builder) enumValues(t reflect.Type, where string) (values reflect.Value, ok bool) {
	if !bind.HasMethods(t) {
		return values, false
	}
	values, ok, err := call(reflect.New(t).MethodByName("Enum"))
	switch {
	case !ok:
	case err != nil:
		b.fault(where, "the method Enum of %s: %w", t, err)
	case values.Kind() != reflect.Slice:
	case t.Kind() == reflect.Struct && values.Type().Elem() != t && bind.Written(t) == bind.ByKind: // Promoted from one of its fields.
	case values.Len() == 0:
		b.fault(where, "the method Enum of %s returns no values", t)
	default:
		return values, true
	}
	return values, false
}

func (b *builder) enum(t reflect.Type, where string) (s tree.Object, ok bool) {
	values, ok := b.enumValues(t, where)
	if !ok {
		return nil, false
	}
	var texts [][]byte
	types := map[string]bool{}
	for _, value := range values.Seq2() {
		var text []byte
		err := guard(func() (err error) {
			text, err = bind.Encode(value.Addr().Interface())
			return err
		})
		if err == nil && !b.Output {
			err = decodes(text, t)
		}
		if err != nil {
			return b.fault(where, "the Enum of %s has the value %v: %w", t, value, err), true
		}
		if !contains(texts, text) {
			texts, types[typeOfValue(text)] = append(texts, text), true
		}
	}
	if types["integer"] && (types["number"] || bind.IsFloat(t)) {
		delete(types, "integer")
		types["number"] = true
	}
	for name := range types {
		if len(types) == 1 {
			s = typed(name)
		}
	}
	return s.Set("enum", tree.List(texts...)), true
}

// enumKeys returns the values of t as a list of property names, or nil if it does not list them.
func (b *builder) enumKeys(t reflect.Type, where string) []byte {
	values, ok := b.enumValues(t, where)
	if !ok || b.Types[t] != nil {
		return nil
	}
	var names [][]byte
	for _, value := range values.Seq2() {
		if value.Kind() == reflect.Interface {
			value = value.Elem()
		}
		err := guard(func() error {
			name, _, err := bind.KeyName(value)
			if !contains(names, tree.Quote(name)) {
				names = append(names, tree.Quote(name))
			}
			return err
		})
		if err != nil {
			b.fault(where, "the Enum of %s has the value %v: %w", t, value, err)
		}
	}
	return tree.List(names...)
}
