package bind

import (
	"bytes"
	"encoding"
	"encoding/base64"
	"encoding/json"
	"reflect"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/internal/json/scan"
)

func readString(d *decoder, i int, v reflect.Value) *fault {
	if !d.is(i, scan.String) {
		return mustBe(scan.String)
	}
	v.SetString(d.keep(i))
	return nil
}

func readBool(d *decoder, i int, v reflect.Value) *fault {
	return storeBool(d.Text(i), v)
}

func storeBool(text []byte, v reflect.Value) *fault {
	if string(text) != "true" && string(text) != "false" {
		return &fault{message: "must be true or false"}
	}
	v.SetBool(text[0] == 't')
	return nil
}

// quotedReader reads a field with the option "string": its JSON, inside a string.
func quotedReader(t reflect.Type) reader {
	if t.Kind() == reflect.Pointer {
		return pointerReader(&plan{quotedReader(t.Elem())})
	}
	store, form := storeFor(t), Read(t)
	return func(d *decoder, i int, v reflect.Value) *fault {
		if !d.is(i, scan.String) {
			return mustBe(scan.String)
		}
		text := d.String(i)
		switch {
		case !jsontext.Value(text).IsValid():
			return &fault{message: "must be a string that holds the value as JSON"}
		case form == ByJSON || form == ByText:
			if refusal := Decode(text, v.Addr().Interface()); refusal != nil {
				return &fault{message: refusal.Violations[0].Message}
			}
			return nil
		case t.Kind() == reflect.Bool:
			return storeBool(text, v)
		case t.Kind() == reflect.String && form != Number:
			inner, err := jsontext.AppendUnquote(nil, text)
			if err != nil {
				return &fault{message: "must be a string that holds a quoted JSON string"}
			}
			v.SetString(string(inner))
			return nil
		case !IsNumber(string(text)):
			return &fault{message: "must be a string that holds a number"}
		}
		if form == Number {
			if f := oversized(text); f != nil {
				return f
			}
		}
		return store(text, v)
	}
}

func readRaw(d *decoder, i int, v reflect.Value) *fault {
	v.SetBytes(bytes.Clone(d.Text(i)))
	return nil
}

func bytesReader(asArray reader) reader {
	return func(d *decoder, i int, v reflect.Value) *fault {
		if !d.is(i, scan.String) {
			return asArray(d, i, v)
		}
		decoded, err := base64.StdEncoding.AppendDecode([]byte{}, d.String(i))
		if err != nil {
			return &fault{message: "must be standard base64, with padding"}
		}
		v.SetBytes(decoded)
		return nil
	}
}

// readByJSON and readByText hand a type's own method a copy, which it may keep or change.
func readByJSON(d *decoder, i int, v reflect.Value) *fault {
	return storeByJSON(d.Text(i), v)
}

func storeByJSON(value []byte, v reflect.Value) *fault {
	if u, ok := v.Addr().Interface().(json.Unmarshaler); ok {
		return failed(u.UnmarshalJSON(bytes.Clone(value)))
	}
	return failed(jsonv2.Unmarshal(bytes.Clone(value), v.Addr().Interface()))
}

func readByText(d *decoder, i int, v reflect.Value) *fault {
	if !d.is(i, scan.String) {
		return mustBe(scan.String)
	}
	text := d.String(i)
	return failed(v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText(bytes.Clone(text)))
}
