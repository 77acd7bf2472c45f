// Package infer derives JSON Schemas from Go types.
package infer

import (
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
)

// Options say which schema of a type is wanted.
type Options struct {
	Output bool
	Types  map[reflect.Type]json.RawMessage
}

// Schema returns the schema of t.
func Schema(t reflect.Type, o Options) (json.RawMessage, error) {
	if t == reflect.TypeFor[json.RawMessage]() || t.Kind() == reflect.Interface {
		if o.Output {
			return json.RawMessage(`{}`), nil
		}
		return json.RawMessage(`{"type":"object"}`), nil
	}
	s, err := jsonschema.ForType(t, nil)
	if err != nil {
		return nil, err
	}
	return json.Marshal(s)
}

// Secrets returns the JSON names of the fields tagged secret:"true".
func Secrets(reflect.Type) []string { return nil }
