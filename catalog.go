package toolcontract

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/tool"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// catalog says who has which tools. It is not changed once it is made, so calls read it without a lock.
type catalog struct {
	roles map[string]*role // "" is that of callers without a role
	named []*role          // the others, as configured
	// tools has every tool of every role, and the tools that those were narrowed from.
	tools map[string]*run.Tool
	// retired are removed tools that are still needed: for their records, secrets or counts.
	retired map[string]*run.Tool
	// search is nil unless a role has Searchable tools.
	search *run.Tool
	// secrets are those of all the tools.
	secrets []string
}

type role struct {
	toolset.Role
	tools          map[string]*run.Tool
	names          []string
	holdsUntrusted bool
	// given is the role as it was configured.
	given        toolset.Role
	searchable   []contract.Definition
	isSearchable map[string]bool
}

// newCatalog returns the catalog that follows before, which is empty for a new Executor.
func newCatalog(c Config, policy sideeffect.Policy, outputLimits *schema.Limits, before *catalog) (*catalog, error) {
	cat := &catalog{roles: map[string]*role{}, tools: map[string]*run.Tool{}, retired: map[string]*run.Tool{}}
	faults := []error{toolset.Validate(c.Roles...)}

	var add func(*tool.Tool) *run.Tool
	add = func(e *tool.Tool) *run.Tool {
		if known := cat.tools[e.Name]; known != nil {
			if known.Tool != e {
				faults = append(faults, fmt.Errorf("two different tools are named %q", e.Name))
			}
			return known
		}
		t := &run.Tool{Tool: e, Controls: policy.For(e.Effect), DefaultClassify: c.Classify, OutputLimits: outputLimits}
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
		if old := before.known(e.Name); old != nil {
			t.Gate = old.Gate.With(e.Limit)
		}
		faults = append(faults, policyFaults(t, c)...)
		return t
	}

	searchTool := sync.OnceValue(cat.searchTool)
	for i, given := range append([]toolset.Role{{Tools: c.Tools}}, c.Roles...) {
		r := &role{Role: cloneRole(given), given: cloneRole(given), tools: map[string]*run.Tool{}, isSearchable: map[string]bool{}}
		if len(r.Searchable) > 0 {
			r.Tools = append(r.Tools, searchTool())
			r.index()
		}
		for j, handle := range slices.Concat(r.Tools, r.Searchable) {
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
		if cat.roles[r.Name] = r; len(r.Searchable) > 0 {
			cat.search = cat.tools[toolset.SearchTool]
		}
		if i > 0 {
			cat.named = append(cat.named, r)
		}
	}
	for _, old := range []map[string]*run.Tool{before.retired, before.tools} {
		for name, t := range old {
			if cat.tools[name] == nil && (t.IsWrite() || len(t.Secrets) > 0 || t.Gate != nil) {
				cat.retired[name] = t
			}
		}
	}
	return cat, errors.Join(faults...)
}

// known returns the tool of that name, even if it has been removed, or nil.
func (cat *catalog) known(name string) *run.Tool { return cmp.Or(cat.tools[name], cat.retired[name]) }

// role returns one with no tools if there is none of that name.
func (cat *catalog) role(name string) *role {
	if r := cat.roles[name]; r != nil {
		return r
	}
	return new(role)
}

// warnOfMismatches logs what is amiss in the types of the tools that before did not have.
func (cat *catalog) warnOfMismatches(log *slog.Logger, before *catalog) {
	for name, t := range cat.tools {
		if old := before.tools[name]; len(t.Mismatches) > 0 && t.Narrowing == nil && (old == nil || old.Tool != t.Tool) {
			log.Warn("a tool's Go types do not match its schemas", "tool", name, "mismatches", t.Mismatches)
		}
	}
}

func definitionOf(t *run.Tool) contract.Definition {
	return (*contract.Tool)(tool.Seal(t.Tool)).Definition()
}

// definitions are of all the role's tools. A searchable one that First or the role's choice names counts as found from the start.
func (r *role) definitions() (definitions []contract.Definition) {
	named := setOf(slices.Concat(r.First, r.Choice.Names()))
	for _, name := range r.names {
		d := definitionOf(r.tools[name])
		d.Searchable, d.Found = r.isSearchable[name] && !named[name], r.isSearchable[name] && named[name]
		definitions = append(definitions, d)
	}
	return definitions
}

func policyFaults(t *run.Tool, c Config) (faults []error) {
	need := func(missing bool, what string) {
		if missing {
			faults = append(faults, fmt.Errorf("tool %q is %s, so it needs %s", t.Name, t.Effect, what))
		}
	}
	need(t.Controls.RequireRecovery && strings.TrimSpace(t.Recovery) == "" && t.Undo == nil, "Recovery: say how its change is taken back")
	need(t.Controls.RequireGuard && len(t.Scopes) == 0 && t.Authorize == nil, "Scopes or Authorize")
	need(t.Effect == sideeffect.Irreversible && c.Store == nil,
		"Config.Store: a *sqlstore.Store, or toolcontract.NewMemoryStore() if a restart may forget what was done")
	if _, isSQL := store.BackendOf(c.Store).(store.Transactor); t.Atomic && !isSQL {
		faults = append(faults, fmt.Errorf("tool %q is Atomic, which needs Config.Store to be a *sqlstore.Store", t.Name))
	}
	return faults
}

func cloneRole(r toolset.Role) toolset.Role {
	r.Tools, r.First, r.Shared = slices.Clone(r.Tools), slices.Clone(r.First), slices.Clone(r.Shared)
	r.Searchable = slices.Clone(r.Searchable)
	return r
}

// Tools returns the definitions of the caller's tools, in the order in which
// they were configured. The list follows from the role alone, so that it stays
// the same when scopes change. The Searchable ones come last, and are marked so.
func (e *Executor) Tools(caller contract.Caller) []contract.Definition {
	return e.catalog.Load().role(caller.Role).definitions()
}

// Definition returns that of any of the Executor's tools, also one that roles hold only in a narrowed form,
// or a write that has been removed.
func (e *Executor) Definition(name string) (contract.Definition, bool) {
	if t := e.catalog.Load().known(name); t != nil {
		return definitionOf(t), true
	}
	return contract.Definition{}, false
}

// Policy returns the controls of each class of tool.
func (e *Executor) Policy() sideeffect.Policy { return e.policy }

// Roles returns a copy of Config.Roles, or of those that replaced them.
func (e *Executor) Roles() []toolset.Role {
	var roles []toolset.Role
	for _, r := range e.catalog.Load().named {
		roles = append(roles, cloneRole(r.given))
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
