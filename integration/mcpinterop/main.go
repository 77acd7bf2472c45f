// Mcpinterop is a server built on mcpbridge, for the official conformance suite
// and the official clients in client.mjs and client.py. The script .ci/mcp runs them.
//
// It serves stdio. With -http it serves on a free loopback port, and prints its URL.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/contract"
)

func main() {
	overHTTP := flag.Bool("http", false, "serve streamable HTTP instead of stdio")
	flag.Parse()
	if err := run(*overHTTP); err != nil {
		log.Fatal(err)
	}
}

func run(overHTTP bool) error {
	exec, err := toolcontract.New(toolcontract.Config{
		Tools:  append(conformanceTools(), clientTools()...),
		Store:  toolcontract.NewMemoryStore(),
		Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "mcpinterop", Version: "1.0.0"}, nil)
	err = mcpbridge.Mount(server, exec, mcpbridge.Options{Caller: func(context.Context, mcp.Request) (contract.Caller, error) {
		return contract.Caller{ID: "tester", Scopes: []string{"pay"}}, nil
	}})
	if err != nil {
		return err
	}
	if !overHTTP {
		return server.Run(context.Background(), &mcp.StdioTransport{})
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf("http://%s/mcp\n", listener.Addr())
	return http.Serve(listener, mcpbridge.HTTPHandler(server, nil))
}
