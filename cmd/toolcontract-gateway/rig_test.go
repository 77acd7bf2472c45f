package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/errors"
)

// TestMain also serves as an upstream over stdio, whose one tool gives its environment.
func TestMain(m *testing.M) {
	if os.Getenv("AS_UPSTREAM") == "" {
		slog.SetDefault(slog.New(slog.DiscardHandler))
		os.Exit(m.Run())
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "child"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "env"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return said(strings.Join(os.Environ(), " ")), nil, nil
	})
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

func said(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

type refund struct {
	Order string `json:"order"`
	Cents int    `json:"cents"`
	Card  string `json:"card,omitempty"`
}

type forward struct {
	To string `json:"to"`
}

// desk is an MCP server over HTTP. Each tool answers with the headers that it got.
type desk struct {
	url string
	// effects has a line for each run of a tool. A refund of the order "slow" then waits for release.
	effects chan string
	release chan struct{}
}

func newDesk(t *testing.T) *desk {
	d := &desk{effects: make(chan string, 100), release: make(chan struct{})}
	headers := func(req *mcp.CallToolRequest) *mcp.CallToolResult {
		return said(req.Extra.Header.Get("Authorization") + " for " + req.Extra.Header.Get("X-User"))
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "desk"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "forward"}, func(_ context.Context, req *mcp.CallToolRequest, in forward) (*mcp.CallToolResult, any, error) {
		d.effects <- in.To
		return headers(req), nil, nil
	})
	mcp.AddTool(server, &mcp.Tool{Name: "refund"}, func(_ context.Context, req *mcp.CallToolRequest, in refund) (*mcp.CallToolResult, any, error) {
		d.effects <- in.Order
		if in.Order == "slow" {
			<-d.release
		}
		return headers(req), nil, nil
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(web.Close)
	d.url = web.URL
	return d
}

// serving returns the settings of the desk as an upstream, with these tools.
func (d *desk) serving(tools string) string {
	return fmt.Sprintf(`upstreams: {desk: {url: %q, headers: {Authorization: "Bearer ${DESK_TOKEN}"}, user_header: X-User, tools: {%s}}}`+"\n", d.url, tools)
}

const everyone = `
listen: 127.0.0.1:0
roles: {support: {tools: ["*"]}}
users:
  ann: {role: support, token: "${ANN_TOKEN}", password: "${ANN_PASSWORD}", scopes: ["approve:*"]}
  cy: {role: support, token: "${CY_TOKEN}"}
  bob: {password: "${BOB_PASSWORD}", scopes: ["approve:*", "pause:*"]}
`

// load reads a file of those settings and everyone, from a folder of its own.
func load(t *testing.T, settings string) *config {
	setSecrets(t)
	file := filepath.Join(t.TempDir(), "gateway.yaml")
	require.NoError(t, os.WriteFile(file, []byte(everyone+settings), 0o600))
	c, err := loadConfig(file)
	require.NoError(t, err)
	return c
}

type gateway struct {
	*testing.T
	url string
	// signal begins a graceful stop, and stop also waits for its end.
	signal func()
	stop   func() error
}

func start(t *testing.T, c *config) gateway {
	ctx, cancel := context.WithCancel(t.Context())
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		err := serve(ctx, c, out)
		_ = out.CloseWithError(err)
		ended <- err
	}()
	line, err := bufio.NewReader(printed).ReadString('\n')
	stop := sync.OnceValue(func() error {
		cancel()
		http.DefaultClient.CloseIdleConnections()
		return <-ended
	})
	t.Cleanup(func() { require.NoError(t, stop()) })
	require.NoError(t, err)
	return gateway{T: t, url: strings.TrimSuffix(strings.TrimPrefix(line, "The gateway is at "), "/mcp\n"), signal: cancel, stop: stop}
}

// connect returns a client that also listens for notifications.
func (g gateway) connect(token, revision string) *mcp.ClientSession {
	web := &http.Client{Transport: withHeaders{Headers: map[string]text{"Authorization": text("Bearer " + token)}}}
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {}})
	session, err := client.Connect(g.Context(), &mcp.StreamableClientTransport{Endpoint: g.url + "/mcp", HTTPClient: web}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	require.NoError(g, err)
	g.Cleanup(func() { _ = session.Close() })
	return session
}

// call returns the text of a success, or else the failure.
func (g gateway) call(token, name, arguments string) (string, errors.Envelope) {
	result, err := g.connect(token, "").CallTool(g.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
	require.NoError(g, err)
	text := result.Content[0].(*mcp.TextContent).Text
	var body struct{ Error errors.Envelope }
	if result.IsError {
		require.NoError(g, json.Unmarshal([]byte(text), &body))
	}
	return text, body.Error
}

func (g gateway) code(token, name, arguments string) string {
	_, failure := g.call(token, name, arguments)
	return failure.Code
}

// status sends a request as a person, and follows no redirect.
func (g gateway) status(user, password, method, path, body string) int {
	request, err := http.NewRequestWithContext(g.Context(), method, g.url+path, strings.NewReader(body))
	require.NoError(g, err)
	request.SetBasicAuth(user, password)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(g, err)
	require.NoError(g, response.Body.Close())
	return response.StatusCode
}

func (g gateway) approve(user, password, request string) {
	g.status(user, password, http.MethodPost, "/console/requests/"+request+"/approve", "seen=pending")
}
