package runtimes

import (
	"context"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/contract"
)

// MCPGo adds the tools to an mcp-go server that has one caller, as over stdio.
// There an error is a protocol error, so failures are returned with isError.
func MCPGo(s *server.MCPServer, exec *toolcontract.Executor, caller contract.Caller, tools []provider.Tool) {
	handle := func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		arguments, err := json.Marshal(request.GetRawArguments()) // Unlike GetArguments, these keep their numbers.
		if err != nil {
			return nil, err
		}
		result := exec.Execute(ctx, caller, contract.Call{Name: request.Params.Name, Arguments: arguments})
		answer := mcp.NewToolResultText(result.Text())
		answer.IsError = result.Err != nil
		return answer, nil
	}
	for _, t := range tools {
		s.AddTool(mcp.NewToolWithRawSchema(t.Name, t.Description, t.Schema), handle)
	}
}
