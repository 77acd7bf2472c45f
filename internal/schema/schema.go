// Package schema compiles JSON Schemas, and checks and prepares documents
// within limits.
//
// A document is first shown to the fast checker (package check), which may
// only accept. Whatever that does not accept goes to the validator (package
// explain). Arguments are repaired on the way.
package schema

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/schema/check"
	"github.com/toolcontract/toolcontract/internal/schema/explain"
)

// Schema is a compiled schema. It is safe for concurrent use.
type Schema struct {
	text       []byte
	full       *explain.Schema
	plain      func() *jsonschema.Schema
	defaults   bool // some property has a default
	parameters bool // the root describes some member
	isClosed   bool // see Closed
}

// Compile compiles a schema, and keeps no reference to text. The limits need
// not be resolved.
func Compile(text []byte, l Limits) (*Schema, error) {
	l, err := l.Resolve()
	if err != nil {
		return nil, err
	}
	if len(text) > l.SchemaBytes {
		return nil, fmt.Errorf("the schema has %d bytes, and the limit is %d", len(text), l.SchemaBytes)
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), text); err != nil {
		return nil, fmt.Errorf("the schema is not readable text: %w", err)
	}
	// A limit that was lowered for documents does not keep their schema out.
	l.Depth, l.NumberLength = max(l.Depth, defaultDepth), max(l.NumberLength, defaultNumberLength)
	l.Work = max(l.Work, defaultWork)
	r, fault := check.Start(text, l.rules(), l.budget(len(text)))
	defer r.End()
	if fault != nil {
		return nil, fmt.Errorf("the schema is not acceptable JSON: %w", fault)
	}
	s := &Schema{text: bytes.Clone(text)}
	if s.full, err = explain.Load(&r.Tape, max(l.SchemaBytes, defaultSchemaBytes)/bytesPerSubschema, *r.Budget); err != nil {
		return nil, err
	}
	s.plain = sync.OnceValue(func() *jsonschema.Schema { return s.full.Plain(l.PatternTime) })
	s.defaults = slices.ContainsFunc(s.full.Nodes, (*check.Node).HasDefaults)
	for n := range s.full.Root.Family() {
		s.parameters = s.parameters || n.TakesMembers()
	}
	return s, nil
}

// JSON returns the schema as written, in UTF-8 and less a byte-order mark.
func (s *Schema) JSON() []byte { return s.text }

// Compiled returns the validator's own form of the schema, which must not be
// changed. Its Validate methods know no limit on work.
func (s *Schema) Compiled() *jsonschema.Schema { return s.plain() }

// Declares reports whether the schema names that property, at any depth.
func (s *Schema) Declares(name string) bool {
	return slices.ContainsFunc(s.full.Nodes, func(n *check.Node) bool { return n.Property([]byte(name)) != nil })
}

// KnownFormat reports whether a format is asserted. Others are ignored.
func KnownFormat(name string) bool { return check.FormatExample(name) != "" }

// Validate checks a document as it is. The limits must be resolved.
func (s *Schema) Validate(doc []byte, l *Limits) *errors.Error {
	refuse := refuser{limits: l}
	if len(doc) > l.DocumentBytes {
		return refuse.size()
	}
	if check.Accepts(s.full.Root, doc, l.rules(), false) {
		return nil
	}
	r, fault := check.Start(doc, l.rules(), l.budget(len(doc)))
	defer r.End()
	if fault != nil {
		return refuse.text(fault, "")
	}
	return s.decide(r, r.Check(s.full.Root, 0), refuse)
}

// decide has the validator rule on what the checker did not accept.
func (s *Schema) decide(r *check.Run, verdict check.Verdict, refuse refuser) *errors.Error {
	if refuse.arguments && r.Tokens[0].Kind != scan.Object {
		return refuse.misfit([]errors.Violation{{Message: "must be an object, with a property for each argument"}}, 0)
	}
	if verdict != check.Yes && r.Spent == check.NotSpent {
		if violations, omitted := s.full.Decide(r, refuse.limits.Violations); violations != nil {
			return refuse.misfit(violations, omitted)
		}
	}
	return refuse.cost(r.Spent)
}

// DeclaresAtTop reports whether the schema names that property of the document itself.
func (s *Schema) DeclaresAtTop(name string) bool {
	for n := range s.full.Root.Family() {
		if n.Property([]byte(name)) != nil {
			return true
		}
	}
	return false
}
