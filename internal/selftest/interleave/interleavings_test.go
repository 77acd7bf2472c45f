package interleave

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/selftest/storelog"
)

var (
	long        = flag.Bool("long", false, "search further among two actors")
	three       = flag.Bool("three", false, "search further among three actors")
	faults      = flag.Int("faults", -1, "search all scenarios of two actors, or with -three of three, with so many faults in a run")
	preemptions = flag.Int("preemptions", 0, "with -faults, the most preemptions in a run")
)

// pass is a search of some scenarios within one bound.
type pass struct {
	scenarios map[string]scenario
	bound
}

// passes returns what the flags ask for.
func passes() []pass {
	allPairs, allTriples := scenariosOf(pairs(), everyEarlier), scenariosOf(triples(), everyEarlier)
	switch {
	case *faults >= 0 && *three:
		return []pass{{allTriples, bound{*faults, min(*preemptions, unbounded)}}}
	case *faults >= 0:
		return []pass{{allPairs, bound{*faults, min(*preemptions, unbounded)}}}
	}

	var chosen []pass
	if *long {
		chosen = append(chosen, pass{allPairs, bound{0, unbounded}}, pass{allPairs, bound{1, 0}})
	}
	if *three {
		chosen = append(chosen, pass{allTriples, bound{0, 1}}, pass{scenariosOf(triples()[:1], noEarlier), bound{1, 0}})
	}
	if chosen != nil {
		return chosen
	}
	mainPairs := slices.DeleteFunc(pairs(), func(c cast) bool {
		return !slices.Contains([]string{"one key", "two keys", "a call and its approval", "a call and its denial"}, c.name)
	})
	turnPairs := map[string]scenario{}
	for _, name := range []string{"two workers on one turn/pay,approval", "a turn and its end/pay,approval"} {
		turnPairs[name] = allPairs[name]
	}
	return []pass{
		{allPairs, bound{0, 1}},
		{turnPairs, bound{1, 0}},
		{scenariosOf(mainPairs, noEarlier), bound{1, 0}},
		{scenariosOf(triples(), noEarlier), bound{0, 0}},
	}
}

func (b bound) String() string {
	if b.preemptions == unbounded {
		return fmt.Sprintf("faults=%d", b.faults)
	}
	return fmt.Sprintf("faults=%d,preemptions=%d", b.faults, b.preemptions)
}

// tally sums up searches that run side by side.
type tally struct {
	mu       sync.Mutex
	searches int
	findings
}

func (t *tally) add(f findings) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.searches++
	t.runs += f.runs
	t.states += f.states
	t.strayed += f.strayed
	for event, count := range f.reached {
		t.reached[event] += count
	}
}

func TestNoInterleavingBreaksAPromise(t *testing.T) {
	total, planned := &tally{findings: findings{reached: map[string]int{}}}, 0
	for _, p := range passes() {
		planned += len(p.scenarios)
		for _, name := range slices.Sorted(maps.Keys(p.scenarios)) {
			t.Run(p.String()+"/"+name, func(t *testing.T) {
				t.Parallel()
				found := explore(t, p.scenarios[name], p.bound)
				if found.breach != "" {
					t.Fatal("\n" + found.log)
				}
				total.add(found)
			})
		}
	}
	t.Cleanup(func() {
		t.Logf("%d searches, %d states, %d runs, %d of which strayed from their path", total.searches, total.states, total.runs, total.strayed)
		require.LessOrEqual(t, total.strayed, total.runs/100, "too many paths cannot be replayed, so the search has gaps")
		if total.searches == planned && *faults < 0 && !*three {
			requireReached(t, total.reached)
		}
	})
}

// requireReached shows that the search came to the cases that it is there for.
func requireReached(t *testing.T, reached map[string]int) {
	wanted := []string{
		"crashes", "a lease ends", "Read fails", "handler fails", "handler loses its answer", "handler is refused", "Reconcile",
		"released -> running", "running -> unknown", "unknown -> running", "unknown -> done", "unknown -> released",
		"answer: success", "answer: key_reused", "answer: in_progress", "answer: outcome_unknown", "answer: approval_required", "answer: approval_denied",
		"again: success", "again: not_run", "again: missing_scope", "again: approval_denied", "again: insufficient_funds",
	}
	for _, kind := range []string{storelog.Claim, storelog.Record, storelog.Request} {
		wanted = append(wanted, kind+" "+string(fails), kind+" "+string(losesAnswer), "late "+kind)
	}
	for _, event := range wanted {
		require.Positive(t, reached[event], "no run reached %q", event)
	}
}
