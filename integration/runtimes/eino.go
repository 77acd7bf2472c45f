package runtimes

import (
	"context"
	"encoding/json"

	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/schema"
	"github.com/eino-contrib/jsonschema"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/contract"
)

// Eino returns the tools for an eino agent or ToolsNode. There an error ends the
// run, so failures are returned as text, those of unknown tools included.
func Eino(exec *toolcontract.Executor, caller contract.Caller, tools []provider.Tool) compose.ToolsNodeConfig {
	run := func(ctx context.Context, name, arguments string) (string, error) {
		call := contract.Call{ID: compose.GetToolCallID(ctx), Name: name, Arguments: []byte(arguments)}
		return exec.Execute(ctx, caller, call).Text(), nil
	}
	config := compose.ToolsNodeConfig{UnknownToolsHandler: run, ExecuteSequentially: true}
	for _, t := range tools {
		config.Tools = append(config.Tools, einoTool{t, run})
	}
	return config
}

type einoTool struct {
	provider.Tool
	run func(ctx context.Context, name, arguments string) (string, error)
}

func (t einoTool) Info(context.Context) (*schema.ToolInfo, error) {
	var parameters jsonschema.Schema
	err := json.Unmarshal(t.Schema, &parameters)
	return &schema.ToolInfo{Name: t.Name, Desc: t.Description, ParamsOneOf: schema.NewParamsOneOfByJSONSchema(&parameters)}, err
}

func (t einoTool) InvokableRun(ctx context.Context, arguments string, _ ...tool.Option) (string, error) {
	return t.run(ctx, t.Name, arguments)
}
