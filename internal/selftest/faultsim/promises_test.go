package faultsim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
)

// What is checked. Nothing here uses the rules of package idempotency, or
// trusts a record's flags: the judge is what the bank did and callers heard.
const (
	atMostOnce   = "one operation has at most one effect"
	noEffect     = "every failure but unknown means no effect"
	sameAnswer   = "a key that answered success answers the same again"
	noEscape     = "a new key does not escape an open intent"
	keptInTime   = "records are kept, and then pruned"
	oneApproval  = "one approval pays once, for what it says"
	withinLimit  = "a limit holds, and its slots come back"
	truthfulness = "records and answers tell the truth"
)

// past is what has happened so far. It needs the world's lock.
type past struct {
	calls   []*call // those that have returned
	effects []effect
	// onTheWay counts each operation's requests that will yet reach the bank.
	onTheWay map[string]int
	// records is the latest write of each operation, and claimers who wrote its attempt.
	records  map[string]record
	claimers map[string]*errand
	// numbers counts the operations from 1, in the order in which they were first stored.
	numbers map[string]int
	// moves are the states that each operation was stored in, one after another.
	moves map[string][]string
	// doubted holds the operations that were ever stored as unknown.
	doubted          map[string]bool
	approved, denied map[string]bool
	wantedOnce       map[intent]bool
}

func newPast() past {
	return past{
		moves: map[string][]string{}, numbers: map[string]int{},
		onTheWay: map[string]int{}, records: map[string]record{}, claimers: map[string]*errand{}, doubted: map[string]bool{},
		approved: map[string]bool{}, denied: map[string]bool{}, wantedOnce: map[intent]bool{},
	}
}

func (h *past) effectOf(operation string) (effect, bool) {
	if i := slices.IndexFunc(h.effects, func(e effect) bool { return e.operation == operation }); i >= 0 {
		return h.effects[i], true
	}
	return effect{}, false
}

func (e effect) output() json.RawMessage {
	out, _ := json.Marshal(e.receipt)
	return out
}

// sameKey reports whether two calls name one operation.
func (w *world) sameKey(a, b *call) bool {
	if w.plan.keys == identityKeys {
		return a.Draft == b.Draft
	}
	return a.key != "" && a.key == b.key && a.caller == b.caller
}

// wrote notes and judges each write of a record that the store accepts.
func (w *world) wrote(by *errand, r record) {
	old := w.records[r.ID]
	w.records[r.ID] = r
	if w.numbers[r.ID] == 0 {
		w.numbers[r.ID] = len(w.numbers) + 1
	}
	if !w.plan.detailed {
		w.note(by.name, "stores %s as %s, attempt %s, open %t, %d keys", r.ID, r.State, r.Attempt, r.Open, len(r.Keys))
	}
	if w.plan.tickets || w.plan.turns || w.plan.rewording { // Their tools have other moves, and another bank.
		return
	}
	w.doubted[r.ID] = w.doubted[r.ID] || r.State == idempotency.Unknown
	move := string(cmp.Or(old.State, "none")) + " -> " + string(r.State)
	w.seen[move]++
	if old.State != r.State {
		w.moves[r.ID] = append(w.moves[r.ID], string(r.State))
	}

	legal := old.Attempt == r.Attempt
	switch move {
	case "none -> running", "released -> running":
		legal, w.claimers[r.ID] = !legal, by
	case "unknown -> running":
		legal, w.claimers[r.ID] = !legal && w.plan.idempotent, by
	case "running -> done", "running -> released":
		legal = legal && by == w.claimers[r.ID]
	case "running -> unknown":
		legal = legal && (by == w.claimers[r.ID] || !time.Now().Before(old.Since.Add(timeout+margin)))
	case "done -> done":
		legal = legal && bytes.Equal(old.Output, r.Output)
	case "unknown -> done", "unknown -> released", "unknown -> unknown", "released -> released":
	default: // Also released -> done, which only a false verdict leads to.
		legal = false
	}
	if !legal {
		w.violated(truthfulness, "%s moved %s %s, from attempt %s to %s", by.name, r.ID, move, old.Attempt, r.Attempt)
	}
	found, happened := w.effectOf(r.ID)
	if r.State == idempotency.Released && (happened || w.onTheWay[r.ID] > 0) {
		w.violated(atMostOnce, "%s was released, though it has or will have an effect", r.ID)
	}
	if r.State == idempotency.Done && (!happened || len(r.Output) > 0 && !bytes.Equal(r.Output, found.output())) {
		w.violated(truthfulness, "%s is done with %s, which the bank never gave it", r.ID, r.Output)
	}
}

