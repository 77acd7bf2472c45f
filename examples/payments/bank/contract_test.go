package bank_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/examples/payments/bank"
)

func start(t *testing.T) *bank.Bank {
	b, err := bank.Start()
	require.NoError(t, err)
	t.Cleanup(b.Close)
	return b
}

func TestToolsConform(t *testing.T) {
	b := start(t)
	h := contracttest.New(t, toolcontract.Config{Tools: b.Tools()})
	state := contracttest.WithState(func() any { return b.Books() })
	// Each case gets a draft of its own, since paying or discarding uses one up.
	draft := contracttest.WithFixtures(func() map[string]any {
		made := h.Call("create_payment_draft", bank.DraftInput{Payee: "Acme GmbH", AmountCents: 100, Currency: "EUR"})
		return map[string]any{"draft_id": contracttest.RequireOutput[bank.Draft](t, made).ID}
	})

	for _, tool := range b.Tools() {
		t.Run(tool.Definition().Name, func(t *testing.T) {
			contracttest.Conform(t, tool, state, draft)
		})
	}
}

func TestDefinitionsAreUnchanged(t *testing.T) {
	contracttest.Snapshot(t, "testdata/tools.json", start(t).Tools()...)
}

func TestDefinitionsAreSound(t *testing.T) {
	var definitions []contract.Definition
	for _, tool := range start(t).Tools() {
		definitions = append(definitions, tool.Definition())
	}
	require.Empty(t, contracttest.Lint(definitions...))
}
