package eino_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/schema"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/eino"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// A refund waits for its approval. It is paid once, though its message is delivered twice.
func Example() {
	refund := contract.MustNew(contract.Spec[struct{}, string]{
		Name: "refund", Description: "Refunds the order.", Recovery: "Charge it again.",
		Effect: sideeffect.Irreversible, Scopes: []string{"refunds"},
		Handler: func(context.Context, struct{}) (string, error) {
			fmt.Println("paying")
			return "refunded", nil
		},
	})
	// With a store from package sqlstore, each of the steps below may run in another process.
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{refund}, Store: toolcontract.NewMemoryStore()})
	if err != nil {
		log.Fatal(err)
	}
	// This stands in for one of eino's chat models.
	chatModel := scripted(func(messages []*schema.Message) *schema.Message {
		if messages[len(messages)-1].Role == schema.User {
			return calls("refund", "{}")
		}
		return schema.AssistantMessage("It is refunded.", nil)
	})
	bot, err := eino.New(eino.Config{Executor: exec, Agent: adk.ChatModelAgentConfig{Model: chatModel, Instruction: "Help the customer."}})
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	caller := contract.Caller{ID: "bot", Subject: "ada", Scopes: []string{"refunds"}}
	message := eino.Message{ID: "1", Text: "Refund my order."}
	status, err := bot.Ask(ctx, caller, "ticket-7", message)
	fmt.Println("waiting:", status.Waiting, err)

	supervisor := contract.Caller{ID: "sam", Scopes: []string{"approve:refund"}}
	if err := exec.Approve(ctx, supervisor, status.Approvals[0]); err != nil {
		log.Fatal(err)
	}
	status, err = bot.Resume(ctx, caller, "ticket-7")
	fmt.Println(status.Answer, err)

	status, err = bot.Ask(ctx, caller, "ticket-7", message)
	fmt.Println(status.Answer, err)
	// Output:
	// waiting: true <nil>
	// paying
	// It is refunded. <nil>
	// It is refunded. <nil>
}
