package manual_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func Example_connectingAModel() {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { // It stands in for the vendor.
		_, _ = fmt.Fprint(w, `{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":"Hello."}}]}`)
	}))
	defer api.Close()

	header := http.Header{"Authorization": {"Bearer your-key"}}
	model := agent.Model{
		Format: provider.OpenAIChat{},
		Send:   agent.Post(api.URL+"/v1/chat/completions", header, map[string]any{"model": "your-model"}),
	}
	exec, err := toolcontract.New(toolcontract.Config{})
	if err != nil {
		log.Panic(err)
	}
	bot, err := agent.New(agent.Config{Executor: exec, Model: model})
	if err != nil {
		log.Panic(err)
	}
	status, err := bot.Ask(context.Background(), contract.Caller{ID: "bot"}, "chat-1", agent.Message{ID: "1", Text: "Hi."})
	fmt.Println(status.Answer, err)
	// Output: Hello. <nil>
}

func Example_oneTurnByHand() {
	balance := contract.MustNew(contract.Spec[struct{}, int]{
		Name: "get_balance", Description: "Gives the balance in cents.", Effect: sideeffect.ReadOnly,
		Handler: func(context.Context, struct{}) (int, error) { return 1250, nil },
	})
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{balance}})
	if err != nil {
		log.Fatal(err)
	}
	conversation, err := exec.Conversation("chat-1", contract.Caller{ID: "bot"})
	if err != nil {
		log.Fatal(err)
	}

	format := provider.Anthropic{}
	request, err := format.Request(conversation.Tools(), conversation.Choice())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(request.Fields["tool_choice"]))

	// You send request.Fields to the model with your messages, and this comes back.
	response := `{"stop_reason":"tool_use","content":[{"type":"tool_use","id":"a","name":"get_balance","input":{}}]}`
	calls, err := format.Calls([]byte(response))
	if err != nil {
		log.Fatal(err)
	}
	messages, err := format.Results(conversation.Execute(context.Background(), "turn-1", calls))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(messages[0]))
	// Output:
	// {"type":"auto"}
	// {"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"1250"}]}]}
}
