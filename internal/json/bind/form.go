package bind

import (
	"encoding"
	"encoding/json"
	"math/big"
	"reflect"
	"strconv"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// This file says how a Go type appears in JSON, by the rules of
// encoding/json. Schema inference and decoding both go by it, so that a schema
// cannot disagree with the wire.

// Form is what decides the JSON of a type.
type Form uint8

// The forms.
const (
	ByKind     Form = iota // its reflect.Kind
	ByJSON                 // its JSON methods
	ByText                 // its text methods
	Bytes                  // a base64 string
	Raw                    // json.RawMessage
	Number                 // json.Number
	Time                   // time.Time
	BigInt                 // big.Int
	ThreeState             // contract.Field
)

// Written returns the form in which t is encoded.
func Written(t reflect.Type) Form {
	return form(t,
		Has[json.Marshaler](t) || Has[jsonv2.MarshalerTo](t),
		Has[encoding.TextMarshaler](t) || Has[encoding.TextAppender](t))
}

// Read returns the form in which t is decoded.
func Read(t reflect.Type) Form {
	return form(t, Has[json.Unmarshaler](t) || Has[jsonv2.UnmarshalerFrom](t), Has[encoding.TextUnmarshaler](t))
}

func form(t reflect.Type, jsonMethod, textMethod bool) Form {
	switch {
	case t == reflect.TypeFor[json.RawMessage](), t == reflect.TypeFor[jsontext.Value]():
		return Raw
	case t == reflect.TypeFor[json.Number]():
		return Number
	case t == reflect.TypeFor[time.Time]():
		return Time
	case t == reflect.TypeFor[big.Int]():
		return BigInt
	case IsThreeState(t):
		return ThreeState
	case jsonMethod:
		return ByJSON
	case textMethod:
		return ByText
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && Written(t.Elem()) == ByKind:
		return Bytes
	}
	return ByKind
}

// Has reports whether t has the methods of I, on its value or its pointer. A
// pointer or an interface has none: what it holds decides.
func Has[I any](t reflect.Type) bool {
	return HasMethods(t) && reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

// HasMethods reports whether t has an exported method, in the sense of [Has].
func HasMethods(t reflect.Type) bool {
	// Only a defined type or a struct can, and PointerTo is slow for a type that the program never points to.
	return (t.PkgPath() != "" || t.Kind() == reflect.Struct) && reflect.PointerTo(t).NumMethod() > 0
}

// EmbedsTime reports whether t is a struct that embeds a time.Time, at any depth.
func EmbedsTime(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	f, ok := t.FieldByName("Time")
	return ok && f.Anonymous && Pointee(f.Type) == reflect.TypeFor[time.Time]()
}

// IsSigned reports whether t is of a signed integer kind.
func IsSigned(t reflect.Type) bool { return t.Kind() >= reflect.Int && t.Kind() <= reflect.Int64 }

// IsUnsigned reports whether t is of an unsigned integer kind.
func IsUnsigned(t reflect.Type) bool { return t.Kind() >= reflect.Uint && t.Kind() <= reflect.Uintptr }

// IsFloat reports whether t is of a floating-point kind.
func IsFloat(t reflect.Type) bool { return t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64 }

// Pointee returns the type behind any number of pointers. It is still a pointer
// only for a type that points to itself.
func Pointee(t reflect.Type) reflect.Type {
	const mostPointers = 16
	for n := 0; t.Kind() == reflect.Pointer && n < mostPointers; n++ {
		t = t.Elem()
	}
	return t
}

// KeyName returns the property name of a map key. It is not ok for a key that
// encoding/json does not support.
func KeyName(key reflect.Value) (name string, ok bool, err error) {
	switch {
	case key.Kind() == reflect.String:
		return key.String(), true, nil
	case Has[encoding.TextMarshaler](key.Type()):
		p := reflect.New(key.Type())
		p.Elem().Set(key)
		text, err := p.Interface().(encoding.TextMarshaler).MarshalText()
		return string(text), true, err
	case key.CanInt():
		return strconv.FormatInt(key.Int(), 10), true, nil
	case key.CanUint():
		return strconv.FormatUint(key.Uint(), 10), true, nil
	}
	return "", false, nil
}

// Walk visits t and every type that a value of it can hold in JSON, once each.
func Walk(t reflect.Type, visit func(reflect.Type)) {
	seen := map[reflect.Type]bool{}
	var walk func(reflect.Type)
	walk = func(t reflect.Type) {
		if seen[t] {
			return
		}
		seen[t] = true
		visit(t)
		switch t.Kind() {
		case reflect.Map:
			walk(t.Key())
			walk(t.Elem())
		case reflect.Pointer, reflect.Slice, reflect.Array:
			walk(t.Elem())
		case reflect.Struct:
			if IsThreeState(t) {
				walk(Held(t))
			}
			for _, f := range Fields(t) {
				walk(f.Type)
			}
		}
	}
	walk(t)
}
