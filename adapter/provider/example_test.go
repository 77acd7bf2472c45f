package provider_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type BalanceInput struct {
	Account int64 `json:"account" minimum:"1"`
}

func startConversation() *toolcontract.Conversation {
	balance := contract.MustNew(contract.Spec[BalanceInput, string]{
		Name:        "get_balance",
		Description: "Reads a balance.",
		Effect:      sideeffect.ReadOnly,
		Handler:     func(context.Context, BalanceInput) (string, error) { return "12.50 EUR", nil },
	})
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{balance}, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}
	conversation, err := exec.Conversation("chat-1", contract.Caller{ID: "ann"})
	if err != nil {
		log.Fatal(err)
	}
	return conversation
}

func Example() {
	ctx, conversation := context.Background(), startConversation()

	format := provider.Anthropic{Model: "claude-opus-5"}
	request, err := format.Request(conversation.Tools(), conversation.Choice())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n%s\n", request.Fields["tools"], request.Fields["tool_choice"])

	// The fields went into a request, and this came back.
	response := []byte(`{"id":"msg_1","stop_reason":"tool_use","content":[
		{"type":"tool_use","id":"toolu_1","name":"get_balance","input":{"account":7}}]}`)

	calls, err := format.Calls(response)
	if err != nil {
		log.Fatal(err)
	}
	messages, err := format.Results(conversation.Execute(ctx, "msg_1", calls))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", messages[0])
	// Output:
	// [{"name":"get_balance","description":"Reads a balance.","input_schema":{"type":"object","properties":{"account":{"type":"integer","minimum":1}},"required":["account"],"additionalProperties":false}}]
	// {"type":"auto"}
	// {"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_1","content":[{"type":"text","text":"\"12.50 EUR\""}]}]}
}

func Example_strict() {
	request, err := provider.Anthropic{Strict: true}.Request(startConversation().Tools(), choice.Auto())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n%v\n", request.Tools[0].Schema, request.Losses)
	// Output:
	// {"type":"object","properties":{"account":{"type":"integer","description":"Also, as JSON Schema: {\"minimum\":1}"}},"required":["account"],"additionalProperties":false}
	// [get_balance /properties/account/minimum: minimum moved into the description]
}

func Example_fallback() {
	tools := startConversation().Tools()
	format := provider.Anthropic{Model: "claude-opus-5-5"}
	_, err := format.Request(tools, choice.Tool("get_balance"))
	fmt.Println(err)

	format.Fallback = true
	request, err := format.Request(tools, choice.Tool("get_balance"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %s\n", request.Fields["tool_choice"], request.Instruction)
	// Output:
	// provider: Anthropic: unsupported choice "tool get_balance": the model claude-opus-5-5 refuses every forced choice; set Fallback to send auto with an instruction for the prompt
	// {"type":"auto"} Call the tool get_balance now, and no other.
}

func ExampleRequest_CacheCost() {
	tools := startConversation().Tools()
	for _, format := range []provider.Format{provider.Anthropic{}, provider.OpenAIResponses{}} {
		previous, err := format.Request(tools, choice.Auto())
		if err != nil {
			log.Fatal(err)
		}
		next, err := format.Request(tools, choice.None())
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(next.CacheCost(previous))
	}
	// Output:
	// messages_lost
	// kept
}
