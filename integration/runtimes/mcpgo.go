package runtimes

import (
	"context"
	"crypto/rand"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/contract"
)

// MCPGo adds the tools to an mcp-go server that has one client, as over stdio.
// There an error is a protocol error, so failures are returned with isError.
func MCPGo(s *server.MCPServer, conversation *toolcontract.Conversation, tools []provider.Tool) {
	handle := func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		arguments, err := json.Marshal(request.GetRawArguments()) // Unlike GetArguments, these keep their numbers.
		if err != nil {
			return nil, err
		}
		// Each request is a new turn, since nothing in it says that it is a retry.
		result := conversation.Execute(ctx, rand.Text(), []contract.Call{{Name: request.Params.Name, Arguments: arguments}})[0]
		answer := mcp.NewToolResultText(result.Text())
		answer.IsError = result.Err != nil
		return answer, nil
	}
	for _, t := range tools {
		s.AddTool(mcp.NewToolWithRawSchema(t.Name, t.Description, t.Schema), handle)
	}
}
