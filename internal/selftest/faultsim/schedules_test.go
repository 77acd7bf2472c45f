package faultsim

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

var (
	schedules = flag.Int("schedules", 500, "how many schedules to run, of all sorts together")
	skipped   = flag.Int("after", 0, "how many schedules to pass over, so that processes can share a long run")
	onlySeed  = flag.Int("seed", 0, "run this schedule alone, and print it")
)

type (
	keySource string
	inquiry   string
)

const (
	identityKeys keySource = "identity"
	callKeys     keySource = "call"
	noKeys       keySource = "none"

	cannotAsk inquiry = "cannot ask" // the tool has no Reconcile
	knows     inquiry = "knows"      // the bank can say "never"
	searches  inquiry = "searches"   // it can only say "not found", and the tool has a Settle
)

// plan is all that decides a schedule.
type plan struct {
	seed                        int
	keys                        keySource
	reconcile                   inquiry
	approval, idempotent, check bool
	// detailed puts every store call and warning into the trace, and quiet keeps no trace. They change nothing else.
	detailed, quiet bool
	// tickets says that the callers are hosts with conversations, and turns that they are workers who share turns.
	tickets, turns bool
	// rewording says that they are models which reword their retries.
	rewording            bool
	nodes, models, crowd int
	limit                contract.Limit
	// Chances in a hundred, and a count.
	storeFaults, bankFaults, cancels, mishaps int
	// These chances in a hundred are for conversations alone.
	hookFaults, ends int
	// failCall is the number of one store call to fail, if it is not zero.
	failCall int
	failHow  fault
}

func planOf(seed int) plan {
	d := dice{rand.New(rand.NewPCG(uint64(seed), 1))}
	return plan{
		seed: seed, keys: pick(d, identityKeys, callKeys, callKeys, noKeys), reconcile: pick(d, cannotAsk, knows, knows, searches),
		approval: d.percent(50), idempotent: d.percent(25), check: d.percent(40),
		nodes: 1 + d.IntN(3), models: 1 + d.IntN(2), crowd: 2 + d.IntN(3),
		storeFaults: pick(d, 0, 5, 15, 30), bankFaults: pick(d, 20, 50, 80), cancels: pick(d, 0, 10, 25), mishaps: d.IntN(4),
		limit: pick(d, contract.Limit{}, contract.Limit{}, contract.Limit{Concurrent: 1}, contract.Limit{Concurrent: 2, Calls: 3, Per: 61 * tick}),
	}
}

// simulate runs one schedule of payments.
func simulate(t *testing.T, p plan) (w *world) {
	synctest.Test(t, func(t *testing.T) {
		w = newWorld(t, p)
		w.tools = onEveryNode(w.payTool())
		w.startNodes()
		d := dice{rand.New(rand.NewPCG(uint64(p.seed), 2))}
		w.storm(d)
		w.aftermath(d)
	})
	return w
}

// play runs one schedule of payments, which must keep every promise.
func play(t *testing.T, p plan) *world {
	t.Helper()
	w := simulate(t, p)
	if len(w.violations) > 0 {
		t.Fatal(explain(t, w, simulate))
	}
	return w
}

// explain says how a schedule broke a promise. Unless it has the details, it runs it again for them.
func explain(t *testing.T, w *world, run func(*testing.T, plan) *world) string {
	p, violation := w.plan, w.violations[0]
	if !p.detailed {
		p.detailed, p.quiet = true, false
		w = run(t, p)
	}
	return fmt.Sprintf("%s\nseed %d breaks a promise: %s", w.story(), p.seed, violation)
}

// campaign is a run of many schedules of one sort.
type campaign struct {
	simulate func(*testing.T, plan) *world
	// tenths is its share of -schedules and -after.
	tenths int
	// wanted are events that some schedule must reach. So is every fault on a kind of store call that is made often.
	wanted []string
	often  int
	// varies says that a seed may take another course each time, so that every run must keep its details.
	varies bool
}

// mostExtra is how many schedules a campaign may add, to reach a rare event.
const mostExtra = 2000

