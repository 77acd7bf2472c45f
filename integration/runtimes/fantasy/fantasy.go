// Package fantasy is a recipe, to be copied, that hands an Executor's tools to
// charm.land/fantasy. It is a module of its own, outside the workspace, because
// fantasy needs a newer Go than toolcontract does: test it with GOWORK=off.
package fantasy

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"charm.land/fantasy"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/contract"
)

// Options returns the options that give an agent the tools, for one run on the user's message with that ID.
// Fantasy takes only the properties and required names of a schema's root, so use no recursive one.
func Options(conversation *toolcontract.Conversation, messageID string, tools []provider.Tool) []fantasy.AgentOption {
	// Fantasy hands over one call at a time, so each is a turn of its own.
	var count atomic.Int64
	execute := func(ctx context.Context, call contract.Call) contract.Result {
		turn := fmt.Sprint(messageID, "/", count.Add(1))
		return conversation.Execute(ctx, turn, []contract.Call{call})[0]
	}
	var list []fantasy.AgentTool
	for _, t := range tools {
		list = append(list, &tool{Tool: t, execute: execute})
	}
	// By default fantasy completes JSON that was cut off, and runs the call:
	// {"cents":12 would pay 12 where 1250 was meant.
	noRepair := func(_ context.Context, o fantasy.ToolCallRepairOptions) (*fantasy.ToolCallContent, error) {
		return nil, o.ValidationError
	}
	return []fantasy.AgentOption{fantasy.WithTools(list...), fantasy.WithRepairToolCall(noRepair)}
}

type tool struct {
	provider.Tool
	execute func(context.Context, contract.Call) contract.Result
	options fantasy.ProviderOptions
}

func (t *tool) ProviderOptions() fantasy.ProviderOptions     { return t.options }
func (t *tool) SetProviderOptions(o fantasy.ProviderOptions) { t.options = o }

func (t *tool) Info() fantasy.ToolInfo {
	root := struct {
		Properties map[string]any
		Required   []string
	}{Required: []string{}}
	_ = json.Unmarshal(t.Schema, &root) // A provider.Tool's schema has this shape.
	return fantasy.ToolInfo{Name: t.Name, Description: t.Description, Parameters: root.Properties, Required: root.Required}
}

// Run returns no error, because that would end the run.
func (t *tool) Run(ctx context.Context, call fantasy.ToolCall) (fantasy.ToolResponse, error) {
	result := t.execute(ctx, contract.Call{ID: call.ID, Name: call.Name, Arguments: []byte(call.Input)})
	return fantasy.ToolResponse{Type: "text", Content: result.Text(), IsError: result.Err != nil}, nil
}
