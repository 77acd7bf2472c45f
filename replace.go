package toolcontract

import (
	"fmt"
	"slices"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/toolset"
)

// Replace swaps Config.Tools and Config.Roles, at once, or reports every fault and changes nothing.
//
// A running call keeps what it began with. Conversations and mounted servers
// follow, and a tool's Limit keeps its counts. A write that is removed can no
// longer be called, but sweeps and operators can still reconcile it.
func (e *Executor) Replace(tools []*contract.Tool, roles []toolset.Role) error {
	e.replacing.Lock()
	defer e.replacing.Unlock()
	config := e.config
	config.Tools, config.Roles = tools, roles
	next, err := newCatalog(config, e.policy, outputLimits(e.readMode.Limits), e.catalog.Load())
	if err != nil {
		return fmt.Errorf("toolcontract: %w", err)
	}
	next.warnOfMismatches(e.log, e.catalog.Swap(next))
	e.followers = slices.DeleteFunc(e.followers, func(follow func() bool) bool { return !follow() })
	return nil
}

// Follow calls follow now, and again within each successful [Executor.Replace], until
// it returns false. It is for what mirrors the tools elsewhere, and must not call Replace or Follow.
func (e *Executor) Follow(follow func() bool) {
	e.replacing.Lock()
	defer e.replacing.Unlock()
	if follow() {
		e.followers = append(e.followers, follow)
	}
}
