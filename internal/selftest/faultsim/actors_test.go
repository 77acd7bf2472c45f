package faultsim

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
)

func caller(id string, scopes ...string) contract.Caller {
	return contract.Caller{ID: id, Tenant: "acme", Scopes: scopes}
}

func manager() contract.Caller {
	return caller("max", "approve:pay", "resolve:pay", "resolve:reserve", "audit:*")
}

// intent is who asks for what.
type intent struct {
	caller string
	payment
}

// call is one Execute.
type call struct {
	*errand
	intent
	key          string
	began, ended time.Time
	result       contract.Result
	// lost says that the node crashed before it could answer.
	lost bool
	// ran says that its handler started.
	ran bool
	// described is the latest text that Describe gave it.
	described string
}

func (c *call) succeeded() bool { return c.result.Err == nil }

func (w *world) send(d dice, name string, in intent, key string) *call {
	ctx, e := w.errand(d, name)
	c := &call{errand: e, intent: in, began: time.Now()}
	if w.plan.keys != noKeys {
		c.key = key
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w.locked(func() {
		e.call = c
		w.note(name, "calls as %v with key %q", in, c.key)
		if !w.calm && d.percent(w.plan.cancels) {
			e.troubled = true
			time.AfterFunc(d.after(1+d.IntN(10)), cancel)
		}
	})
	arguments, _ := json.Marshal(in.payment)
	result := e.node.Execute(ctx, caller(in.caller, "pay"), contract.Call{ID: name, Name: "pay", Arguments: arguments, Key: c.key})
	ended := time.Now()
	d.sleep(1) // Back onto the ticks.
	w.locked(func() {
		c.result, c.ended, c.lost = result, ended, e.node.crashed
		w.calls = append(w.calls, c)
		w.seen["answer: "+errors.CodeOf(result.Err)]++
		w.note(name, "gets %s%s of %s, replayed %t, lost %t", result.Output, errors.CodeOf(result.Err), result.Operation, result.Replayed, c.lost)
	})
	return c
}

// model wants one payment, and retries every failure under a new key. Only
// when it heard nothing does its host send the same key again.
func (w *world) model(d dice, name string) {
	in, key, resending, rested := intent{"ann", payment{name, 100}}, "", false, false
	w.locked(func() { w.wantedOnce[in] = true })
	for try := range 8 {
		d.sleep(1 + d.IntN(pick(d, 2, 20, 80)))
		if !rested && d.percent(3) {
			rested = true
			d.sleep(int(23 * time.Hour / tick))
		}
		if !resending {
			key = fmt.Sprint(name, "-", try)
		}
		c := w.send(d, fmt.Sprint(name, ".", try), in, key)
		if c.succeeded() && !c.lost || c.lost && w.plan.keys == noKeys && !w.plan.approval {
			return
		}
		resending = c.lost || resending && errors.KindOf(c.result.Err) != errors.KindUnknown
		w.decide(d, c)
	}
}

// crowd is one of several callers who share a few keys and drafts.
func (w *world) crowd(d dice, name string) {
	for try := range 5 {
		d.sleep(1 + d.IntN(pick(d, 2, 20, 80)))
		in := intent{pick(d, "ann", "ann", "ann", "ann", "bob"), payment{pick(d, "a", "a", "a", "b"), pick(d, 1, 1, 1, 1, 1, 2)}}
		id := fmt.Sprint(name, ".", try)
		c := w.send(d, id, in, pick(d, "k1", "k1", "k2", id, id))
		w.decide(d, c)
		if c.result.Operation != "" && d.percent(20) {
			w.inquire(d, c)
		}
	}
}

// decide is the manager's answer to a call that waits: mostly yes, and at times taken back.
func (w *world) decide(d dice, c *call) {
	id := c.result.Approval
	if id == "" {
		return
	}
	ctx, e := w.errand(d, "manager")
	if _, err := e.node.Pending(ctx, manager()); err != nil {
		return
	}
	w.locked(func() { w.approved[id] = true })
	_ = e.node.Approve(ctx, manager(), id) // Even one that fails may have been stored.
	if own := d.split(); d.percent(5) {
		w.background.Go(func() {
			own.sleep(1 + own.IntN(10))
			if e.node.Deny(ctx, manager(), id, "No.") == nil {
				w.locked(func() { w.denied[id] = true })
			}
		})
	}
}

// inquire asks what became of a call's operation.
func (w *world) inquire(d dice, c *call) {
	ctx, e := w.errand(d, c.name+"?")
	operation, asked := c.result.Operation, false
	w.locked(func() { _, asked = w.effectOf(operation) })
	result := e.node.Reconcile(ctx, caller(c.caller, "pay"), operation)
	w.locked(func() { w.inquired(operation, asked, result) })
}

func (w *world) sweeper(d dice) {
	for range 5 {
		d.sleep(1 + d.IntN(60))
		ctx, e := w.errand(d, "sweeper")
		_ = e.node.Sweep(ctx) // Its store may be down.
	}
}

// operator looks each unknown outcome up at the bank, and takes some time to say what it found.
func (w *world) operator(d dice) {
	ctx, e := w.errand(d, "operator")
	unsettled, _ := e.node.Unsettled(ctx, manager())
	for _, r := range unsettled {
		finding, sure := toolcontract.Resolution{Outcome: idempotency.Released, Attempt: r.Attempt}, false
		w.locked(func() {
			sure = w.onTheWay[r.ID] == 0
			if found, ok := w.effectOf(r.ID); ok {
				finding.Outcome, finding.Output, sure = idempotency.Done, found.output(), true
			}
			w.note(e.name, "finds %s %s, sure %t", r.ID, finding.Outcome, sure)
		})
		if d.sleep(1 + d.IntN(30)); sure {
			_ = e.node.Resolve(ctx, manager(), r.ID, finding) // It may have moved on.
		}
	}
}

// mishaps crashes nodes, and takes the stores away for a while.
func (w *world) mishaps(d dice) {
	for range w.plan.mishaps {
		d.sleep(1 + d.IntN(50))
		w.locked(func() {
			if i := d.IntN(len(w.nodes)); d.percent(50) {
				w.nodes[i].crashed, w.nodes[i] = true, w.newNode(i)
				w.seen["crash"]++
				w.note("mishap", "node %d crashes", i)
			} else {
				w.downUntil = time.Now().Add(d.after(1 + d.IntN(30)))
				w.seen["outage"]++
				w.note("mishap", "the stores are down for %d ticks", time.Until(w.downUntil)/tick)
			}
		})
	}
}
