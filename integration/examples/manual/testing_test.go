package manual_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestTipsKeepTheirContract(t *testing.T) {
	type Tip struct {
		Cents int64 `json:"cents" minimum:"1" maximum:"500"`
	}
	var total atomic.Int64
	tip := contract.MustNew(contract.Spec[Tip, int64]{
		Name: "add_tip", Effect: sideeffect.Reversible, Recovery: "Remove the tip.",
		Handler: func(_ context.Context, in Tip) (int64, error) { return total.Add(in.Cents), nil },
	})

	contracttest.Conform(t, tip, contracttest.WithState(func() any { return total.Load() }))
}

func TestALostAnswerDoesNotPayTwice(t *testing.T) {
	var payments atomic.Int64
	pay := contract.MustNew(contract.Spec[struct{}, int64]{
		Name: "pay_rent", Effect: sideeffect.Irreversible, Scopes: []string{"pay"},
		Handler: func(context.Context, struct{}) (int64, error) { return payments.Add(1), nil },
	})
	h := contracttest.New(t, toolcontract.Config{Tools: []*contract.Tool{pay}})

	h.LoseAnswer("pay_rent")
	lost := h.Approve(h.Call("pay_rent", `{}`))
	contracttest.RequireError(t, lost, errors.KindUnknown, errors.CodeOutcomeUnknown)

	retry := h.Call("pay_rent", `{}`)
	contracttest.RequireError(t, retry, errors.KindUnknown, errors.CodeOutcomeUnknown)
	require.EqualValues(t, 1, payments.Load())
}

func TestTheModelIsToldTheBalance(t *testing.T) {
	balance := contract.MustNew(contract.Spec[struct{}, int]{
		Name: "get_balance", Effect: sideeffect.ReadOnly,
		Handler: func(context.Context, struct{}) (int, error) { return 120, nil },
	})
	h := contracttest.New(t, toolcontract.Config{Tools: []*contract.Tool{balance}})
	model := contracttest.Script(t,
		contracttest.Calls("get_balance", `{}`),
		contracttest.Says("You have 120 euros."),
	)
	bot, err := agent.New(agent.Config{Executor: h.Executor, Model: model})
	require.NoError(t, err)

	status, err := bot.Ask(t.Context(), h.Caller, "chat-1", agent.Message{ID: "1", Text: "How much do I have?"})
	require.NoError(t, err)
	require.Equal(t, "You have 120 euros.", status.Answer)
	require.Equal(t, "120", contracttest.Prompts(model)[1].Last().Results[0].Text)
}
