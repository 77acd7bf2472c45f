package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ask lists the tools of a server. Whatever goes wrong first ends the context, and its cause is the error.
func (v *invocation) ask(ctx context.Context, s source) (_ toolList, err error) {
	ctx, stop := context.WithTimeoutCause(ctx, v.timeout, fmt.Errorf("the server did not list its tools within %s: raise --timeout if it is only slow", v.timeout))
	defer stop()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: s.place, DisableStandaloneSSE: true, MaxRetries: -1,
		HTTPClient: &http.Client{Transport: withHeader{v.header, fail}, Timeout: v.timeout}}
	if s.command != nil {
		p, startErr := start(s.command)
		if startErr != nil {
			return toolList{}, startErr
		}
		defer func() { err = p.end(err) }()
		transport = &mcp.IOTransport{Reader: p.messages, Writer: p}
	}
	type answer struct {
		toolList
		error
	}
	answered := make(chan answer, 1)
	go func() { // The client may wait for a server that hangs, even after its context ends.
		list, err := listTools(ctx, transport)
		answered <- answer{list, err}
	}()
	select {
	case a := <-answered:
		if a.error == nil || ctx.Err() == nil {
			return a.toolList, a.error
		}
	case <-ctx.Done():
	}
	return toolList{}, context.Cause(ctx)
}

func listTools(ctx context.Context, transport mcp.Transport) (toolList, error) {
	list, names := toolList{fromMCP: true}, map[string]bool{}
	client := mcp.NewClient(&mcp.Implementation{Name: "toolcontract", Version: "1"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	session, err := client.Connect(ctx, transport, nil)
	if err != nil {
		return list, err
	}
	defer session.Close()                         //nolint:errcheck // The tools have been read by then.
	for t, err := range session.Tools(ctx, nil) { // Pages that go round in a circle repeat a name, or meet the timeout.
		var text []byte
		if err == nil {
			text, err = json.Marshal(t)
		}
		if err == nil {
			err = list.add(text, names)
		}
		if err != nil {
			return list, err
		}
	}
	return list, nil
}

// withHeader adds the user's headers, and so follows no redirect, which would take them elsewhere.
type withHeader struct {
	header http.Header
	fail   func(error)
}

func (w withHeader) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	maps.Copy(request.Header, w.header)
	response, err := http.DefaultTransport.RoundTrip(request)
	switch {
	case err != nil:
	case request.Method != http.MethodPost && response.StatusCode/100 != 3:
		return response, nil
	case response.StatusCode/100 == 3:
		err = fmt.Errorf("the server redirects to %.200q: give that URL, if you trust it", response.Header.Get("Location"))
	case response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden:
		err = fmt.Errorf("the server answered %d %s: give credentials with --header", response.StatusCode, http.StatusText(response.StatusCode))
	default:
		response.Body = http.MaxBytesReader(nil, response.Body, maxBytes)
		return response, nil
	}
	if response != nil {
		_ = response.Body.Close() // It was not read.
	}
	if request.Method == http.MethodPost {
		w.fail(err)
	}
	return nil, err
}

// process is a server on standard input and output.
type process struct {
	command  *exec.Cmd
	messages io.ReadCloser
	stderr   tail
	input    io.WriteCloser
	// stopped holds why the talk ended: the server's fault, or nil if the client hung up first.
	stopped chan error
}

var errExited = errors.New("the server exited before it listed its tools")

func start(arguments []string) (*process, error) {
	p := &process{command: exec.Command(arguments[0], arguments[1:]...), stopped: make(chan error, 1)}
	p.command.Stderr, p.command.WaitDelay = &p.stderr, time.Second
	stdin, inErr := p.command.StdinPipe()
	stdout, outErr := p.command.StdoutPipe()
	if err := errors.Join(inErr, outErr, p.command.Start()); err != nil {
		return nil, fmt.Errorf("the server could not be started: %w", err)
	}
	messages, checked := io.Pipe()
	p.input, p.messages = stdin, messages
	go func() {
		err := copyMessages(checked, stdout)
		if !errors.Is(err, io.ErrClosedPipe) { // Else the client has hung up, and has its own reason.
			p.stop(err)
		}
		checked.CloseWithError(err) // The client still gets the answers that came before.
	}()
	return p, nil
}

// stop keeps the first reason that it is given.
func (p *process) stop(reason error) {
	select {
	case p.stopped <- reason:
	default:
	}
}

// Write ignores a broken pipe. The server's output tells better what became of it.
func (p *process) Write(text []byte) (int, error) {
	_, _ = p.input.Write(text)
	return len(text), nil
}

// Close hangs up. What the server does after that is no fault.
func (p *process) Close() error {
	p.stop(nil)
	return p.input.Close()
}

// copyMessages passes lines on until one is no JSON-RPC message, and says why it stopped.
func copyMessages(to io.Writer, from io.Reader) error {
	lines := bufio.NewScanner(from)
	for lines.Buffer(nil, maxBytes); lines.Scan(); {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		if _, err := jsonrpc.DecodeMessage(line); err != nil {
			return fmt.Errorf("the server printed %.200q, which is not MCP: its logs belong on standard error", line)
		}
		if _, err := fmt.Fprintf(to, "%s\n", line); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("the server printed a line of more than %d MiB", maxBytes>>20)
	}
	return errExited
}

// end stops the server, and adds its last words to a failure.
func (p *process) end(failure error) error {
	_ = p.Close() // This asks it to exit.
	if fault := <-p.stopped; failure != nil && fault != nil {
		failure = fault
	}
	kill := time.AfterFunc(time.Second, func() { _ = p.command.Process.Kill() })
	_ = p.command.Wait() // How it ended matters only to a failure.
	kill.Stop()
	if errors.Is(failure, errExited) {
		failure = fmt.Errorf("%w (%s)", failure, p.command.ProcessState)
	}
	if words := strings.TrimSpace(string(p.stderr)); failure != nil && words != "" {
		return fmt.Errorf("%w. Its standard error ends: %q", failure, words)
	}
	return failure
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(text []byte) (int, error) {
	*t = append(*t, text...)
	*t = (*t)[max(len(*t)-500, 0):]
	return len(text), nil
}
