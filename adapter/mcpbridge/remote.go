package mcpbridge

import (
	"context"
	"encoding/json"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/ambient"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// remoteTool is the handler of an imported tool.
type remoteTool struct {
	session sessionSource
	name    string
	// typed says that the server declared an output schema.
	typed       bool
	trustErrors bool
	// classify is the Spec's, as Configure left it.
	classify func(error) *errors.Error
}

// sessionSource returns the session for a call, or why the call is not sent.
type sessionSource func(context.Context) (*watchedSession, *errors.Error)

func (t *remoteTool) call(ctx context.Context, arguments json.RawMessage) (json.RawMessage, error) {
	session, refusal := t.session(ctx)
	if refusal != nil {
		return nil, refusal
	}
	params := &mcp.CallToolParams{Name: t.name, Arguments: arguments, Meta: mcp.Meta{}}
	for name, value := range ambient.TraceToSend(ctx) {
		params.Meta[name] = value
	}
	key := contract.OperationFrom(ctx)
	write := key != ""
	if write {
		params.Meta[MetaKey] = key
	}
	result, refusal, err := session.send(ctx, params)
	if refusal != nil && refusal.Code == codeHeaderMismatch {
		// The SDK takes a tool's x-mcp-header from its last listing, and forgets that when the list changes.
		if _, listErr := session.listAll(ctx); listErr == nil {
			result, refusal, err = session.send(ctx, params)
		}
	}
	if refusal != nil {
		// The cause is text, because a timeout joined to ErrNotApplied would leave the effect open.
		return nil, refusal.Wrap(errors.Join(refusal.Cause, errors.New(err.Error())))
	}
	if err != nil {
		// For a write not even this code proves anything: servers also send it
		// when the tool has run and its output is invalid.
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeInvalidParams && !write {
			return nil, errors.Validation("remote_refused", "The server refused the call: "+refusal.Message)
		}
		failure := errors.Dependency("remote_unavailable", "The server did not complete the call.").Wrap(err)
		if errors.Is(err, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound}) || errors.Is(err, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest}) {
			failure.Next = errors.NextDoNotRetry // It will say the same again.
		}
		return nil, failure
	}
	if raw, ok := result.StructuredContent.(json.RawMessage); ok && string(raw) == "null" {
		result.StructuredContent = nil // Later releases of the SDK tell null from nothing. Servers mean the same by both.
	}
	if !result.IsError && isFinal(result) {
		if write && len(result.Content) == 0 && result.StructuredContent == nil {
			// The SDK reads any JSON object as a result, such as {} or another protocol's error.
			return nil, errors.Unknown("remote_empty", "The server's answer was empty, so the call may or may not have taken effect. Do not repeat it.")
		}
		return t.output(ctx, result)
	}

	if stated := statedFailure(result); stated != nil && t.trustErrors {
		return nil, stated
	}
	said, _ := splitText(result.Content)
	if result.IsError && t.classify != nil {
		if meaning := invoke.ReadError(errors.New(said), t.classify); meaning.Err != nil {
			return nil, meaning.Err
		}
	}
	if result.NeedsInput() {
		said = "it needs input that this client does not give"
	} else if !result.IsError {
		said = "it has not finished"
	}
	if write {
		return nil, errors.Unknown("remote_error", "The call failed, and may or may not have taken effect. Do not repeat it. The server says: "+said)
	}
	return nil, errors.Business("remote_error", "The call failed. The server says: "+said)
}

// isFinal reports whether a result is the call's answer, and not a question or
// the handle of a task. The SDK shows a result's type only as it writes it.
func isFinal(result *mcp.CallToolResult) bool {
	head := *result
	head.Content, head.StructuredContent = nil, nil
	var wire struct{ ResultType string }
	text, err := json.Marshal(&head)
	return err == nil && json.Unmarshal(text, &wire) == nil &&
		(wire.ResultType == "" || wire.ResultType == "complete") && result.InputRequests == nil
}

// statedFailure reads the envelope that Mount sends, if there is one.
func statedFailure(result *mcp.CallToolResult) *errors.Error {
	var e errors.Envelope
	raw, _ := json.Marshal(result.Meta[MetaError]) // It was decoded from JSON.
	if valid := json.Unmarshal(raw, &e) == nil && e.Kind != ""; !valid {
		return nil
	}
	failure := &errors.Error{
		Kind: e.Kind, Code: e.Code, Message: e.Message, Next: e.Next, Violations: e.Violations, Omitted: e.Omitted,
		RetryAfter: time.Duration(min(e.RetryAfter, math.MaxInt32)) * time.Second,
	}
	if e.Kind == errors.KindDependency { // From an Executor, that too means no effect.
		failure.Cause = contract.ErrNotApplied
	}
	return failure
}

// output returns a success's output, and attaches the rest of it.
func (t *remoteTool) output(ctx context.Context, result *mcp.CallToolResult) (json.RawMessage, error) {
	structured, blocks := result.StructuredContent, result.Content
	if structured == nil && !t.typed {
		var said string
		said, blocks = splitText(blocks)
		structured = map[string]any{"text": said}
	}
	// A server should repeat its structured content as text, where the digits are still whole.
	var output json.RawMessage
	repeats := partsOf(structured)
	for _, block := range blocks {
		switch text, ok := block.(*mcp.TextContent); {
		case ok && spells(text.Text, structured):
			output = json.RawMessage(text.Text)
		case !ok || !repeats(text.Text):
			contract.Attach(ctx, fromBlock(block))
		}
	}
	switch {
	case output != nil:
		return output, nil
	case mayBeRounded(structured):
		return nil, &errors.Error{
			Kind: errors.KindUnknown, Code: "inexact_number", Next: errors.NextDoNotRetry,
			Message: "The server reported success, but its result holds a number that is too large to have been read exactly.",
		}
	}
	return bind.Encode(structured)
}

// partsOf returns a test for text that only repeats a member of structured
// content, or an item of one. Servers wrap a value, as in {"result": ...}, and send
// it as text too: bare if it is a string, and in one block an item if it is a list.
func partsOf(structured any) func(text string) bool {
	parts := sync.OnceValue(func() map[string]bool {
		members, _ := structured.(map[string]any)
		parts := map[string]bool{}
		for _, member := range members {
			items, _ := member.([]any)
			for _, part := range append([]any{member}, items...) {
				encoded, _ := json.Marshal(part) // It was decoded from JSON.
				parts[scan.Fingerprint(encoded)] = true
			}
		}
		return parts
	})
	return func(text string) bool {
		return parts()[scan.Fingerprint(tree.Quote(text))] || parts()[scan.Fingerprint([]byte(text))]
	}
}

func splitText(blocks []mcp.Content) (joined string, rest []mcp.Content) {
	var texts []string
	for _, block := range blocks {
		if text, ok := block.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		} else {
			rest = append(rest, block)
		}
	}
	return strings.Join(texts, "\n\n"), rest
}
