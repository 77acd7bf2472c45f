package operation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

func TestViewsAreTheSameOnlyIfNoRecordHasMoved(t *testing.T) {
	of := func(id string, version int64) View { return View{ByKey: &store.Record{ID: id, Version: version}} }
	require.True(t, of("a", 1).Same(of("a", 1)))
	for _, other := range []View{of("a", 2), of("b", 1), {}, {ByKey: of("a", 1).ByKey, ByIntent: &store.Record{ID: "b"}}} {
		require.False(t, other.Same(of("a", 1)))
	}
}

func TestACallSharesOnlyTheResultThatItBelongsTo(t *testing.T) {
	done := &store.Record{ID: "a", State: idempotency.Done}
	wasUnknown := &store.Record{ID: "a", State: idempotency.Done, WasUnknown: true}
	joined := Progress{}.After(Step{Action: Join, Record: done}).After(Step{Action: Wait, Record: done})
	queued := Progress{}.After(Step{Action: Queue, Record: done})
	require.NotNil(t, SharedResult(Request{}, done, joined))
	require.NotNil(t, SharedResult(Request{}, wasUnknown, queued))
	require.NotNil(t, SharedResult(Request{Keyless: true}, done, queued))
	require.Nil(t, SharedResult(Request{}, done, queued))
	require.Nil(t, SharedResult(Request{Overwrites: true}, done, joined))
	require.Nil(t, SharedResult(Request{}, wasUnknown, Progress{Follows: "b"}))
	require.False(t, joined.HasJoined(&store.Record{ID: "b"}))
}

func TestTheStepForAnUnknownOperation(t *testing.T) {
	unknown := func(u store.Underway) *store.Record {
		r := &store.Record{ID: "a", Attempt: "1", State: idempotency.Unknown, Open: true, AsOf: now}
		r.Began, r.BeganIdempotent, r.Underway = now, true, u
		return r
	}
	later := now.Add(time.Hour)
	own, other := View{ByKey: unknown(store.Underway{})}, View{ByIntent: unknown(store.Underway{})}
	overdue := View{ByKey: unknown(store.Underway{Now: true, Until: now})}
	underway := View{ByKey: unknown(store.Underway{Now: true, Until: later})}
	withChild := View{ByKey: unknown(store.Underway{Now: true, Until: later, Children: []store.Wait{{Request: "r"}}})}
	safe, asked := Request{Idempotent: true, IdempotentFor: time.Hour, CanReconcile: true}, Progress{Reconciled: "1"}
	safeToOverwrite := Request{Overwrites: true, Idempotent: true, IdempotentFor: time.Hour}
	forgotten := View{ByKey: unknown(store.Underway{})}
	forgotten.ByKey.AsOf = later

	for name, c := range map[string]struct {
		step Step
		want Action
	}{
		"not asked about yet":             {Decide(safe, own, Progress{}), Reconcile},
		"asked about":                     {Decide(safe, own, asked), Start},
		"overdue":                         {Decide(safe, overdue, asked), Expire},
		"underway":                        {Decide(safe, underway, asked), RefuseUnknown},
		"waiting for a child":             {Decide(safe, withChild, asked), Start},
		"not idempotent":                  {Decide(Request{}, own, Progress{}), RefuseUnknown},
		"under another key":               {Decide(safe, other, Progress{}), Join},
		"overwritten":                     {Decide(Request{Overwrites: true}, other, Progress{}), RefuseUnknown},
		"overwritten, and safe to repeat": {Decide(safeToOverwrite, other, Progress{}), Start},
		"its key is forgotten":            {Decide(safe, forgotten, asked), RefuseUnknown},
	} {
		require.Equal(t, c.want, c.step.Action, name)
	}
}
