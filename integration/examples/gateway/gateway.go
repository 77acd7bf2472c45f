package main

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// gateway keeps an Executor's tools equal to what the configuration and the upstreams say.
type gateway struct {
	exec       *toolcontract.Executor
	supervised sync.WaitGroup

	mu      sync.Mutex
	config  config
	running map[string]*running
}

type running struct {
	upstream
	stop  context.CancelFunc
	tools []*contract.Tool
}

// apply restarts the upstreams whose part of the configuration has changed.
func (g *gateway) apply(ctx context.Context, c config) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.config = c
	for name, r := range g.running {
		if !reflect.DeepEqual(r.upstream, c.Upstreams[name]) {
			r.stop()
			delete(g.running, name)
		}
	}
	for name, u := range c.Upstreams {
		if g.running[name] == nil {
			g.running[name] = g.start(ctx, name, u)
		}
	}
	g.replace()
}

func (g *gateway) start(ctx context.Context, name string, u upstream) *running {
	r := &running{upstream: u}
	ctx, r.stop = context.WithCancel(ctx)
	g.supervised.Go(func() {
		err := mcpbridge.Supervise(ctx, mcpbridge.Upstream{
			Connect: u.connect,
			Options: u.options(name),
			Changed: func(tools []*contract.Tool) {
				g.mu.Lock()
				defer g.mu.Unlock()
				r.tools = tools
				g.replace()
			},
		})
		if err != nil {
			slog.Error("an upstream cannot be started", "upstream", name, "error", err)
		}
	})
	return r
}

func (u upstream) connect(context.Context) (mcp.Transport, error) {
	if u.URL != "" {
		return &mcp.StreamableClientTransport{Endpoint: u.URL}, nil
	}
	cmd := exec.Command(u.Command[0], u.Command[1:]...)
	// It gets none of the gateway's own secrets. Start the command with "env" to give it others.
	cmd.Env, cmd.Stderr = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")}, os.Stderr
	return &mcp.CommandTransport{Command: cmd}, nil
}

func (u upstream) options(prefix string) mcpbridge.ImportOptions {
	o := mcpbridge.ImportOptions{
		Prefix: prefix, ReadableNames: true, TrustResults: u.TrustResults, Scopes: []string{"gateway"}, Effects: map[string]sideeffect.Class{}, OnlyClassified: true,
		Configure: func(remote *mcp.Tool, spec *contract.Spec[json.RawMessage, json.RawMessage]) {
			rules := u.Tools[remote.Name]
			if consent, _ := rules.consent(); consent != 0 { // The file has been checked.
				spec.Consent = func(json.RawMessage) sideeffect.Consent { return consent }
			}
			spec.Overwrites = rules.Overwrites
		},
	}
	pins := map[string]string{}
	for name, rules := range u.Tools {
		if o.Effects[name], _ = rules.class(); rules.Pin != "" {
			pins[name], o.Pins = rules.Pin, pins
		}
	}
	return o
}

// replace needs the lock.
func (g *gateway) replace() {
	var roles []toolset.Role
	for _, name := range slices.Sorted(maps.Keys(g.config.Roles)) {
		wanted, role := g.config.Roles[name], toolset.Role{Name: name}
		for _, upstream := range slices.Sorted(maps.Keys(g.running)) {
			for _, tool := range g.running[upstream].tools {
				switch name := tool.Definition().Name; {
				case matches(wanted.Tools, name):
					role.Tools, role.Shared = append(role.Tools, tool), append(role.Shared, name)
				case matches(wanted.Searchable, name):
					role.Searchable, role.Shared = append(role.Searchable, tool), append(role.Shared, name)
				}
			}
		}
		role.MaxTools = len(role.Tools)
		roles = append(roles, role)
	}
	if err := g.exec.Replace(nil, roles); err != nil {
		slog.Error("the tools stay as they were", "error", err)
	}
}

// agent returns the caller whose role has that token.
func (g *gateway) agent(token string) (contract.Caller, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for name, r := range g.config.Roles {
		if isSecret(token, r.TokenEnv) {
			return contract.Caller{ID: "agent:" + name, Role: name, Scopes: []string{"gateway"}}, true
		}
	}
	return contract.Caller{}, false
}

// approver returns the person with that password, who looks after every tool.
func (g *gateway) approver(user, password string) (contract.Caller, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	who := contract.Caller{ID: "approver", Scopes: []string{"audit:*"}}
	for _, r := range g.running {
		for _, tool := range r.tools {
			name := tool.Definition().Name
			who.Scopes = append(who.Scopes, "approve:"+name, "resolve:"+name)
		}
	}
	return who, user == who.ID && isSecret(password, g.config.PasswordEnv)
}

func isSecret(given, variable string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(os.Getenv(variable))) == 1
}
