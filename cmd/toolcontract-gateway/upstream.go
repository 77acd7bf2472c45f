package main

import (
	"context"
	"net/http"
	"os"
	"os/exec"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/adapter/openapitool"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// connect returns what makes a transport to an MCP server. A command runs in dir.
func (u upstream) connect(dir string) func(context.Context) (mcp.Transport, error) {
	client := &http.Client{
		Transport: withHeaders(u),
		// A redirect would take the headers to another address.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return func(context.Context) (mcp.Transport, error) {
		if u.Command == nil {
			return &mcp.StreamableClientTransport{Endpoint: string(u.URL), HTTPClient: client}, nil
		}
		return &mcp.CommandTransport{Command: u.newCommand(dir)}, nil
	}
}

func (u upstream) newCommand(dir string) *exec.Cmd {
	var arguments []string
	for _, argument := range u.Command[1:] {
		arguments = append(arguments, string(argument))
	}
	cmd := exec.Command(string(u.Command[0]), arguments...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	// The rest of the environment holds the gateway's own secrets.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")}
	for name, value := range u.Env {
		cmd.Env = append(cmd.Env, name+"="+string(value))
	}
	return cmd
}

// setHeaders adds the upstream's headers to a request. One that is made for a call also names the user.
func (u upstream) setHeaders(r *http.Request) {
	for name, value := range u.Headers {
		r.Header.Set(name, string(value))
	}
	if user := contract.CallerFrom(r.Context()).ID; u.UserHeader != "" && user != "" {
		r.Header.Set(u.UserHeader, user)
	}
}

// withHeaders is an upstream as an http.RoundTripper.
type withHeaders upstream

func (u withHeaders) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	upstream(u).setHeaders(r)
	return http.DefaultTransport.RoundTrip(r)
}

// options import the listed tools of an MCP server.
func (u upstream) options(name string) mcpbridge.ImportOptions {
	o := mcpbridge.ImportOptions{
		Prefix:         name,
		OnlyClassified: true,
		Effects:        map[string]sideeffect.Class{},
		Configure: func(remote *mcp.Tool, s *spec) {
			t := u.Tools[remote.Name]
			t.configure(t.servedName(name, remote.Name), s)
		},
	}
	pins := map[string]string{}
	for remote, t := range u.Tools {
		o.Effects[remote] = t.effect()
		if t.Pin != "" {
			pins[remote] = t.Pin
			o.Pins = pins
		}
	}
	return o
}

// importOpenAPI imports the listed operations of a document.
func (c *config) importOpenAPI(name string, u upstream) ([]*contract.Tool, error) {
	document, err := os.ReadFile(c.path(u.OpenAPI))
	if err != nil {
		return nil, err
	}
	o := openapitool.Options{
		BaseURL:    string(u.URL),
		Fixed:      map[string]any{},
		Operations: map[string]openapitool.Operation{},
		Prepare: func(r *http.Request) error {
			u.setHeaders(r)
			return nil
		},
		Configure: func(operation string, s *spec) {
			t := u.Tools[operation]
			t.configure(t.servedName(name, operation), s)
		},
	}
	for operation, t := range u.Tools {
		o.Operations[operation] = openapitool.Operation{Name: t.servedName(name, operation), Effect: t.effect(), Pin: t.Pin, Input: t.Input, Output: t.Output}
	}
	for argument, fixed := range u.Fixed {
		o.Fixed[argument] = fixed.value
	}
	return openapitool.Import(document, o)
}
