package runtimes

import (
	"context"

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

// LangChainTurn runs an answer's calls, and returns the messages to append: the
// model's own, and one for each result.
func LangChainTurn(ctx context.Context, exec *toolcontract.Executor, caller contract.Caller, answer *llms.ContentChoice) []llms.MessageContent {
	messages := []llms.MessageContent{{Role: llms.ChatMessageTypeAI}}
	if answer.Content != "" {
		messages[0].Parts = append(messages[0].Parts, llms.TextPart(answer.Content))
	}
	cutOff := answer.StopReason == "length" || answer.StopReason == "max_tokens"
	for _, c := range answer.ToolCalls {
		result := exec.Execute(ctx, caller, contract.Call{ID: c.ID, Name: c.FunctionCall.Name, Arguments: []byte(c.FunctionCall.Arguments), Incomplete: cutOff})
		messages[0].Parts = append(messages[0].Parts, c)
		messages = append(messages, llms.MessageContent{Role: llms.ChatMessageTypeTool, Parts: []llms.ContentPart{
			llms.ToolCallResponse{ToolCallID: c.ID, Name: result.Name, Content: result.Text()},
		}})
	}
	return messages
}
