package toolcontract

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/tool"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// catalog says who has which tools. It is not changed after New, so calls read it without a lock.
type catalog struct {
	roles map[string]*role // "" is that of callers without a role
	named []*role          // the others, as configured
	// tools has every tool of every role, and the tools that those were narrowed from.
	tools map[string]*run.Tool
	// secrets are those of all the tools.
	secrets []string
}

type role struct {
	toolset.Role
	tools          map[string]*run.Tool
	names          []string
	holdsUntrusted bool
}

func newCatalog(c Config, policy sideeffect.Policy, outputLimits *schema.Limits) (catalog, error) {
	cat := catalog{roles: map[string]*role{}, tools: map[string]*run.Tool{}}
	faults := []error{toolset.Validate(c.Roles...)}

	var add func(*tool.Tool) *run.Tool
	add = func(e *tool.Tool) *run.Tool {
		if known := cat.tools[e.Name]; known != nil {
			if known.Tool != e {
				faults = append(faults, fmt.Errorf("two different tools are named %q", e.Name))
			}
			return known
		}
		t := &run.Tool{Tool: e, Controls: policy.For(e.Effect), DefaultClassify: c.Classify, OutputLimits: outputLimits, HasStore: c.Store != nil}
		t.BudgetsAsk = slices.ContainsFunc(c.Budgets, func(b budget.Budget) bool { return b.Over != 0 })
		cat.tools[e.Name], cat.secrets = t, append(cat.secrets, e.Secrets...)
		if most := c.Limits.SchemaBytes; most > 0 && max(len(e.Input.JSON()), len(e.Output.JSON())) > most {
			faults = append(faults, fmt.Errorf("tool %q has a schema larger than Limits.SchemaBytes, %d", e.Name, most))
		}
		if e.Narrowing != nil {
			t.Base = add(e.Root())
			t.Gate = t.Base.Gate
			return t
		}
		t.Base, t.Gate = t, run.NewGate(e.Limit)
		faults = append(faults, policyFaults(t, c)...)
		return t
	}

	for i, given := range append([]toolset.Role{{Tools: c.Tools}}, c.Roles...) {
		r := &role{Role: cloneRole(given), tools: map[string]*run.Tool{}}
		for j, handle := range given.Tools {
			// toolset.Validate has reported these faults for all but Config.Tools.
			switch e := (*tool.Handle)(handle).Open(); {
			case e == nil && i == 0:
				faults = append(faults, fmt.Errorf("the Config's Tools[%d] was not made by contract.New", j))
			case e != nil && i == 0 && r.tools[e.Name] != nil:
				faults = append(faults, fmt.Errorf("two of Tools are named %q", e.Name))
			case e != nil:
				r.tools[e.Name], r.names = add(e), append(r.names, e.Name)
				r.holdsUntrusted = r.holdsUntrusted || e.Untrusted
			}
		}
		cat.roles[r.Name] = r
		if i > 0 {
			cat.named = append(cat.named, r)
		}
	}
	return cat, errors.Join(faults...)
}

func policyFaults(t *run.Tool, c Config) (faults []error) {
	need := func(missing bool, what string) {
		if missing {
			faults = append(faults, fmt.Errorf("tool %q is %s, so it needs %s", t.Name, t.Effect, what))
		}
	}
	need(t.Controls.RequireRecovery && strings.TrimSpace(t.Recovery) == "" && t.Undo == nil, "Recovery: say how its change is taken back")
	need(t.Controls.RequireGuard && len(t.Scopes) == 0 && t.Authorize == nil, "Scopes or Authorize")
	need(t.Effect == sideeffect.Irreversible && c.Operations == nil && c.Store == nil,
		"Config.Store, or an explicit Config.Operations: a durable store, or a memory one if a restart may forget what was done")
	return faults
}

func cloneRole(r toolset.Role) toolset.Role {
	r.Tools, r.First, r.Shared = slices.Clone(r.Tools), slices.Clone(r.First), slices.Clone(r.Shared)
	return r
}

// Tools returns the definitions of the caller's tools, in the order in which
// they were configured. The list follows from the role alone, so that it stays
// the same when scopes change.
func (e *Executor) Tools(caller contract.Caller) []contract.Definition {
	var definitions []contract.Definition
	if r := e.roles[caller.Role]; r != nil {
		for _, t := range r.Tools {
			definitions = append(definitions, t.Definition())
		}
	}
	return definitions
}

// Definition returns that of any of the Executor's tools, also one that roles hold only in a narrowed form.
func (e *Executor) Definition(name string) (contract.Definition, bool) {
	if t := e.tools[name]; t != nil {
		return (*contract.Tool)(tool.Seal(t.Tool)).Definition(), true
	}
	return contract.Definition{}, false
}

// Policy returns the controls of each class of tool.
func (e *Executor) Policy() sideeffect.Policy { return e.policy }

// Roles returns a copy of Config.Roles.
func (e *Executor) Roles() []toolset.Role {
	var roles []toolset.Role
	for _, r := range e.named {
		roles = append(roles, cloneRole(r.Role))
	}
	return roles
}

// nextFirst returns the First tool that is due, or "" if all are done.
func (r *role) nextFirst(done []string) string {
	for _, name := range r.First {
		if !slices.Contains(done, name) {
			return name
		}
	}
	return ""
}
