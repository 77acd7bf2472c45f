package bind

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"

	"github.com/toolcontract/toolcontract/internal/json/scan"
)

func sliceReader(t reflect.Type, elem *plan) reader {
	empty := reflect.MakeSlice(t, 0, 0)
	return func(d *decoder, i int, v reflect.Value) *fault {
		if d.is(i, scan.Null) {
			return nil
		}
		if !d.is(i, scan.Array) {
			return mustBe(scan.Array)
		}
		v.Set(empty)
		v.Grow(d.Len(i))
		v.SetLen(d.Len(i))
		return readItems(d, i, v, elem)
	}
}

func arrayReader(elem *plan) reader {
	return func(d *decoder, i int, v reflect.Value) *fault {
		if !d.is(i, scan.Array) || d.Len(i) != v.Len() {
			return &fault{message: fmt.Sprintf("must be an array of exactly %d items", v.Len())}
		}
		return readItems(d, i, v, elem)
	}
}

func readItems(d *decoder, i int, v reflect.Value, elem *plan) *fault {
	for n, at := range d.Children(i) {
		if f := elem.read(d, at, v.Index(n)); f != nil {
			return f.under(strconv.Itoa(n))
		}
	}
	return nil
}

func mapReader(t reflect.Type, elem *plan) reader {
	storeKey := keyStore(t.Key())
	return func(d *decoder, i int, v reflect.Value) *fault {
		if d.is(i, scan.Null) {
			return nil
		}
		if !d.is(i, scan.Object) {
			return mustBe(scan.Object)
		}
		v.Set(reflect.MakeMapWithSize(t, d.Len(i)))
		key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		for n, at := range d.Children(i) {
			name := d.keep(at - 1)
			key.SetZero()
			value.SetZero()
			if f := storeKey(name, key); f != nil {
				return &fault{message: "has a name that is not valid: " + f.message, path: []string{name}}
			}
			if f := elem.read(d, at, value); f != nil {
				return f.under(name)
			}
			if v.SetMapIndex(key, value); v.Len() == n {
				return &fault{message: "has a name that means the same as an earlier one", path: []string{name}}
			}
		}
		return nil
	}
}

func keyStore(t reflect.Type) func(name string, key reflect.Value) *fault {
	switch {
	case Read(t) == Time:
		return func(name string, key reflect.Value) *fault { return storeTime([]byte(name), key) }
	case Has[encoding.TextUnmarshaler](t):
		return func(name string, key reflect.Value) *fault {
			return failed(key.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(name)))
		}
	case t.Kind() == reflect.String:
		return func(name string, key reflect.Value) *fault {
			key.SetString(name)
			return nil
		}
	case IsSigned(t) || IsUnsigned(t):
		store := storeFor(t)
		return func(name string, key reflect.Value) *fault {
			if !IsNumber(name) || wholeDigits([]byte(name)) != name {
				return &fault{message: "must be an integer in plain digits"}
			}
			return store([]byte(name), key)
		}
	}
	return func(string, reflect.Value) *fault { return unsupported(t) }
}

func readAny(d *decoder, i int, v reflect.Value) *fault {
	if value := d.untyped(i); value != nil {
		v.Set(reflect.ValueOf(value))
	}
	return nil
}

// untyped keeps each number as it was spelt.
func (d *decoder) untyped(i int) any {
	switch d.Tokens[i].Kind {
	case scan.Array:
		array := make([]any, d.Len(i))
		for n, at := range d.Children(i) {
			array[n] = d.untyped(at)
		}
		return array
	case scan.Object:
		object := make(map[string]any, d.Len(i))
		for _, at := range d.Children(i) {
			object[d.keep(at-1)] = d.untyped(at)
		}
		return object
	case scan.Integer, scan.Fraction:
		return json.Number(d.Text(i))
	}
	return d.Value(i)
}