// run plays the campaign, or the one schedule that -seed names. It explains the first that fails, and lists the others.
func (c campaign) run(t *testing.T) {
	if *onlySeed != 0 {
		p := planOf(*onlySeed)
		p.detailed = true
		w := c.simulate(t, p)
		t.Log(w.story())
		require.Empty(t, w.violations)
		return
	}
	skip, count := *skipped*c.tenths/10, *schedules*c.tenths/10
	if testing.Short() {
		count /= 5
	}
	seen, played := map[string]int{}, 0
	playNext := func() {
		played++
		p := planOf(skip + played)
		p.quiet, p.detailed = !c.varies, c.varies
		w := c.simulate(t, p)
		for event, n := range w.seen {
			seen[event] += n
		}
		if len(w.violations) == 0 {
			return
		}
		if !t.Failed() {
			t.Log(explain(t, w, c.simulate))
		}
		t.Errorf("%s\n\tgo test ./internal/selftest/faultsim -run %s -seed %d", w.violations[0], t.Name(), w.plan.seed)
	}
	for range count {
		playNext()
	}
	if t.Failed() || testing.Short() {
		return
	}

	missing := slices.Concat(c.wanted, faultsOnCalls(seen, c.often))
	for {
		missing = slices.DeleteFunc(missing, func(event string) bool { return seen[event] > 0 })
		if len(missing) == 0 || played == count+mostExtra {
			break
		}
		playNext()
	}
	t.Logf("%d schedules", played)
	for _, event := range slices.Sorted(maps.Keys(seen)) {
		t.Logf("%8d %s", seen[event], event)
	}
	require.Empty(t, missing, "no schedule reached these")
}

func (w *world) storm(d dice) {
	var actors sync.WaitGroup
	start := func(act func(dice)) {
		own := d.split()
		actors.Go(func() { act(own) })
	}
	for i := range w.plan.models {
		start(func(d dice) { w.model(d, fmt.Sprint("model", i)) })
	}
	for i := range w.plan.crowd {
		start(func(d dice) { w.crowd(d, fmt.Sprint("crowd", i)) })
	}
	start(w.sweeper)
	start(w.sweeper)
	start(w.mishaps)
	start(func(d dice) {
		for range 3 {
			d.sleep(1 + d.IntN(80))
			w.operator(d)
		}
	})
	actors.Wait()
	w.rest(d, time.Hour)
	w.locked(func() { w.calm = true })
}

// rest lets all that is in flight come to its end.
func (w *world) rest(d dice, span time.Duration) {
	d.sleep(int(span / tick))
	w.background.Wait()
}

// aftermath has no faults. It follows the records to the end of their retention.
func (w *world) aftermath(d dice) {
	w.sweep(d)
	w.checkListed(d)

	w.rest(d, 5*day)
	w.sweep(d)
	w.checkKept(func(record) bool { return true })
	for _, c := range slices.Clone(w.calls) {
		if c.succeeded() && c.key != "" {
			w.send(d, c.name+"+", c.intent, c.key)
		}
	}
	w.locked(w.judgeAnswers)

	w.rest(d, 7*day+time.Hour)
	w.sweep(d)
	w.checkKept(func(r record) bool { return r.State == idempotency.Unknown })
	if w.plan.keys == identityKeys {
		for _, e := range slices.Clone(w.effects) { // A second payment is caught as it is made.
			w.decide(d, w.send(d, "much later", e.by.intent, ""))
			w.send(d, "much later", e.by.intent, "")
		}
	}
	w.checkListed(d)
	w.operator(d)
	w.rest(d, time.Hour)
	if left := w.checkListed(d); left > 0 {
		w.locked(func() { w.violated(truthfulness, "the operator could not settle %d operations", left) })
	}
	w.checkSlotsAreFree(d)
	w.rest(d, time.Hour)
	w.checkHistory(d)
}

