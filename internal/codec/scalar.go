package codec

import (
	"bytes"
	"encoding"
	"encoding/base64"
	"encoding/json"
	"reflect"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/internal/gotype"
)

func readString(d *decoder, v reflect.Value) *fault {
	s, f := d.string()
	v.SetString(s)
	return f
}

func readBool(d *decoder, v reflect.Value) *fault {
	value, err := d.ReadValue()
	if err != nil {
		return failed(err)
	}
	return storeBool(value, v)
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
	store, form := storeFor(t), gotype.Read(t)
	return func(d *decoder, v reflect.Value) *fault {
		text, f := d.text()
		switch {
		case f != nil:
			return f
		case !jsontext.Value(text).IsValid():
			return &fault{message: "must be a string that holds the value as JSON"}
		case form == gotype.ByJSON || form == gotype.ByText:
			if refusal := Decode(text, v.Addr().Interface()); refusal != nil {
				return &fault{message: refusal.Violations[0].Message}
			}
			return nil
		case t.Kind() == reflect.Bool:
			return storeBool(text, v)
		case t.Kind() == reflect.String && form != gotype.Number:
			inner, err := jsontext.AppendUnquote(nil, text)
			if err != nil {
				return &fault{message: "must be a string that holds a quoted JSON string"}
			}
			v.SetString(string(inner))
			return nil
		case !IsNumber(string(text)):
			return &fault{message: "must be a string that holds a number"}
		}
		return store(text, v)
	}
}

func readRaw(d *decoder, v reflect.Value) *fault {
	value, err := d.ReadValue()
	v.SetBytes(bytes.Clone(value))
	return failed(err)
}

func bytesReader(asArray reader) reader {
	return func(d *decoder, v reflect.Value) *fault {
		if d.PeekKind() != '"' {
			return asArray(d, v)
		}
		text, f := d.text()
		if f != nil {
			return f
		}
		decoded, err := base64.StdEncoding.AppendDecode([]byte{}, text)
		if err != nil {
			return &fault{message: "must be standard base64, with padding"}
		}
		v.SetBytes(decoded)
		return nil
	}
}

// readByJSON and readByText hand a type's own method a copy, which it may keep or change.
func readByJSON(d *decoder, v reflect.Value) *fault {
	value, err := d.ReadValue()
	if err != nil {
		return failed(err)
	}
	return storeByJSON(value, v)
}

func storeByJSON(value []byte, v reflect.Value) *fault {
	if u, ok := v.Addr().Interface().(json.Unmarshaler); ok {
		return failed(u.UnmarshalJSON(bytes.Clone(value)))
	}
	return failed(jsonv2.Unmarshal(bytes.Clone(value), v.Addr().Interface()))
}

func readByText(d *decoder, v reflect.Value) *fault {
	text, f := d.text()
	if f != nil {
		return f
	}
	return failed(v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText(bytes.Clone(text)))
}
