package runtimes

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/contract"
)

// AnthropicRunner returns the SDK's tool runner over the tools.
func AnthropicRunner(client anthropic.Client, params anthropic.BetaToolRunnerParams, exec *toolcontract.Executor, caller contract.Caller, tools []provider.Tool) (runner *anthropic.BetaToolRunner) {
	var list []anthropic.BetaTool
	for _, tool := range tools {
		list = append(list, anthropicTool{tool, func(ctx context.Context, rounded json.RawMessage) (string, error) {
			arguments, err := exactInput(runner.LastMessage(), tool.Name, rounded)
			if err != nil {
				return "", err
			}
			result := exec.Execute(ctx, caller, contract.Call{Name: tool.Name, Arguments: arguments})
			if result.Err != nil { // The runner sends an error's text with is_error, so it must not be result.Err.
				return "", errors.New(result.Text())
			}
			return result.Text(), nil
		}})
	}
	return client.Beta.Messages.NewToolRunner(list, params)
}

// exactInput finds a call's input as the model wrote it. The runner hands a tool
// a copy whose numbers went through float64.
func exactInput(turn *anthropic.BetaMessage, name string, rounded []byte) (exact json.RawMessage, _ error) {
	for _, block := range turn.Content {
		if text, _ := json.Marshal(block.AsToolUse().Input); block.Type == "tool_use" && block.Name == name && bytes.Equal(text, rounded) {
			if exact != nil && !bytes.Equal(exact, block.Input) {
				return nil, errors.New("this call cannot be told from another of its turn, so it did not run: send them one at a time")
			}
			exact = block.Input
		}
	}
	return exact, nil
}

type anthropicTool struct {
	tool provider.Tool
	run  func(context.Context, json.RawMessage) (string, error)
}

func (t anthropicTool) Name() string        { return t.tool.Name }
func (t anthropicTool) Description() string { return t.tool.Description }

func (t anthropicTool) InputSchema() anthropic.BetaToolInputSchemaParam {
	return param.Override[anthropic.BetaToolInputSchemaParam](t.tool.Schema)
}

func (t anthropicTool) Execute(ctx context.Context, input json.RawMessage) ([]anthropic.BetaToolResultBlockParamContentUnion, error) {
	text, err := t.run(ctx, input)
	return []anthropic.BetaToolResultBlockParamContentUnion{{OfText: &anthropic.BetaTextBlockParam{Text: text}}}, err
}
