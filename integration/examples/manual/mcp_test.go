package manual_test

import (
	"context"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func Example_servingOverMCP() {
	greet := contract.MustNew(contract.Spec[struct{}, string]{
		Name: "greet", Description: "Greets the user.", Effect: sideeffect.ReadOnly,
		Handler: func(ctx context.Context, _ struct{}) (string, error) {
			return "Hello, " + contract.CallerFrom(ctx).ID, nil
		},
	})
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{greet}})
	if err != nil {
		log.Fatal(err)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "greeter", Version: "1.0.0"}, nil)
	err = mcpbridge.Mount(server, exec, mcpbridge.Options{
		Caller: func(context.Context, mcp.Request) (contract.Caller, error) { return contract.Caller{ID: "ann"}, nil },
	})
	if err != nil {
		log.Fatal(err)
	}

	// A program would now call server.Run(ctx, &mcp.StdioTransport{}). Here the client is in the same process.
	ctx := context.Background()
	clientEnd, serverEnd := mcp.NewInMemoryTransports()
	go func() { _ = server.Run(ctx, serverEnd) }()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "client", Version: "1.0.0"}, nil).Connect(ctx, clientEnd, nil)
	if err != nil {
		log.Fatal(err)
	}
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "greet"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.StructuredContent)
	// Output: map[result:Hello, ann]
}

func Example_importingFromMCP() {
	ctx := context.Background()
	remote := mcp.NewServer(&mcp.Implementation{Name: "crm", Version: "1.0.0"}, nil) // It stands in for another's server.
	count := func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, map[string]int, error) {
		return nil, map[string]int{"contacts": 3}, nil
	}
	mcp.AddTool(remote, &mcp.Tool{Name: "count"}, count)
	mcp.AddTool(remote, &mcp.Tool{Name: "purge"}, count)
	clientEnd, serverEnd := mcp.NewInMemoryTransports()
	go func() { _ = remote.Run(ctx, serverEnd) }()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "client", Version: "1.0.0"}, nil).Connect(ctx, clientEnd, nil)
	if err != nil {
		log.Fatal(err)
	}

	tools, err := mcpbridge.Import(ctx, session, mcpbridge.ImportOptions{
		Prefix:  "crm",
		Effects: map[string]sideeffect.Class{"count": sideeffect.ReadOnly},
	})
	if err != nil {
		log.Fatal(err)
	}
	exec, err := toolcontract.New(toolcontract.Config{Tools: tools, Store: toolcontract.NewMemoryStore()})
	if err != nil {
		log.Fatal(err)
	}
	caller := contract.Caller{ID: "ann"}
	fmt.Println(exec.Execute(ctx, caller, contract.Call{Name: "crm_count"}).Text())
	fmt.Println(errors.CodeOf(exec.Execute(ctx, caller, contract.Call{Name: "crm_purge"}).Err))
	// Output:
	// {"contacts":3}
	// missing_scope
}
