// Package toolset gives each agent role its own few tools.
//
// A model chooses well among four or five tools and badly among twenty, and a
// tool that a role does not hold cannot be misused by it. A [Role] names what
// one kind of agent may call, and [Narrow] derives a tool that does less from
// one that does more. An Executor enforces both.
//
// # Search
//
// [SearchTool] gives the five Searchable tools that best fit a query. The ranking is BM25 over
// names and descriptions, and over the names, descriptions and listed values of properties at any
// depth. Equal queries give equal results.
//
//   - Tools that the query names exactly come first. A name that is an ordinary word counts so only
//     in a list of names.
//   - Words are split at underscores and capitals, and are also found whole, so both "git" and
//     "github" find "GitHub".
//   - Case, accents, and Arabic and Hebrew vowel marks do not count.
//   - English and Russian are stemmed, and English stop words are dropped.
//   - Words such as on, off, up and down count together with the words near them.
//   - Scripts without spaces are matched by pairs of characters.
//
// With Role.Embed, the z-score of the words counts 0.3, and that of the cosine 0.7. Of more than
// 1,000 tools only a shortlist is ranked so: the best 200 by words, and the best 200 by a one-bit
// form of their embeddings.
//
// A tool that First or the choice names counts as found. Over MCP, and outside a conversation, a
// search's result carries the definitions. A host that hands definitions to a runtime itself should
// leave out those that are Searchable and not Found.
package toolset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/tool"
)

const defaultMaxTools = 5

// SearchTool is the name of the tool that a role with Searchable tools also has.
const SearchTool = "search_tools"

// Role is what one kind of agent may call. A caller has it by naming it in
// contract.Caller.Role.
type Role struct {
	Name string
	// Purpose says what the role is for. Nothing enforces it: it is for people,
	// and for the host to put in a prompt.
	Purpose string
	Tools   []*contract.Tool
	// Searchable are held too, but a model is shown one only when it has found it with
	// [SearchTool], or Conversation.Suggest has. They do not count in MaxTools.
	// A search is no permission: they can be called without it.
	Searchable []*contract.Tool
	// Embed, if it is set, has search rank by meaning as well as by words. It returns one
	// embedding for each text, in their order, and must be safe for concurrent use.
	//
	// It is given each query, and so the user's words. From the first search on it is also given
	// the Searchable tools, 32 at a time, under a context that belongs to no caller. If it fails,
	// or takes more than 2 seconds, words alone rank and the Executor logs a warning.
	//
	// A tool is embedded again only if its text changes. So to change to another
	// model of the same size, make a new Executor rather than call Replace.
	//
	// A text is cut to its first and last 500 characters. Searches wait for the tools' embeddings only
	// in the first 2 seconds, so call Conversation.Suggest once at start-up to have them ready.
	Embed func(ctx context.Context, texts []string) ([][]float32, error)
	// Rank, if it is set, replaces the built-in search, and rules out Embed. It returns
	// names, best first, and must not change tools, which are the Searchable ones.
	Rank func(ctx context.Context, query string, tools []contract.Definition) ([]string, error)
	// First names tools that must succeed, in this order, before any other of
	// the role's tools runs. Only a Conversation remembers that they did.
	First []string
	// MaxTools is 5 when zero. A larger role is refused until its author raises this.
	MaxTools int
	// Choice holds in a Conversation once First is done. It is auto when zero.
	Choice choice.Choice
	// Shared names the tools that other roles hold too. Each role that holds
	// such a tool must list it, so that no overlap is an accident.
	Shared []string
	// Coordinator marks a role that delegates. It is refused every tool that a
	// working role holds, even as shared, and every tool narrowed from one.
	Coordinator bool
}

