package mcpbridge

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// mounts are the Executors on one server.
type mounts struct {
	mu      sync.Mutex
	bridges atomic.Pointer[[]*bridge]
}

// mounted leads from a server to its mounts. Both are held weakly: the server's
// middleware is what keeps the mounts alive.
var mounted sync.Map

func mountsOf(server *mcp.Server) *mounts {
	m, key := new(mounts), weak.Make(server)
	m.bridges.Store(new([]*bridge))
	m.mu.Lock() // Nothing is mounted until listings are filtered.
	defer m.mu.Unlock()
	if known, loaded := mounted.LoadOrStore(key, weak.Make(m)); loaded {
		return known.(weak.Pointer[mounts]).Value()
	}
	runtime.AddCleanup(server, func(key weak.Pointer[mcp.Server]) { mounted.Delete(key) }, key)
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			bridges := *m.bridges.Load()
			handle := catchUnknown(bridges, next)
			for _, b := range bridges {
				handle = b.filterListing(handle)
			}
			return handle(ctx, method, req)
		}
	})
	return m
}

// put mounts b, in place of its own earlier bridge and of every one that shares a tool
// name with it. An update is refused if another Mount has taken the earlier one's place.
func (m *mounts) put(server *mcp.Server, b *bridge, isUpdate bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := *m.bridges.Load()
	if isUpdate && !slices.ContainsFunc(before, func(old *bridge) bool { return old.mount == b.mount }) {
		return false
	}
	// While the tools change, listings pass both the old filters and the new one.
	m.bridges.Store(new(append(slices.Clip(before), b)))
	var kept []*bridge
	var revoked []string
	for _, old := range before {
		names := slices.Collect(maps.Keys(old.tools))
		if own := slices.DeleteFunc(names, func(name string) bool { return b.tools[name] != nil }); len(own) < len(old.tools) || old.mount == b.mount {
			revoked = append(revoked, own...)
		} else {
			kept = append(kept, old)
		}
	}
	// The new tools come first. A client that connects while a server has none is never told of changes.
	for _, s := range b.tools {
		server.AddTool(s.tool, b.call)
	}
	server.RemoveTools(revoked...)
	m.bridges.Store(new(append(kept, b)))
	return true
}
