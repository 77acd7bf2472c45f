package codec

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"

	"github.com/toolcontract/toolcontract/internal/gotype"
)

// items calls read for each item of an array.
func (d *decoder) items(read func(i int) *fault) *fault {
	if f := d.delimiter('[', "an array"); f != nil {
		return f
	}
	for i := 0; d.PeekKind() != ']'; i++ {
		if f := read(i); f != nil {
			return f.under(strconv.Itoa(i))
		}
	}
	return d.delimiter(']', "an array")
}

// members calls read for each member of an object, once its name is read.
func (d *decoder) members(read func(name string) *fault) *fault {
	if f := d.delimiter('{', "an object"); f != nil {
		return f
	}
	for d.PeekKind() != '}' {
		name, f := d.string()
		if f != nil {
			return f
		}
		if f := read(name); f != nil {
			return f.under(name)
		}
	}
	return d.delimiter('}', "an object")
}

func sliceReader(t reflect.Type, elem *plan) reader {
	empty := reflect.MakeSlice(t, 0, 0)
	// Room for a few small items spares a short list its regrowing.
	room := int(max(1, min(4, 256/max(1, t.Elem().Size()))))
	return func(d *decoder, v reflect.Value) *fault {
		if d.skipNull() {
			return nil
		}
		v.Set(empty)
		return d.items(func(i int) *fault {
			if i == v.Cap() {
				v.Grow(max(room, i))
			}
			v.SetLen(i + 1)
			return elem.read(d, v.Index(i))
		})
	}
}

func arrayReader(elem *plan) reader {
	return func(d *decoder, v reflect.Value) *fault {
		count := 0
		f := d.items(func(i int) *fault {
			if count++; i >= v.Len() {
				return failed(d.SkipValue())
			}
			return elem.read(d, v.Index(i))
		})
		if f == nil && count != v.Len() {
			return &fault{message: fmt.Sprintf("must have exactly %d items", v.Len())}
		}
		return f
	}
}

func mapReader(t reflect.Type, elem *plan) reader {
	storeKey := keyStore(t.Key())
	return func(d *decoder, v reflect.Value) *fault {
		if d.skipNull() {
			return nil
		}
		v.Set(reflect.MakeMap(t))
		key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		return d.members(func(name string) *fault {
			key.SetZero()
			value.SetZero()
			if f := storeKey(name, key); f != nil {
				return &fault{message: "has a name that is not valid: " + f.message}
			}
			if f := elem.read(d, value); f != nil {
				return f
			}
			before := v.Len()
			if v.SetMapIndex(key, value); v.Len() == before {
				return &fault{message: "has a name that means the same as an earlier one"}
			}
			return nil
		})
	}
}

func keyStore(t reflect.Type) func(name string, key reflect.Value) *fault {
	switch {
	case gotype.Has[encoding.TextUnmarshaler](t):
		return func(name string, key reflect.Value) *fault {
			return failed(key.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(name)))
		}
	case t.Kind() == reflect.String:
		return func(name string, key reflect.Value) *fault {
			key.SetString(name)
			return nil
		}
	case gotype.IsSigned(t) || gotype.IsUnsigned(t):
		store := storeFor(t)
		return func(name string, key reflect.Value) *fault {
			if !IsNumber(name) || wholeDigits([]byte(name), len(name)) != name {
				return &fault{message: "must be an integer in plain digits"}
			}
			return store([]byte(name), key)
		}
	}
	return func(string, reflect.Value) *fault { return unsupported(t) }
}

func readAny(d *decoder, v reflect.Value) *fault {
	value, f := d.untyped()
	if value != nil {
		v.Set(reflect.ValueOf(value))
	}
	return f
}

func (d *decoder) untyped() (any, *fault) {
	switch d.PeekKind() {
	case '"':
		return d.string()
	case '[':
		array := []any{}
		f := d.items(func(int) *fault {
			item, f := d.untyped()
			array = append(array, item)
			return f
		})
		return array, f
	case '{':
		object := map[string]any{}
		f := d.members(func(name string) (f *fault) {
			object[name], f = d.untyped()
			return f
		})
		return object, f
	}
	value, err := d.ReadValue()
	switch value.Kind() {
	case '0':
		return json.Number(value), nil
	case 't', 'f':
		return value.Kind() == 't', nil
	}
	return nil, failed(err)
}
