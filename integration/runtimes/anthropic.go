package runtimes

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/contract"
)

// AnthropicRunner returns the SDK's tool runner over the tools, for the user's message with that ID.
func AnthropicRunner(client anthropic.Client, params anthropic.BetaToolRunnerParams, conversation *toolcontract.Conversation, messageID string, tools []provider.Tool) *anthropic.BetaToolRunner {
	turns := &anthropicTurns{conversation: conversation, messageID: messageID, tools: tools}
	var list []anthropic.BetaTool
	for _, tool := range tools {
		list = append(list, anthropicTool{tool, turns})
	}
	turns.runner = client.Beta.Messages.NewToolRunner(list, params)
	return turns.runner
}

// anthropicTurns executes each response as one turn. The runner itself would start all of its calls at once.
type anthropicTurns struct {
	runner       *anthropic.BetaToolRunner
	conversation *toolcontract.Conversation
	messageID    string
	tools        []provider.Tool

	mu sync.Mutex
	// executed names the latest turn, and results are those of it that the runner has not taken.
	executed string
	results  map[roundedCall][]contract.Result
}

// roundedCall is all that the runner tells a tool of a call. Its numbers went through float64.
type roundedCall struct{ name, input string }

// result returns one call's result. The first call to arrive executes the whole turn.
func (t *anthropicTurns) result(ctx context.Context, call roundedCall) (contract.Result, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if turn := fmt.Sprint(t.messageID, "/", t.runner.IterationCount()); turn != t.executed {
		t.executed, t.results = turn, t.execute(ctx, turn)
	}
	results := t.results[call]
	if len(results) == 0 {
		return contract.Result{}, errors.New("two calls of this turn cannot be told apart, so none ran: send them one at a time")
	}
	t.results[call] = results[1:]
	return results[0], nil
}

// execute runs the latest response's calls as the model wrote them. It runs none if two different ones round alike.
func (t *anthropicTurns) execute(ctx context.Context, turn string) map[roundedCall][]contract.Result {
	var calls []contract.Call
	var rounded []roundedCall
	for _, block := range t.runner.LastMessage().Content {
		isOffered := slices.ContainsFunc(t.tools, func(tool provider.Tool) bool { return tool.Name == block.Name })
		if block.Type != "tool_use" || !isOffered {
			continue // The runner tells the model that there is no such tool.
		}
		input, _ := json.Marshal(block.AsToolUse().Input) // It was decoded from JSON.
		call := roundedCall{block.Name, string(input)}
		if i := slices.Index(rounded, call); i >= 0 && !bytes.Equal(calls[i].Arguments, block.Input) {
			return nil
		}
		calls = append(calls, contract.Call{ID: block.ID, Name: block.Name, Arguments: block.Input})
		rounded = append(rounded, call)
	}
	results := map[roundedCall][]contract.Result{}
	for i, result := range t.conversation.Execute(ctx, turn, calls) {
		results[rounded[i]] = append(results[rounded[i]], result)
	}
	return results
}

type anthropicTool struct {
	tool  provider.Tool
	turns *anthropicTurns
}

func (t anthropicTool) Name() string        { return t.tool.Name }
func (t anthropicTool) Description() string { return t.tool.Description }

func (t anthropicTool) InputSchema() anthropic.BetaToolInputSchemaParam {
	return param.Override[anthropic.BetaToolInputSchemaParam](t.tool.Schema)
}

func (t anthropicTool) Execute(ctx context.Context, input json.RawMessage) ([]anthropic.BetaToolResultBlockParamContentUnion, error) {
	result, err := t.turns.result(ctx, roundedCall{t.tool.Name, string(input)})
	if err != nil {
		return nil, err
	}
	if result.Err != nil { // The runner sends an error's text with is_error, so it must not be result.Err.
		return nil, errors.New(result.Text())
	}
	return []anthropic.BetaToolResultBlockParamContentUnion{{OfText: &anthropic.BetaTextBlockParam{Text: result.Text()}}}, nil
}
