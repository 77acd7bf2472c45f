package catalog

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/tool"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// Settings are what a catalog needs of its Executor.
type Settings struct {
	Policy sideeffect.Policy
	// Classify is asked about errors that a tool's own Classify passed.
	Classify     invoke.Classifier
	OutputLimits *schema.Limits
	// SchemaBytes, unless it is zero, refuses a tool with a larger schema.
	SchemaBytes int
	// BudgetsAsk says that passing one of the Executor's budgets asks for consent.
	BudgetsAsk bool
	// Store is Config.Store as it was given, which may be nil.
	Store store.Store
	Log   *slog.Logger
}

// builder makes the catalog that follows before.
type builder struct {
	Settings
	before, next *Catalog
	searchTool   *contract.Tool
	faults       []error
}

// build reports every fault at once. before is empty for a new Executor.
func build(s Settings, tools []*contract.Tool, roles []toolset.Role, before *Catalog) (*Catalog, error) {
	next := &Catalog{roles: map[string]*Role{}, tools: map[string]*Tool{}, renamed: map[string]*Tool{}, retired: map[string]*Tool{}}
	b := &builder{Settings: s, before: before, next: next, faults: []error{toolset.Validate(roles...)}}
	b.checkPlainTools(tools)
	b.addRole(toolset.Role{Tools: tools})
	for _, role := range roles {
		next.named = append(next.named, b.addRole(role))
	}
	b.addOriginalNames()
	b.retire(before.retired)
	b.retire(before.tools)
	return next, errors.Join(b.faults...)
}

func (b *builder) fault(format string, args ...any) {
	b.faults = append(b.faults, fmt.Errorf(format, args...))
}

// checkPlainTools does for Config.Tools what toolset.Validate does for a role's.
func (b *builder) checkPlainTools(tools []*contract.Tool) {
	seen := map[string]bool{}
	for i, handle := range tools {
		switch t := (*tool.Handle)(handle).Open(); {
		case t == nil:
			b.fault("the Config's Tools[%d] was not made by contract.New", i)
		case seen[t.Name]:
			b.fault("two of Tools are named %q", t.Name)
		default:
			seen[t.Name] = true
		}
	}
}

func (b *builder) addRole(given toolset.Role) *Role {
	r := &Role{Role: cloneRole(given), given: cloneRole(given), tools: map[string]*Tool{}, isSearchable: map[string]bool{}}
	if len(r.Searchable) > 0 {
		if b.searchTool == nil {
			b.searchTool = b.next.newSearchTool()
		}
		r.Tools = append(r.Tools, b.searchTool)
		r.buildIndex(b.before.Role(r.Name), b.Log)
	}
	for _, handle := range slices.Concat(r.Tools, r.Searchable) {
		t := (*tool.Handle)(handle).Open()
		if t == nil || r.tools[t.Name] != nil {
			continue // Both are reported already.
		}
		r.tools[t.Name] = b.addTool(t)
		r.Names = append(r.Names, t.Name)
		r.HoldsUntrusted = r.HoldsUntrusted || t.Untrusted
	}
	if len(r.Searchable) > 0 {
		b.next.search = b.next.tools[toolset.SearchTool]
	}
	b.next.roles[r.Name] = r
	return r
}

func (b *builder) addTool(given *tool.Tool) *Tool {
	if known := b.next.tools[given.Name]; known != nil {
		if known.Tool != given {
			b.fault("two different tools are named %q", given.Name)
		}
		return known
	}
	t := &Tool{
		Runnable:   invoke.Runnable{Tool: given, DefaultClassify: b.Classify, OutputLimits: b.OutputLimits},
		Controls:   b.Policy.For(given.Effect),
		budgetsAsk: b.BudgetsAsk,
	}
	b.next.tools[t.Name] = t
	b.next.Secrets = append(b.next.Secrets, t.Secrets...)
	if b.SchemaBytes > 0 && max(len(t.Input.JSON()), len(t.Output.JSON())) > b.SchemaBytes {
		b.fault("tool %q has a schema larger than Limits.SchemaBytes, %d", t.Name, b.SchemaBytes)
	}
	if t.Narrowing != nil {
		t.Base = b.addTool(t.Root())
		t.Gate = t.Base.Gate
		return t
	}
	t.Base, t.Gate = t, invoke.NewGate(t.Limit)
	if old := b.before.Known(t.StoredName()); old != nil {
		t.Gate = old.Gate.With(t.Limit)
	}
	b.checkControls(t)
	b.checkSecrets(t)
	return t
}

// addOriginalNames lets calls and records under a tool's original name reach it.
func (b *builder) addOriginalNames() {
	for _, name := range slices.Sorted(maps.Keys(b.next.tools)) {
		t := b.next.tools[name]
		if t.OriginalName == "" || t.OriginalName == name {
			continue
		}
		if other := b.next.Tool(t.OriginalName); other != nil {
			b.fault("tool %q has the OriginalName %q, which %q goes by too: they would share their records", name, t.OriginalName, other.Name)
			continue
		}
		b.next.renamed[t.OriginalName] = t
		for _, r := range b.next.roles {
			if r.tools[name] != nil {
				r.tools[t.OriginalName] = t
			}
		}
	}
}

// checkControls holds a tool to its class's controls, and to the store.
func (b *builder) checkControls(t *Tool) {
	need := func(isMissing bool, what string) {
		if isMissing {
			b.fault("tool %q is %s, so it needs %s", t.Name, t.Effect, what)
		}
	}
	need(t.Controls.RequireRecovery && strings.TrimSpace(t.Recovery) == "" && t.Undo == nil, "Recovery: say how its change is taken back")
	need(t.Controls.RequireGuard && len(t.Scopes) == 0 && t.Authorize == nil, "Scopes or Authorize")
	need(t.Effect == sideeffect.Irreversible && b.Store == nil,
		"Config.Store: a *sqlstore.Store, or toolcontract.NewMemoryStore() if a restart may forget what was done")
	if !t.Atomic {
		return
	}
	if _, isSQL := store.BackendOf(b.Store).(store.Transactor); !isSQL {
		b.fault("tool %q is Atomic, which needs Config.Store to be a *sqlstore.Store", t.Name)
	}
}

// checkSecrets keeps secrets out of a store that would hold them in clear. It
// covers reads too, since requests and journals hold their arguments and results.
func (b *builder) checkSecrets(t *Tool) {
	if len(t.Secrets) > 0 && store.RefusesSecrets(b.Store) {
		b.fault("tool %q has the secret properties %q, which the SQL store would hold in clear: "+
			"open it with sqlstore.WithKeys to encrypt them, or with sqlstore.WithPlainSecrets to allow that", t.Name, t.Secrets)
	}
}

// retire keeps those of the old tools that are gone and still needed.
func (b *builder) retire(old map[string]*Tool) {
	for _, t := range old {
		isNeeded := t.IsWrite() || len(t.Secrets) > 0 || t.Gate != nil || t.Authorize != nil
		if isNeeded && !b.next.Has(t.Name) {
			b.next.retired[t.Name] = t
			if t.OriginalName != "" {
				b.next.retired[t.OriginalName] = t
			}
		}
	}
}
