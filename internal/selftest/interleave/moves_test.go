package interleave

import (
	"fmt"
	"slices"
	"strings"
	"testing/synctest"
	"time"

	"github.com/toolcontract/toolcontract/idempotency"
)

// step is a point at which a goroutine waits for the search.
type step struct {
	// name is the same in every replay.
	name string
	// faults are what may become of it, other than success.
	faults []choice
	// isRead says that it changes nothing.
	isRead bool
	chosen chan choice
}

// choice is what becomes of a step.
type choice string

const (
	succeeds    choice = "succeeds"
	fails       choice = "fails"            // it has no effect, and the caller cannot know that
	losesAnswer choice = "loses its answer" // it has its effect, and the caller cannot know that
	landsLate   choice = "lands late"       // it fails, and its effect is a later step
	isRefused   choice = "is refused"       // the bank says that nothing happened
	timedOut    choice = "times out"        // its context ended while it waited: the search does not choose this
)

// move is one way for a run to go on.
type move struct {
	name string
	// kind is the name without the node.
	kind    string
	isFault bool
	// node is nil if the move is the clock's.
	node *node
	// preempts says that it takes the turn from a node that could go on.
	preempts bool
	make     func()
}

// moves lists the ways to go on, with one that is no fault first. There are none once the run is over.
func (w *world) moves() []move {
	var moves, faults []move
	for _, n := range w.nodes {
		if n.hasCrashed || w.beginner != nil && w.beginner != n {
			continue
		}
		for _, m := range w.movesOf(n) {
			if m.isFault {
				faults = append(faults, m)
			} else {
				moves = append(moves, m)
			}
		}
	}
	isStuck := len(moves) == 0
	if isStuck && !slices.ContainsFunc(w.nodes, (*node).isAtWork) {
		return nil
	}

	// The end of a lease is a fault only while somebody could do something else.
	leaseEnds := w.leaseEnds(!isStuck)
	switch {
	case !isStuck:
		faults = append(faults, leaseEnds...)
	case len(leaseEnds) > 0:
		moves = leaseEnds
	default:
		const name = "every deadline passes"
		moves = []move{{name: name, kind: name, make: func() { w.pass(timeoutOf(len(w.nodes)), digest(name)) }}}
	}
	if w.left.faults > 0 {
		moves = append(moves, faults...)
	}
	return w.withinPreemptions(moves)
}

// withinPreemptions marks the moves that preempt, and drops them if the run has had its share.
func (w *world) withinPreemptions(moves []move) []move {
	holder := w.turnHolder()
	for i, m := range moves {
		moves[i].preempts = holder != nil && m.node != nil && m.node != holder
	}
	if w.left.preemptions > 0 {
		return moves
	}
	return slices.DeleteFunc(moves, func(m move) bool { return m.preempts })
}

// turnHolder returns the node that moved last, if it can go on. A handler takes time, so at that step a node gives up its turn.
func (w *world) turnHolder() *node {
	n := w.current
	if n == nil || n.hasCrashed || w.bound.preemptions == unbounded {
		return nil
	}
	canGoOn := func(s *step) bool { return !s.isRead || !w.isPolling(n) }
	isHandler := func(s *step) bool { return s.name == handlerStep }
	if !slices.ContainsFunc(n.steps, canGoOn) || slices.ContainsFunc(n.steps, isHandler) {
		return nil
	}
	return n
}

func (w *world) movesOf(n *node) (moves []move) {
	add := func(kind string, isFault bool, f func()) {
		moves = append(moves, move{name: n.name + ": " + kind, kind: kind, node: n, isFault: isFault, make: f})
	}
	if !n.hasBegun {
		add("begins", false, func() { w.begin(n) })
	}
	slices.SortStableFunc(n.steps, func(a, b *step) int { return strings.Compare(a.name, b.name) })
	mayCrash := false
	for i, s := range n.steps {
		if s.isRead && w.isPolling(n) {
			continue
		}
		name := s.name
		if i > 0 && n.steps[i-1].name == name {
			name = fmt.Sprintf("%s (%d)", name, i)
		}
		add(name, false, func() { w.release(n, s, succeeds) })
		for _, f := range s.faults {
			add(name+" "+string(f), true, func() { w.release(n, s, f) })
		}
		// To others, a crash before a read looks the same as one after it.
		mayCrash = mayCrash || !s.isRead
	}
	if mayCrash {
		add("crashes", true, func() { n.hasCrashed = true })
	}
	return moves
}

// isPolling reports whether a node has read the store as it is now, paused, and would only read it again.
func (w *world) isPolling(n *node) bool {
	return n.hasSlept && n.lastRead != nil && *n.lastRead == w.rows.all
}

// leaseEnds has a move for each lease that is running.
func (w *world) leaseEnds(isFault bool) (moves []move) {
	for i, id := range w.operations {
		r := w.records[id]
		left := time.Until(r.Since.Add(r.TTL))
		if r.State == idempotency.Running && left > 0 {
			name := fmt.Sprintf("the lease of operation %d ends", i+1)
			end := func() { w.pass(left+time.Millisecond, w.rows.ofRecord(id)) }
			moves = append(moves, move{name: name, kind: "a lease ends", isFault: isFault, make: end})
		}
	}
	return moves
}

func (w *world) release(n *node, s *step, c choice) {
	n.forget(s)
	n.saw(s.name, c)
	n.lastRead, n.hasSlept = nil, false
	s.chosen <- c
}

// pass moves the clock on, while every step stays where it is. until identifies the new time.
func (w *world) pass(span time.Duration, until fingerprint) {
	w.rows.timePassed(until)
	for _, n := range w.nodes {
		if n.hasBegun {
			n.saw(until)
			n.troubled = n.troubled || !n.hasEnded
		}
	}
	w.sleep(span)
}

// sleep is for a move, which holds the lock.
func (w *world) sleep(span time.Duration) {
	w.mu.Unlock()
	defer w.mu.Lock()
	time.Sleep(span)
}

// pause is longer than any of the Executor's random pauses, so that their lengths decide nothing.
const pause = 601 * time.Millisecond

// take makes a move, and returns once every node that is at work has come to its next step.
func (w *world) take(m move) {
	w.locked(func() {
		w.path = append(w.path, m.name)
		w.note("%s", m.name)
		w.reached[m.kind]++
		w.beginner, w.current = nil, m.node
		if m.preempts {
			w.left.preemptions--
		}
		if m.isFault {
			w.left.faults--
		}
		m.make()
	})
	synctest.Wait()

	const mostPauses = 4
	for range mostPauses {
		if !w.markSleepers() {
			break
		}
		time.Sleep(pause)
		synctest.Wait()
	}
	if w.beginner != nil && len(w.beginner.steps) == 0 {
		w.beginner = nil
	}
}

// markSleepers notes the nodes that are at work and at no step, and reports whether there are any.
func (w *world) markSleepers() (found bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, n := range w.nodes {
		if n.isAtWork() && len(n.steps) == 0 {
			n.hasSlept, found = true, true
		}
	}
	return found
}
