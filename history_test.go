package toolcontract_test

import (
	"cmp"
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestEveryFilterOfAQueryCounts(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Irreversible, withControls)
		asked, other := r.pay("k"), r.call(clerk(), "l", `{"draft":"b"}`)
		time.Sleep(time.Hour)
		between := time.Now()
		r.approve(asked)
		time.Sleep(time.Hour)
		paid := r.pay("k").Operation
		require.Len(t, r.kinds(history.Query{Operation: paid, Approval: asked.Approval}), 2)
		require.Empty(t, r.kinds(history.Query{Operation: paid, Approval: other.Approval}))
		require.Empty(t, r.kinds(history.Query{Operation: paid, Conversation: "c"}))
		require.Equal(t, []history.Kind{history.Done, history.Started, history.Approved}, r.kinds(history.Query{From: between}))

		var approved string
		for e, err := range r.History(t.Context(), chief(), history.Query{To: between.Add(time.Second)}) {
			require.NoError(t, err)
			approved = cmp.Or(approved, e.ID)
		}
		require.Equal(t, []history.Kind{history.Requested, history.Requested}, r.kinds(history.Query{Before: approved, To: time.Now().Add(day)}))
	})
}

func TestTheStartOfAnApprovedCallSaysWhatWasApproved(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, withControls)
	r.approve(r.pay("k"))
	described := map[history.Kind]string{}
	for e, err := range r.History(t.Context(), chief(), history.Query{Operation: r.pay("k").Operation}) {
		require.NoError(t, err)
		described[e.Kind] = e.Description
	}
	require.Equal(t, "pay "+draftA, described[history.Started])
}

func TestOnlyAnIrreversibleIdentityIsKeptForGood(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, byDraft)
		requireReceipt(t, r.pay(""), 1, false)
		time.Sleep(8 * day)
		r.sweep()
		requireReceipt(t, r.pay(""), 2, false)
	})
}

func TestAReadUnderAGrantIsOnRecord(t *testing.T) {
	r := newRig(t, sideeffect.ReadOnly, withControls, requiring(&approval.Requirement{Consent: sideeffect.Approval, Reason: "It is private."}))
	grant, err := r.Grant(t.Context(), chief(), r.pay("k").Approval, 1, day)
	require.NoError(t, err)
	require.NoError(t, r.call(clerk(), "l", `{"draft":"b"}`).Err)
	requireCode(t, errors.CodeApprovalRequired, r.call(clerk(), "m", `{"draft":"c"}`).Err)
	byKind := map[history.Kind]history.Event{}
	for e, err := range r.History(t.Context(), chief(), history.Query{}) {
		require.NoError(t, err)
		byKind[e.Kind] = e
	}
	require.Equal(t, grant.ID, byKind[history.Started].Grant)
	require.Equal(t, "It is private.", byKind[history.Requested].Reason)
}

func TestASubscriberGetsNothingMoreOnceItsContextHasEnded(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r, heard := newRig(t, sideeffect.Reversible, withControls), 0
		require.NoError(t, r.pay("k").Err)
		ctx, cancel := context.WithCancel(t.Context())
		require.NoError(t, r.Subscribe(ctx, "name", func(context.Context, history.Event) error { heard++; cancel(); return nil }))
		require.Equal(t, 1, heard)
		require.Empty(t, r.log.events(t, "subscriber"))
	})
}
