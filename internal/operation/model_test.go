package operation

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/store"
)

// The model is a few callers, a store and a bank. A move is one store call or
// one run of the handler. Decisions and record transitions are the real ones.

type scenario struct {
	// callers are written as intent and key, such as "a1". A lone intent has no key.
	callers                        []string
	idempotent, reconcile, consent bool
	// decide and decideConsent replace the real decisions, to plant a fault.
	decide        func(*Request, View, Trail) Step
	decideConsent func(store.Request, ConsentView) ConsentAction
}

type phase uint8

const (
	looking phase = iota
	stepping
	detaching
	writing
	spending
	handling
	reporting
	settling
	gone
)

type caller struct {
	phase phase
	view  View
	trail Trail
	// record is what it claimed, or what it asked Reconcile about.
	record  *store.Record
	outcome idempotency.State
	given   store.Request
	// attempts counts its claims. paid says that its handler had an effect.
	attempts int
	paid     bool
	// success is the operation that it was told of.
	success string
}

// fact is the truth about one operation.
type fact struct{ paid, doubted, collected bool }

// world is copied for each move. Records are never changed in place.
type world struct {
	*scenario
	records  [4]*store.Record
	facts    [4]fact
	approval store.Request
	callers  [3]caller
	crashed  bool
	breach   string
}

const retention = 7 * 24 * time.Hour

func index(r *store.Record) int { return int(r.ID[0] - '0') }

func (w *world) request(i int) Request {
	intent, key := w.scenario.callers[i][:1], w.scenario.callers[i][1:]
	return Request{Intent: intent, Key: key, Keyless: key == "", Idempotent: w.idempotent, CanReconcile: w.reconcile}
}

func (w *world) query(i int) Lookup {
	return Lookup{ID: w.callers[i].trail.Follows, Key: w.request(i).Key, Intent: w.request(i).Intent}
}

// write is the store's Claim and Swap. It returns nil for a conflict.
func (w *world) write(r store.Record) *store.Record {
	old := w.records[index(&r)]
	for _, other := range w.records {
		if other != nil && other.ID != r.ID &&
			(other.Open && r.Open && other.Intent == r.Intent || slices.ContainsFunc(r.Keys, func(k string) bool { return slices.Contains(other.Keys, k) })) {
			return nil
		}
	}
	if old != nil && old.Version != r.Version {
		return nil
	}
	if old != nil && old.State == idempotency.Done && (r.State != idempotency.Done || len(r.Keys) < len(old.Keys)) || r.Settled() && r.TTL < retention {
		w.breach = "5: a settled record was not kept"
	}
	r.Version, r.Since, r.AsOf = r.Version+1, now, now
	w.records[index(&r)] = &r
	w.facts[index(&r)].doubted = w.facts[index(&r)].doubted || r.State == idempotency.Unknown
	return &r
}

// moves calls next with each world that one move leads to.
func (w world) moves(next func(world)) {
	for i := range w.scenario.callers {
		if w.callers[i].phase == gone {
			continue
		}
		for choice := range 4 {
			if after := w; after.move(i, choice) {
				next(after)
			}
		}
		if after := w; !w.crashed {
			after.crashed, after.callers[i] = true, caller{phase: gone, paid: w.callers[i].paid}
			next(after)
		}
	}
	// A lease may end at any moment, as it does under a frozen process.
	for i, r := range w.records {
		if after := w; r != nil && r.State == idempotency.Running && !r.Expired() {
			expired := *r
			expired.TTL = 0
			after.records[i] = &expired
			next(after)
		}
	}
}

// move makes caller i's next move. Only the handler has more than one choice.
func (w *world) move(i, choice int) bool {
	c := &w.callers[i]
	if choice > 0 && c.phase != handling {
		return false
	}
	switch c.phase {
	case looking:
		c.view, c.phase = View{}, stepping
		for _, r := range w.records {
			if r != nil {
				c.view = c.view.With(w.query(i), *r)
			}
		}
	case stepping, detaching, writing:
		w.step(i)
	case spending:
		c.phase = handling
		if w.approval.Version != c.given.Version {
			c.phase, c.outcome = reporting, ""
			break
		}
		w.approval = c.given.Spend(c.record.ID, c.record.Attempt)
		w.approval.Version, w.approval.Since = c.given.Version+1, now
	case handling:
		w.handle(i, choice)
	case reporting:
		w.report(i)
	case settling:
		stored := w.records[index(c.record)]
		if r, err := stored.Settle(c.record.Attempt, c.outcome, retention); err == nil {
			stored = w.write(r)
		}
		w.saw(i, stored)
	case gone:
	}
	return true
}

// saw goes on from the store's answer to a write, or looks again after a conflict.
func (w *world) saw(i int, stored *store.Record) {
	c := &w.callers[i]
	view, phase := View{}, looking
	if stored != nil {
		view, phase = c.view.With(w.query(i), *stored), stepping
	}
	*c = caller{phase: phase, view: view, trail: c.trail, attempts: c.attempts, paid: c.paid}
}

