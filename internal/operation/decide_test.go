package operation

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

var now = time.Unix(1e9, 0)

// everyRecord returns a record in each condition that [Decide] can tell apart.
func everyRecord(id string) (all []*store.Record) {
	for _, state := range []idempotency.State{idempotency.Running, idempotency.Done, idempotency.Released, idempotency.Unknown, "damaged"} {
		for bits := range 1 << 5 {
			has := func(bit int) bool { return bits&(1<<bit) != 0 }
			r := store.Record{ID: id, Intent: "mine", State: state, Attempt: id + "1", Open: has(0), WasUnknown: has(1), Since: now, AsOf: now, TTL: time.Hour}
			r.Began, r.BeganIdempotent = now, true
			if has(2) {
				r.AsOf = now.Add(25 * time.Hour) // Past both the lease and the wait for a retry.
			}
			if has(3) {
				r.Intent = "other"
			}
			if has(4) {
				r.Keys = make([]string, maxKeys)
			}
			if r.Open || r.Settled() {
				all = append(all, &r)
			}
		}
	}
	return all
}

func everyView(yield func(View) bool) {
	isOpen := func(r *store.Record) bool { return r != nil && r.Open && r.Intent == "mine" }
	for _, byKey := range append(everyRecord("a"), nil) {
		opens := []*store.Record{byKey}
		if !isOpen(byKey) {
			opens = append(slices.DeleteFunc(everyRecord("b"), func(r *store.Record) bool { return !isOpen(r) }), nil)
		}
		for _, open := range opens {
			closed := slices.DeleteFunc(everyRecord("c"), func(r *store.Record) bool { return r.Open || r.Intent != "mine" || r.Keys != nil })
			for _, followed := range append(closed, nil, byKey, open) {
				if (followed == nil || followed.Intent == "mine") && !yield(View{byKey, open, followed}) {
					return
				}
			}
		}
	}
}

func TestEveryDecisionIsSafe(t *testing.T) {
	if testing.Short() {
		t.Skip("this takes one caller through many inputs")
	}
	reached := map[Action]int{}
	for view := range everyView {
		for bits := range 1 << 8 {
			has := func(bit int) bool { return bits&(1<<bit) != 0 }
			request := Request{Intent: "mine", Keyless: has(0), Idempotent: has(1), CanReconcile: has(2), Overwrites: has(7), IdempotentFor: time.Hour}
			progress := Progress{LostClaim: has(3), Queued: has(4)}
			if view.Followed != nil {
				progress.Follows, progress.Joined = view.Followed.ID, has(5)
			}
			if r := cmp.Or(view.ByKey, view.ByIntent); r != nil && has(6) {
				progress.Reconciled = r.Attempt
			}
			step := Decide(request, view, progress)
			reached[step.Action]++
			if rule := brokenRule(request, view, progress, step); rule != "" {
				t.Fatalf("%s\n%s on %+v\n%+v %+v\nby key %+v\nby intent %+v", rule, step.Action, step.Record, request, progress, view.ByKey, view.ByIntent)
			}
		}
	}
	t.Log(reached)
	require.Len(t, reached, 10, "every action is reached")
}

func brokenRule(request Request, view View, progress Progress, step Step) string {
	r, own, open := step.Record, view.ByKey, view.ByIntent
	if step.Stale != nil {
		own = nil
	}
	is := func(state idempotency.State) bool { return r != nil && r.State == state }
	switch does := step.Action; {
	case step.Stale != nil && step.Stale.State != idempotency.Released:
		return "only a released record gives up its key"
	case step.IsForEarlier && (!request.Overwrites || !is(idempotency.Unknown) || own != nil && own.State != idempotency.Released):
		return "only a tool that overwrites settles another key's operation first"
	case own != nil && r != own && !step.IsForEarlier:
		return "a key stays with its operation"
	case (does == RefuseReused) != (r != nil && r.Intent != request.Intent):
		return "a record with another intent refuses the call, and no other does"
	case does == RefuseReused:
		return ""
	case does == Start && open != nil && r != open:
		return "nothing starts beside an open intent"
	case does == Start && r != nil && !is(idempotency.Released) && (!is(idempotency.Unknown) || !request.Idempotent):
		return "only a released record, or an idempotent tool's unknown one, runs again"
	case does == Start && is(idempotency.Unknown) && r.AsOf.Sub(r.Began) >= request.IdempotentFor:
		return "nothing runs again once its key is forgotten"
	case does == Replay && !is(idempotency.Done):
		return "only a done record replays"
	case (does == Replay || does == Start) && r != nil && r != own && !step.IsForEarlier && !progress.HasJoined(r):
		return "a new key is joined before it is answered"
	case does == Join && r != open && !request.Keyless && !r.WasUnknown && !progress.Joined:
		return "a new key does not share a clean run"
	case request.Overwrites && own == nil && is(idempotency.Done):
		if does != Close {
			return "a tool that overwrites never collects another key's result"
		}
	case does == Close && (!r.Settled() || r.AwaitsRetry() || is(idempotency.Done) && isFull(*r)):
		return "an intent stays open while a retry may come"
	case (does == Expire) != (is(idempotency.Running) && r.Expired()):
		return "a lease ends when it is over, and only then"
	case (does == Start || does == RefuseUnknown) && is(idempotency.Unknown) && request.CanReconcile && progress.Reconciled != r.Attempt:
		return "Reconcile is asked before a rerun or a refusal"
	case (does == Queue || does == Join || does == Reconcile) && Decide(request, view, progress.After(step)) == step:
		return "a step that may leave the store unchanged is not taken twice"
	}
	return ""
}
