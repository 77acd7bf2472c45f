package mcpbridge

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
)

// unknownTool is the SDK's error for a tool that does not exist. Another role's tool gets the same.
func unknownTool(name string) *jsonrpc.Error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown tool %q", name)}
}

// auditUnknown has the Executor refuse a name too, so that its log and its observer see the call.
// The call is Incomplete, so it cannot run even if Replace has just added such a tool.
func (b *bridge) auditUnknown(ctx context.Context, caller contract.Caller, name string) {
	b.exec.Execute(ctx, caller, contract.Call{Name: name, Incomplete: true})
}

// catchUnknown is middleware for the calls that the SDK refuses before any bridge sees them.
// One under a tool's OriginalName goes to that tool. Any other is audited, by the latest bridge.
func catchUnknown(bridges []*bridge, next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		call, isCall := req.(*mcp.CallToolRequest)
		refusal, isRefused := errors.AsType[*jsonrpc.Error](err)
		if !isCall || !isRefused || call.Params == nil {
			return result, err
		}
		name := call.Params.Name
		if want := unknownTool(name); refusal.Code != want.Code || refusal.Message != want.Message {
			return result, err
		}

		var auditor *bridge
		var audited contract.Caller
		for _, b := range bridges {
			if b.tools[name] != nil {
				return result, err // It is another role's, and that bridge has audited the call.
			}
			caller, unidentified := b.identify(ctx, req)
			if unidentified != nil {
				continue
			}
			if current, ok := b.renamed[roleTool{caller.Role, name}]; ok {
				params := *call.Params
				params.Name = current
				return next(ctx, method, &mcp.CallToolRequest{Session: call.Session, Extra: call.Extra, Params: &params})
			}
			auditor, audited = b, caller
		}
		if auditor != nil {
			auditor.auditUnknown(withTrace(ctx, call.Params), audited, name)
		}
		return result, err
	}
}
