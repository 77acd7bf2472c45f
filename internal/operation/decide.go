package operation

import (
	"cmp"
	"slices"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// maxKeys bounds the keys of a record, since every retry under a new key
// rewrites the list. A full record stores no more keys. Once done, it stays open
// until it is pruned, so that those keys still find it by their intent.
const maxKeys = 256

func isFull(r store.Record) bool { return r.Open && len(r.Keys) >= maxKeys }

// Request is what [Decide] knows of a call.
type Request struct {
	Intent string
	// Key is the digest of the call's key. If Keyless is set, the call brought
	// none, and Key is empty or that of its approval.
	Key     string
	Keyless bool
	// These describe the tool.
	Idempotent, CanReconcile, Overwrites bool
}

// View is one look at the store. Any record may be nil, and several may be the same.
type View struct {
	// ByKey has the call's key, and ByIntent is the open record of its intent.
	ByKey, ByIntent *store.Record
	// Followed is the record that the call's [Trail] names.
	Followed *store.Record
}

// With returns the view after the store has answered q with r.
func (v View) With(q Lookup, r store.Record) View {
	pick := func(old *store.Record, matches bool) *store.Record {
		switch {
		case matches:
			return &r
		case old != nil && old.ID == r.ID:
			return nil
		}
		return old
	}
	return View{
		ByKey:    pick(v.ByKey, slices.Contains(r.Keys, q.Key)),
		ByIntent: pick(v.ByIntent, r.Open && r.Intent == q.Intent),
		Followed: pick(v.Followed, r.ID == q.ID),
	}
}

// Same reports whether the key and the intent lead to the same records, unchanged, in both views.
func (v View) Same(w View) bool {
	same := func(a, b *store.Record) bool {
		return a == b || a != nil && b != nil && a.ID == b.ID && a.Version == b.Version
	}
	return same(v.ByKey, w.ByKey) && same(v.ByIntent, w.ByIntent)
}

// Trail is what a call has done so far.
type Trail struct {
	// Follows is the operation that the call last waited for or joined, and
	// Joined says that the call is that operation's retry.
	Follows string
	Joined  bool
	// Reconciled is the attempt that Reconcile was last asked about.
	Reconciled string
	// LostClaim says that another call has beaten this one to a claim.
	LostClaim bool
	// Queued says that the call has had its turn among this Executor's calls with its intent.
	Queued bool
}

// After returns the trail once the step has been taken.
func (t Trail) After(s Step) Trail {
	if s.Record != nil && s.Record.ID != t.Follows && (s.Action == Queue || s.Action == Wait || s.Action == Join) {
		t.Follows, t.Joined = s.Record.ID, false
	}
	t.Joined = t.Joined || s.Action == Join
	t.Queued = t.Queued || s.Action == Queue
	if s.Action == Reconcile {
		t.Reconciled = s.Record.Attempt
	}
	return t
}

func (t Trail) joined(r *store.Record) bool { return t.Joined && t.Follows == r.ID }

// Action is a kind of step.
type Action string

// The actions. Start, Replay and the two refusals can answer the call.
const (
	Start         Action = "start"          // run a new operation, or the record again
	Replay        Action = "replay"         // answer with the record's result
	RefuseReused  Action = "refuse reused"  // the key belongs to another intent
	RefuseUnknown Action = "refuse unknown" // the record's outcome is unknown
	Close         Action = "close"          // end the record's hold on the intent
	Queue         Action = "queue"          // line up behind this Executor's other calls with the intent
	Wait          Action = "wait"           // wait for the running record
	Expire        Action = "expire"         // mark the record unknown, since its lease or its time underway is over
	Join          Action = "join"           // become the record's retry
	Reconcile     Action = "reconcile"      // ask the tool what became of the record
)

// Step is what a call does next.
type Step struct {
	Action Action
	// Record is what the step acts on. It is nil for a new operation.
	Record *store.Record
	// Stale is a released record that must give up the call's key before Start or Join can store it.
	Stale *store.Record
}

// Decide returns a call's next step. The first case that matches decides.
func Decide(request Request, view View, trail Trail) Step {
	own, open := view.ByKey, view.ByIntent
	var stale *store.Record
	if own != nil && own.State == idempotency.Released && (own.Intent != request.Intent || open != nil && open.ID != own.ID) {
		stale, own = own, nil // It had no effect, so its key is free to mean something else.
	}
	shared := sharedResult(request, view.Followed, trail)
	r := cmp.Or(own, shared, open)

	// A tool that overwrites never collects another key's result, so it joins only to run again.
	overwrites := request.Overwrites && own == nil
	mustAsk := r != nil && r.State == idempotency.Unknown && request.CanReconcile && trail.Reconciled != r.Attempt

	var action Action
	switch {
	case own != nil && own.Intent != request.Intent:
		action = RefuseReused
	case r == nil && trail.LostClaim && !trail.Queued:
		action = Queue // Otherwise a crowd would race for every claim.
	case r == nil:
		action = Start
	case own == nil && shared == nil && !awaitsRetry(*r), overwrites && r.State == idempotency.Done:
		action = Close
	case r.State == idempotency.Running && r.Expired(), isOverdue(*r):
		action = Expire
	case r.State == idempotency.Running && own == nil && !request.Keyless && !trail.Queued:
		action = Queue // Otherwise a crowd would wake up after every run.
	case r.State == idempotency.Running:
		action = Wait
	case overwrites && mustAsk:
		action = Reconcile
	case overwrites && r.State == idempotency.Unknown && !request.Idempotent:
		action = RefuseUnknown
	case own == nil && !trail.joined(r):
		action = Join
	case mustAsk:
		action = Reconcile
	case r.State == idempotency.Done:
		action = Replay
	case IsUnderway(*r) && request.CanReconcile && len(r.Underway.Children) == 0:
		action = RefuseUnknown // Reconcile will tell, so there is no need to run again.
	case r.State == idempotency.Released, r.State == idempotency.Unknown && request.Idempotent:
		action = Start
	default:
		action = RefuseUnknown
	}
	return Step{Action: action, Record: r, Stale: stale}
}

// sharedResult returns the followed record if it is done and the call belongs to
// it. A call with a key of its own that waited for a clean run is another operation.
func sharedResult(request Request, followed *store.Record, trail Trail) *store.Record {
	if !request.Overwrites && followed != nil && followed.ID == trail.Follows && followed.State == idempotency.Done && (request.Keyless || followed.WasUnknown || trail.Joined) {
		return followed
	}
	return nil
}

func awaitsRetry(r store.Record) bool {
	return r.AwaitsRetry() || r.State == idempotency.Done && isFull(r)
}

// withKey returns r with the key among its keys, if it has room.
func withKey(r store.Record, key string) store.Record {
	if key != "" && !isFull(r) && !slices.Contains(r.Keys, key) {
		r.Keys = append(slices.Clip(r.Keys), key)
	}
	return r
}

func withoutKey(r store.Record, key string) store.Record {
	r.Keys = slices.DeleteFunc(slices.Clone(r.Keys), func(k string) bool { return k == key })
	return r
}

// collected returns a done record after its retry has been answered: the next
// new key with its intent is a new operation.
func collected(r store.Record) store.Record {
	r.Open = isFull(r)
	return r
}
