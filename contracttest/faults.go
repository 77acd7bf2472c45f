package contracttest

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/toolcontract/toolcontract/contracttest/internal/conform"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// LoseAnswer makes the next run of a tool's handler do its work, and then fail
// as if the connection had dropped. A write ends with an unknown outcome.
//
// Here and in [Harness.CommitLate], a tool shares its handler with those
// narrowed from it. The test fails if the handler never runs.
func (h *Harness) LoseAnswer(name string) {
	h.t.Helper()
	h.inject(name, func(ctx context.Context, handler tool.Func, in any) {
		_, _ = handler(ctx, in) // This is the answer that is lost.
	})
}

// CommitLate makes the next run of a tool's handler fail as if the connection
// had dropped, with the request still on its way. commit lets it arrive: it
// runs the handler, under the same caller and key, and returns its error. The
// Executor does not hear of that.
func (h *Harness) CommitLate(name string) (commit func() error) {
	h.t.Helper()
	held := make(chan func() error, 1)
	h.inject(name, func(ctx context.Context, handler tool.Func, in any) {
		held <- func() error {
			_, err := handler(context.WithoutCancel(ctx), in)
			return err
		}
	})
	return func() error {
		h.t.Helper()
		if len(held) == 0 {
			h.t.Fatalf("contracttest: no request of %s is on its way", name)
		}
		return (<-held)()
	}
}

// StoreDown makes the stores fail until restore is
// called. A handler may call it, to lose the record of its own effect.
func (h *Harness) StoreDown() (restore func()) {
	h.faults.outages.Add(1)
	return sync.OnceFunc(func() { h.faults.outages.Add(-1) })
}

// fault takes the place of one run of a handler, whose answer is then lost.
type fault func(ctx context.Context, handler tool.Func, in any)

type faults struct {
	outages outages
	// roots gives, for every name of every tool, the name that its handler goes by.
	roots map[string]string

	mu      sync.Mutex
	waiting map[string][]fault
}

func newFaults() *faults { return &faults{roots: map[string]string{}, waiting: map[string][]fault{}} }

func (h *Harness) inject(name string, f fault) {
	h.t.Helper()
	root, ok := h.faults.roots[name]
	if !ok {
		h.t.Fatalf("contracttest: the Harness has no tool named %q", name)
	}
	var struck atomic.Bool
	h.t.Cleanup(func() {
		if !struck.Load() && !h.t.Failed() && !h.t.Skipped() {
			h.t.Errorf("contracttest: a fault was set for %s, whose handler then never ran", name)
		}
	})
	h.faults.mu.Lock()
	defer h.faults.mu.Unlock()
	h.faults.waiting[root] = append(h.faults.waiting[root], func(ctx context.Context, handler tool.Func, in any) {
		struck.Store(true)
		f(ctx, handler, in)
	})
}

// instrument makes a tool's handler look for a waiting fault first.
func (f *faults) instrument(t *tool.Tool) {
	root, handler := t.Root().Name, t.Handler
	f.roots[t.Name] = root
	if t.OriginalName != "" {
		f.roots[t.OriginalName] = root
	}
	t.Handler = func(ctx context.Context, in any) (any, error) {
		if strike := f.next(root); strike != nil {
			strike(ctx, handler, in)
			return nil, conform.LostAnswer()
		}
		return handler(ctx, in)
	}
}

func (f *faults) next(root string) fault {
	f.mu.Lock()
	defer f.mu.Unlock()
	queue := f.waiting[root]
	if len(queue) == 0 {
		return nil
	}
	f.waiting[root] = queue[1:]
	return queue[0]
}
