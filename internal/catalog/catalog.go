// Package catalog says who has which tools, and lets a model search those of its role.
package catalog

import (
	"cmp"
	"slices"

	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/toolset"
)

// Catalog is one set of tools and roles. It is not changed once it is made, so calls read it without a lock.
type Catalog struct {
	// roles has that of callers without a role under "". named are the others, as configured.
	roles map[string]*Role
	named []*Role
	// tools has every tool of every role, and the tools that those were narrowed from.
	tools map[string]*Tool
	// renamed has the tools that have an OriginalName, by that name.
	renamed map[string]*Tool
	// retired are removed tools that are still needed: for their records, secrets or counts.
	retired map[string]*Tool
	// search is nil unless a role has Searchable tools.
	search *Tool
	// Secrets are those of all the tools.
	Secrets []string
}

// HasRole reports whether there is a role of that name.
func (c *Catalog) HasRole(name string) bool { return c.roles[name] != nil }

// Role returns one with no tools if there is none of that name.
func (c *Catalog) Role(name string) *Role {
	if r := c.roles[name]; r != nil {
		return r
	}
	return new(Role)
}

// Roles returns a copy of the named roles, as they were configured.
func (c *Catalog) Roles() (roles []toolset.Role) {
	for _, r := range c.named {
		roles = append(roles, cloneRole(r.given))
	}
	return roles
}

// Tool returns the tool of that name or original name, whichever role has it, or nil.
func (c *Catalog) Tool(name string) *Tool { return cmp.Or(c.tools[name], c.renamed[name]) }

// Has reports whether [Catalog.Tool] finds one.
func (c *Catalog) Has(name string) bool { return c.Tool(name) != nil }

// IsStoredName reports whether a tool's records go by that name. Those of a tool with an OriginalName do not go by its Name.
func (c *Catalog) IsStoredName(name string) bool {
	t := c.Tool(name)
	return t != nil && t.StoredName() == name
}

// Known is like [Catalog.Tool], but also returns a tool that has been removed and is still needed.
func (c *Catalog) Known(name string) *Tool { return cmp.Or(c.Tool(name), c.retired[name]) }

// Mask returns a tool's arguments for an event, without today's secrets and those that were stored with them.
// If neither is known, the arguments may hold any secret, and it returns nil.
func (c *Catalog) Mask(tool string, arguments []byte, stored []string) []byte {
	t := c.Known(tool)
	switch {
	case arguments == nil, t == nil && stored == nil:
		return nil
	case t == nil:
		return safetext.MaskJSON(arguments, stored)
	}
	return safetext.MaskJSON(arguments, slices.Concat(t.Secrets, stored))
}
