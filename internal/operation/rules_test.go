package operation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestARequestSpeaksOnlyForWhatItAsked(t *testing.T) {
	now := time.Now()
	given := store.Request{Intent: "i", Description: "Pay.", Consent: sideeffect.Confirmation, Needed: 1, State: approval.Approved, Since: now, AsOf: now, TTL: time.Hour}
	for name, c := range map[string]struct {
		change func(want, current *store.Request)
		// These are the actions with and without Config.Store.
		with, without ConsentAction
	}{
		"the same":            {func(_, _ *store.Request) {}, Spend, Spend},
		"another intent":      {func(want, _ *store.Request) { want.Intent = "other" }, Ask, Ask},
		"a higher level":      {func(want, _ *store.Request) { want.Consent = sideeffect.Approval }, Ask, Ask},
		"a lower level":       {func(_, r *store.Request) { r.Consent = sideeffect.Approval }, Spend, Ask},
		"more approvers":      {func(want, _ *store.Request) { want.Needed = 2 }, Ask, Ask},
		"denied, other words": {func(_, r *store.Request) { r.State, r.Description = approval.Denied, "Send." }, Withhold, Ask},
		"denied, and erased":  {func(_, r *store.Request) { r.State, r.Description = approval.Denied, "" }, Withhold, Withhold},
	} {
		want, current := given, given
		c.change(&want, &current)
		require.Equal(t, c.with, DecideConsent(want, ConsentView{Current: &current, Holds: true}), name)
		require.Equal(t, c.without, DecideConsent(want, ConsentView{Current: &current}), name)
	}
}

func TestViewsAreTheSameOnlyIfNoRecordHasMoved(t *testing.T) {
	of := func(id string, version int64) View { return View{ByKey: &store.Record{ID: id, Version: version}} }
	require.True(t, of("a", 1).Same(of("a", 1)))
	for _, other := range []View{of("a", 2), of("b", 1), {}} {
		require.False(t, other.Same(of("a", 1)))
	}
}

func TestACallSharesOnlyTheResultThatItBelongsTo(t *testing.T) {
	done, doubted := &store.Record{ID: "a", State: idempotency.Done}, &store.Record{ID: "a", State: idempotency.Done, WasUnknown: true}
	joined := Trail{}.After(Step{Action: Join, Record: done}).After(Step{Action: Wait, Record: done})
	queued := Trail{}.After(Step{Action: Queue, Record: done})
	require.NotNil(t, sharedResult(Request{}, done, joined))
	require.NotNil(t, sharedResult(Request{}, doubted, queued))
	require.Nil(t, sharedResult(Request{}, done, queued))
	require.Nil(t, sharedResult(Request{Overwrites: true}, done, joined))
	require.Nil(t, sharedResult(Request{}, doubted, Trail{Follows: "b"}))
	require.False(t, joined.joined(&store.Record{ID: "b"}))
}

func TestTheStepForAnUnknownOperation(t *testing.T) {
	now := time.Now()
	unknown := func(u store.Underway) *store.Record {
		return &store.Record{ID: "a", Attempt: "1", State: idempotency.Unknown, Open: true, AsOf: now, Internal: extra.Record{Underway: u}}
	}
	own := func(u store.Underway) View { return View{ByKey: unknown(u)} }
	other, asked, later := View{ByIntent: unknown(store.Underway{})}, Trail{Reconciled: "1"}, now.Add(time.Hour)
	safe := Request{Idempotent: true, CanReconcile: true}
	for i, c := range []struct {
		step Step
		want Action
	}{
		{Decide(safe, own(store.Underway{Now: true, Until: now}), asked), Expire},
		{Decide(safe, own(store.Underway{Now: true, Until: later}), asked), RefuseUnknown},
		{Decide(safe, own(store.Underway{Now: true, Until: later, Children: []store.Wait{{Request: "r"}}}), asked), Start},
		{Decide(Request{}, own(store.Underway{}), Trail{}), RefuseUnknown},
		{Decide(safe, other, Trail{}), Join},
		{Decide(Request{Overwrites: true}, other, Trail{}), RefuseUnknown},
		{Decide(Request{Overwrites: true, Idempotent: true}, other, Trail{}), Join},
	} {
		require.Equal(t, c.want, c.step.Action, "number %d", i+1)
	}
}

func TestAnAttemptCountsTheReleasesBeforeIt(t *testing.T) {
	var earlier *store.Record
	for i, state := range []idempotency.State{idempotency.Released, idempotency.Unknown, idempotency.Released, idempotency.Done} {
		earlier = &store.Record{Attempt: attemptID(earlier), State: state}
		require.Equal(t, (i+1)/2, releases(*earlier))
	}
}
