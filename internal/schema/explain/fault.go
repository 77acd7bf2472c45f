package explain

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// fault is why one value does not fit one subschema. Faults are shared, so they
// form a graph that may be far smaller than the tree that it stands for.
type fault struct {
	kind.Group // makes it a [jsonschema.ErrorKind]

	gate *gate
	at   int
	// problems are with the subschema's own keywords.
	problems []problem
	// parts are the faults of children, and of subschemas that must also hold.
	parts []*fault
	// uncounted is the number of further items that are wrong.
	uncounted int
	// weight is about how many things would have to change.
	weight int
}

type problem struct {
	kind jsonschema.ErrorKind
	// branches holds a fault for each branch of a union that none fits.
	branches []*fault
}

const maxWeight = 1 << 20

// gather sorts the validator's error, if any, into problems and parts.
func (f *fault) gather(err error) {
	e, ok := err.(*jsonschema.ValidationError) //nolint:errorlint // The validator never wraps it.
	if !ok {
		return
	}
	switch k := e.ErrorKind.(type) {
	case *fault:
		f.parts = append(f.parts, k)
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			f.gather(cause)
		}
	case *kind.AnyOf, *kind.OneOf:
		p := problem{kind: k}
		for _, cause := range e.Causes {
			if branch, ok := cause.ErrorKind.(*fault); ok {
				p.branches = append(p.branches, branch)
			}
		}
		f.problems = append(f.problems, p)
	default:
		f.problems = append(f.problems, problem{kind: k})
	}
}

// settled weighs f, and returns nil if it holds nothing.
func (f *fault) settled() *fault {
	for _, p := range f.problems {
		weight := max(len(names(p.kind)), 1)
		if p.branches != nil {
			weight = slices.MinFunc(p.branches, lighter).weight
		}
		f.weight = min(f.weight+weight, maxWeight)
	}
	for _, part := range f.parts {
		f.weight = min(f.weight+part.weight, maxWeight)
	}
	if f.weight == 0 {
		return nil
	}
	return f
}

func lighter(a, b *fault) int { return a.weight - b.weight }

// names returns the members that a problem is about, if it is about any.
func names(k jsonschema.ErrorKind) []string {
	switch k := k.(type) {
	case *kind.Required:
		return k.Missing
	case *kind.Dependency:
		return k.Missing
	case *kind.DependentRequired:
		return k.Missing
	case *kind.AdditionalProperties:
		return k.Properties
	}
	return nil
}
