package eino

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/cloudwego/eino/schema"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/json/scan"
)

// completeReasons are the finish reasons of a whole response, in lower case. Eino passes on each API's own.
var completeReasons = []string{"tool_calls", "tool_use", "function_call", "stop", "end_turn", "completed"}

// callsOf returns the calls of a model's response.
func callsOf(response *schema.Message) (calls []contract.Call) {
	meta := response.ResponseMeta
	isComplete := meta != nil && slices.Contains(completeReasons, strings.ToLower(meta.FinishReason))
	seen := map[string]bool{}
	for _, c := range response.ToolCalls {
		call := contract.Call{ID: c.ID, Name: c.Function.Name, Arguments: []byte(c.Function.Arguments), Incomplete: !isComplete}
		fingerprint := scan.Fingerprint(call.Arguments, call.ID, call.Name)
		call.Duplicate = call.ID != "" && seen[fingerprint]
		seen[fingerprint] = true
		calls = append(calls, call)
	}
	return calls
}

func toolMessages(results []contract.Result) (messages []*schema.Message) {
	for _, r := range results {
		messages = append(messages, schema.ToolMessage(r.Text(), r.CallID, schema.WithToolName(r.Name)))
	}
	return messages
}

// withValidArguments replaces arguments that are not JSON. An API that is sent them back may refuse every later request.
func withValidArguments(message *schema.Message) *schema.Message {
	valid := *message
	valid.ToolCalls = slices.Clone(message.ToolCalls)
	for i, call := range valid.ToolCalls {
		if !json.Valid([]byte(call.Function.Arguments)) {
			valid.ToolCalls[i].Function.Arguments = "{}"
		}
	}
	return &valid
}

// last returns the last message, or an empty one.
func last(messages []*schema.Message) *schema.Message {
	if len(messages) == 0 {
		return &schema.Message{}
	}
	return messages[len(messages)-1]
}
