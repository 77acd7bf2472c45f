package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
)

// TestMain lets the tests start the program as a client would.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_MCPSERVER") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func command(t *testing.T, args ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.Command(self, append(args, "-approvals", "127.0.0.1:0")...)
	cmd.Env = append(os.Environ(), "RUN_MCPSERVER=1", "APPROVER_PASSWORD=sesame", "AGENT_TOKEN=token")
	return cmd
}

func TestAPaymentOverStdio(t *testing.T) {
	for _, revision := range []string{"2025-06-18", "2025-11-25", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) { pay(t, &mcp.CommandTransport{Command: command(t)}, revision) })
	}
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

func TestAPaymentOverHTTP(t *testing.T) {
	cmd := command(t, "-http", "127.0.0.1:0")
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	var url string
	for lines := bufio.NewScanner(stderr); url == "" && lines.Scan(); {
		_, url, _ = strings.Cut(lines.Text(), "serving http at ")
	}
	go func() { _, _ = io.Copy(io.Discard, stderr) }()

	status, _ := visit(t, "POST", url, "")
	require.Equal(t, http.StatusUnauthorized, status)
	pay(t, &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: bearer("token")}}, "")
}

func pay(t *testing.T, transport mcp.Transport, revision string) {
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	require.NoError(t, err)
	call := func(name string, arguments map[string]any) (map[string]any, string) {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
		require.NoError(t, err)
		output, _ := result.StructuredContent.(map[string]any)
		return output, result.Content[0].(*mcp.TextContent).Text
	}
	page := regexp.MustCompile(`http://[\d.]+:\d+`).FindString(session.InitializeResult().Instructions)

	for decision, want := range map[string]string{"approve": "payment_id", "deny": "approval_denied"} {
		draft, _ := call("create_payment_draft", map[string]any{"payee": "<b>Acme", "amount_cents": 120000, "currency": "EUR"})
		submit := map[string]any{"draft_id": draft["draft_id"], "version": draft["version"]}
		_, text := call("submit_payment", submit)
		require.Contains(t, text, "approval_required")

		_, html := visit(t, "GET", page, "sesame")
		require.Contains(t, html, "1,200.00 EUR")
		require.NotContains(t, html, "<b>Acme")
		action := fmt.Sprintf("%s%s/%s?seen=pending&reason=No", page, regexp.MustCompile(`/requests/[^"/]+`).FindString(html), decision)
		status, _ := visit(t, "POST", action, "token")
		require.Equal(t, http.StatusUnauthorized, status)
		status, _ = visit(t, "POST", action, "sesame", "Sec-Fetch-Site", "cross-site")
		require.Equal(t, http.StatusForbidden, status)
		visit(t, "POST", action, "sesame")
		_, html = visit(t, "GET", page, "sesame")
		require.Contains(t, html, "Nothing is waiting")

		for range 2 {
			_, text = call("submit_payment", submit)
			require.Contains(t, text, want)
		}
	}
	found, _ := call("search_payments", map[string]any{"payee": "Acme"})
	require.Len(t, found["payments"], 1)
	require.NoError(t, session.Close())
}

func visit(t *testing.T, method, url, password string, header ...string) (int, string) {
	req, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	require.NoError(t, err)
	req.SetBasicAuth("approver", password)
	if header != nil {
		req.Header.Set(header[0], header[1])
	}
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close() //nolint:errcheck // It was only read.
	body, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return resp.StatusCode, string(body)
}
