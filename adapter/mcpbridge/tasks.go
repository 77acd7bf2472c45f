package mcpbridge

import (
	"bytes"
	"context"
	"encoding/json"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// taskWatch reads which tools need MCP tasks from the messages of a connection, since the SDK drops that field.
type taskWatch struct {
	mcp.Transport
	mcp.Connection
	// required holds a bool for each tool's name.
	required sync.Map
}

// around leaves streamable HTTP as it is, because the SDK needs that connection's own type.
func (w *taskWatch) around(t mcp.Transport) mcp.Transport {
	if _, overHTTP := t.(*mcp.StreamableClientTransport); overHTTP {
		return t
	}
	w.Transport = t
	return w
}

func (w *taskWatch) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	w.Connection, err = w.Transport.Connect(ctx)
	return w, err
}

func (w *taskWatch) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := w.Connection.Read(ctx)
	var listing struct {
		Tools []struct {
			Name      string
			Execution struct{ TaskSupport string }
		}
	}
	if response, ok := message.(*jsonrpc.Response); ok && bytes.Contains(response.Result, []byte(`"inputSchema"`)) {
		_ = json.Unmarshal(response.Result, &listing) // Any other result has no tools.
	}
	for _, t := range listing.Tools {
		w.required.Store(t.Name, t.Execution.TaskSupport == "required")
	}
	return message, err
}

func (w *taskWatch) isNeededBy(name string) bool {
	required, _ := w.required.Load(name)
	return required == true
}
