package interleave

import (
	"context"
	"errors"

	"github.com/toolcontract/toolcontract/internal/selftest/storelog"
	"github.com/toolcontract/toolcontract/internal/store"
)

var errStore = errors.New("the store did not answer")

// storeCall is one call of a Backend's method.
type storeCall struct {
	method   string
	argument any
	make     func(context.Context) (any, error)
}

func (c storeCall) isRead() bool {
	return c.method != "Apply" && c.method != "Prune" && c.method != "Erase" && c.method != "Hold"
}

// storeFor returns the world's store as a node sees it: each call is a step.
func (w *world) storeFor(n *node) store.Store {
	return store.Intercept(w.store, func(ctx context.Context, method string, argument any, call func(context.Context) (any, error)) (any, error) {
		c := storeCall{method, argument, call}
		s := &step{name: storelog.Kind(method, argument), isRead: c.isRead(), faults: []choice{fails}}
		if !s.isRead {
			s.faults = append(s.faults, losesAnswer, landsLate)
		}
		switch w.stop(ctx.Done(), n, s) {
		case succeeds:
			return w.reachStore(n, c)
		case timedOut:
			return nil, ctx.Err()
		case losesAnswer:
			_, _ = w.reachStore(n, c)
		case landsLate:
			go func() {
				w.stop(nil, n, &step{name: "late " + s.name})
				_, _ = w.reachStore(n, c)
			}()
		default:
		}
		w.locked(func() {
			n.troubled = true
			n.mayWorkOn = n.mayWorkOn || !s.isRead
		})
		return nil, errStore
	})
}

// reachStore makes the call, and notes what the node has learnt and changed.
func (w *world) reachStore(n *node, c storeCall) (any, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	answer, err := c.make(context.Background())
	if w.isOver {
		return answer, err
	}
	if w.logs {
		w.note("    %s: %s", n.name, storelog.Line(c.method, c.argument, answer, err))
	}
	if err != nil {
		n.saw(err.Error())
		return answer, err
	}

	switch a := answer.(type) {
	case store.Snapshot:
		n.saw(w.rows.found(a))
	case store.Change:
		n.saw("written")
		w.rows.wrote(n.name, a)
		for _, r := range a.Records {
			w.stored(r)
		}
	default: // Any other call may see every row, and may change any unless it is a read.
		n.saw(w.rows.all)
		if !c.isRead() {
			w.rows.all += n.history
		}
	}
	if c.isRead() {
		n.lastRead = new(w.rows.all)
	}
	return answer, nil
}
