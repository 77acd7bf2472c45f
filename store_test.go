package toolcontract_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/selftest/lifecycle"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestLifecycleInMemory(t *testing.T) {
	lifecycle.Run(t, true, func(*testing.T) toolcontract.Store { return toolcontract.NewMemoryStore() })
}

func TestNewRefusesAStoreThatCannotServeItsTools(t *testing.T) {
	build := func(s toolcontract.Store, change func(*spec)) error {
		pay := spec{Name: "pay", Effect: sideeffect.Reversible, Scopes: []string{"pay"}, Recovery: "Refund it.", Handler: (&rig{}).handle}
		change(&pay)
		return errOf(toolcontract.New(toolcontract.Config{Store: s, Tools: []*contract.Tool{contract.MustNew(pay)}}))
	}
	irreversible := func(s *spec) { s.Effect = sideeffect.Irreversible }
	require.ErrorContains(t, build(nil, irreversible), "NewMemoryStore")
	require.NoError(t, build(toolcontract.NewMemoryStore(), irreversible))
	require.ErrorContains(t, build(toolcontract.NewMemoryStore(), func(s *spec) { s.Atomic = true }), "*sqlstore.Store")
	require.ErrorContains(t, build(store.Handle{}, func(*spec) {}), "nil or zero value")
	require.ErrorContains(t, build((*store.Handle)(nil), func(*spec) {}), "nil or zero value")
}

func TestNewDoesNotCallTheStore(t *testing.T) {
	newRig(t, sideeffect.Irreversible, withControls, onEach(anyCall, func(ctx context.Context, do storeCall) error {
		t.Error("New called the store")
		return do(ctx)
	}))
}

// withNoStore runs test on a fake clock, with an Executor whose Config.Store is nil.
// Such an Executor sweeps by itself, so it is shut down afterwards.
func withNoStore(t *testing.T, test func(*testing.T, *rig), changes ...func(*rig, *spec)) {
	onFakeClock(t, func(t *testing.T) {
		noStore := func(r *rig, _ *spec) { r.config.Store, r.backend = nil, nil }
		r := newRig(t, sideeffect.Reversible, append(changes, noStore)...)
		defer func() { require.NoError(t, r.Shutdown(t.Context())) }()
		test(t, r)
	})
}

func needsApproval(_ *rig, s *spec) {
	s.Consent = func(order) sideeffect.Consent { return sideeffect.Approval }
}

func TestAnExecutorWithNoStoreHasHistoryUndoAndErasure(t *testing.T) {
	withNoStore(t, func(t *testing.T, r *rig) {
		paid := r.call(forAda(clerk()), "k", draftA)
		requireReceipt(t, paid, 1, false)
		require.Equal(t, []history.Kind{history.Done, history.Started}, r.kinds(history.Query{Subject: "ada"}))

		require.NoError(t, r.Undo(t.Context(), chief(), paid.Operation).Err)
		require.NoError(t, r.Erase(t.Context(), chief(), "ada"))
		r.requireCounts(2, 2)
	}, undoable)
}

func TestADenialStandsWithNoStore(t *testing.T) {
	withNoStore(t, func(t *testing.T, r *rig) {
		require.NoError(t, r.Deny(t.Context(), manager(), r.pay("k").Approval, "No."))
		r.replaceWith(unapproved, func(_ *rig, s *spec) { s.Handler = r.handle })
		requireCode(t, errors.CodeApprovalDenied, r.pay("k").Err, r.pay("new").Err)
		r.requireCounts(0, 0)
	}, needsApproval)
}

func TestACallWaitsWithNoStore(t *testing.T) {
	withNoStore(t, func(t *testing.T, r *rig) {
		conversation, calls := r.talk(), []contract.Call{{Name: "pay", Arguments: []byte(draftA)}}
		asked := conversation.Execute(t.Context(), "1", calls)[0]
		require.True(t, asked.Waiting)

		began := time.Now()
		time.AfterFunc(time.Minute, func() { _ = r.Approve(t.Context(), manager(), asked.Approval) })
		require.NoError(t, r.Await(t.Context(), clerk(), asked))
		require.GreaterOrEqual(t, time.Since(began), time.Minute)

		r.will(fails(contract.ErrUnderway))
		underway := conversation.Execute(t.Context(), "1", calls)[0]
		requireCode(t, errors.CodeUnderway, underway.Err)
		require.True(t, underway.Waiting)
		require.NoError(t, r.Await(t.Context(), clerk(), underway))
		requireReceipt(t, conversation.Execute(t.Context(), "1", calls)[0], 1, false)
	}, needsApproval, idempotent)
}

func TestVouchWorksWithNoStore(t *testing.T) {
	withNoStore(t, func(t *testing.T, r *rig) {
		conversation := r.talk()
		conversation.Vouch("a")
		require.Equal(t, "ok ok", conversation.turn("1", "vouch:b fetch"))
		require.Equal(t, "ok ok approval_required", conversation.turn("2", "pay:a pay:b pay:c"))
	}, withReads, func(r *rig, _ *spec) {
		r.config.Tools = append(r.config.Tools, contract.MustNew(spec{
			Name: "vouch", Effect: sideeffect.Reversible, Recovery: "Forget it.",
			Handler: func(ctx context.Context, in order) (receipt, error) {
				contract.Vouch(ctx, in.Draft)
				return receipt{1}, nil
			},
		}))
	})
}
