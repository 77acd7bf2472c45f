// Package explain puts the validator, santhosh-tekuri/jsonschema, to work: it is
// the authority on every document that the checker does not accept. The package
// bounds what the validator may spend, and words its errors for a model.
package explain

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/schema/check"
)

// base is the address of a schema that has no $id. Nothing can be loaded from it.
const base = "schema:///"

// Beyond what its length accounts for, a schema's patterns may cost this much:
// about a quarter of a second, and 60 MB.
const parsingPerSchema, instructionsPerSchema = 8 << 20, 300_000

// Schema is a compiled schema. It is safe for concurrent use.
type Schema struct {
	// Root is the checker's form of the schema, and Nodes are all its subschemas.
	Root  *check.Node
	Nodes []*check.Node

	document any
	anchors  []string // pointers to the subschemas with a $dynamicAnchor
	patterns map[string]*check.Pattern
	// allowance is what the patterns may cost to compile.
	allowance check.PatternAllowance

	// The validator passes no state of ours along, so each call needs a copy of
	// the schema to itself. One is always kept, since a copy is costly to make.
	spare  atomic.Pointer[sitting]
	others sync.Pool
}

// Load compiles a schema that has at most that many subschemas.
func Load(t *scan.Tape, subschemas int, budget check.Budget) (*Schema, error) {
	s := &Schema{document: t.Value(0), patterns: map[string]*check.Pattern{}}
	s.allowance = check.PatternAllowance{Parsing: 8*len(t.Text(0)) + parsingPerSchema, Instructions: len(t.Text(0)) + instructionsPerSchema}
	var found survey
	found.schema(s.document, nil)
	if err := found.check(subschemas); err != nil {
		return nil, err
	}
	s.anchors = found.anchors
	first, err := s.compileFirst()
	if s.allowance.Parsing < 0 || s.allowance.Instructions < 0 {
		return nil, check.ErrCostlyPatterns // The validator would call the pattern invalid.
	}
	if err != nil {
		return nil, err
	}
	if s.Nodes, err = check.Compile(first.all, s.patterns, budget); err != nil {
		return nil, compileError(err)
	}
	s.Root = s.Nodes[slices.Index(first.all, first.root)]
	s.spare.Store(first)
	return s, nil
}

func (s *Schema) compileFirst() (*sitting, error) {
	if isPlainlyValid(s.document) {
		if first, err := s.compile(plainBase, true); err == nil {
			return first, nil
		}
	}
	return s.compile(base, true) // This also words the error.
}

// Plain compiles the schema again, for use with the validator's own methods. It
// has no bound on work, and each match of a pattern has patternTime to itself.
func (s *Schema) Plain(patternTime time.Duration) *jsonschema.Schema {
	plain := s.recompile()
	plain.patternTime = patternTime
	return plain.root
}

func (s *Schema) recompile() *sitting {
	j, err := s.compile(base, false)
	if err != nil {
		panic(err) // The same document has compiled before.
	}
	return j
}

type noLoader struct{}

func (noLoader) Load(string) (any, error) { return nil, errors.ErrUnsupported }

// compile makes one copy of the schema. Only the first may add to s.patterns.
func (s *Schema) compile(address string, first bool) (*sitting, error) {
	j := new(sitting)
	c := jsonschema.NewCompiler() // One that is shared crashes under concurrency.
	c.DefaultDraft(jsonschema.Draft2020)
	c.UseLoader(noLoader{})
	c.AssertFormat()
	c.UseRegexpEngine(func(text string) (jsonschema.Regexp, error) {
		p := s.patterns[text]
		if p == nil {
			allowance := &s.allowance
			if !first {
				allowance = new(s.allowance)
			}
			var err error
			if p, err = check.CompilePattern(text, allowance); err != nil {
				return nil, err
			}
			if first {
				s.patterns[text] = p
			}
		}
		return &matcher{p, j}, nil
	})
	err := c.AddResource(address, s.document)
	if err == nil {
		j.root, err = c.Compile(address)
	}
	if err != nil {
		return nil, compileError(err)
	}

	seen := map[*jsonschema.Schema]bool{}
	reach(j.root, seen)
	for _, pointer := range s.anchors {
		// One that fails stands where the validator sees no subschema.
		if anchored, err := c.Compile(address + "#" + url.PathEscape(pointer)); err == nil {
			reach(anchored, seen)
		}
	}
	j.all = slices.SortedFunc(maps.Keys(seen), func(a, b *jsonschema.Schema) int { return cmp.Compare(a.Location, b.Location) })
	j.pinReferences()
	return j, nil
}

// reach adds s, and all that it leads to, to seen, and mends each on the way.
func reach(s *jsonschema.Schema, seen map[*jsonschema.Schema]bool) {
	if s == nil || seen[s] {
		return
	}
	seen[s] = true
	if s.Format != nil {
		s.Format = check.TightenFormat(s.Format)
	}
	if s.DraftVersion < 2019 && s.Ref != nil {
		// These drafts ignore what stands beside $ref, yet the validator compiles some of it.
		s.Const, s.Contains, s.PropertyNames, s.If, s.Then, s.Else = nil, nil, nil, nil, nil, nil
	}

	next := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, s.PrefixItems, []*jsonschema.Schema{
		s.Ref, s.RecursiveRef, s.Not, s.If, s.Then, s.Else, s.PropertyNames,
		s.UnevaluatedProperties, s.Contains, s.Items2020, s.UnevaluatedItems,
	})
	next = slices.AppendSeq(next, maps.Values(s.Properties))
	next = slices.AppendSeq(next, maps.Values(s.PatternProperties))
	next = slices.AppendSeq(next, maps.Values(s.DependentSchemas))
	for _, v := range slices.AppendSeq([]any{s.AdditionalProperties, s.Items, s.AdditionalItems}, maps.Values(s.Dependencies)) {
		switch v := v.(type) {
		case *jsonschema.Schema:
			next = append(next, v)
		case []*jsonschema.Schema:
			next = append(next, v...)
		}
	}
	if s.DynamicRef != nil {
		next = append(next, s.DynamicRef.Ref)
	}
	for _, sub := range next {
		reach(sub, seen)
	}
}

// pinReferences makes a plain reference of each dynamic one that can have only
// one target, which is nearly all.
func (j *sitting) pinReferences() {
	anchors := map[string]int{}
	for _, s := range j.all {
		anchors[s.DynamicAnchor]++
	}
	for _, s := range j.all {
		if d := s.DynamicRef; d != nil && s.Ref == nil && (d.Anchor == "" || d.Ref.DynamicAnchor != d.Anchor || anchors[d.Anchor] == 1) {
			s.Ref, s.DynamicRef = d.Ref, nil
		}
		if target := s.RecursiveRef; target != nil && s.Ref == nil && (!target.RecursiveAnchor || target == j.root) {
			s.Ref, s.RecursiveRef = target, nil
		}
		j.dynamic = j.dynamic || s.DynamicRef != nil || s.RecursiveRef != nil
	}
}
