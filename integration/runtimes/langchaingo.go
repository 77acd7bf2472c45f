package runtimes

import (
	"context"
	"slices"

	"github.com/tmc/langchaingo/llms"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/contract"
)

// LangChainTools returns the option that offers the tools to an llms.Model. The
// agents of langchaingo cannot take them: their tools have one string and no schema.
func LangChainTools(tools []provider.Tool) llms.CallOption {
	var list []llms.Tool
	for _, t := range tools {
		list = append(list, llms.Tool{Type: "function", Function: &llms.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.Schema, Strict: t.Strict}})
	}
	return llms.WithTools(list)
}

// completeReasons are the stop reasons of a whole answer. Langchaingo passes on each API's own.
var completeReasons = []string{"tool_calls", "stop", "tool_use", "end_turn", "FinishReasonStop"}

// LangChainTurn runs an answer's calls, and returns the messages to append: the model's
// own, and one for each result. Name the turn by the ID of the user's message and a count.
func LangChainTurn(ctx context.Context, conversation *toolcontract.Conversation, turn string, answer *llms.ContentChoice) []llms.MessageContent {
	own := llms.MessageContent{Role: llms.ChatMessageTypeAI}
	if answer.Content != "" {
		own.Parts = append(own.Parts, llms.TextPart(answer.Content))
	}
	isCutOff := !slices.Contains(completeReasons, answer.StopReason)
	var calls []contract.Call
	for _, c := range answer.ToolCalls {
		own.Parts = append(own.Parts, c)
		calls = append(calls, contract.Call{ID: c.ID, Name: c.FunctionCall.Name, Arguments: []byte(c.FunctionCall.Arguments), Incomplete: isCutOff})
	}

	messages := []llms.MessageContent{own}
	if len(calls) == 0 {
		return messages
	}
	for _, result := range conversation.Execute(ctx, turn, calls) {
		messages = append(messages, llms.MessageContent{Role: llms.ChatMessageTypeTool, Parts: []llms.ContentPart{
			llms.ToolCallResponse{ToolCallID: result.CallID, Name: result.Name, Content: result.Text()},
		}})
	}
	return messages
}
