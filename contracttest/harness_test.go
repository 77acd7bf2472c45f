package contracttest_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/toolset"
)

func TestARefundNeedsApprovalAndIsMadeOnce(t *testing.T) {
	till := newTill()
	h := contracttest.New(t, toolcontract.Config{Tools: []*contract.Tool{till.tool()}})

	contracttest.RequireViolation(t, h.Call("refund_order", `{"order_id":"o1","cents":0}`), "/cents")

	asked := h.Call("refund_order", refundInput{OrderID: "o1", Cents: 500})
	contracttest.RequireError(t, asked, errors.KindAuthorization, "approval_required")
	made := h.Approve(asked)
	require.Equal(t, 500, contracttest.RequireOutput[refund](t, made).Cents)
	contracttest.RequireReplayed(t, h.Resend(made))
	require.Len(t, till.state(), 1)
}

func harness(t testing.TB) (*contracttest.Harness, *till) {
	till := newTill()
	return contracttest.New(t, toolcontract.Config{Tools: []*contract.Tool{till.tool()}}), till
}

func TestALostAnswerIsFoundOnTheRetry(t *testing.T) {
	h, till := harness(t)
	h.LoseAnswer("refund_order")
	lost := h.Approve(h.Call("refund_order", refundInput{OrderID: "o1", Cents: 500}))
	contracttest.RequireError(t, lost, errors.KindUnknown, "outcome_unknown")
	contracttest.RequireReplayed(t, h.Call("refund_order", refundInput{OrderID: "o1", Cents: 500}))
	require.Len(t, till.state(), 1)
}

func TestALateCommitIsNotRepeated(t *testing.T) {
	h, till := harness(t)
	commit := h.CommitLate("refund_order")
	lost := h.Approve(h.Call("refund_order", refundInput{OrderID: "o1", Cents: 500}))
	contracttest.RequireError(t, h.Resend(lost), errors.KindUnknown, "outcome_unknown")
	require.Empty(t, till.state())

	require.NoError(t, commit())
	contracttest.RequireReplayed(t, h.Resend(lost))
	require.Len(t, till.state(), 1)
}

func TestNothingRunsWhileTheStoreIsDown(t *testing.T) {
	h, till := harness(t)
	restore := h.StoreDown()
	refused := h.Call("refund_order", refundInput{OrderID: "o1", Cents: 500})
	contracttest.RequireError(t, refused, errors.KindDependency, "store_unavailable")
	_, err := h.Executor.Pending(t.Context(), h.Caller)
	require.Error(t, err)
	require.Error(t, h.Executor.Sweep(t.Context()))
	require.Empty(t, till.state())

	restore()
	restore()
	contracttest.RequireOutput[refund](t, h.Approve(h.Resend(refused)))
	require.NoError(t, h.Executor.Sweep(t.Context()))
}

func TestFaultsAndRecordsReachRolesAndNarrowedTools(t *testing.T) {
	till := newTill()
	tool := till.tool()
	small := toolset.MustNarrow(tool, toolset.Narrowing[refundInput]{Name: "refund_postage", Description: "Postage.", Fixed: map[string]any{"cents": 295}})
	observed := 0
	h := contracttest.New(t, toolcontract.Config{
		Tools: []*contract.Tool{tool},
		Roles: []toolset.Role{{Name: "junior", Tools: []*contract.Tool{small}}},
		Observe: func(ctx context.Context, _ contract.Caller, _ contract.Call) (context.Context, func(contract.Result)) {
			return ctx, func(contract.Result) { observed++ }
		},
	})
	jo := contract.Caller{ID: "jo", Tenant: "acme", Role: "junior", Scopes: []string{"refunds"}}

	h.LoseAnswer("refund_order")
	contracttest.RequireError(t, h.Approve(h.CallAs(jo, "refund_postage", []byte(`{"order_id":"o1"}`))), errors.KindUnknown, "")
	h.Call("refund_postage", nil)

	h.Recorder.RequireCalls(t, "jo refund_postage", "refund_postage", "tester refund_postage")
	contracttest.RequireError(t, h.Recorder.Calls()[2].Result, errors.KindValidation, "unknown_tool")
	require.Equal(t, 3, observed)
	require.Len(t, till.state(), 1)
}

func TestFailedAssertionsSayWhatHappened(t *testing.T) {
	ok := contract.Result{Name: "pay", Output: []byte(`{"cents":"many"}`)}
	refused := contract.Result{Name: "pay", Err: errors.Business("too_much", "No.").Wrap(errors.New("limit 50"))}
	for want, test := range map[string]func(testing.TB){
		"want a success, but pay failed with business (too_much): No.\ncause: limit 50": func(t testing.TB) { contracttest.RequireOutput[refund](t, refused) },

		"want an output that fits": func(t testing.TB) { contracttest.RequireOutput[refund](t, ok) },
		`code "", but pay gave`:    func(t testing.TB) { contracttest.RequireError(t, ok, errors.KindBusiness, "") },
		"kind conflict":            func(t testing.TB) { contracttest.RequireError(t, refused, errors.KindConflict, "too_much") },
		`code "closed"`:            func(t testing.TB) { contracttest.RequireError(t, refused, errors.KindBusiness, "closed") },
		`want a violation at "/a"`: func(t testing.TB) { contracttest.RequireViolation(t, ok, "/a") },
		"want a replayed success":  func(t testing.TB) { contracttest.RequireReplayed(t, ok) },
		"not made by contract.New": func(t testing.TB) { contracttest.New(t, toolcontract.Config{Tools: []*contract.Tool{nil}}) },
		"waits for approval":       func(t testing.TB) { h, _ := harness(t); h.Approve(ok) },
		"did not come from this":   func(t testing.TB) { h, _ := harness(t); h.Resend(ok) },
		`no tool named "pay"`:      func(t testing.TB) { h, _ := harness(t); h.LoseAnswer("pay") },
		"handler then never ran":   func(t testing.TB) { h, _ := harness(t); h.LoseAnswer("refund_order") },
		"is on its way":            func(t testing.TB) { h, _ := harness(t); _ = h.CommitLate("refund_order")() },
		"but they were\n  tester a\n  tester b": func(t testing.TB) {
			h, _ := harness(t)
			h.Call("a", nil)
			h.Call("b", nil)
			h.Recorder.RequireCalls(t, "b", "a")
		},
	} {
		require.Contains(t, failures(t, test), want)
	}
}
