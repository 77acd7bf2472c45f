package catalog

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/search"
	"github.com/toolcontract/toolcontract/toolset"
)

// Role is a role with its tools. The zero Role has none.
type Role struct {
	// Role has the search tool among its Tools if it needs one.
	toolset.Role
	// given is the role as it was configured.
	given toolset.Role

	// tools has each by its name, and by its original name too.
	tools map[string]*Tool
	// Names are those of all its tools, in the order in which they were configured.
	Names []string
	// HoldsUntrusted says that one of them may return outsiders' text.
	HoldsUntrusted bool

	searchable   []contract.Definition
	isSearchable map[string]bool
	// ranker ranks the searchable tools, unless the role has its own Rank. log hears when it does without Embed.
	ranker *search.Ranker
	log    *slog.Logger
}

// Tool returns the role's tool of that name or original name, or nil.
func (r *Role) Tool(name string) *Tool { return r.tools[name] }

// Holds reports whether the role has the tool, or a narrowed form of it.
func (r *Role) Holds(base *Tool) bool {
	for _, t := range r.tools {
		if t.Base == base {
			return true
		}
	}
	return false
}

// IsSearchable reports whether the role has the tool among its Searchable ones.
func (r *Role) IsSearchable(name string) bool { return r.isSearchable[name] }

// Definitions are of all the role's tools. A searchable one that First or the role's choice names counts as found from the start.
func (r *Role) Definitions() (definitions []contract.Definition) {
	named := slices.Concat(r.First, r.Choice.Names())
	for _, name := range r.Names {
		d := r.tools[name].Definition()
		if r.isSearchable[name] {
			d.Found = slices.Contains(named, name)
			d.Searchable = !d.Found
		}
		definitions = append(definitions, d)
	}
	return definitions
}

// NextFirst returns the First tool that is due, or "" if all are done.
func (r *Role) NextFirst(done []string) string {
	for _, name := range r.First {
		if !slices.Contains(done, name) {
			return name
		}
	}
	return ""
}

// CheckFirst refuses a tool while a First tool is due before it.
func (r *Role) CheckFirst(name string, done []string) *errors.Error {
	due := r.NextFirst(done)
	if due == "" || name == due || slices.Contains(done, name) {
		return nil
	}
	return errors.Conflict(errors.CodeOutOfOrder, fmt.Sprintf("%s must succeed before %s may be called.", due, name))
}

// NoSuchTool answers a name that the role does not have. It is the same for another
// role's tool as for none, so that a model learns nothing of what it may not call.
func (r *Role) NoSuchTool(name string) *errors.Error {
	const few = 5
	name = safetext.Name(name)
	refusal := errors.Validation(errors.CodeUnknownTool, fmt.Sprintf("There is no tool named %q.", name))
	switch {
	case len(r.Names) == 0:
		refusal.Message += " You have no tools."
		refusal.Next = errors.NextStop
	case len(r.Names) <= few:
		refusal.Message += " Your tools are: " + strings.Join(r.Names, ", ") + "."
	default:
		if nearest := search.Nearest(name, r.Names, few); nearest != nil {
			refusal.Message += " The nearest names are: " + strings.Join(nearest, ", ") + "."
		}
		if len(r.Searchable) > 0 {
			refusal.Message += " Find tools with " + toolset.SearchTool + "."
		}
	}
	return refusal
}

func cloneRole(r toolset.Role) toolset.Role {
	r.Tools = slices.Clone(r.Tools)
	r.First = slices.Clone(r.First)
	r.Shared = slices.Clone(r.Shared)
	r.Searchable = slices.Clone(r.Searchable)
	return r
}
