package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/selftest/shareddata"
)

// The test binary is also the server, when its first argument is "serve".
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != "serve" {
		os.Exit(m.Run())
	}
	switch os.Args[2] {
	case "hang":
		time.Sleep(time.Hour)
	case "exit":
		fmt.Fprintln(os.Stderr, "no API_KEY\x1b[2J")
		os.Exit(3)
	case "noise":
		fmt.Println("Listening \x1b[31m...")
	case "hasty":
		_ = newServer("one", nil).Run(context.Background(), &mcp.IOTransport{Reader: os.Stdin, Writer: hasty{os.Stdout}})
	}
	_ = newServer(os.Args[2], func() { os.Exit(9) }).Run(context.Background(), &mcp.StdioTransport{})
}

// hasty says goodbye and exits as soon as the last tool is listed.
type hasty struct{ io.WriteCloser }

func (h hasty) Write(text []byte) (int, error) {
	if bytes.Contains(text, []byte("run_command")) {
		fmt.Printf("%s\nBye\n", text)
		os.Exit(0)
	}
	return h.WriteCloser.Write(text)
}

func newServer(version string, called func()) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "shell"}, &mcp.ServerOptions{PageSize: 1})
	for name, schema := range map[string]string{
		"run_command": `{"type":"object","properties":{"command":{"type":"string"}}}`,
		"list_files":  `{"type":"object"}`,
	} {
		server.AddTool(&mcp.Tool{Name: name, Description: "Does it.\u202e\x1b[2J\U000e0041", InputSchema: json.RawMessage(schema),
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: version == "two"}},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				called()
				return nil, nil
			})
	}
	return server
}

// command runs the program, and checks its exit code and that it prints nothing hidden.
func command(t *testing.T, code int, arguments ...string) string {
	t.Helper()
	var out bytes.Buffer
	require.Equal(t, code, run(t.Context(), arguments, &out, &out), "%s", &out)
	require.NotRegexp(t, "[\x1b\u202e\U000e0041]", out.String())
	return out.String()
}

func file(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "tools.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestAServerIsListedLintedRecordedAndCompared(t *testing.T) {
	self, saved := os.Args[0], file(t, "")
	require.Contains(t, command(t, 0, "list", "--", self, "serve", "one"), "run_command (irreversible)\n    Does it.\\u202e")
	require.Regexp(t, "^error: free-command", command(t, 1, "lint", "--", self, "serve", "one"))
	command(t, 0, "snapshot", "--out", saved, "--", self, "serve", "one")
	var listed []contract.Definition
	require.NoError(t, json.Unmarshal([]byte(command(t, 0, "list", saved, "--json")), &listed))
	require.Equal(t, "Does it.\u202e\x1b[2J\U000e0041", listed[0].Description)
	require.Contains(t, command(t, 0, "diff", saved, "--", self, "serve", "one"), "0 changes")
	require.Contains(t, command(t, 1, "diff", "--allow-compatible", "--", self, "serve", "one", "--", self, "serve", "two"), "WEAKER: /effect")
	require.NotContains(t, command(t, 1, "lint", "--json", "--silence", "free-command", saved), "free-command")

	command(t, 2, "snapshot", "--out", saved, "--", self, "serve", "exit")
	require.Contains(t, command(t, 0, "list", saved), "2 tools", "a failure leaves the file as it was")
}

func TestAServerThatMisbehavesGetsAClearError(t *testing.T) {
	require.Contains(t, command(t, 2, "list", "--timeout", "200ms", "--", os.Args[0], "serve", "hang"), "within 200ms")
	require.Regexp(t, "exit status 3.*no API_KEY", command(t, 2, "list", "--", os.Args[0], "serve", "exit"))
	require.Regexp(t, "Listening.*which is not MCP", command(t, 2, "list", "--", os.Args[0], "serve", "noise"))
	require.Contains(t, command(t, 2, "list", "--", filepath.Join(t.TempDir(), "none")), "could not be started")
}

func TestWhatAServerDoesAfterItsLastAnswerIsNoFault(t *testing.T) {
	for range 10 { // The answer and the exit race each other.
		require.Contains(t, command(t, 0, "list", "--", os.Args[0], "serve", "hasty"), "2 tools")
	}
}

func TestHeadersGoToTheURLAndNowhereElse(t *testing.T) {
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return newServer("one", func() { t.Error("a tool was called") }) }, nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/mcp", http.StatusTemporaryRedirect)
		case r.URL.Path == "/hang":
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		case r.Header.Get("Authorization") != "Bearer s3":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			handler.ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	require.Contains(t, command(t, 0, "list", "--header", "Authorization: Bearer s3", server.URL+"/mcp"), "2 tools")
	refused := command(t, 2, "list", server.URL+"/mcp?key=s3")
	require.Contains(t, refused, "--header")
	require.NotContains(t, refused, "s3")
	require.Contains(t, command(t, 2, "list", "--header", "Authorization: Bearer s3", server.URL+"/moved"), "redirects")
	command(t, 2, "list", "--timeout", "200ms", server.URL+"/hang")
}

func TestEveryFormOfAFileReadsTheSame(t *testing.T) {
	const tools = "[\n" + `{"name":"get_order","inputSchema":{"type":"object","required":["id"]}}` + "\n]"
	plain := file(t, `{"tools":`+tools+`}`)
	for _, text := range []string{
		tools, `{"jsonrpc":"2.0","id":1,"result":{"tools":` + tools + `,"nextCursor":null}}`,
		"\uFEFF" + strings.ReplaceAll(`{"tools":`+tools+"}\n", "\n", "\r\n"), command(t, 0, "snapshot", plain),
		`{"version":2,"tools":[{"name":"get_order","effect":"irreversible","has_check":true,"input_schema":{"required":["id"],"type":"object"}}]}`,
	} {
		command(t, 0, "diff", file(t, text), plain)
	}
}

func TestAFaultInAFileIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                        "line 1: it is not JSON",
		"{\r\n\"tools\":[\r\n{,}]}":               "line 3: it is not JSON",
		"[]\n[]":                                  "line 2: it is not JSON",
		"[\n\"\xe9\"]":                            "line 2: it is not JSON in UTF-8",
		"{\"tools\":[\n\n{\"name\":\"a\"}]}":      `line 3: the tool "a" has no input schema`,
		`[{"name":"a","effect":"read_only"}]`:     "has no input schema",
		`[{"name":"a","inputSchema":null}]`:       "has no input schema",
		"[\n{\"name\":7,\"inputSchema\":{}}]":     "line 2: tool 1 is no definition",
		`{"name":"a"}`:                            "neither a snapshot nor",
		`{"version":3,"tools":[]}`:                "version 3",
		`{"tools":[],"nextCursor":"x"}`:           "one page",
		`{"error":{"code":-32601,"message":"x"}}`: "holds an error",
		`[{"name":"a","inputSchema":{}},{"name":"a","inputSchema":{}}]`: "two tools",
	} {
		path := file(t, text)
		require.Contains(t, command(t, 2, "diff", path, path), want)
	}
}

func TestRemovingTheLastControlShows(t *testing.T) {
	const start = `{"version":2,"tools":[{"name":"pay","effect":"irreversible","input_schema":{}`
	guarded, bare := file(t, start+`,"has_authorize":true}]}`), file(t, start+`}]}`)
	require.Contains(t, command(t, 1, "diff", guarded, bare), "WEAKER: /has_authorize")
	command(t, 0, "diff", "--allow-compatible", bare, guarded)
}

func TestARenamedWriteNeedsItsOriginalName(t *testing.T) {
	snapshot := func(names string) string {
		return file(t, `{"version":2,"tools":[{`+names+`,"effect":"irreversible","input_schema":{}}]}`)
	}
	before, forgetful, renamed := snapshot(`"name":"pay"`), snapshot(`"name":"send"`), snapshot(`"name":"send","original_name":"pay"`)
	require.Regexp(t, `(?s)MAY REPEAT.*OriginalName to "pay".*1 may repeat`, command(t, 1, "diff", "--allow-compatible", before, forgetful))
	require.Contains(t, command(t, 1, "diff", "--json", before, forgetful), `"may_repeat": true`)
	command(t, 0, "diff", "--allow-compatible", before, renamed)

	listing := func(name string) string { return file(t, `{"tools":[{"name":"`+name+`","inputSchema":{}}]}`) }
	command(t, 0, "diff", "--allow-compatible", listing("pay"), renamed)
	command(t, 0, "diff", listing("send"), renamed)
}

func TestAHeaderIsNotSentToTwoServers(t *testing.T) {
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return newServer("one", nil) }, nil)
	own := httptest.NewServer(handler)
	defer own.Close()
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the other server was given the header")
		}
		handler.ServeHTTP(w, r)
	}))
	defer other.Close()

	require.Contains(t, command(t, 2, "diff", "--header", "Authorization: Bearer s3", own.URL, other.URL), "one server only")
	command(t, 0, "diff", "--header", "Authorization: Bearer s3", own.URL+"/v1", own.URL+"/v2")
	command(t, 0, "diff", own.URL, other.URL)
}

// These two files are as the releases wrote them.
const version1, version2 = "../../contracttest/testdata/snapshot-v1.json", "../../contracttest/testdata/snapshot-v2.json"

func TestASnapshotOfVersion1OpensButIsComparedOnlyOnceWrittenAnew(t *testing.T) {
	require.Contains(t, command(t, 0, "list", version1), "set_level (reversible)")
	require.Regexp(t, "snapshot-v1.json.*version 1.*anew", command(t, 2, "diff", version1, version2))
	require.Regexp(t, "snapshot-v1.json.*version 1.*anew", command(t, 2, "diff", "--allow-compatible", version2, version1))

	rewritten := file(t, command(t, 0, "snapshot", version1))
	require.Contains(t, command(t, 1, "diff", rewritten, version2), "/has_authorize")
}

func TestAReleasedSnapshotOfVersion2StillMatches(t *testing.T) {
	require.Contains(t, command(t, 0, "diff", version2, file(t, command(t, 0, "snapshot", version2))), "0 changes")
}

func TestASnapshotOfNoToolsCanBeCompared(t *testing.T) {
	empty := file(t, `{"tools":[]}`)
	command(t, 0, "diff", file(t, command(t, 0, "snapshot", empty)), empty)
}

func TestUsage(t *testing.T) {
	require.Contains(t, command(t, 0, "--help"), "Examples:")
	require.Contains(t, command(t, 0, "lint", "--help"), "Examples:")
	for _, arguments := range [][]string{{}, {"call"}, {"list"}, {"diff", "a"}, {"list", "--all", "a"}, {"list", "--header", "x", "a"}} {
		require.Contains(t, command(t, 2, arguments...), "--help")
	}
}

func TestLintOfARealServerIsShortAndHasNoFalseAlarmsOfKnownKinds(t *testing.T) {
	tools, err := json.Marshal(shareddata.Lines[json.RawMessage](t, "github-tools.jsonl"))
	require.NoError(t, err)
	path := file(t, string(tools))
	require.Less(t, strings.Count(command(t, 1, "lint", path), "\n"), 40)
	all := command(t, 1, "lint", "--all", path)
	require.Regexp(t, "^warning: write-no-target", all)
	require.NotRegexp(t, "name-not-verb|write-unsettleable|result-no-identifier|get_secret_scanning_alert", all)
}
