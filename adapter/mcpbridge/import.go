package mcpbridge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
	"github.com/toolcontract/toolcontract/internal/tool"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// ImportOptions configure [Import]. Its maps go by the server's names for its tools.
type ImportOptions struct {
	// Prefix, and an underscore, go before each name. It starts with a letter,
	// and has at most 32 letters, digits and underscores.
	Prefix string
	// ReadableNames turns hyphens and dots into underscores without adding a hash.
	// Records go by name, so to change this option makes the tools forget what they did.
	ReadableNames bool
	// OnlyClassified leaves out the tools that are not in Effects.
	OnlyClassified bool
	// Effects classifies tools. One that is not here is Irreversible, unless
	// TrustAnnotations is set.
	Effects map[string]sideeffect.Class
	// Scopes are needed to call any of the tools. When there are none, an
	// Irreversible tool needs the scope "call:<its name here>".
	Scopes []string
	// Pins holds the [Digest] of each definition that you have reviewed. If it
	// is not nil, only those tools are imported, and one that has changed is refused.
	Pins map[string]string

	// TrustAnnotations believes the server's hints: a read-only tool is ReadOnly,
	// one that is not destructive is Reversible, and an idempotent one may run
	// again. A server may well call a sent email not destructive, so put such
	// tools in Effects.
	TrustAnnotations bool
	// TrustErrors believes the kind in a failure's [MetaError], and so its promise
	// that nothing changed. It is for servers of your own that use [Mount].
	TrustErrors bool
	// TrustResults says that no result holds outsiders' text. Otherwise every tool
	// is Untrusted, and its results mark the conversation.
	TrustResults bool

	// CloseObjects refuses undeclared arguments to reads too. A write always refuses
	// them, unless its schema allows others, because most servers would ignore them.
	CloseObjects bool
	// Configure may change a tool's contract before it is checked, to give it a
	// Name, a Timeout, an Identity, an Authorize or a better Description, say. A
	// Classify is also asked about each result with isError, as an error with the server's text.
	Configure func(remote *mcp.Tool, spec *contract.Spec[json.RawMessage, json.RawMessage])
}

// SkippedError is returned by [Import] together with the tools that were sound.
type SkippedError struct {
	// Tools says why each was left out, by the server's name for it.
	Tools map[string]error
}

// Error lists the tools and their faults.
func (e *SkippedError) Error() string {
	var text strings.Builder
	text.WriteString("mcpbridge: some tools were not imported:")
	for _, name := range slices.Sorted(maps.Keys(e.Tools)) {
		fmt.Fprintf(&text, "\n%.140q: %v", name, e.Tools[name])
	}
	return text.String()
}

