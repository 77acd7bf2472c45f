package provider

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/schema/dialect"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// api is what one API takes in its list of tools.
type api struct {
	name     string
	toolName *regexp.Regexp
	maxTools int // unlimited when zero
	dialect  dialect.Dialect
	// strict is nil unless strict tools are wanted.
	strict *strictMode
	// defers says that searchable tools are declared as deferred, rather than left out until they are found.
	defers bool
}

// strictMode is the strict mode of one request.
type strictMode struct {
	dialect dialect.Dialect
	// admit returns why a schema of this size cannot be strict, or "" once it
	// has counted it against the request's budget.
	admit func(dialect.Size) string
}

// declared is a tool, ready to be written.
type declared struct {
	Tool
	noArguments bool
	examples    []json.RawMessage
}

// declare projects the tools, and reports every fault of them and the choice at
// once. The request that it returns lacks its Fields.
func (a api) declare(tools []contract.Definition, c choice.Choice) (Request, []declared, error) {
	r := Request{Fields: map[string]json.RawMessage{}}
	var faults []error
	chosen := c.Names()
	isUnseen := func(d contract.Definition) bool { return d.Searchable && !d.Found && !slices.Contains(chosen, d.Name) }
	if !a.defers {
		tools = slices.DeleteFunc(slices.Clone(tools), isUnseen)
	}
	list := make([]declared, len(tools))
	names, seen := make([]string, len(tools)), make(map[string]bool, len(tools))
	for i, def := range tools {
		var err error
		switch {
		case !a.toolName.MatchString(def.Name):
			err = fmt.Errorf("its name must match %s", a.toolName)
		case seen[def.Name]:
			err = errors.New("another tool has the same name")
		case a.maxTools > 0 && i == a.maxTools:
			err = fmt.Errorf("it is number %d of %d, and a request holds at most %d tools", i+1, len(tools), a.maxTools)
		default:
			list[i], err = a.project(def, &r)
			list[i].Deferred = a.defers && (isUnseen(def) || def.Searchable && def.Found)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("tool %q: %w", def.Name, err))
		}
		names[i], seen[def.Name] = def.Name, true
		r.Tools = append(r.Tools, list[i].Tool)
	}
	if err := errors.Join(append(faults, c.Validate(names))...); err != nil {
		return Request{}, nil, fault(a.name, err)
	}
	return r, list, nil
}

func fault(api string, err error) error { return fmt.Errorf("provider: %s: %w", api, err) }

// project adds the tool's losses to r.
func (a api) project(def contract.Definition, r *Request) (declared, error) {
	input, err := tree.Read(def.InputSchema)
	if err != nil {
		return declared{}, fmt.Errorf("input schema: %w", err)
	}
	var p dialect.Projection
	strict := false
	if a.strict != nil {
		p, err = dialect.Project(input, a.strict.dialect)
		refusal, _ := errors.AsType[*dialect.NotStrictError](err)
		if err == nil {
			refusal = &dialect.NotStrictError{Message: a.strict.admit(p.Size)}
			strict = refusal.Message == ""
		}
		if refusal != nil && !strict {
			r.Losses = append(r.Losses, Loss{def.Name, refusal.Pointer, "not strict: " + refusal.Message})
		}
	}
	if !strict {
		if p, err = dialect.Project(input, a.dialect); err != nil {
			return declared{}, fmt.Errorf("input schema: %w", err)
		}
	}
	for _, l := range p.Losses {
		r.Losses = append(r.Losses, Loss{def.Name, l.Pointer, l.Message})
	}
	description := def.Description
	if p.Note != "" {
		description += "\n\n" + p.Note
	}
	return declared{Tool{Name: def.Name, Description: strings.TrimSpace(description), Schema: p.Schema, Strict: strict}, p.NoArguments, def.Examples}, nil
}

// fittingExamples returns those that the schema admits as it is sent. A provider refuses a request with any other.
func (t declared) fittingExamples(r *Request) (fitting []jsontext.Value) {
	if t.examples == nil {
		return nil
	}
	sent, err := schema.Compile(t.Schema, schema.Limits{SchemaBytes: len(t.Schema)})
	for i, example := range t.examples {
		if err == nil && sent.Validate(example, new(schema.DefaultLimits())) == nil {
			fitting = append(fitting, jsontext.Value(example))
		} else {
			r.Losses = append(r.Losses, Loss{Tool: t.Name, Message: fmt.Sprintf("Examples[%d] is left out, since it does not fit the schema as that is sent", i)})
		}
	}
	return fitting
}
