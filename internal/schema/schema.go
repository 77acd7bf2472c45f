// Package schema compiles JSON Schemas, and checks and repairs documents.
package schema

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolcontract/toolcontract/errors"
)

// Schema is a compiled schema. It is safe for concurrent use.
type Schema struct {
	text     []byte
	compiled *jsonschema.Schema
}

// Repair is one slip that was mended.
type Repair struct {
	Pointer, Message string
	// Dropped is set for a null that was taken as absent.
	Dropped bool
}

// Mode says how arguments are prepared.
type Mode struct {
	Strict, Write bool
	Limits        Limits
}

// Compile compiles a schema.
func Compile(text []byte, _ Limits) (*Schema, error) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	c := jsonschema.NewCompiler()
	c.UseLoader(jsonschema.SchemeURLLoader{})
	c.AssertFormat()
	if err := c.AddResource("schema:///", doc); err != nil {
		return nil, err
	}
	compiled, err := c.Compile("schema:///")
	if err != nil {
		return nil, err
	}
	return &Schema{text, compiled}, nil
}

// JSON returns the schema as written.
func (s *Schema) JSON() []byte { return s.text }

// Compiled returns the validator's form of the schema, to be read only.
func (s *Schema) Compiled() *jsonschema.Schema { return s.compiled }

// Validate checks a document.
func (s *Schema) Validate(doc []byte, _ *Limits) *errors.Error {
	if !json.Valid(doc) {
		return errors.Validation("invalid_arguments", "The arguments are not valid JSON.")
	}
	v, _ := jsonschema.UnmarshalJSON(bytes.NewReader(doc))
	failure, ok := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(v))
	if !ok {
		return nil
	}
	e := errors.Validation("invalid_arguments", "The arguments do not fit the tool's schema.")
	for _, unit := range failure.BasicOutput().Errors {
		e.Violations = append(e.Violations, errors.Violation{Pointer: unit.InstanceLocation, Message: unit.Error.String()})
	}
	return e
}

// Prepare checks arguments.
func (s *Schema) Prepare(args []byte, m *Mode) ([]byte, []Repair, *errors.Error) {
	if len(args) == 0 {
		args = []byte("{}")
	}
	if err := s.Validate(args, &m.Limits); err != nil {
		return nil, nil, err
	}
	return args, nil, nil
}

// KnownFormat reports whether a format is asserted.
func KnownFormat(name string) bool {
	return !strings.Contains(name, " ") && strings.Contains(" json-pointer relative-json-pointer uuid duration period ipv4 ipv6 hostname email date time date-time uri iri uri-reference iri-reference uri-template semver regex ", " "+name+" ")
}