func (w *world) step(i int) {
	c, request := &w.callers[i], w.request(i)
	step := Decide(request, c.view, c.trail)
	if w.decide != nil {
		step = w.decide(&request, c.view, c.trail)
	}
	r := step.Record
	if step.Action == Start && w.consent && c.phase == stepping {
		w.lookAtConsent(i, step)
		return
	}
	if (step.Action == Start || step.Action == Join) && step.Stale != nil && c.phase != writing {
		if c.phase = writing; w.write(withoutKey(*step.Stale, request.Key)) == nil {
			w.saw(i, nil)
		}
		return
	}
	before := c.trail
	switch c.trail = before.After(step); step.Action {
	case Start:
		w.claim(i, request, r)
	case Replay:
		if c.trail.joined(r) {
			w.write(collected(*w.records[index(r)]))
			w.facts[index(r)].collected = true
		}
		w.answer(i, r.ID, false)
	case RefuseReused:
		w.answer(i, "", true)
	case RefuseUnknown:
		w.answer(i, "", false)
	case Queue, Wait:
		w.saw(i, nil)
	case Close:
		closed := *r
		closed.Open = false
		w.saw(i, w.write(closed))
	case Expire:
		stored := w.records[index(r)]
		if stored.State == idempotency.Running && stored.Expired() {
			unknown, _ := stored.Finish(stored.Attempt, idempotency.Unknown, retention)
			stored = w.write(unknown)
		}
		w.saw(i, stored)
	case Join:
		if request.Key != "" {
			r = w.write(withKey(*r, request.Key))
		}
		if r == nil {
			c.trail = before
		}
		w.saw(i, r)
	case Reconcile:
		c.phase, c.record, c.outcome = settling, r, w.truth(r)
	}
}

// truth is what an honest Reconcile says.
func (w *world) truth(r *store.Record) idempotency.State {
	if w.facts[index(r)].paid {
		return idempotency.Done
	}
	for _, c := range w.callers {
		if (c.phase == spending || c.phase == handling) && c.record.ID == r.ID {
			return idempotency.Unknown
		}
	}
	return idempotency.Released
}

func (w *world) lookAtConsent(i int, step Step) {
	current := w.approval
	view := ConsentView{Current: &current}
	if step.Record != nil {
		view.Rerun = step.Record.ID
	}
	if current.Operation != "" {
		view.SpenderReleased = w.records[current.Operation[0]-'0'].State == idempotency.Released
	}
	decide := DecideConsent
	if w.decideConsent != nil {
		decide = w.decideConsent
	}
	if decide(current, view) != Spend {
		w.answer(i, "", true)
		return
	}
	w.callers[i].phase, w.callers[i].given = detaching, current
}

func (w *world) claim(i int, request Request, earlier *store.Record) {
	c, free := &w.callers[i], slices.Index(w.records[:], nil)
	if earlier == nil && free < 0 || c.attempts == 2 { // Its deadline passes.
		w.answer(i, "", true)
		return
	}
	earlier = cmp.Or(earlier, &store.Record{ID: strconv.Itoa(free), Intent: request.Intent})
	r, err := withKey(*earlier, request.Key).Start(fmt.Sprint(i, c.attempts), time.Minute, request.Idempotent)
	if err != nil {
		w.answer(i, "", false)
	} else if c.record = w.write(r); c.record == nil {
		w.saw(i, nil)
	} else if c.phase, c.view, c.attempts = handling, (View{}), c.attempts+1; w.consent {
		c.phase = spending
	}
}

// handle pays or does not, and knows which or does not.
func (w *world) handle(i, choice int) {
	c := &w.callers[i]
	c.phase, c.outcome = reporting, [...]idempotency.State{idempotency.Done, idempotency.Unknown, idempotency.Released, idempotency.Unknown}[choice]
	own := &w.facts[index(c.record)]
	if choice >= 2 || own.paid && w.idempotent {
		return
	}
	if own.paid {
		w.breach = "1: an operation had two effects"
	}
	for j, other := range w.records {
		switch f := w.facts[j]; {
		case other == nil || other.ID == c.record.ID:
		case f.paid && w.consent:
			w.breach = "one approval paid twice"
		case f.paid && slices.Contains(other.Keys, w.request(i).Key):
			w.breach = "1: a key had two effects"
		// An attempt that has been overtaken is a late request, and not a new call.
		case other.Intent != c.record.Intent || w.records[index(c.record)].Settled():
		case !other.Settled(), f.paid && f.doubted && !f.collected:
			w.breach = "4: a new key escaped an open intent"
		}
	}
	own.paid, c.paid = true, true
}

func (w *world) report(i int) {
	c := &w.callers[i]
	p := report{Outcome: run.Outcome{State: cmp.Or(c.outcome, idempotency.Released)}, isRetry: c.trail.joined(c.record)}
	if r, err := p.apply(*w.records[index(c.record)], c.record.Attempt, retention); err == nil {
		w.write(r)
	}
	switch state := p.After(c.record.InDoubt).State; {
	case c.outcome == "": // It lost the approval to another call.
		w.saw(i, nil)
	case state == idempotency.Done:
		w.facts[index(c.record)].collected = w.facts[index(c.record)].collected || p.isRetry
		w.answer(i, c.record.ID, false)
	default:
		w.answer(i, "", state == idempotency.Released)
	}
}

// answer ends a call: with the operation's success, a refusal, or else unknown.
func (w *world) answer(i int, success string, refused bool) {
	c, request := &w.callers[i], w.request(i)
	if refused && c.paid {
		w.breach = "2: a refused call had an effect"
	}
	if success != "" && (!w.facts[success[0]-'0'].paid || w.records[success[0]-'0'].Intent != request.Intent) {
		w.breach = "3: a call was told of a success that is not its own"
	}
	for j := range w.scenario.callers {
		if other := w.callers[j].success; !request.Keyless && w.request(j).Key == request.Key && success != "" && other != "" && other != success {
			w.breach = "3: one key got two answers"
		}
	}
	*c = caller{phase: gone, paid: c.paid, success: success}
}