// checkSlotsAreFree wants a new payment to pass the limit, now that nothing runs.
func (w *world) checkSlotsAreFree(d dice) {
	in := intent{"ann", payment{"last", 1}}
	w.decide(d, w.send(d, "last", in, "last"))
	if c := w.send(d, "last", in, "last"); errors.KindOf(c.result.Err) == errors.KindDependency {
		w.locked(func() { w.violated(withinLimit, "a new payment was told %s", c.result.Text()) })
	}
}

func (w *world) sweep(d dice) {
	ctx, e := w.errand(d, "last sweep")
	if err := e.node.Sweep(ctx); err != nil {
		w.locked(func() { w.violated(keptInTime, "a sweep failed, though the store is well: %v", err) })
	}
}

// checkListed wants each operation settled, or else listed for the operator.
func (w *world) checkListed(d dice) (listed int) {
	ctx, e := w.errand(d, "last look")
	unsettled, err := e.node.Unsettled(ctx, manager())
	require.NoError(w.t, err)
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, r := range w.records {
		settled := r.State == idempotency.Done || r.State == idempotency.Released
		if settled == slices.ContainsFunc(unsettled, func(u idempotency.Record) bool { return u.ID == id }) {
			w.violated(truthfulness, "%s is %s, and the operator's list disagrees", id, r.State)
		}
		if !settled && w.plan.reconcile != cannotAsk {
			w.violated(truthfulness, "a sweep left %s %s, though the bank could tell", id, r.State)
		}
	}
	return len(unsettled)
}

// checkKept wants the records that must be kept whole, and of the rest only tombstones.
func (w *world) checkKept(must func(record) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, r := range w.records {
		snapshot, err := store.BackendOf(w.store).Read(context.Background(), store.Query{Operations: []string{id}})
		require.NoError(w.t, err)
		found := snapshot.Records
		whole := len(found) == 1 && len(found[0].Arguments) > 0
		buried := !must(r) && r.State == idempotency.Done && w.plan.keys == identityKeys
		if whole != must(r) || (len(found) == 1 && !whole) != buried {
			w.violated(keptInTime, "%s was %s, and the store has %+v", id, r.State, found)
		}
	}
}

func TestSchedulesKeepEveryPromise(t *testing.T) {
	wanted := []string{
		"crash", "outage", "description changes", "two keys share a result",
		"released -> running", "unknown -> running", "unknown -> done", "unknown -> released",
		"answer: key_reused", "answer: in_progress", "answer: outcome_unknown", "answer: store_unavailable", "answer: approval_denied",
		"answer: rate_limited", "answer: too_many_concurrent_calls", "answer: internal_error",
	}
	campaign{simulate: simulate, tenths: 3, wanted: wanted, often: 500}.run(t)
}

func TestEachStoreCallMayFailBeforeOrAfterItsEffect(t *testing.T) {
	if testing.Short() {
		t.Skip("this takes one caller through many inputs")
	}
	seed := 0
	for _, keys := range []keySource{identityKeys, callKeys, noKeys} {
		for _, approval := range []bool{false, true} {
			seed++
			p := plan{seed: seed, keys: keys, approval: approval, reconcile: knows, nodes: 2, models: 1, crowd: 1, bankFaults: 60}
			for call := range play(t, p).storeCalls {
				for _, p.failHow = range []fault{failsBefore, failsAfter} {
					p.failCall = call + 1
					require.GreaterOrEqual(t, play(t, p).storeCalls, p.failCall, "the call to fail was never made")
				}
			}
		}
	}
}

func TestSeedRepeatsItsSchedule(t *testing.T) {
	for seed := 1; seed <= 12; seed++ {
		require.Equal(t, play(t, planOf(seed)).story(), play(t, planOf(seed)).story())
		require.Equal(t, simulateTickets(t, planOf(seed)).story(), simulateTickets(t, planOf(seed)).story())
		require.Equal(t, simulateTurns(t, planOf(seed)).story(), simulateTurns(t, planOf(seed)).story())
		require.Equal(t, simulateRewording(t, planOf(seed)).story(), simulateRewording(t, planOf(seed)).story())
	}
}
