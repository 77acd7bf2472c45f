package faultsim

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/internal/selftest/storelog"
	"github.com/toolcontract/toolcontract/internal/store"
)

// fault is what befalls one store call.
type fault string

const (
	failsBefore  fault = "fails before" // it takes no effect
	failsAfter   fault = "fails after"  // it takes effect, and the answer is lost
	landsLate    fault = "lands late"   // it fails, and takes effect some time after
	startsLate   fault = "starts late"  // it is slow to take effect
	answersLate  fault = "answers late" // it takes effect, and the answer is slow
	hangs        fault = "hangs"        // as startsLate, in a driver that ignores its context
	panicsBefore fault = "panics before"
	panicsAfter  fault = "panics after"
	freezes      fault = "freezes after" // as answersLate, in a process too frozen to see its deadline
)

var everyFault = []fault{failsBefore, failsAfter, landsLate, startsLate, answersLate, hangs, panicsBefore, panicsAfter, freezes}

type record = store.Record

var errStore = errors.New("the store did not answer")

func (w *world) nextFault(e *errand, d dice, kind string) (f fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.calm {
		return ""
	}
	w.storeCalls++
	w.seen[storeCall+kind]++
	switch {
	case e.node.crashed, time.Now().Before(w.downUntil):
		e.troubled = true
		if w.plan.detailed && !e.node.crashed {
			w.note(e.name, "%s finds the store down", kind)
		}
		return failsBefore
	case w.storeCalls == w.plan.failCall:
		f = w.plan.failHow
	case d.percent(w.plan.storeFaults):
		f = pick(d, failsBefore, failsBefore, failsAfter, failsAfter, landsLate, startsLate, answersLate, freezes, hangs, panicsBefore, panicsAfter)
	default:
		return ""
	}
	e.troubled = true
	w.seen[kind+" "+string(f)]++
	w.note(e.name, "%s %s", kind, f)
	return f
}

// storeFor returns the world's store as a node sees it.
func (w *world) storeFor(n *node) store.Store {
	return store.Intercept(w.store, func(ctx context.Context, method string, argument any, call func(context.Context) (any, error)) (any, error) {
		if ctx.Value(errandKey{}) == nil {
			ctx = context.WithValue(ctx, errandKey{}, n.own)
		}
		kind := storelog.Kind(method, argument)
		e, d := errandOf(ctx, kind+w.operationsIn(argument))
		return w.through(ctx, e, d, kind, func() (any, error) {
			w.mu.Lock()
			defer w.mu.Unlock()
			answer, err := call(context.Background())
			if w.plan.detailed {
				w.note(e.name, "%s", storelog.Line(method, argument, answer, err))
			}
			if change, isWrite := answer.(store.Change); isWrite && err == nil {
				if w.observe != nil {
					w.observe(e, change)
				}
				for _, r := range change.Records {
					w.wrote(e, r)
				}
			}
			return answer, err
		})
	})
}

// operationsIn names the operations of a store call, so that an errand's concurrent calls each throw their own dice.
func (w *world) operationsIn(argument any) (names string) {
	switch a := argument.(type) {
	case store.Query:
		for _, id := range a.Operations {
			names += w.numberOf(id)
		}
	case store.Change:
		for _, r := range a.Records {
			names += w.numberOf(r.ID) + string(r.State) + r.Note
		}
	}
	return names
}

// through makes a store call with whatever fault is due.
func (w *world) through(ctx context.Context, e *errand, d dice, kind string, apply func() (any, error)) (answer any, err error) {
	if err := d.pause(ctx, 1); err != nil {
		return nil, err
	}
	delay := 1 + d.IntN(pick(d, 4, 16, 80))
	switch w.nextFault(e, d, kind) {
	case failsBefore:
		return nil, errStore
	case failsAfter:
		_, _ = apply()
		return nil, errStore
	case landsLate:
		w.background.Go(func() { d.sleep(delay); _, _ = apply() })
		return nil, errStore
	case startsLate:
		if err := d.pause(ctx, delay); err != nil {
			return nil, err
		}
	case answersLate:
		answer, err = apply()
		if err := d.pause(ctx, delay); err != nil {
			return nil, err
		}
		return answer, err
	case hangs:
		w.background.Add(1)
		defer w.background.Done()
		d.sleep(delay)
	case panicsBefore:
		panic(errStore)
	case panicsAfter:
		_, _ = apply()
		panic(errStore)
	case freezes:
		answer, err = apply()
		d.sleep(delay)
		return answer, err
	}
	return apply()
}

// storeCall starts the events that count the store calls of each kind which could have met a fault.
const storeCall = "store call: "

// faultsOnCalls returns an event for every fault on every kind of call that was made often.
// It goes by what the Executor did, so a new kind of call is covered without being named here.
func faultsOnCalls(seen map[string]int, often int) (events []string) {
	kinds := []string{"Read", storelog.Claim, storelog.Record, storelog.Request}
	for event, count := range seen {
		if kind, isCall := strings.CutPrefix(event, storeCall); isCall && count >= often {
			kinds = append(kinds, kind)
		}
	}
	for _, kind := range kinds {
		for _, f := range everyFault {
			events = append(events, kind+" "+string(f))
		}
	}
	return events
}
