package toolcontract

import (
	"fmt"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// Tools returns the definitions of the caller's tools, in the order in which
// they were configured. The list follows from the role alone, so that it stays
// the same when scopes change. The Searchable ones come last, and are marked so.
func (e *Executor) Tools(caller contract.Caller) []contract.Definition {
	return e.tools.Load().Role(caller.Role).Definitions()
}

// Definition returns that of any of the Executor's tools, also one that roles hold only in a narrowed form,
// or a write that has been removed.
func (e *Executor) Definition(name string) (contract.Definition, bool) {
	t := e.tools.Load().Known(name)
	if t == nil {
		return contract.Definition{}, false
	}
	return t.Definition(), true
}

// Policy returns the controls of each class of tool.
func (e *Executor) Policy() sideeffect.Policy {
	return e.policy
}

// Roles returns a copy of Config.Roles, or of those that replaced them.
func (e *Executor) Roles() []toolset.Role {
	return e.tools.Load().Roles()
}

// Replace swaps Config.Tools and Config.Roles, at once, or reports every fault and changes nothing.
//
// A running call keeps what it began with. Conversations and mounted servers
// follow, and a tool's Limit keeps its counts. A write that is removed can no
// longer be called, but sweeps and operators can still reconcile it.
func (e *Executor) Replace(tools []*contract.Tool, roles []toolset.Role) error {
	if err := e.tools.Replace(tools, roles); err != nil {
		return fmt.Errorf("toolcontract: %w", err)
	}
	return nil
}

// Follow calls follow now, and again within each successful [Executor.Replace], until
// it returns false. It is for what mirrors the tools elsewhere, and must not call Replace or Follow.
func (e *Executor) Follow(follow func() bool) {
	e.tools.Follow(follow)
}
