package mcpbridge

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/ambient"
)

// exchange is one tools/call request.
type exchange struct {
	*bridge
	req    *mcp.CallToolRequest
	caller contract.Caller
	call   contract.Call
	// hasStreamed is set once a message has gone to the client ahead of the result.
	hasStreamed *atomic.Bool
}

// call is the SDK's raw handler, whose errors are JSON-RPC errors. The typed
// one would pass arguments through float64.
func (b *bridge) call(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	caller, refusal := b.identify(ctx, req)
	if refusal != nil {
		return failure(contract.Result{Err: refusal}), nil //nolint:nilerr // It is a result, for the model to read.
	}
	ctx = withTrace(ctx, req.Params)
	name := req.Params.Name
	if b.hidden(caller, name) {
		b.auditUnknown(ctx, caller, name)
		return nil, unknownTool(name)
	}
	call, err := readCall(req.Params)
	if err != nil {
		return nil, err
	}
	if s := b.tools[name]; s.isProxy {
		if call, refusal = b.unwrap(ctx, caller, s, call); refusal != nil {
			return failure(contract.Result{Err: refusal}), nil //nolint:nilerr // It is a result, for the model to read.
		}
	}
	x := exchange{b, req, caller, call, new(atomic.Bool)}
	if statelessRevision(req) {
		return x.runInRounds(ctx)
	}
	return x.runEliciting(ctx), nil
}

// withTrace notes the trace context that came in the request's _meta.
func withTrace(ctx context.Context, p *mcp.CallToolParamsRaw) context.Context {
	received := map[string]string{}
	for _, name := range ambient.TraceFields() {
		if value, ok := p.Meta[name].(string); ok {
			received[name] = value
		}
	}
	return ambient.WithReceivedTrace(ctx, received)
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
func (x exchange) execute(request context.Context) contract.Result {
	ctx, cancel := x.callContext(request)
	defer cancel()
	token := x.req.Params.GetProgressToken()
	if token == nil {
		return x.exec.Execute(ctx, x.caller, x.call)
	}

	// MCP wants progress to rise, and to stop with the call, which a handler may outlive.
	listening, stopListening := context.WithCancel(request)
	defer stopListening()
	var mu sync.Mutex
	last := -1.0
	notify := func(p contract.Progress) {
		mu.Lock()
		defer mu.Unlock()
		if p.Done <= last || listening.Err() != nil || !jsonNumbers(p.Done, p.Total) {
			return
		}
		last = p.Done
		x.hasStreamed.Store(true)
		// A lost notification is no reason to fail the call.
		_ = x.req.Session.NotifyProgress(listening, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: p.Done, Total: p.Total, Message: p.Message})
	}
	return x.exec.Execute(contract.WithProgress(ctx, notify), x.caller, x.call)
}

func jsonNumbers(numbers ...float64) bool {
	_, err := json.Marshal(numbers)
	return err == nil
}
