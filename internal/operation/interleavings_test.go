package operation

import (
	"cmp"
	"flag"
	"hash/maphash"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// search visits every world that the scenario can reach, and stops at the first breach.
func search(s scenario) (worlds int, breach string) {
	seed := maphash.MakeSeed()
	start := world{scenario: &s, approval: store.Request{State: approval.Approved, Since: now, AsOf: now, TTL: time.Hour}}
	seen, todo := map[uint64]bool{}, []world{start}
	var text []byte
	for len(todo) > 0 && breach == "" {
		w := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		w.moves(func(next world) {
			breach, text = cmp.Or(breach, next.breach), next.appendTo(text[:0])
			if sum := maphash.Bytes(seed, text); !seen[sum] {
				seen[sum], todo = true, append(todo, next)
			}
		})
	}
	return len(seen), breach
}

// appendTo writes all that can change the world's future. Of a version, that is
// only whether it is still the stored one.
func (w *world) appendTo(b []byte) []byte {
	flags := func(all ...bool) {
		var bits byte
		for i, set := range all {
			if set {
				bits |= 1 << i
			}
		}
		b = append(b, bits)
	}
	texts := func(all ...string) {
		for _, s := range all {
			b = append(append(b, s...), 0)
		}
	}
	records := func(all ...*store.Record) {
		for _, r := range all {
			if flags(r == nil); r != nil {
				flags(r.Open, r.InDoubt, r.WasUnknown, r.Expired(), r.Version == w.records[index(r)].Version)
				texts(r.Keys...)
				texts("", r.ID, r.Intent, string(r.State), r.Attempt)
			}
		}
	}
	records(w.records[:]...)
	for _, f := range w.facts {
		flags(f.paid, f.doubted, f.collected, w.crashed)
	}
	texts(w.approval.Operation)
	for _, c := range w.callers {
		b = append(b, byte(c.phase), byte(c.attempts))
		flags(c.paid, c.trail.Joined, c.trail.Queued, c.given.State != "" && c.given.Version == w.approval.Version)
		texts(c.trail.Follows, c.trail.Reconciled, string(c.outcome), c.success)
		records(c.view.ByKey, c.view.ByIntent, c.view.Followed, c.record)
	}
	return b
}

var three = flag.Bool("three", false, "also search the interleavings of three callers")

func TestNoInterleavingBreaksAPromise(t *testing.T) {
	crowds := [][]string{{"a1", "a1"}, {"a1", "a2"}, {"a1", "b1"}, {"a1", "a"}, {"a", "a"}}
	if *three {
		crowds = append(crowds, []string{"a1", "a1", "a2"}, []string{"a1", "a2", "a3"}, []string{"a1", "b1", "a2"}, []string{"a1", "a2", "a"})
	}
	total := 0
	for _, callers := range crowds {
		for _, s := range []scenario{{}, {reconcile: true}, {idempotent: true}, {reconcile: true, consent: true}, {idempotent: true, consent: true}} {
			if s.callers = callers; s.consent && slices.Contains(callers, "b1") {
				continue // The one approval is for the intent a.
			}
			worlds, breach := search(s)
			require.Empty(t, breach, "%+v", s)
			total += worlds
		}
	}
	t.Log(total, "states")
}

func TestTheSearchFindsAPlantedBreach(t *testing.T) {
	for want, s := range map[string]scenario{
		"1: an operation had two effects": {callers: []string{"a1", "a1"}, decide: func(r *Request, v View, trail Trail) Step {
			r.Idempotent = true // The bank does not deduplicate.
			return Decide(*r, v, trail)
		}},
		"3: a call was told of a success that is not its own": {callers: []string{"a1", "b1"}, decide: func(r *Request, v View, trail Trail) Step {
			step := Decide(*r, v, trail)
			if step.Action == RefuseReused && step.Record.State == idempotency.Done {
				step.Action = Replay
			}
			return step
		}},
		"4: a new key escaped an open intent": {callers: []string{"a1", "a2"}, reconcile: true, decide: func(r *Request, v View, trail Trail) Step {
			step := Decide(*r, v, trail)
			if step.Action == Join && step.Record.State == idempotency.Done {
				step.Action = Close
			}
			return step
		}},
		"one approval paid twice": {callers: []string{"a1", "a2"}, consent: true, decideConsent: func(want store.Request, v ConsentView) ConsentAction {
			v.SpenderReleased = true
			return DecideConsent(want, v)
		}},
	} {
		_, breach := search(s)
		require.Equal(t, want, breach)
	}
}
