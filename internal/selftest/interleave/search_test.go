package interleave

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/selftest/storelog"
)

// mostMoves is far more than any run needs, so one that makes more is going in circles.
const mostMoves = 300

// bound is the most that one run may have. A preemption is a switch away from a node that could go on.
type bound struct{ faults, preemptions int }

const unbounded = mostMoves

// search explores one scenario.
type search struct {
	scenario
	bound bound
	// tools has one for each actor, and a last one for the host. They are costly, so all runs share them.
	tools []*contract.Tool
	// world is that of the current run.
	world *world

	// seen has, for each state, the most preemptions that were left on coming to it.
	seen map[fingerprint]int
	// todo holds the paths that are yet to be tried. A path is the names of its moves.
	todo [][]string
	findings
}

// findings are what a search came to.
type findings struct {
	runs, states int
	// strayed counts the paths that could not be replayed, as when a select had two cases ready.
	strayed int
	// reached counts the kinds of move, write and answer.
	reached map[string]int
	// breach is the first promise that was broken, if any, and log says how.
	breach, log string
}

// explore visits every state that the scenario reaches within the bound, and stops at the first breach.
func explore(t *testing.T, sc scenario, b bound) findings {
	s := &search{scenario: sc, bound: b, seen: map[fingerprint]int{}, todo: [][]string{nil}}
	s.reached = map[string]int{}
	for i := range len(sc.actors) + 1 {
		s.tools = append(s.tools, s.payTool(i))
	}
	for len(s.todo) > 0 && s.breach == "" {
		last := len(s.todo) - 1
		path := s.todo[last]
		s.todo = s.todo[:last]
		s.runs++
		if w := s.run(t, path, false); w.breach != "" {
			s.explain(t, w)
		}
	}
	s.states = len(s.seen)
	return s.findings
}

// explain runs a path that broke a promise again, this time with a log.
func (s *search) explain(t *testing.T, broken *world) {
	s.breach = broken.breach
	lines := broken.path
	if again := s.run(t, broken.path, true); again.breach != "" {
		lines = again.log
	}
	s.log = storelog.NumberIDs(fmt.Sprintf("%s\n%s: %s", strings.Join(lines, "\n"), broken.breach, broken.evidence))
}

// run replays the path in a new world, and then goes on for as long as it finds new states.
func (s *search) run(t *testing.T, path []string, logs bool) *world {
	synctest.Test(t, func(t *testing.T) {
		s.world = newWorld(t, s, logs)
		w := s.world
		defer w.close()
		w.prepare()
		if w.replay(path) {
			s.descend(w)
		} else if w.breach == "" {
			s.strayed++
		}
	})
	return s.world
}

// descend takes the first move at each new state, and leaves the others for later runs.
func (s *search) descend(w *world) {
	for w.breach == "" {
		state := w.fingerprint()
		if left, isSeen := s.seen[state]; isSeen && left >= w.left.preemptions && !w.logs {
			return
		}
		s.seen[state] = w.left.preemptions

		moves := w.moves()
		if len(moves) == 0 {
			w.finish()
			return
		}
		if len(w.path) == mostMoves {
			w.broke(callsEnd, "the run has made %d moves", mostMoves)
			return
		}
		for _, other := range moves[1:] {
			s.todo = append(s.todo, append(slices.Clone(w.path), other.name))
		}
		w.take(moves[0])
	}
}

// replay reports whether every move of the path could be made.
func (w *world) replay(path []string) bool {
	for _, name := range path {
		moves := w.moves()
		i := slices.IndexFunc(moves, func(m move) bool { return m.name == name })
		if i < 0 {
			return false
		}
		w.take(moves[i])
	}
	return true
}
