package httptool

import (
	"context"
	"reflect"

	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// call is what is known of the tool call that a request is made for. It is zero outside one.
type call struct {
	arguments []byte
	// input is the type that the tool decoded the arguments into.
	input reflect.Type
	// insideInput says that the value at hand is part of a value of that type.
	insideInput bool
}

// onlyGiven returns text, the JSON of v, with the struct fields that the call gave.
// Go writes those that were not given as null, 0, "" or {}, which a PATCH takes
// as an order to clear them, and omitzero drops a false that was meant.
func onlyGiven(ctx context.Context, v reflect.Value, text []byte) []byte {
	c := call{arguments: invoke.Arguments(ctx)}
	if input := invoke.InputType(ctx); input != nil {
		c.input = bind.Pointee(input)
	}
	return c.asGiven(v, text, c.arguments)
}

// asGiven does that for one value. sent is the part of the call's arguments that v stands for.
func (c call) asGiven(v reflect.Value, text, sent []byte) []byte {
	if len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return text
	}
	switch form := bind.Written(v.Type()); {
	case form == bind.ThreeState:
		_, held := openField(v)
		return c.asGiven(held, text, sent)
	case form != bind.ByKind:
		return text
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return c.asGiven(v.Elem(), text, sent)
	case reflect.Map:
		return c.mapAsGiven(v, text, sent)
	case reflect.Struct:
		return c.structAsGiven(v, text, sent)
	}
	items, _ := tree.Items(text)
	sentItems, _ := tree.Items(sent)
	if len(sentItems) != len(items) {
		sentItems = make([][]byte, len(items))
	}
	for i := range items {
		items[i] = c.asGiven(v.Index(i), items[i], sentItems[i])
	}
	return tree.List(items...)
}

func (c call) mapAsGiven(v reflect.Value, text, sent []byte) []byte {
	values := make(map[string]reflect.Value, v.Len())
	for key, value := range v.Seq2() {
		name, _, _ := bind.KeyName(key) // It has been encoded once already.
		values[name] = value
	}
	members, _ := tree.Parse(text)
	given := byName(sent)
	for i, m := range members {
		if value, ok := values[m.Name]; ok {
			members[i].Value = c.asGiven(value, m.Value, given[m.Name])
		}
	}
	return members.JSON()
}

func (c call) structAsGiven(v reflect.Value, text, sent []byte) []byte {
	if v.Type() == c.input && !c.insideInput {
		// A handler may have wrapped its input in another struct.
		sent, c.insideInput = c.arguments, true
	}
	written, given := byName(text), byName(sent)
	var members tree.Object
	for _, f := range fieldsOf(v.Type()) {
		value, err := v.FieldByIndexErr(f.Index)
		if err != nil || isAbsent(value) {
			continue
		}
		// The tool's own schema may make a field optional that its tags do not.
		isOptional := f.optional || c.insideInput && sent != nil
		if c.arguments != nil && isOptional && given[f.Property] == nil && value.IsZero() {
			continue // The call left it out.
		}
		member := written[f.Property]
		if member == nil && cameFrom(v, f.Field, given[f.Property]) {
			member = given[f.Property]
		}
		if member != nil {
			members = append(members, tree.Member{Name: f.Property, Value: c.asGiven(value, member, given[f.Property])})
		}
	}
	return members.JSON()
}

// cameFrom reports whether the field f of v is what sent decodes to. It need not
// be, since a handler may change its input before it passes it on.
func cameFrom(v reflect.Value, f bind.Field, sent []byte) bool {
	fresh, value := reflect.New(v.Type()), v.FieldByIndex(f.Index)
	return sent != nil && value.CanInterface() &&
		bind.Decode(tree.Object{{Name: f.Property, Value: sent}}.JSON(), fresh.Interface()) == nil &&
		reflect.DeepEqual(fresh.Elem().FieldByIndex(f.Index).Interface(), value.Interface())
}

// byName returns the members of an object, and none for any other text.
func byName(text []byte) map[string][]byte {
	members, _ := tree.Parse(text)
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
	if !bind.IsThreeState(v.Type()) {
		return false
	}
	state, _ := openField(v)
	return state == bind.Absent
}

// openField returns the state of a contract.Field, and what it holds.
func openField(v reflect.Value) (bind.State, reflect.Value) {
	field := reflect.New(v.Type())
	field.Elem().Set(v)
	state, held := bind.OpenAny(field.Interface().(bind.AnyCell))
	return *state, reflect.ValueOf(held).Elem()
}
