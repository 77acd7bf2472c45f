package contracttest

import (
	"encoding/json"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/fakemodel"
)

// Prompt is one request to a [Script], in a form that belongs to no vendor.
type Prompt struct {
	Instructions string
	// Tools are the names of the tools that the model was shown.
	Tools []string
	// Messages are the whole conversation. The two sides take turns.
	Messages []Message
}

// Last returns the message that the model is to answer.
func (p Prompt) Last() Message { return p.Messages[len(p.Messages)-1] }

// Message is all that one side said before the other spoke.
type Message struct {
	// FromModel is false for the side of the user, the agent and the tools.
	FromModel bool
	// Text has a blank line between each two texts.
	Text string
	// Calls are the model's, and Results answer the calls of the message before.
	Calls   []contract.Call
	Results []ToolResult
}

// ToolResult is a call's result as the model sees it.
type ToolResult struct {
	CallID, Name string
	// Text is that of [contract.Result.Text].
	Text string
	// Code is the code of a failure, and is empty for a success.
	Code string
}

func promptOf(r fakemodel.Request) Prompt {
	p := Prompt{Instructions: r.Instructions, Tools: r.Tools}
	for _, m := range r.Messages {
		message := Message{FromModel: m.FromModel, Text: m.Text}
		for _, c := range m.Calls {
			message.Calls = append(message.Calls, contract.Call{ID: c.ID, Name: c.Name, Arguments: json.RawMessage(c.Arguments)})
		}
		for _, result := range m.Results {
			message.Results = append(message.Results, ToolResult(result))
		}
		p.Messages = append(p.Messages, message)
	}
	return p
}
