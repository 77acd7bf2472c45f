package mcpbridge_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func connectInProcess(ctx context.Context, server *mcp.Server) *mcp.ClientSession {
	near, far := mcp.NewInMemoryTransports()
	must(server.Connect(ctx, far, nil))
	return must(mcp.NewClient(&mcp.Implementation{Name: "client", Version: "1"}, nil).Connect(ctx, near, nil))
}

func greeter() *toolcontract.Executor {
	type Greeting struct {
		Text string `json:"text"`
	}
	return must(toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{contract.MustNew(contract.Spec[struct{}, Greeting]{
		Name:        "greet",
		Description: "Greets the user.",
		Effect:      sideeffect.ReadOnly,
		Handler: func(ctx context.Context, _ struct{}) (Greeting, error) {
			return Greeting{"Hello, " + contract.CallerFrom(ctx).ID}, nil
		},
	})}}))
}

func ExampleMount() {
	ctx, exec := context.Background(), greeter()

	server := mcp.NewServer(&mcp.Implementation{Name: "greeter", Version: "1.0.0"}, nil)
	err := mcpbridge.Mount(server, exec, mcpbridge.Options{
		Caller: func(context.Context, mcp.Request) (contract.Caller, error) {
			return contract.Caller{ID: "local-user"}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	// A program would now call server.Run(ctx, &mcp.StdioTransport{}).
	result := must(connectInProcess(ctx, server).CallTool(ctx, &mcp.CallToolParams{Name: "greet"}))
	fmt.Println(result.Content[0].(*mcp.TextContent).Text)
	// Output: {"text":"Hello, local-user"}
}

func ExampleHTTPHandler() {
	ctx, exec := context.Background(), greeter()
	verify := func(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		if token != "anns-token" { // Ask your identity provider.
			return nil, auth.ErrInvalidToken
		}
		return &auth.TokenInfo{UserID: "ann", Expiration: time.Now().Add(time.Hour)}, nil
	}

	server := mcp.NewServer(&mcp.Implementation{Name: "greeter", Version: "1.0.0"}, nil)
	err := mcpbridge.Mount(server, exec, mcpbridge.Options{
		Caller: func(_ context.Context, req mcp.Request) (contract.Caller, error) {
			token := req.GetExtra().TokenInfo
			return contract.Caller{ID: token.UserID, Scopes: token.Scopes}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	handler := auth.RequireBearerToken(verify, nil)(mcpbridge.HTTPHandler(server, nil))

	web := httptest.NewServer(handler)
	defer web.Close()
	transport := &mcp.StreamableClientTransport{Endpoint: web.URL, HTTPClient: &http.Client{Transport: bearer("anns-token")}}
	session := must(mcp.NewClient(&mcp.Implementation{Name: "client", Version: "1"}, nil).Connect(ctx, transport, nil))
	fmt.Println(must(session.CallTool(ctx, &mcp.CallToolParams{Name: "greet"})).StructuredContent)
	// Output: map[text:Hello, ann]
}

func ExampleImport() {
	ctx := context.Background()
	remote := mcp.NewServer(&mcp.Implementation{Name: "crm", Version: "1.0.0"}, nil)
	for _, name := range []string{"contacts_count", "contacts_purge"} {
		mcp.AddTool(remote, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, map[string]int, error) {
			return nil, map[string]int{"contacts": 3}, nil
		})
	}
	session := connectInProcess(ctx, remote)

	tools, err := mcpbridge.Import(ctx, session, mcpbridge.ImportOptions{
		Prefix:  "crm",
		Effects: map[string]sideeffect.Class{"contacts_count": sideeffect.ReadOnly},
	})
	if skipped, ok := errors.AsType[*mcpbridge.SkippedError](err); ok {
		log.Print(skipped) // The other tools are sound.
	} else if err != nil {
		log.Fatal(err)
	}

	exec := must(toolcontract.New(toolcontract.Config{Tools: tools, Store: toolcontract.NewMemoryStore()}))
	for _, name := range []string{"crm_contacts_count", "crm_contacts_purge"} {
		fmt.Println(exec.Execute(ctx, contract.Caller{ID: "ann"}, contract.Call{Name: name, Arguments: json.RawMessage(`{}`)}).Text())
	}
	// Output:
	// {"contacts":3}
	// {"error":{"kind":"authorization","code":"missing_scope","message":"The caller lacks the scope call:crm_contacts_purge.","next":"stop"}}
}
