package mcpbridge

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/ambient"
)

// exchange is one tools/call request.
type exchange struct {
	*bridge
	req    *mcp.CallToolRequest
	caller contract.Caller
	call   contract.Call
}

// call is the SDK's raw handler, whose errors are JSON-RPC errors. The typed
// one would pass arguments through float64.
func (b *bridge) call(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	caller, refusal := b.identify(ctx, req)
	if refusal != nil {
		return failure(contract.Result{Err: refusal}), nil //nolint:nilerr // It is a result, for the model to read.
	}
	name := req.Params.Name
	if b.hidden(caller, name) {
		b.exec.Execute(ctx, caller, contract.Call{Name: name}) // It refuses too, and logs why.
		return nil, invalidParams("unknown tool %q", name)     // The SDK's words for one that does not exist.
	}
	call, err := readCall(req.Params)
	if err != nil {
		return nil, err
	}
	if s := b.tools[name]; s.isProxy {
		if call, refusal = b.unwrap(caller, s, call); refusal != nil {
			return failure(contract.Result{Err: refusal}), nil //nolint:nilerr // It is a result, for the model to read.
		}
	}
	received := map[string]string{}
	for _, name := range ambient.TraceFields() {
		if value, ok := req.Params.Meta[name].(string); ok {
			received[name] = value
		}
	}
	ctx = ambient.WithReceivedTrace(ctx, received)
	x := exchange{b, req, caller, call}
	if statelessRevision(req) {
		return x.runInRounds(ctx)
	}
	return x.runEliciting(ctx), nil
}

func readCall(p *mcp.CallToolParamsRaw) (contract.Call, error) {
	call := contract.Call{Name: p.Name, Arguments: p.Arguments}
	switch kind := jsontext.Value(p.Arguments).Kind(); {
	case len(p.Arguments) == 0:
		call.Arguments = json.RawMessage(`{}`)
	case kind != '{' && kind != '"' && kind != 'n': // The last two may be slips that the Executor repairs.
		return call, invalidParams("arguments must be an object")
	}
	if given, ok := p.Meta[MetaKey]; ok {
		if call.Key, _ = given.(string); call.Key == "" {
			return call, invalidParams("_meta[%q] must be a string that is not empty", MetaKey)
		}
	}
	return call, nil
}

func invalidParams(format string, args ...any) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf(format, args...)}
}

// execute runs the call, and passes its progress on if the client asked for it.
func (x exchange) execute(ctx context.Context) contract.Result {
	token := x.req.Params.GetProgressToken()
	if token == nil {
		return x.exec.Execute(ctx, x.caller, x.call)
	}
	// MCP wants progress to rise, and to stop with the call, which a handler may outlive.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var mu sync.Mutex
	last := -1.0
	return x.exec.Execute(contract.WithProgress(ctx, func(p contract.Progress) {
		mu.Lock()
		defer mu.Unlock()
		if p.Done > last && ctx.Err() == nil && jsonNumbers(p.Done, p.Total) {
			last = p.Done
			// A lost notification is no reason to fail the call.
			_ = x.req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: p.Done, Total: p.Total, Message: p.Message})
		}
	}), x.caller, x.call)
}

func jsonNumbers(numbers ...float64) bool {
	_, err := json.Marshal(numbers)
	return err == nil
}

func (x exchange) reply(r contract.Result) *mcp.CallToolResult {
	if r.Err != nil {
		return failure(r)
	}
	attached := r.Content
	r.Output, r.Content = x.tools[x.call.Name].shape.apply(r.Output), nil
	// The first block is the structured content alone, for clients that parse it.
	text := r.Text()
	blocks := []mcp.Content{&mcp.TextContent{Text: text}}
	if notes, whole := strings.CutPrefix(text, string(r.Output)); whole && notes != "" {
		blocks = []mcp.Content{&mcp.TextContent{Text: string(r.Output)}, &mcp.TextContent{Text: strings.TrimSpace(notes)}}
	}
	room := maxResultBytes - wireSize(r.Output) - wireSize(blocks)
	if room < 0 {
		return failure(contract.Result{Err: tooLarge(r), Operation: r.Operation, Replayed: r.Replayed})
	}
	for i, c := range attached {
		block := toBlock(c)
		if room -= wireSize(block); room < 0 {
			block = &mcp.TextContent{Text: fmt.Sprintf("Note: the call succeeded, but %d of its %d attachments were too large to send.", len(attached)-i, len(attached))}
		}
		if blocks = append(blocks, block); room < 0 {
			break
		}
	}
	return &mcp.CallToolResult{Meta: resultMeta(r), Content: blocks, StructuredContent: r.Output}
}

// maxResultBytes keeps a result well under the 10 MB at which clients disconnect.
const maxResultBytes = 8 << 20

func wireSize[T any](v T) int {
	text, _ := json.Marshal(v) // It is a valid output, or blocks of text and bytes.
	return len(text) + len(",")
}

// tooLarge is a failure, because a success must have structured content that fits the schema.
func tooLarge(r contract.Result) *errors.Error {
	if r.Operation != "" {
		return errors.Unknown("result_too_large", "The call succeeded and its effect happened, but its result is too large to send. Do not repeat the call.")
	}
	return errors.Business("result_too_large", fmt.Sprintf("The result has %d bytes, and at most %d can be sent. Ask for less.", len(r.Output), maxResultBytes))
}

// failure has no structured content, which clients would hold to the output schema.
func failure(r contract.Result) *mcp.CallToolResult {
	envelope := errors.EnvelopeOf(r.Err)
	envelope.Operation, envelope.Approval = r.Operation, r.Approval
	result := &mcp.CallToolResult{Meta: resultMeta(r), Content: []mcp.Content{&mcp.TextContent{Text: r.Text()}}}
	result.Meta[MetaError] = envelope
	result.SetError(r.Err) // For the host's middleware. It is not sent.
	return result
}

func resultMeta(r contract.Result) mcp.Meta {
	meta := mcp.Meta{}
	if r.Operation != "" {
		meta[MetaOperation] = r.Operation
	}
	if r.Replayed {
		meta[MetaReplayed] = true
	}
	return meta
}