// Import makes a contract of each of the server's tools, as it defines them
// now. The contracts call it through remote, which must stay open.
//
// If some definitions are refused, Import returns the rest and a
// [*SkippedError]. With any other error it returns no tools.
//
// A name that is not 64 or fewer letters, digits and underscores is changed to
// fit every provider, and ends in a hash. The output is the result's structured
// content, or {"text":"..."} if it has none. Its other content is attached.
//
// Records and scopes go by name, so after a change of Prefix or of a name, give the old one as
// OriginalName in Configure.
//
// # Schemas
//
// Arguments and structured output are validated against the server's schemas. "nullable": true admits
// null, "default": null is not sent, and an output's formats are not asserted. Text that only repeats
// the structured content is dropped, and a blob of a text type becomes text.
//
// Most servers ignore an argument that they do not know, so an approver could be shown "dryRun": true
// for a call that really runs. A write therefore refuses a property that its schema does not declare,
// at any depth. One counts as declared through $ref, allOf, conditions, and those branches of a union
// that the arguments fit. An object takes others if additionalProperties, unevaluatedProperties or
// patternProperties allows them, or if it is an inner one that declares none.
//
// # Failures
//
// Each write sends its operation's id as [MetaKey]. "Released" means that it had no effect.
//
//	The server answers                    A read                           A write
//	isError                               business, remote_error           unknown
//	A result that is not final            business, remote_error           unknown
//	A result with no content at all       success                          unknown, remote_empty
//	JSON-RPC error -32601                 dependency, remote_unavailable   the same, and released
//	JSON-RPC error -32602                 validation, remote_refused       unknown
//	Another error, or a lost connection   dependency, remote_unavailable   unknown
//	No session or connection              dependency, remote_unavailable   the same, and released
//	401 or 403                            authorization                    the same, and released
//	429                                   dependency                       the same, and released
//
// A status or -32601 releases a write only if it answers the call's first request. Over stdio in
// 2026-07-28 the SDK hides the rounds, so there -32601 leaves it unknown. A 401, 403 or 404 with no
// JSON-RPC body ends the session for every running call, so it releases only a write that ran alone.
// Make no calls of your own on the session.
//
// # Limits
//
//   - The SDK reads numbers as float64. Arguments are sent exactly, and output is taken from the text
//     block that repeats it. Without that block, a number of 2^53 or more is refused as inexact_number,
//     and a fraction keeps about 16 digits. With v1.9.1 of the SDK, output keeps its digits.
//   - In schemas and digests, integers past 2^53 are rounded and properties lose their order. A default
//     with such an integer is dropped.
//   - Up to 10,000 definitions are read, and never from the SDK's cache. A pin says nothing of what the
//     server's code does.
//   - The SDK drops a tool with an invalid x-mcp-header, which Import reports only if Pins or Effects
//     names it. If the server refuses a call's header, the tools are listed again and the call is sent
//     once more.
//   - The SDK refuses a whole page in which a field has the wrong JSON type, and Import then fails.
//   - After input_required the SDK sends the call again, under the same key. The server's questions go
//     to the handlers of your mcp.Client, and its progress is not passed on.
func Import(ctx context.Context, remote *mcp.ClientSession, o ImportOptions) ([]*contract.Tool, error) {
	if remote == nil {
		return nil, errors.New("mcpbridge: Import needs a session")
	}
	if err := o.check(); err != nil {
		return nil, err
	}
	session := watch(remote)
	listed, err := session.listAll(ctx)
	if err != nil {
		return nil, fmt.Errorf("mcpbridge: listing tools: %w", err)
	}
	return o.contractsFor(listed, func(string) bool { return false }, func(*mcp.Tool) sessionSource {
		return func(context.Context) (*watchedSession, *errors.Error) { return session, nil }
	})
}

func (o ImportOptions) check() error {
	if o.Prefix != "" && !prefixRule.MatchString(o.Prefix) {
		return fmt.Errorf("mcpbridge: the Prefix %q must start with a letter, and have at most 32 letters, digits and underscores", o.Prefix)
	}
	return nil
}

func (o ImportOptions) localName(remote string) string {
	if o.ReadableNames {
		remote = strings.NewReplacer("-", "_", ".", "_").Replace(remote)
	}
	return localName(o.Prefix, remote)
}

// contractsFor returns the sound tools of a listing, and a [*SkippedError] if there are others.
func (o ImportOptions) contractsFor(listed []*mcp.Tool, needsTasks func(string) bool, session func(*mcp.Tool) sessionSource) ([]*contract.Tool, error) {
	count, spellings, skipped := map[string]int{}, map[string]int{}, map[string]error{}
	listed = slices.DeleteFunc(listed, func(t *mcp.Tool) bool {
		count[t.Name]++
		_, pinned := o.Pins[t.Name]
		_, classified := o.Effects[t.Name]
		isLeftOut := o.Pins != nil && !pinned || o.OnlyClassified && !classified
		if !isLeftOut {
			spellings[o.localName(t.Name)]++
		}
		return isLeftOut
	})
	for _, name := range slices.Concat(slices.Collect(maps.Keys(o.Pins)), slices.Collect(maps.Keys(o.Effects))) {
		if count[name] == 0 {
			skipped[name] = errors.New("the options name it, but the server does not list it")
		}
	}

	var tools []*contract.Tool
	taken := map[string]bool{}
	for _, definition := range listed {
		made, err := o.contractFor(session(definition), definition)
		local := made.Definition().Name // Configure may have changed it.
		switch {
		case count[definition.Name] > 1:
			skipped[definition.Name] = errors.New("the server lists it more than once")
		case needsTasks(definition.Name):
			skipped[definition.Name] = errors.New("it runs only as an MCP task, which this client does not support")
		case o.ReadableNames && spellings[local] > 1: // Neither gets it, since the order of a listing can change.
			skipped[definition.Name] = fmt.Errorf("another tool has the readable name %q too", local)
		case err != nil:
			skipped[definition.Name] = err
		case taken[local]:
			skipped[definition.Name] = fmt.Errorf("another tool has taken the name %q", local)
		default:
			tools, taken[local] = append(tools, made), true
		}
	}
	if len(skipped) > 0 {
		return tools, &SkippedError{Tools: skipped}
	}
	return tools, nil
}

