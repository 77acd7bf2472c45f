package interleave

import (
	"hash/maphash"
	"regexp"
	"slices"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Rows hold random ids, so two runs cannot be compared byte by byte. A version of a row is
// known instead by its writer, the version that it replaced, and what it holds apart from
// ids and times. A node at work is known by the versions that it has read and by what became
// of its steps. Short pauses are left out: they count only if they make a store call time out.
//
// To merge two states that differ could hide a breach, but could never invent one.

type fingerprint uint64

var seed = maphash.MakeSeed()

// digest takes comparable values.
func digest(values ...any) fingerprint {
	var h maphash.Hash
	h.SetSeed(seed)
	for _, v := range values {
		maphash.WriteComparable(&h, v)
	}
	return fingerprint(h.Sum64())
}

func (n *node) saw(values ...any) { n.history = digest(n.history, digest(values...)) }

// rowVersions knows which write each row comes from. Its sums do not depend on order.
type rowVersions struct {
	byName map[rowName]fingerprint
	// all stands for the whole store, with its clock.
	all fingerprint
}

type rowName struct{ table, key string }

func newRowVersions() rowVersions { return rowVersions{byName: map[rowName]fingerprint{}} }

func (v *rowVersions) ofRecord(id string) fingerprint { return v.byName[rowName{"record", id}] }

func (v *rowVersions) timePassed(until fingerprint) { v.all += digest("time", until) }

// wrote notes a node's write.
func (v *rowVersions) wrote(writer string, c store.Change) {
	put := func(name rowName, content ...any) {
		version := digest(writer, name.table, v.byName[name], digest(content...))
		v.all += version - v.byName[name]
		v.byName[name] = version
	}
	for _, r := range c.Records {
		put(rowName{"record", r.ID}, r.State, r.Open, len(r.Keys), r.InDoubt, r.WasUnknown, r.Note, string(r.Output), r.TTL, shapeOf(store.Encode(r.RecordDetails)))
	}
	for _, change := range c.Requests {
		r := change.Request
		put(rowName{"request", r.Intent}, change.Delete, change.ID == r.ID, r.State, len(r.Votes), len(r.Waiters), v.ofRecord(r.Operation))
	}
	for _, e := range c.Entries {
		put(rowName{"entry", e.Key}, e.Delete, shapeOf(e.Facts), shapeOf(e.Personal), v.ofRecord(e.Keeps))
	}
	for _, u := range c.Uses {
		put(rowName{"entry", u.Key}, "used", u.Count)
	}
	if len(c.Charges) > 0 {
		v.all += digest(writer, "charges")
	}
}

var idsAndTimes = regexp.MustCompile(`[0-9a-f-]{32,}|[0-9T:.+-]{19,}`)

func shapeOf(text []byte) string { return string(idsAndTimes.ReplaceAll(text, nil)) }

// found stands for what a Read returned.
func (v *rowVersions) found(s store.Snapshot) (sum fingerprint) {
	for _, r := range s.Records {
		sum += digest(v.ofRecord(r.ID), r.Expired())
	}
	for _, r := range s.Requests {
		sum += digest(v.byName[rowName{"request", r.Intent}], r.Expired())
	}
	for _, e := range s.Entries {
		sum += digest(v.byName[rowName{"entry", e.Key}], s.AsOf.Before(e.Due), e.Uses)
	}
	return sum
}

// fingerprint stands for all that can change the rest of the run, or the verdict on it.
func (w *world) fingerprint() fingerprint {
	state := digest(w.rows.all, w.left.faults, w.story, slices.Index(w.nodes, w.turnHolder()))
	for _, n := range w.nodes {
		switch {
		case n.hasCrashed:
			state = digest(state, "crashed")
		case n.hasEnded && len(n.steps) == 0 && !n.mayWorkOn:
			state = digest(state, n.troubled, w.answerOf(n))
		default:
			state = digest(state, n.history, len(n.steps), n.hasEnded, n == w.beginner, w.isPolling(n))
		}
	}
	return state
}

// answerOf stands for what a node was told.
func (w *world) answerOf(n *node) fingerprint {
	if n.call == nil {
		return digest(w.denied[w.request])
	}
	r := n.call.result
	return digest(errors.CodeOf(r.Err), string(r.Output), r.Waiting, slices.Index(w.operations, r.Operation))
}
