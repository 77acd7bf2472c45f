package agent_test

import (
	"context"
	"fmt"
	"log"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func ExampleAgent_Serve() {
	refund := contract.MustNew(contract.Spec[struct{}, string]{
		Name: "refund", Description: "Refunds the order.", Recovery: "Charge it again.",
		Effect: sideeffect.Irreversible, Scopes: []string{"refunds"},
		Handler: func(context.Context, struct{}) (string, error) { return "refunded", nil },
	})
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{refund}, Store: toolcontract.NewMemoryStore()})
	if err != nil {
		log.Fatal(err)
	}
	responses := make(chan string, 2) // They stand in for a model.
	responses <- `{"stop_reason":"tool_use","content":[{"type":"tool_use","id":"1","name":"refund","input":{}}]}`
	responses <- `{"stop_reason":"end_turn","content":[{"type":"text","text":"It is refunded."}]}`
	send := func(context.Context, agent.Request) ([]byte, error) { return []byte(<-responses), nil }
	bot, err := agent.New(agent.Config{Executor: exec, Model: agent.Model{Format: provider.Anthropic{}, Send: send}})
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() { _ = bot.Serve(ctx) }()

	caller := contract.Caller{ID: "bot", Subject: "ada", Scopes: []string{"refunds"}}
	supervisor := contract.Caller{ID: "sam", Scopes: []string{"approve:refund"}}
	if err := bot.Send(ctx, caller, "ticket-7", agent.Message{ID: "1", Text: "Refund my order."}); err != nil {
		log.Fatal(err)
	}
	for event, err := range bot.Watch(ctx, caller, "ticket-7", 0) {
		if event.Kind == agent.Waited {
			err = exec.Approve(ctx, supervisor, event.Approval)
		}
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(event.Kind, "|", event.Text)
		if event.Kind == agent.Answered {
			stop()
		}
	}
	stop()
	// Output:
	// said | Refund my order.
	// called | refund
	// waited | refund: waits for approval
	// settled | refund: done
	// answered | It is refunded.
}
