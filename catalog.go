package toolcontract

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/tool"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// catalog says who has which tools. It is not changed after New, so calls read it without a lock.
type catalog struct {
	roles map[string]*role // "" is that of callers without a role
	named []*role          // the others, as configured
	// tools has every tool of every role, and the tools that those were narrowed from.
	tools map[string]*entry
	// secrets are those of all the tools.
	secrets []string
}

type role struct {
	toolset.Role
	tools map[string]*entry
	names []string
}

// entry is a tool in the catalog: its contract, and what this Executor adds to it.
type entry struct {
	*tool.Tool
	// root is the tool that this one was first narrowed from, or itself.
	root     *entry
	controls sideeffect.Controls
	gate     *run.Gate
}

func newCatalog(c Config, policy sideeffect.Policy) (catalog, error) {
	cat := catalog{roles: map[string]*role{}, tools: map[string]*entry{}}
	faults := []error{toolset.Validate(c.Roles...)}

	var add func(*tool.Tool) *entry
	add = func(e *tool.Tool) *entry {
		if known := cat.tools[e.Name]; known != nil {
			if known.Tool != e {
				faults = append(faults, fmt.Errorf("two different tools are named %q", e.Name))
			}
			return known
		}
		t := &entry{Tool: e, controls: policy.For(e.Effect)}
		cat.tools[e.Name], cat.secrets = t, append(cat.secrets, e.Secrets...)
		if most := c.Limits.SchemaBytes; most > 0 && max(len(e.Input.JSON()), len(e.Output.JSON())) > most {
			faults = append(faults, fmt.Errorf("tool %q has a schema larger than Limits.SchemaBytes, %d", e.Name, most))
		}
		if e.Narrowing != nil {
			t.root = add(e.Root())
			t.gate = t.root.gate
			return t
		}
		t.root, t.gate = t, run.NewGate(e.Limit)
		faults = append(faults, t.policyFaults(c)...)
		return t
	}

	for i, given := range append([]toolset.Role{{Tools: c.Tools}}, c.Roles...) {
		r := &role{Role: cloneRole(given), tools: map[string]*entry{}}
		for j, handle := range given.Tools {
			// toolset.Validate has reported these faults for all but Config.Tools.
			switch e := (*tool.Handle)(handle).Open(); {
			case e == nil && i == 0:
				faults = append(faults, fmt.Errorf("the Config's Tools[%d] was not made by contract.New", j))
			case e != nil && i == 0 && r.tools[e.Name] != nil:
				faults = append(faults, fmt.Errorf("two of Tools are named %q", e.Name))
			case e != nil:
				r.tools[e.Name], r.names = add(e), append(r.names, e.Name)
			}
		}
		cat.roles[r.Name] = r
		if i > 0 {
			cat.named = append(cat.named, r)
		}
	}
	return cat, errors.Join(faults...)
}

func (t *entry) policyFaults(c Config) (faults []error) {
	need := func(missing bool, what string) {
		if missing {
			faults = append(faults, fmt.Errorf("tool %q is %s, so it needs %s", t.Name, t.Effect, what))
		}
	}
	need(t.controls.RequireRecovery && strings.TrimSpace(t.Recovery) == "", "Recovery: say how its change is taken back")
	need(t.controls.RequireGuard && len(t.Scopes) == 0 && t.Authorize == nil, "Scopes or Authorize")
	need(t.Effect == sideeffect.Irreversible && c.Operations == nil,
		"an explicit Config.Operations: a durable store, or idempotency.NewMemory() if a restart may forget what was done")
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

// Roles returns a copy of Config.Roles.
func (e *Executor) Roles() []toolset.Role {
	var roles []toolset.Role
	for _, r := range e.named {
		roles = append(roles, cloneRole(r.Role))
	}
	return roles
}
