package toolcontract_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/selftest/lifecycle"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestLifecycleInMemory(t *testing.T) {
	lifecycle.Run(t, true, func(*testing.T) toolcontract.Store { return toolcontract.NewMemoryStore() })
}

func TestWhatNeedsAStoreNamesTheCure(t *testing.T) {
	build := func(config toolcontract.Config, change func(*spec)) error {
		s := spec{Name: "pay", Effect: sideeffect.Reversible, Recovery: "Refund it.", Handler: (&rig{}).handle}
		change(&s)
		config.Tools = []*contract.Tool{contract.MustNew(s)}
		_, err := toolcontract.New(config)
		return err
	}
	memory := toolcontract.NewMemoryStore()
	require.ErrorContains(t, build(toolcontract.Config{}, func(s *spec) { s.Undo = func(context.Context, order, receipt) error { return nil } }), "Undo, which needs Config.Store")
	require.ErrorContains(t, build(toolcontract.Config{Store: memory}, func(s *spec) { s.Atomic = true }), "*sqlstore.Store")
	require.ErrorContains(t, build(toolcontract.Config{Store: memory, Operations: idempotency.NewMemory()}, func(*spec) {}), "both Store and Operations")
	require.NoError(t, build(toolcontract.Config{}, func(s *spec) { s.Overwrites = true }))

	r, ctx := newRig(t, sideeffect.Reversible), t.Context()
	forCustomer := clerk()
	forCustomer.Subject = "ada"
	errs := []error{r.call(forCustomer, "k", draftA).Err, r.Undo(ctx, clerk(), "id").Err, r.Erase(ctx, manager(), "ada"), r.Subscribe(ctx, "name", nil)}
	for _, err := range r.History(ctx, manager(), history.Query{}) {
		errs = append(errs, err)
	}
	require.Len(t, errs, 5)
	for _, err := range errs {
		require.Equal(t, errors.CodeStoreRequired, errors.CodeOf(err))
		require.ErrorContains(t, err, "NewMemoryStore")
	}
	r.requireCounts(0, 0)
}