func (o ImportOptions) contractFor(session sessionSource, t *mcp.Tool) (*contract.Tool, error) {
	if t.Name == "" || t.InputSchema == nil {
		return nil, errors.New("a tool needs a name and an inputSchema")
	}
	if o.Pins != nil {
		if digest := Digest(t); digest == "" || digest != o.Pins[t.Name] {
			return nil, fmt.Errorf("its definition has changed: it is pinned to %q, and is now %q", o.Pins[t.Name], digest)
		}
	}
	hints := cmp.Or(t.Annotations, &mcp.ToolAnnotations{})
	remote := &remoteTool{session: session, name: t.Name, typed: t.OutputSchema != nil, trustErrors: o.TrustErrors}
	spec := contract.Spec[json.RawMessage, json.RawMessage]{
		Name:        o.localName(t.Name),
		Title:       cmp.Or(t.Title, hints.Title),
		Description: cmp.Or(t.Description, t.Title, hints.Title, t.Name),
		Effect:      o.effectOf(t.Name, hints),
		Scopes:      slices.Clone(o.Scopes),
		Handler:     remote.call,
		Untrusted:   !o.TrustResults,
	}
	spec.Idempotent = o.TrustAnnotations && hints.IdempotentHint && spec.Effect != sideeffect.ReadOnly
	if spec.Effect == sideeffect.Reversible {
		spec.Recovery = "Take the change back on the remote server."
	}
	var err error
	if spec.InputSchema, err = bind.Encode(withoutRoundedDefaults(t.InputSchema)); err != nil {
		return nil, err
	}
	if t.OutputSchema != nil {
		if spec.OutputSchema, err = bind.Encode(t.OutputSchema); err != nil {
			return nil, err
		}
		if _, err = schema.Compile(spec.OutputSchema, schema.Limits{SchemaBytes: len(spec.OutputSchema)}); err == nil { // Otherwise New reports it.
			spec.OutputSchema = tree.Edit(spec.OutputSchema, mendOutput)
		}
	}
	if o.Configure != nil {
		o.Configure(t, &spec)
	}
	if spec.Effect == sideeffect.Irreversible && len(spec.Scopes) == 0 {
		spec.Scopes = []string{"call:" + spec.Name}
	}
	remote.classify = spec.Classify
	made, err := newImported(spec, o.CloseObjects || spec.Effect != sideeffect.ReadOnly)
	if err == nil {
		(*tool.Handle)(made).Open().Imported = true
	}
	return made, err
}

func (o ImportOptions) effectOf(name string, hints *mcp.ToolAnnotations) sideeffect.Class {
	switch class, classified := o.Effects[name]; {
	case classified:
		return class
	case o.TrustAnnotations && hints.ReadOnlyHint:
		return sideeffect.ReadOnly
	case o.TrustAnnotations && hints.DestructiveHint != nil && !*hints.DestructiveHint:
		return sideeffect.Reversible
	default:
		return sideeffect.Irreversible
	}
}

// Digest returns the value that pins a definition in [ImportOptions]. It covers
// the name, titles, description, schemas and hints, and does not depend on how
// their JSON is spelt. It is "" for a definition that is not JSON, and "" pins nothing.
func Digest(t *mcp.Tool) string {
	// The fields are listed, so that one which the SDK adds voids no pins.
	h := cmp.Or(t.Annotations, &mcp.ToolAnnotations{})
	definition, err := json.Marshal([]any{
		t.Name, t.Title, t.Description, t.InputSchema, t.OutputSchema,
		h.Title, h.ReadOnlyHint, h.DestructiveHint, h.IdempotentHint, h.OpenWorldHint,
	})
	if err == nil {
		definition, err = scan.AppendCanonical(nil, definition)
	}
	if err != nil {
		return ""
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(definition))
}
