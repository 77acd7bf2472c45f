package main

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestLiveAgentGoesThroughAnApprovalAndALostAnswer(t *testing.T) {
	url := os.Getenv("LLAMA_URL")
	if url == "" {
		t.Skip("set LLAMA_URL to a llama.cpp server, such as http://127.0.0.1:8080")
	}
	b, questions := &bank{}, 0
	pay := contract.MustNew(contract.Spec[payment, string]{
		Name: "pay_invoice", Description: "Pays an invoice from the company's account.",
		Effect: sideeffect.Irreversible, Scopes: []string{"pay"}, Handler: b.pay,
		Reconcile: func(_ context.Context, p payment) (string, error) {
			if questions++; questions == 1 {
				return "", errors.New("the bank is busy")
			}
			return "Paid " + p.Invoice + ".", nil
		},
	})
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{pay}, Store: toolcontract.NewMemoryStore()})
	require.NoError(t, err)
	send := agent.Post(url+"/v1/chat/completions", nil, map[string]any{"model": "local", "temperature": 0, "max_tokens": 160})
	bot, err := agent.New(agent.Config{Executor: exec, Model: agent.Model{Format: provider.OpenAIChat{}, Send: send}})
	require.NoError(t, err)
	go func() { _ = bot.Serve(t.Context()) }()

	caller := contract.Caller{ID: "model", Scopes: []string{"pay"}}
	require.NoError(t, bot.Send(t.Context(), caller, "chat", agent.Message{Text: "Pay invoice A-17, 250 euros.", Trusted: true}))
	var seen []string
	for event, err := range bot.Watch(t.Context(), caller, "chat", 0) {
		require.NoError(t, err)
		t.Log(event.Kind, event.Text)
		if event.Kind == agent.Answered || event.Kind == agent.Stopped {
			break
		}
		seen = append(seen, event.Text)
		if event.Kind == agent.Waited && event.Operation == "" {
			require.NoError(t, exec.Approve(t.Context(), contract.Caller{ID: "manager", Scopes: []string{"approve:*"}}, event.Approval))
		}
	}
	require.Subset(t, seen, []string{"pay_invoice: waits for approval", "pay_invoice: its outcome is unknown", "pay_invoice: done"})
	require.Equal(t, 1, b.payments)
}
