package mcpbridge

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract/errors"
)

// maxListed bounds both the tools and the pages of a listing.
const maxListed = 10_000

// listAll reads every page. The SDK's iterator would follow cursors for ever.
func (s *watchedSession) listAll(ctx context.Context) ([]*mcp.Tool, error) {
	var tools []*mcp.Tool
	for cursor, seen := "", map[string]bool{}; !seen[cursor]; {
		seen[cursor] = true
		page, err := s.freshPage(ctx, cursor)
		if err != nil {
			return nil, err
		}
		if tools = append(tools, page.Tools...); len(tools) > maxListed || len(seen) > maxListed {
			return nil, fmt.Errorf("the server has more than %d tools or pages", maxListed)
		}
		if cursor = page.NextCursor; cursor == "" {
			return tools, nil
		}
	}
	return nil, errors.New("the server's pages go round in a circle")
}

// freshPage asks the server, and not the SDK's cache, which keeps a page for as long as
// the server says. A pin must be checked against what the server defines now.
//
// The SDK cannot be told to skip its cache, but the cache holds the very page that it
// returns. So a page that may have come from there is made to expire, and is read again.
func (s *watchedSession) freshPage(ctx context.Context, cursor string) (*mcp.ListToolsResult, error) {
	s.listing.Lock()
	defer s.listing.Unlock()
	page, err := s.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
	if err != nil || page.TTLMs <= 0 {
		return page, err
	}
	page.TTLMs = 0
	return s.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
}

// withoutListingCache is middleware for a client of our own. It spares freshPage its second request.
func withoutListingCache(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		if page, ok := result.(*mcp.ListToolsResult); ok && page != nil {
			page.TTLMs = 0
		}
		return result, err
	}
}