// started judges each start of the handler.
func (w *world) started(e *errand, operation string, consent approval.Request) {
	c, r := e.call, w.records[operation]
	if c == nil || c.ran {
		w.violated(atMostOnce, "%s ran a handler that was not its to run", e.name)
		return
	}
	c.ran = true
	if r.State != idempotency.Running || w.claimers[operation] != e || !time.Now().Before(r.Since.Add(timeout+margin)) {
		w.violated(atMostOnce, "%s runs %s without holding its lease", e.name, operation)
	}
	for id, other := range w.records {
		if id != operation && w.claimers[id].call.intent == c.intent && (other.State == idempotency.Running || other.State == idempotency.Unknown) {
			w.violated(noEscape, "%s runs %s while %s is %s", e.name, operation, id, other.State)
		}
	}
	if w.plan.approval && (!w.approved[consent.ID] || consent.Description != c.described || consent.CallerID != c.caller) {
		w.violated(oneApproval, "%s runs under %s, %q, which nobody gave it", e.name, consent.ID, consent.Description)
	}
}

// tookEffect judges each payment.
func (w *world) tookEffect(e effect) {
	for _, earlier := range w.effects {
		if earlier.operation == e.operation || w.sameKey(earlier.by, e.by) {
			w.violated(atMostOnce, "receipts %d and %d have one operation or key", earlier.Number, e.Number)
		}
		if earlier.by.intent == e.by.intent && w.wantedOnce[e.by.intent] {
			w.violated(noEscape, "a model's retry paid %d after %d", e.Number, earlier.Number)
		}
		if e.approval != "" && earlier.approval == e.approval {
			w.violated(oneApproval, "receipts %d and %d were paid under %s", earlier.Number, e.Number, e.approval)
		}
	}
	w.effects = append(w.effects, e)
}

// inquired judges an answer of Executor.Reconcile. paid says that the effect came before the question.
func (w *world) inquired(operation string, paid bool, result contract.Result) {
	found, _ := w.effectOf(operation)
	if result.Err == nil && !bytes.Equal(result.Output, found.output()) || paid && errors.Is(result.Err, contract.ErrNotApplied) {
		w.violated(truthfulness, "Reconcile of %s said %s", operation, result.Text())
	}
}

// judgeAnswers judges every call, once nothing is in flight.
func (w *world) judgeAnswers() {
	for _, e := range w.effects {
		if kind := errors.KindOf(e.by.result.Err); kind != "" && kind != errors.KindUnknown {
			w.violated(noEffect, "%s was told %v, and paid receipt %d", e.by.name, e.by.result.Err, e.Number)
		}
		if w.denied[e.approval] {
			w.violated(oneApproval, "receipt %d was paid under %s, which was taken back", e.Number, e.approval)
		}
	}
	for _, c := range w.calls {
		if c.ended.Sub(c.began) > 2*timeout+time.Second {
			w.violated(truthfulness, "%s took %v", c.name, c.ended.Sub(c.began))
		}
		if !c.succeeded() {
			continue
		}
		found, ok := w.effectOf(c.result.Operation)
		if !ok || found.by.intent != c.intent || !bytes.Equal(c.result.Output, found.output()) || c.result.Replayed == c.ran {
			w.violated(truthfulness, "%s was told %s, which is not what happened", c.name, c.result.Text())
		}
		for _, other := range w.calls {
			if !c.lost && !other.lost && other != c {
				w.judgePair(c, other)
			}
		}
	}
}

// judgePair judges a call in the light of one that succeeded.
func (w *world) judgePair(success, c *call) {
	operation, later := success.result.Operation, c.began.After(success.ended)
	if !w.sameKey(success, c) {
		if w.plan.keys == callKeys && c.succeeded() && c.result.Operation == operation {
			w.judgeSharing(success, c)
		}
		return
	}
	code := errors.CodeOf(c.result.Err)
	var fine bool
	switch {
	case c.succeeded():
		fine = c.intent == success.intent && bytes.Equal(c.result.Output, success.result.Output)
	case !later:
		fine = true
	case c.troubled && errors.KindOf(c.result.Err) == errors.KindDependency && !c.ran:
		fine = true
	case c.intent != success.intent:
		fine = code == "key_reused"
	case success.troubled && success.ran:
		// The success may never have reached the store. It is then in doubt, and
		// no answer may say that it did not happen. To run again may need consent.
		fine = errors.KindOf(c.result.Err) == errors.KindUnknown || code == "in_progress" ||
			w.plan.idempotent && code == "approval_required"
	default:
		fine = c.troubled && code == "in_progress"
	}
	if !fine {
		w.violated(sameAnswer, "%s was told %s after %s was told %s", c.name, c.result.Text(), success.name, success.result.Output)
	}
}

// judgeSharing judges two keys that got the result of one operation. Without
// cause, that drops a payment that was meant.
func (w *world) judgeSharing(first, second *call) {
	operation := first.result.Operation
	w.seen["two keys share a result"]++
	toldUnknown := func(c *call) bool {
		return c.result.Operation == operation && errors.KindOf(c.result.Err) == errors.KindUnknown
	}
	if !w.doubted[operation] && !slices.ContainsFunc(w.calls, toldUnknown) {
		w.violated(noEscape, "%s and %s share %s, which was never in doubt", first.name, second.name, operation)
	}
	// A key that is its call's name was never used before.
	collected := first.key == first.name && !first.troubled && first.result.Replayed
	if collected && second.key == second.name && second.began.After(first.ended) {
		w.violated(noEscape, "%s was taken for the retry of %s, which %s had collected", second.name, operation, first.name)
	}
}
