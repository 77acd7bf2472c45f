package httptool

import (
	"reflect"

	"github.com/toolcontract/toolcontract/internal/gotype"
	"github.com/toolcontract/toolcontract/internal/ordered"
)

// onlyGiven returns text, the JSON of v, without the struct fields that were not
// given. Go writes those as null, [] or {}, which a PATCH takes as an order to
// clear them.
func onlyGiven(v reflect.Value, text []byte) []byte {
	if len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return text
	}
	switch form := gotype.Written(v.Type()); {
	case form == gotype.ThreeState:
		_, held := openField(v)
		return onlyGiven(held, text)
	case form != gotype.ByKind:
		return text
	}
	members, _ := ordered.Parse(text) // An array has none.
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return onlyGiven(v.Elem(), text)
	case reflect.Slice, reflect.Array:
		items, _ := ordered.Items(text)
		for i := range items {
			items[i] = onlyGiven(v.Index(i), items[i])
		}
		return ordered.List(items...)
	case reflect.Map:
		values := make(map[string]reflect.Value, v.Len())
		for key, value := range v.Seq2() {
			name, _, _ := gotype.KeyName(key) // It has been encoded once already.
			values[name] = value
		}
		for i, m := range members {
			if value, ok := values[m.Name]; ok {
				members[i].Value = onlyGiven(value, m.Value)
			}
		}
	case reflect.Struct:
		for _, f := range gotype.Fields(v.Type()) {
			switch value, err := v.FieldByIndexErr(f.Index); {
			case err != nil || members.Get(f.Property) == nil:
			case isAbsent(value):
				members = members.Delete(f.Property)
			default:
				members = members.Set(f.Property, onlyGiven(value, members.Get(f.Property)))
			}
		}
	}
	return members.JSON()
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
