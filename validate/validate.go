// Package validate checks JSON documents against a JSON Schema.
package validate

import (
	"time"

	"github.com/toolcontract/toolcontract/internal/schema"
)

// Limits bound what one document can cost. A zero field takes its default.
type Limits struct {
	DocumentBytes, SchemaBytes, Depth, NumberLength, Work, Violations, ErrorBytes int

	PatternTime time.Duration
}

// Option changes how a schema is compiled.
type Option func(*Schema)

// WithLimits replaces the default limits.
func WithLimits(l Limits) Option { return func(s *Schema) { s.limits = schema.Limits(l) } }

// Schema is a compiled schema.
type Schema struct {
	compiled *schema.Schema
	limits   schema.Limits
}

// Compile compiles a schema.
func Compile(text []byte, opts ...Option) (s *Schema, err error) {
	s = new(Schema)
	for _, o := range opts {
		o(s)
	}
	if s.limits, err = s.limits.Resolve(); err != nil {
		return nil, err
	}
	if s.compiled, err = schema.Compile(text, s.limits); err != nil {
		return nil, err
	}
	return s, nil
}

// Validate checks a document.
func (s *Schema) Validate(document []byte) error {
	if err := s.compiled.Validate(document, &s.limits); err != nil {
		return err
	}
	return nil
}
