// Package validate checks JSON documents against a JSON Schema, at a bounded
// cost, and says what is wrong in words that a model can act on.
//
// Tools do this themselves. Use the package for other JSON, such as a model's
// structured output:
//
//	s, err := validate.Compile(schema)
//	...
//	err = s.Validate(document)
//
// It is plain JSON Schema with formats asserted. Nothing is repaired and no
// default is filled in. Numbers are compared exactly, never as float64. A
// document with a duplicate key or invalid UTF-8 is refused, since parsers
// disagree on what it means.
//
// A schema is read as draft 2020-12 unless its $schema names draft 2019-09, 7,
// 6 or 4. Unknown keywords and formats are ignored. Nothing is ever loaded from
// a file or the network.
//
// [Limits] bound the size of a document and the work and time spent on it.
//
// # Patterns and formats
//
// Patterns use Go's regexp. Unlike in JavaScript, \s is then ASCII space only, and a dot matches a
// carriage return. A pattern that Go cannot compile, such as one with lookahead, uses regexp2 under
// a time limit. To run out of time refuses the document, also under "not". A schema is refused if
// its patterns would take more than about a quarter of a second or 300,000 instructions to compile.
//
// These formats are asserted: date, time, date-time, duration, period, email, hostname, ipv4, ipv6,
// uri, uri-reference, iri, iri-reference, uri-template, uuid, json-pointer, relative-json-pointer,
// regex and semver. A uri is ASCII with no spaces, though its query may hold square brackets. Use
// iri for other addresses.
package validate

import (
	"fmt"

	"github.com/toolcontract/toolcontract/errors"
	internal "github.com/toolcontract/toolcontract/internal/schema"
)

// Schema is a compiled schema, made by [Compile]. It is safe for concurrent use.
type Schema struct {
	compiled *internal.Schema
	limits   internal.Limits
}

// Option changes how a schema is compiled and applied.
type Option func(*settings)

type settings struct{ limits Limits }

// WithLimits replaces the default limits with the fields of l that are not zero.
func WithLimits(l Limits) Option { return func(s *settings) { s.limits = l } }

// Compile compiles a schema. The text is UTF-8, or UTF-16 with a byte-order mark.
//
// It is an error if the schema breaks its draft's rules, has a pattern that
// does not compile, refers to anything but itself and the drafts' own schemas,
// or refers to itself without going into a property or an item.
func Compile(schema []byte, opts ...Option) (*Schema, error) {
	var set settings
	for _, apply := range opts {
		apply(&set)
	}
	limits, err := internal.Limits(set.limits).Resolve()
	if err != nil {
		return nil, fmt.Errorf("validate: %w", err)
	}
	compiled, err := internal.Compile(schema, limits)
	if err != nil {
		return nil, fmt.Errorf("validate: %w", err)
	}
	return &Schema{compiled, limits}, nil
}

// Validate returns nil if the document fits the schema.
//
// Otherwise it returns an [*errors.Error] of kind validation. Its code is
// "too_large" if the document is past one of the [Limits], and else
// "invalid_arguments". Its violations are sorted by pointer, with items in the
// order of their positions. They say what would be right, and quote no value
// of the document.
//
// A misspelt key or enum value gets the nearest right one. A union is explained by its closest
// branch.
func (s *Schema) Validate(document []byte) error {
	if s == nil || s.compiled == nil {
		return errors.New("validate: this Schema did not come from Compile")
	}
	if err := s.compiled.Validate(document, &s.limits); err != nil {
		return err
	}
	return nil
}
