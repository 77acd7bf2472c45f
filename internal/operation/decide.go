package operation

import (
	"cmp"
	"slices"
	"time"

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
	IdempotentFor                        time.Duration
}

// View is one look at the store. Any record may be nil, and several may be the same.
type View struct {
	// ByKey has the call's key, and ByIntent is the open record of its intent.
	ByKey, ByIntent *store.Record
	// Followed is the record that the call's [Progress] names.
	Followed *store.Record
}

// Same reports whether the key and the intent lead to the same records, unchanged, in both views.
func (v View) Same(w View) bool {
	same := func(a, b *store.Record) bool {
		return a == b || a != nil && b != nil && a.ID == b.ID && a.Version == b.Version
	}
	return same(v.ByKey, w.ByKey) && same(v.ByIntent, w.ByIntent)
}

// Progress is what a call has done so far.
type Progress struct {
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

// After returns the progress once the step has been taken.
func (p Progress) After(s Step) Progress {
	follows := s.Action == Queue || s.Action == Wait || s.Action == Join
	if follows && s.Record != nil && s.Record.ID != p.Follows {
		p.Follows, p.Joined = s.Record.ID, false
	}
	switch s.Action {
	case Join:
		p.Joined = true
	case Queue:
		p.Queued = true
	case Reconcile:
		p.Reconciled = s.Record.Attempt
	}
	return p
}

// HasJoined reports whether the call is the retry of r.
func (p Progress) HasJoined(r *store.Record) bool { return p.Joined && p.Follows == r.ID }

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
	// IsForEarlier says that Start only settles an earlier operation, after which the call is still to be made.
	IsForEarlier bool
}

// Decide returns a call's next step. The first case that matches decides.
func Decide(request Request, view View, progress Progress) Step {
	own, open := view.ByKey, view.ByIntent
	var stale *store.Record
	if own != nil && own.State == idempotency.Released && (own.Intent != request.Intent || open != nil && open.ID != own.ID) {
		stale, own = own, nil // It had no effect, so its key is free to mean something else.
	}
	shared := SharedResult(request, view.Followed, progress)
	r := cmp.Or(own, shared, open)

	// A tool that overwrites never collects another key's result, so it settles that operation and then runs.
	overwrites := request.Overwrites && own == nil
	mustAsk := r != nil && r.State == idempotency.Unknown && request.CanReconcile && progress.Reconciled != r.Attempt

	mayRerun := r != nil && mayRunAgain(*r, request)

	var action Action
	switch {
	case own != nil && own.Intent != request.Intent:
		action = RefuseReused
	case r == nil && progress.LostClaim && !progress.Queued:
		action = Queue // Otherwise many calls would race for every claim.
	case r == nil:
		action = Start
	case own == nil && shared == nil && !AwaitsRetry(*r), overwrites && r.State == idempotency.Done:
		action = Close
	case r.State == idempotency.Running && r.Expired(), IsOverdue(*r):
		action = Expire
	case r.State == idempotency.Running && own == nil && !request.Keyless && !progress.Queued:
		action = Queue // Otherwise many calls would wake up after every run.
	case r.State == idempotency.Running:
		action = Wait
	case overwrites && mustAsk:
		action = Reconcile
	case overwrites && r.State == idempotency.Unknown && !mayRerun:
		action = RefuseUnknown
	case overwrites && r.State == idempotency.Unknown && !r.Underway.Only:
		return Step{Action: Start, Record: r, IsForEarlier: true}
	case own == nil && !progress.HasJoined(r):
		action = Join
	case mustAsk:
		action = Reconcile
	case r.State == idempotency.Done:
		action = Replay
	case IsUnderway(*r) && request.CanReconcile && len(r.Underway.Children) == 0:
		action = RefuseUnknown // Reconcile will tell, so there is no need to run again.
	case r.State == idempotency.Released, mayRerun:
		action = Start
	default:
		action = RefuseUnknown
	}
	return Step{Action: action, Record: r, Stale: stale}
}

// mayRunAgain reports whether an unknown outcome may be settled by running the handler again.
// That is harmless only if the first attempt sent a key, and the system downstream still remembers it.
func mayRunAgain(r store.Record, request Request) bool {
	switch {
	case r.State != idempotency.Unknown || !request.Idempotent:
		return false
	case r.Began.IsZero():
		return IsUnderway(r) // Format 2 does not say when or how it began.
	case !r.BeganIdempotent:
		return false
	}
	return len(r.Underway.Children) > 0 || r.AsOf.Before(r.Began.Add(request.IdempotentFor))
}

// SharedResult returns the followed record if it is done and the call belongs to
// it. A call with a key of its own that waited for a clean run is another operation.
func SharedResult(request Request, followed *store.Record, progress Progress) *store.Record {
	if request.Overwrites || followed == nil || followed.ID != progress.Follows || followed.State != idempotency.Done {
		return nil
	}
	if request.Keyless || followed.WasUnknown || progress.Joined {
		return followed
	}
	return nil
}

// AwaitsRetry reports whether a call with r's intent and a new key belongs to r.
func AwaitsRetry(r store.Record) bool {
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
