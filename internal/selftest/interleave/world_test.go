package interleave

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/store"
)

const leaseMargin = 10 * time.Second

// timeoutOf gives each node a timeout that outlasts the leases of the nodes before it.
// So a lease may end while another caller still waits, or after it has given up.
func timeoutOf(node int) time.Duration { return 20 * time.Second << (2 * node) }

// world is one run of a scenario. The search reads it only while all other goroutines are blocked.
type world struct {
	*search
	t     *testing.T
	store store.Store
	// nodes has one for each actor. The host acts before and after them, and stops at no step.
	nodes []*node
	host  *node
	// ctx ends with the run.
	ctx    context.Context
	cancel context.CancelFunc

	path []string
	// left is what the run has not used of the bound.
	left bound
	// beginner is the node that has just begun. It moves next, since it could as well have begun later.
	beginner *node
	// current is the node that made the latest move, unless the clock did.
	current *node

	mu sync.Mutex
	// isFree says that nothing stops at a step any more, and isOver that nothing is judged.
	isFree, isOver bool
	rows           rowVersions
	facts
	logs bool
	log  []string
}

// node is one process.
type node struct {
	*toolcontract.Executor
	name  string
	actor actor

	hasBegun, hasEnded, hasCrashed bool
	// troubled says that it met a fault of the store, or was at work while a lease ran out.
	troubled bool
	// mayWorkOn says that a write of its own failed, so that it may go on in the background after its call.
	mayWorkOn bool
	// steps are those at which its goroutines have stopped.
	steps []*step
	// history digests all that it has seen, and so stands for its own state.
	history fingerprint
	// lastRead is the state of the store at its latest step, if that was a read that succeeded.
	lastRead *fingerprint
	// hasSlept says that it went on from that step only after a pause.
	hasSlept bool
	// call is the one that it is making, or made last.
	call *call
}

func newWorld(t *testing.T, s *search, logs bool) *world {
	w := &world{
		search: s, t: t, store: store.WithManualSweeps(toolcontract.NewMemoryStore()),
		left: s.bound, rows: newRowVersions(), facts: newFacts(), logs: logs,
	}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	if s.sabotage != nil {
		w.store = s.sabotage(w.store)
	}
	for i, a := range s.actors {
		n := w.newNode(string(rune('A'+i)), s.tools[i])
		n.actor = a
		w.nodes = append(w.nodes, n)
	}
	w.host = w.newNode("host", s.tools[len(s.actors)])
	return w
}

func (w *world) newNode(name string, tool *contract.Tool) *node {
	n := &node{name: name, history: digest(name)}
	exec, err := toolcontract.New(toolcontract.Config{
		Tools: []*contract.Tool{tool}, Store: w.storeFor(n), LeaseMargin: leaseMargin, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(w.t, err)
	n.Executor = exec
	return n
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// note needs the lock.
func (w *world) note(format string, args ...any) {
	if w.logs && !w.isOver {
		w.log = append(w.log, fmt.Sprintf(format, args...))
	}
}

// stop holds the goroutine at a step, and returns what the search chose for it. If done is closed first, that is timedOut.
func (w *world) stop(done <-chan struct{}, n *node, s *step) choice {
	w.mu.Lock()
	if w.isFree || n == w.host {
		defer w.mu.Unlock()
		return w.freeChoice(n, s)
	}
	s.chosen = make(chan choice, 1)
	n.steps = append(n.steps, s)
	w.mu.Unlock()

	select {
	case c := <-s.chosen:
		return c
	case <-done:
		w.locked(func() {
			n.forget(s)
			n.troubled, n.mayWorkOn = true, true
			n.saw(s.name, timedOut)
			w.note("    %s: %s %s", n.name, s.name, timedOut)
		})
		return timedOut
	}
}

// freeChoice is what becomes of a step that the search does not choose for. It needs the lock.
func (w *world) freeChoice(n *node, s *step) choice {
	switch {
	case n.hasCrashed && !w.isOver:
		return fails
	case n == w.host && s.name == handlerStep && w.hostFate != "":
		return w.hostFate
	}
	return succeeds
}

func (n *node) forget(s *step) {
	n.steps = slices.DeleteFunc(n.steps, func(other *step) bool { return other == s })
}

func (n *node) isAtWork() bool { return n.hasBegun && !n.hasEnded && !n.hasCrashed }

// begin starts a node's actor.
func (w *world) begin(n *node) {
	n.hasBegun, w.beginner = true, n
	// What has been answered by now decides what this actor may be told.
	for _, other := range w.nodes {
		n.saw(other.hasEnded)
	}
	go func() {
		n.actor.act(w, n)
		w.locked(func() { n.hasEnded = true })
	}()
}

// free lets the steps of the nodes that have not crashed go on, and later those of all.
func (w *world) free() {
	w.locked(func() {
		w.isFree = true
		for _, n := range w.nodes {
			if n.hasCrashed && !w.isOver {
				continue
			}
			for _, s := range n.steps {
				s.chosen <- succeeds
			}
			n.steps = nil
		}
	})
	synctest.Wait()
}

// close ends every goroutine of the run.
func (w *world) close() {
	w.locked(func() { w.isOver = true })
	w.cancel()
	w.free()
	time.Sleep(time.Second)
}
