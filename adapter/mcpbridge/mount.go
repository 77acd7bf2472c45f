package mcpbridge

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"time"
	"weak"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

const minStateKey = 32

// Options configure [Mount].
type Options struct {
	// Caller says who a request is from, for listing and for calling. Over HTTP,
	// read the verified token in the request's GetExtra().TokenInfo. Never read
	// arguments or clientInfo, which the client makes up, nor values of the
	// context, which in a session are those of its first request.
	//
	// An error refuses the request. The client reads it only if it is an
	// *errors.Error. When Caller is nil everyone is the zero Caller, with no ID,
	// role or scopes.
	Caller func(context.Context, mcp.Request) (contract.Caller, error)
	// StateKey signs the state that a client holds while its user confirms a
	// call. It is at least 32 secret bytes, and random when nil. Servers behind
	// one address must share it.
	StateKey []byte
	// ConfirmTimeout is how long the user has to answer: 10 minutes when zero.
	ConfirmTimeout time.Duration
}

// bridge is one Executor on one server. It is not changed after Mount.
type bridge struct {
	Options
	exec  *toolcontract.Executor
	tools map[string]*served
	// renamed leads from a tool's OriginalName to its name.
	renamed map[roleTool]string
	// mount is the same for the bridges that follow each other as the Executor's tools are replaced.
	mount *Options
}

// roleTool is a tool's name within a role.
type roleTool struct{ role, name string }

// served is a tool as it is listed, with the roles that hold it.
type served struct {
	tool  *mcp.Tool
	shape shape
	class sideeffect.Class
	// roles may call it, and listers are shown it.
	roles, listers []string
	isProxy        bool
}

// Mount adds the Executor's tools to the server, or adds none and reports why.
// Each caller lists and calls only those of its role. Other tools of the server
// stay as they are, except that a name which is taken is replaced. If that name
// came from an earlier Mount, all the tools of that Mount are removed.
//
// The server follows Executor.Replace, and tells its clients. A role's Searchable
// tools are not listed. It gets search_tools, and a proxy tool for each of their classes.
// If the Executor may at times have no tools, declare them in mcp.ServerOptions.Capabilities, with ListChanged.
//
// A role with First is refused, because MCP has no conversation in which to
// remember that those tools ran.
func Mount(server *mcp.Server, exec *toolcontract.Executor, o Options) error {
	if server == nil || exec == nil {
		return errors.New("mcpbridge: Mount needs a server and an Executor")
	}
	first := &bridge{Options: o, exec: exec, tools: map[string]*served{}, mount: &o}
	err := first.resolveOptions()
	// The Executor holds the server only weakly, so that it can be collected.
	held, options, mount, isMounted := weak.Make(server), first.Options, first.mount, false
	exec.Follow(func() bool {
		server := held.Value()
		if server == nil {
			return false
		}
		b := &bridge{Options: options, exec: exec, tools: map[string]*served{}, renamed: map[roleTool]string{}, mount: mount}
		fault := b.describeTools()
		if isMounted {
			if fault != nil {
				slog.Error("mcpbridge: some of the new tools cannot be served", "error", fault)
			}
			return mountsOf(server).put(server, b, true)
		}
		err = errors.Join(err, fault)
		isMounted = err == nil && mountsOf(server).put(server, b, false)
		return isMounted
	})
	runtime.KeepAlive(server)
	if err != nil {
		return fmt.Errorf("mcpbridge: %w", err)
	}
	return nil
}

func (b *bridge) resolveOptions() error {
	var faults []error
	if b.StateKey = bytes.Clone(b.StateKey); b.StateKey == nil {
		b.StateKey = make([]byte, minStateKey)
		_, _ = rand.Read(b.StateKey) // It never fails.
	} else if len(b.StateKey) < minStateKey {
		faults = append(faults, fmt.Errorf("StateKey has %d bytes, and needs at least %d", len(b.StateKey), minStateKey))
	}
	if b.ConfirmTimeout = cmp.Or(b.ConfirmTimeout, 10*time.Minute); b.ConfirmTimeout < 0 {
		faults = append(faults, errors.New("ConfirmTimeout must not be negative"))
	}
	return errors.Join(faults...)
}

func (b *bridge) describeTools() error {
	var faults []error
	roles := []string{""}
	for _, r := range b.exec.Roles() {
		if len(r.First) == 0 {
			roles = append(roles, r.Name)
		} else {
			faults = append(faults, fmt.Errorf(
				"role %q has First, which needs a conversation, and MCP has none: serve it from an Executor without that role, or make the order a Check", r.Name))
		}
	}
	if b.Caller == nil && len(b.exec.Roles()) > 0 && len(b.exec.Tools(contract.Caller{})) == 0 {
		faults = append(faults, errors.New("all the tools belong to roles, so Options.Caller must say which role a request has"))
	}
	for _, role := range roles {
		for _, d := range b.exec.Tools(contract.Caller{Role: role}) {
			faults = append(faults, b.serve(d, role, false))
			if d.Searchable {
				faults = append(faults, b.serve(proxyDefinition(d.Effect), role, true))
			}
		}
	}
	return errors.Join(faults...)
}

// serve gives a role a tool, unless MCP cannot describe it.
func (b *bridge) serve(d contract.Definition, role string, isProxy bool) (err error) {
	s := b.tools[d.Name]
	if s == nil {
		s = &served{class: d.Effect, isProxy: isProxy}
		if s.tool, s.shape, err = describe(d); err != nil {
			return fmt.Errorf("tool %q: %w", d.Name, err)
		}
		b.tools[d.Name] = s
	}
	if s.isProxy != isProxy {
		return fmt.Errorf("tool %q has the name of a proxy for searchable tools", d.Name)
	}
	if d.OriginalName != "" {
		b.renamed[roleTool{role, d.OriginalName}] = d.Name
	}
	if !slices.Contains(s.roles, role) {
		if s.roles = append(s.roles, role); !d.Searchable {
			s.listers = append(s.listers, role)
		}
	}
	return nil
}

// identify asks the host who the request is from.
func (b *bridge) identify(ctx context.Context, req mcp.Request) (caller contract.Caller, refusal *errors.Error) {
	if b.Caller == nil {
		return caller, nil
	}
	unidentified := errors.Authorization("unauthenticated", "The server could not establish who is calling.")
	defer func() {
		if v := recover(); v != nil { // The SDK would let it end the process.
			refusal = unidentified.Wrap(fmt.Errorf("Options.Caller panicked: %v", v))
		}
	}()
	caller, err := b.Caller(ctx, req)
	if err == nil {
		return caller, nil
	}
	if classified, ok := errors.AsType[*errors.Error](err); ok && errors.KindOf(classified) != errors.KindUnknown {
		return caller, classified
	}
	return caller, unidentified.Wrap(err)
}

// hidden reports whether name is one of the Executor's tools and not the caller's.
func (b *bridge) hidden(caller contract.Caller, name string) bool {
	s := b.tools[name]
	return s != nil && !slices.Contains(s.roles, caller.Role)
}
