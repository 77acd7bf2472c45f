package eino

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/schema"
	"github.com/eino-contrib/jsonschema"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
)

// standIn takes the place of one of the Executor's tools in eino's tools node.
type standIn struct {
	name string
	run  *run
}

// Info has only the name. What the model is shown comes from [toolInfos].
func (t standIn) Info(context.Context) (*schema.ToolInfo, error) {
	return &schema.ToolInfo{Name: t.name}, nil
}

// InvokableRun implements eino's InvokableTool.
func (t standIn) InvokableRun(ctx context.Context, arguments string, _ ...tool.Option) (string, error) {
	return t.run.call(ctx, t.name, arguments)
}

// tools returns a stand-in for each of the role's tools.
func (r *run) tools() (tools []tool.BaseTool) {
	for _, definition := range r.conversation.Tools() {
		tools = append(tools, standIn{definition.Name, r})
	}
	if len(tools) == 0 {
		// Without tools eino builds another graph, which could not resume a checkpoint.
		return []tool.BaseTool{standIn{"none", r}}
	}
	return tools
}

// toolInfos returns the tools for eino's model. The list is never nil, which eino would take for its own.
func toolInfos(tools []provider.Tool) ([]*schema.ToolInfo, error) {
	infos := make([]*schema.ToolInfo, len(tools))
	for i, t := range tools {
		var parameters jsonschema.Schema
		if err := json.Unmarshal(t.Schema, &parameters); err != nil {
			return nil, fmt.Errorf("the schema of %s: %w", t.Name, err)
		}
		infos[i] = &schema.ToolInfo{Name: t.Name, Desc: t.Description, ParamsOneOf: schema.NewParamsOneOfByJSONSchema(&parameters)}
	}
	return infos, nil
}

// toolChoice returns as much of the Conversation's choice as eino's models can be told. The Executor enforces all of it.
func (r *run) toolChoice() (_ model.Option, isNeeded bool) {
	c := r.conversation.Choice()
	switch {
	case len(r.request.Tools) == 0 || r.request.Instruction != "" || c.Mode() == choice.ModeAuto:
		return model.Option{}, false
	case c.Mode() == choice.ModeNone:
		return model.WithToolChoice(schema.ToolChoiceForbidden), true
	case len(c.Names()) == 1:
		return model.WithToolChoice(schema.ToolChoiceForced, c.Names()...), true
	}
	return model.WithToolChoice(schema.ToolChoiceForced), true
}
