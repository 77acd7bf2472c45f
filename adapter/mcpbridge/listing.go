package mcpbridge

import (
	"context"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// describe returns the tool as clients see it.
func describe(d contract.Definition) (tool *mcp.Tool, s shape, err error) {
	readOnly := d.Effect == sideeffect.ReadOnly
	tool = &mcp.Tool{
		Name:        d.Name,
		Title:       d.Title,
		Description: d.Description,
		InputSchema: inputSchema(d.InputSchema),
		Annotations: &mcp.ToolAnnotations{
			Title:        d.Title,
			ReadOnlyHint: readOnly,
			// The hint speaks of equal arguments. Spec.Idempotent speaks of equal
			// keys, which an ordinary client does not send.
			IdempotentHint: readOnly || d.HasIdentity,
		},
	}
	// False would promise that a write only adds. A Reversible one may also delete or overwrite.
	if d.Effect != sideeffect.Reversible {
		tool.Annotations.DestructiveHint = new(d.Effect == sideeffect.Irreversible)
	}
	output, s := outputSchema(d.OutputSchema)
	if output != nil {
		tool.OutputSchema = output
	}
	// AddTool is the judge of MCP's own keywords, and objects by panicking.
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("%v", v)
		}
	}()
	mcp.NewServer(&mcp.Implementation{}, nil).AddTool(tool, nil)
	return tool, s, nil
}

// filterListing is middleware that takes searchable tools and those of other roles out of tools/list.
func (b *bridge) filterListing(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		list, ok := req.(*mcp.ListToolsRequest)
		if !ok {
			return next(ctx, method, req)
		}
		caller, refusal := b.identify(ctx, req)
		if refusal != nil {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: refusal.Message}
		}
		hidden := func(t *mcp.Tool) bool {
			s := b.tools[t.Name]
			return s != nil && !slices.Contains(s.listers, caller.Role)
		}
		tools := []*mcp.Tool{}
		for {
			result, err := next(ctx, method, list)
			page, ok := result.(*mcp.ListToolsResult)
			if err != nil || !ok {
				return result, err
			}
			tools = append(tools, page.Tools...)
			// A cursor holds the name of its page's last tool, so a page must not end on a hidden one.
			if page.NextCursor == "" || len(page.Tools) == 0 || !hidden(tools[len(tools)-1]) {
				filtered := *page
				filtered.Tools, filtered.CacheScope = slices.DeleteFunc(tools, hidden), "private"
				return &filtered, nil
			}
			params := &mcp.ListToolsParams{Cursor: page.NextCursor}
			if list.Params != nil {
				params.Meta = list.Params.Meta
			}
			list = &mcp.ListToolsRequest{Session: list.Session, Extra: list.Extra, Params: params}
		}
	}
}
