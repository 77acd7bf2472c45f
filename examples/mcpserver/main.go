// Mcpserver serves the payment tools to an MCP client, with the console in which
// a second person approves payments. The bank and the records are in memory.
//
// Install it with "go install ./examples/mcpserver", and give your client:
//
//	{
//	  "mcpServers": {
//	    "payments": {
//	      "command": "mcpserver",
//	      "env": {"APPROVER_PASSWORD": "choose-a-password"}
//	    }
//	  }
//	}
//
// Ask the model to pay someone. When it says that it needs approval, open
// http://127.0.0.1:8377, sign in as "approver", and approve. Then tell the model
// to try again.
//
// With -http it serves streamable HTTP at that address instead of stdio, to
// clients that send the bearer token in AGENT_TOKEN.
package main

import (
	"context"
	"crypto/subtle"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/examples/payments/bank"
)

func main() {
	approvals := flag.String("approvals", "127.0.0.1:8377", "the `address` of the approver's page")
	address := flag.String("http", "", "serve MCP over HTTP at this `address`, instead of stdio")
	flag.Parse()
	if err := run(*approvals, *address); err != nil {
		log.Fatal(err)
	}
}

// run logs to stderr alone, because stdout is the protocol's.
func run(approvals, address string) error {
	password, token := os.Getenv("APPROVER_PASSWORD"), os.Getenv("AGENT_TOKEN")
	switch {
	case password == "":
		return errors.New("set APPROVER_PASSWORD to the password for the approver's page")
	case address != "" && (token == "" || token == password):
		return errors.New("with -http, set AGENT_TOKEN to the clients' bearer token, which must not be the approver's password")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	b, err := bank.Start()
	if err != nil {
		return err
	}
	defer b.Close()
	// The bank forgets everything when it stops, so its records may too. A real one needs sqlstore.
	exec, err := toolcontract.New(toolcontract.Config{Tools: b.Tools(), Store: toolcontract.NewMemoryStore()})
	if err != nil {
		return err
	}
	pages, err := approverConsole(exec, password)
	if err != nil {
		return err
	}
	page, err := listen("approvals", approvals, pages)
	if err != nil {
		return err
	}

	server := mcp.NewServer(&mcp.Implementation{Name: "payments", Version: "1.0.0"}, &mcp.ServerOptions{
		Instructions: "To pay, create a draft and submit it. A second person must approve each payment at " + page +
			". Tell the user so, and submit again when they say that it is approved.",
	})
	// There is one clerk: whoever started the process, or holds the token.
	clerk := contract.Caller{ID: "clerk", Scopes: []string{"payments:read", "payments:draft", "payments:submit"}}
	err = mcpbridge.Mount(server, exec, mcpbridge.Options{
		Caller: func(context.Context, mcp.Request) (contract.Caller, error) { return clerk, nil },
	})
	if err != nil {
		return err
	}

	if address == "" {
		err = server.Run(ctx, &mcp.StdioTransport{})
	} else if _, err = listen("http", address, requireToken(token, mcpbridge.HTTPHandler(server, nil))); err == nil {
		<-ctx.Done()
	}
	if ctx.Err() != nil {
		err = nil
	}
	grace, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	return errors.Join(err, exec.Shutdown(grace))
}

// listen serves until the process ends, and returns the URL.
func listen(flagName, address string, h http.Handler) (string, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", fmt.Errorf("%w: choose another address with -%s", err, flagName)
	}
	server := &http.Server{Handler: h, ReadHeaderTimeout: 10 * time.Second}
	go func() { log.Print(server.Serve(listener)) }()
	url := "http://" + listener.Addr().String()
	log.Printf("serving %s at %s", flagName, url)
	return url, nil
}

func requireToken(token string, h http.Handler) http.Handler {
	return auth.RequireBearerToken(func(_ context.Context, given string, _ *http.Request) (*auth.TokenInfo, error) {
		if !equal(given, token) {
			return nil, auth.ErrInvalidToken
		}
		return &auth.TokenInfo{UserID: "clerk", Expiration: time.Now().Add(time.Hour)}, nil
	}, nil)(h)
}

func equal(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}
