package interleave

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// The promises. They are judged by what the bank did, what callers heard, and the states that records were stored in.
const (
	atMostOnce  = "one operation has at most one effect"
	noEffect    = "nothing that had an effect is said to have had none"
	sameAnswer  = "a key that answered success answers the same again"
	ownSuccess  = "a success is that of the call's own payment"
	noEscape    = "a new key does not escape an open intent"
	keptInTime  = "a settled record is kept"
	hadConsent  = "nothing runs without consent"
	oneApproval = "one approval pays once"
	finalsAgree = "all final answers for one position agree"
	callsEnd    = "every call ends"
)

// effect is money that left the bank.
type effect struct {
	receipt
	payment
	operation, approval string
	by                  *call
}

// facts are what has happened so far. They need the world's lock.
type facts struct {
	// calls are those that have been answered.
	calls   []*call
	effects []effect
	// final is the first call that got a final answer for the turn's position, or nil.
	final *call
	// onTheWay counts each operation's handlers that have started and not reached the bank.
	onTheWay map[string]int
	// operations are in the order in which they were first stored, and records has the latest write of each.
	operations []string
	records    map[string]store.Record
	// doubted holds the operations that were ever stored as unknown, or answered so.
	doubted map[string]bool
	// startedInDoubt holds, for each operation, those of its intent that had been doubted when it started.
	startedInDoubt map[string][]string

	// request is the one that the scenario begins with, if any.
	request          string
	approved, denied map[string]bool
	// hostFate, unless it is empty, is what becomes of the host's handlers.
	hostFate choice

	// story digests the facts that neither the store nor a live node need remember.
	story fingerprint
	// breach is the first promise that was broken.
	breach, evidence string
}

func newFacts() facts {
	return facts{
		onTheWay: map[string]int{}, records: map[string]store.Record{}, doubted: map[string]bool{}, startedInDoubt: map[string][]string{},
		approved: map[string]bool{}, denied: map[string]bool{},
	}
}

func (w *world) broke(promise, format string, args ...any) {
	if w.breach == "" && !w.isOver {
		w.breach, w.evidence = promise, fmt.Sprintf(format, args...)
		w.note("    BREACH: %s", promise)
	}
}

func (w *world) effectOf(operation string) (effect, bool) {
	i := slices.IndexFunc(w.effects, func(e effect) bool { return e.operation == operation })
	if i < 0 {
		return effect{}, false
	}
	return w.effects[i], true
}

// sameKey reports whether two calls name one operation.
func (w *world) sameKey(a, b *call) bool {
	if w.has(identity) {
		return a.Draft == b.Draft
	}
	return a.key != "" && a.key == b.key
}

// stored judges each write of a record.
func (w *world) stored(r store.Record) {
	old, isKnown := w.records[r.ID]
	if !isKnown {
		w.operations = append(w.operations, r.ID)
	}
	w.records[r.ID] = r
	w.reached[string(old.State)+" -> "+string(r.State)]++
	if r.State == idempotency.Unknown {
		w.doubted[r.ID] = true
	}

	_, isPaid := w.effectOf(r.ID)
	lostKey := slices.ContainsFunc(old.Keys, func(key string) bool { return !slices.Contains(r.Keys, key) })
	switch {
	case r.State == idempotency.Released && isPaid:
		w.broke(noEffect, "%s was released after it paid", r.ID)
	case r.State == idempotency.Done && !isPaid:
		w.broke(ownSuccess, "%s is done, and never paid", r.ID)
	case old.State == idempotency.Done && (r.State != idempotency.Done || lostKey):
		w.broke(keptInTime, "%s was done with %d keys, and is %s with %d", r.ID, len(old.Keys), r.State, len(r.Keys))
	case r.Settled() && r.TTL < retention:
		w.broke(keptInTime, "%s is kept for only %v", r.ID, r.TTL)
	}
}

// started judges each start of the handler.
func (w *world) started(e effect) {
	if w.has(needsApproval) && !w.approved[e.approval] {
		w.broke(hadConsent, "%s runs under %q, which nobody approved", e.operation, e.approval)
	}
	own, isClaimed := w.records[e.operation]
	if !isClaimed || own.State != idempotency.Running {
		w.broke(atMostOnce, "%s runs without a claim", e.operation)
	}
	for _, id := range w.operations {
		other := w.records[id]
		if id == e.operation || other.Intent != own.Intent {
			continue
		}
		if !other.Settled() {
			w.broke(noEscape, "%s runs while %s is %s", e.operation, id, other.State)
		}
		if w.doubted[id] {
			w.startedInDoubt[e.operation] = append(w.startedInDoubt[e.operation], id)
			w.story += digest("started in doubt", e.by.node.name)
		}
	}
}

