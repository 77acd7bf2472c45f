package catalog

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/toolset"
)

// Current holds an Executor's catalog, which may be replaced while calls run.
type Current struct {
	settings Settings
	catalog  atomic.Pointer[Catalog]

	mu        sync.Mutex
	followers []func() bool
}

// NewCurrent returns a Current with no tools.
func NewCurrent(s Settings) *Current {
	c := &Current{settings: s}
	c.catalog.Store(new(Catalog))
	return c
}

// Load returns the catalog as it is now.
func (c *Current) Load() *Catalog { return c.catalog.Load() }

// Mask is [Catalog.Mask] of the catalog as it is now.
func (c *Current) Mask(tool string, arguments []byte, stored []string) []byte {
	return c.Load().Mask(tool, arguments, stored)
}

// Replace swaps the tools and roles at once, or reports every fault and changes nothing.
func (c *Current) Replace(tools []*contract.Tool, roles []toolset.Role) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	next, err := build(c.settings, tools, roles, c.Load())
	if err != nil {
		return err
	}
	c.catalog.Store(next)
	c.followers = slices.DeleteFunc(c.followers, func(follow func() bool) bool { return !follow() })
	return nil
}

// Follow calls follow now, and again within each successful Replace, until it returns false.
func (c *Current) Follow(follow func() bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if follow() {
		c.followers = append(c.followers, follow)
	}
}