// Validate reports every fault of the roles, each alone and all together.
// Building an Executor does this too.
func Validate(roles ...Role) error {
	var faults []error
	for i, role := range roles {
		for _, fault := range append(role.faults(), role.overlaps(slices.Concat(roles[:i], roles[i+1:]))...) {
			faults = append(faults, fmt.Errorf("role %q: %w", role.Name, fault))
		}
		if slices.ContainsFunc(roles[:i], func(earlier Role) bool { return earlier.Name == role.Name }) {
			faults = append(faults, fmt.Errorf("two roles are named %q", role.Name))
		}
	}
	return errors.Join(faults...)
}

func (r Role) faults() (faults []error) {
	if r.Name == "" {
		faults = append(faults, errors.New("it needs a Name"))
	}
	if most := cmp.Or(r.MaxTools, defaultMaxTools); len(r.Tools) > most {
		faults = append(faults, fmt.Errorf("it has %d tools and MaxTools is %d: split the role, or raise MaxTools", len(r.Tools), most))
	}
	if r.Embed != nil && r.Rank != nil {
		faults = append(faults, errors.New("it has both Embed and Rank, which replaces the search that Embed serves: keep one"))
	}
	var names []string
	has := map[string]bool{SearchTool: len(r.Searchable) > 0}
	for i, tool := range slices.Concat(r.Tools, r.Searchable) {
		switch t := open(tool); {
		case t == nil && i < len(r.Tools):
			faults = append(faults, fmt.Errorf("its Tools[%d] was not made by contract.New", i))
		case t == nil:
			faults = append(faults, fmt.Errorf("its Searchable[%d] was not made by contract.New", i-len(r.Tools)))
		case has[t.Name]:
			faults = append(faults, fmt.Errorf("it has two tools named %q", t.Name))
		default:
			names, has[t.Name] = append(names, t.Name), true
		}
	}
	if len(r.Searchable) > 0 {
		names = append(names, SearchTool)
	}
	for _, list := range []struct {
		field string
		names []string
	}{{"First", r.First}, {"Shared", r.Shared}} {
		seen := map[string]bool{}
		for _, name := range list.names {
			if !has[name] {
				faults = append(faults, fmt.Errorf("%s names %q, which is not among its tools %q", list.field, name, names[:min(len(names), 20)]))
			} else if seen[name] {
				faults = append(faults, fmt.Errorf("%s names %q twice", list.field, name))
			}
			seen[name] = true
		}
	}
	if err := r.Choice.Validate(names); err != nil {
		faults = append(faults, err)
	}
	return faults
}

func (r Role) overlaps(others []Role) (faults []error) {
	shared := map[string]bool{}
	for _, name := range r.Shared {
		shared[name] = true
	}
	held := make([]holdings, len(others))
	for i, other := range others {
		held[i] = other.holdings()
	}
	for _, tool := range slices.Concat(r.Tools, r.Searchable) {
		t := open(tool)
		if t == nil {
			continue
		}
		for i, other := range others {
			switch {
			case r.Coordinator && !other.Coordinator && held[i].hasAncestorOf(t):
				faults = append(faults, fmt.Errorf("a coordinator may not hold %q, which is the work of role %q: delegate to that role", t.Name, other.Name))
			case r.Coordinator == other.Coordinator && held[i][t] && !shared[t.Name]:
				faults = append(faults, fmt.Errorf("role %q also holds %q: list it in Shared, or narrow it for each role", other.Name, t.Name))
			}
		}
	}
	return faults
}

type holdings map[*tool.Tool]bool

func (r Role) holdings() holdings {
	held := holdings{}
	for _, t := range slices.Concat(r.Tools, r.Searchable) {
		held[open(t)] = true
	}
	return held
}

// hasAncestorOf reports whether h has t or a tool that t was narrowed from.
func (h holdings) hasAncestorOf(t *tool.Tool) bool {
	return h[t] || t.Narrowing != nil && h.hasAncestorOf(t.Narrowing.Parent)
}

func open(t *contract.Tool) *tool.Tool { return (*tool.Handle)(t).Open() }
