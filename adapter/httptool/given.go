package httptool

import (
	"reflect"

	"github.com/toolcontract/toolcontract/internal/codec"
	"github.com/toolcontract/toolcontract/internal/gotype"
	"github.com/toolcontract/toolcontract/internal/ordered"
)

// asGiven returns text, the JSON of v, with the struct fields that the call gave
// in sent. Go writes those that were not given as null, [] or {}, which a PATCH
// takes as an order to clear them, and omitzero drops a false that was meant.
func asGiven(v reflect.Value, text, sent []byte) []byte {
	if len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return text
	}
	switch form := gotype.Written(v.Type()); {
	case form == gotype.ThreeState:
		_, held := openField(v)
		return asGiven(held, text, sent)
	case form != gotype.ByKind:
		return text
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return asGiven(v.Elem(), text, sent)
	case reflect.Map:
		return mapAsGiven(v, text, sent)
	case reflect.Struct:
		return structAsGiven(v, text, sent)
	}
	items, _ := ordered.Items(text)
	sentItems, _ := ordered.Items(sent)
	if len(sentItems) != len(items) {
		sentItems = make([][]byte, len(items))
	}
	for i := range items {
		items[i] = asGiven(v.Index(i), items[i], sentItems[i])
	}
	return ordered.List(items...)
}

func mapAsGiven(v reflect.Value, text, sent []byte) []byte {
	values := make(map[string]reflect.Value, v.Len())
	for key, value := range v.Seq2() {
		name, _, _ := gotype.KeyName(key) // It has been encoded once already.
		values[name] = value
	}
	members, _ := ordered.Parse(text)
	given := byName(sent)
	for i, m := range members {
		if value, ok := values[m.Name]; ok {
			members[i].Value = asGiven(value, m.Value, given[m.Name])
		}
	}
	return members.JSON()
}

func structAsGiven(v reflect.Value, text, sent []byte) []byte {
	written, given := byName(text), byName(sent)
	var members ordered.Object
	for _, f := range fieldsOf(v.Type()) {
		value, err := v.FieldByIndexErr(f.Index)
		if err != nil || isAbsent(value) {
			continue
		}
		member := written[f.Property]
		if member == nil && cameFrom(v, f.Field, given[f.Property]) {
			member = given[f.Property]
		}
		if member != nil {
			members = append(members, ordered.Member{Name: f.Property, Value: asGiven(value, member, given[f.Property])})
		}
	}
	return members.JSON()
}

// cameFrom reports whether the field f of v is what sent decodes to. It need not
// be, since a handler may change its input before it passes it on.
func cameFrom(v reflect.Value, f gotype.Field, sent []byte) bool {
	fresh, value := reflect.New(v.Type()), v.FieldByIndex(f.Index)
	return sent != nil && value.CanInterface() &&
		codec.Decode(ordered.Object{{Name: f.Property, Value: sent}}.JSON(), fresh.Interface()) == nil &&
		reflect.DeepEqual(fresh.Elem().FieldByIndex(f.Index).Interface(), value.Interface())
}

// byName returns the members of an object, and none for any other text.
func byName(text []byte) map[string][]byte {
	members, _ := ordered.Parse(text)
	values := make(map[string][]byte, len(members))
	for _, m := range members {
		values[m.Name] = m.Value
	}
	return values
}

func isAbsent(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return v.IsNil()
	}
	if !gotype.IsThreeState(v.Type()) {
		return false
	}
	state, _ := openField(v)
	return state == gotype.Absent
}

// openField returns the state of a contract.Field, and what it holds.
func openField(v reflect.Value) (gotype.State, reflect.Value) {
	field := reflect.New(v.Type())
	field.Elem().Set(v)
	state, held := gotype.OpenAny(field.Interface().(gotype.AnyCell))
	return *state, reflect.ValueOf(held).Elem()
}