// tookEffect judges each payment.
func (w *world) tookEffect(e effect) {
	if w.records[e.operation].State == idempotency.Released {
		w.broke(noEffect, "%s paid after it was released", e.operation)
	}
	for _, earlier := range w.effects {
		if earlier.operation == e.operation || w.sameKey(earlier.by, e.by) {
			w.broke(atMostOnce, "receipts %d and %d have one operation or key", earlier.Number, e.Number)
		}
		if e.approval != "" && earlier.approval == e.approval {
			w.broke(oneApproval, "receipts %d and %d were paid under %s", earlier.Number, e.Number, e.approval)
		}
	}
	w.effects = append(w.effects, e)
	w.story += digest(e.Number, e.by.node.name)
}

// answered judges each answer that a caller hears.
func (w *world) answered(c *call) {
	if errors.KindOf(c.result.Err) == errors.KindUnknown {
		w.doubted[c.result.Operation] = true
	}
	if c.succeeded() {
		found, isPaid := w.effectOf(c.result.Operation)
		output, _ := json.Marshal(found.receipt)
		if !isPaid || found.payment != c.payment || !bytes.Equal(c.result.Output, output) {
			w.broke(ownSuccess, "%s was told %s", c.node.name, c.result.Text())
		}
	}
	if c.succeeded() && c.lacksScope {
		w.broke(ownSuccess, "%s was shown %s without the scope", c.node.name, c.result.Output)
	}
	if c.key == position && c.isFinal() {
		w.judgeFinal(c)
	}
	for i, earlier := range w.calls {
		if earlier.succeeded() {
			w.judgePair(earlier, c, i < c.answersBefore)
		}
	}
	w.calls = append(w.calls, c)
}

// judgeFinal holds a final answer for the turn's position to the first one.
func (w *world) judgeFinal(c *call) {
	if w.final == nil {
		w.final = c
		w.story += digest("final", errors.CodeOf(c.result.Err), string(c.result.Output))
		return
	}
	first := w.final.result
	w.reached["again: "+cmp.Or(errors.CodeOf(first.Err), "success")]++
	// The text of a success says whether it is a replay.
	isSame := bytes.Equal(c.result.Output, first.Output) && (c.succeeded() && w.final.succeeded() || c.result.Text() == first.Text())
	if !isSame || c.result.Operation != first.Operation {
		w.broke(finalsAgree, "%s was told %s, and %s was told %s", w.final.node.name, first.Text(), c.node.name, c.result.Text())
	}
}

// judgePair judges a call in the light of one that succeeded. isLater says that it began after that answer.
func (w *world) judgePair(success, c *call, isLater bool) {
	if !w.sameKey(success, c) {
		isShared := c.succeeded() && c.result.Operation == success.result.Operation
		if isShared && c.key != "" && success.key != "" && !w.doubted[c.result.Operation] {
			w.broke(ownSuccess, "%s and %s share an operation that was never in doubt", success.node.name, c.node.name)
		}
		return
	}
	kind, code := errors.KindOf(c.result.Err), errors.CodeOf(c.result.Err)
	var isFine bool
	switch {
	case c.succeeded():
		isFine = bytes.Equal(c.result.Output, success.result.Output)
	case !isLater, c.node.troubled && kind == errors.KindDependency:
		isFine = true
	case c.lacksScope:
		isFine = kind == errors.KindUnknown || success.node.troubled && code == errors.CodeInProgress
	case c.payment != success.payment:
		isFine = code == errors.CodeKeyReused
	case success.node.troubled: // Its success may never have reached the store.
		isFine = kind == errors.KindUnknown || code == errors.CodeInProgress
	}
	if !isFine {
		w.broke(sameAnswer, "%s was told %s after %s was told %s", c.node.name, c.result.Text(), success.node.name, success.result.Output)
	}
}

// judgeEnd judges what can be known only once nothing is in flight.
func (w *world) judgeEnd() {
	hasCrash := slices.ContainsFunc(w.nodes, func(n *node) bool { return n.hasCrashed })
	for _, e := range w.effects {
		kind := errors.KindOf(e.by.result.Err)
		if kind != "" && kind != errors.KindUnknown && !e.by.result.Waiting {
			w.broke(noEffect, "%s was told %s, and paid receipt %d", e.by.node.name, e.by.result.Text(), e.Number)
		}
		if e.by.key == position && w.final != nil && !w.final.succeeded() {
			w.broke(noEffect, "%s was told %s of a position that paid receipt %d", w.final.node.name, w.final.result.Text(), e.Number)
		}
		if w.denied[e.approval] {
			w.broke(hadConsent, "receipt %d was paid under %s, which was taken back", e.Number, e.approval)
		}
		for _, earlier := range w.startedInDoubt[e.operation] {
			_, isPaid := w.effectOf(earlier)
			wasHeard := slices.ContainsFunc(w.calls, func(c *call) bool { return c.succeeded() && c.result.Operation == earlier })
			// A caller who crashed may have been about to hear.
			if isPaid && !wasHeard && !hasCrash {
				w.broke(noEscape, "%s paid again for %s, whose success nobody had heard of", e.operation, earlier)
			}
		}
	}
}
