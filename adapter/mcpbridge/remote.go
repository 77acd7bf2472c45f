package mcpbridge

import (
	"context"
	"encoding/json"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/bind"
)

// watchedSession knows when it has ended. The SDK gives the same error for a
// call that it never sent as for one that the end cut short.
type watchedSession struct {
	*mcp.ClientSession
	ended atomic.Bool
}

func watch(session *mcp.ClientSession) *watchedSession {
	s := &watchedSession{ClientSession: session}
	go func() {
		_ = s.Wait() // Why it ended makes no difference.
		s.ended.Store(true)
	}()
	return s
}

// remoteTool is the handler of an imported tool.
type remoteTool struct {
	session *watchedSession
	name    string
	// typed says that the server declared an output schema.
	typed       bool
	trustErrors bool
}

func (t remoteTool) call(ctx context.Context, arguments json.RawMessage) (json.RawMessage, error) {
	if t.session.ended.Load() {
		return nil, errors.Dependency("remote_unavailable", "The connection to the server has ended. Nothing was sent.").Wrap(contract.ErrNotApplied)
	}
	params := &mcp.CallToolParams{Name: t.name, Arguments: arguments}
	key := contract.KeyFrom(ctx)
	write := key != ""
	if write {
		params.Meta = mcp.Meta{MetaKey: key}
	}
	result, err := t.session.CallTool(ctx, params)
	if err != nil {
		// For a write not even this code proves anything: servers also send it
		// when the tool has run and its output is invalid.
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeInvalidParams && !write {
			return nil, errors.Validation("remote_refused", "The server refused the call: "+refusal.Message)
		}
		return nil, errors.Dependency("remote_unavailable", "The server did not complete the call.").Wrap(err)
	}
	if !result.IsError && isFinal(result) {
		return t.output(ctx, result)
	}

	if stated := statedFailure(result); stated != nil && t.trustErrors {
		return nil, stated
	}
	said, _ := splitText(result.Content)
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
func (t remoteTool) output(ctx context.Context, result *mcp.CallToolResult) (json.RawMessage, error) {
	structured, blocks := result.StructuredContent, result.Content
	if structured == nil && !t.typed {
		var said string
		said, blocks = splitText(blocks)
		structured = map[string]any{"text": said}
	}
	// A server should repeat its structured content as text, where the digits are still whole.
	var output json.RawMessage
	for _, block := range blocks {
		if text, ok := block.(*mcp.TextContent); ok && output == nil && spells(text.Text, structured) {
			output = json.RawMessage(text.Text)
		} else {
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
