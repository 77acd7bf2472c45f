package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// path takes an invoice from bytes to a total in bytes.
type path struct {
	name string
	run  func(arguments []byte) ([]byte, error)
}

// paths returns the unchecked path, toolcontract's, the go-sdk's and the others.
// All that check use the same two schemas.
func paths() []path {
	d := newTool("sum", sideeffect.ReadOnly).Definition()
	return []path{
		{"No checks: encoding/json", unchecked},
		{"toolcontract Execute", checked(1)},
		{"MCP go-sdk, typed tool", goSDK(d)},
		{"mcp-go, validation on", mcpGo(d)},
		{"Parse, validate, decode", bareValidator(d)},
	}
}

func unchecked(arguments []byte) ([]byte, error) {
	var in invoice
	if err := json.Unmarshal(arguments, &in); err != nil {
		return nil, err
	}
	return json.Marshal(must(sum(context.Background(), in)))
}

// checked has every setting at its default.
func checked(tools int) func([]byte) ([]byte, error) {
	exec := must(toolcontract.New(toolcontract.Config{Tools: newTools(tools, sideeffect.ReadOnly)}))
	return func(arguments []byte) ([]byte, error) {
		result := execute(exec, "", arguments)
		return result.Output, result.Err
	}
}

func bareValidator(d contract.Definition) func([]byte) ([]byte, error) {
	validator := func(schema []byte) func([]byte) error {
		c := jsonschema.NewCompiler()
		must(0, c.AddResource("urn:schema", must(jsonschema.UnmarshalJSON(bytes.NewReader(schema)))))
		compiled := c.MustCompile("urn:schema")
		return func(text []byte) error {
			value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
			if err != nil {
				return err
			}
			return compiled.Validate(value)
		}
	}
	input, output := validator(d.InputSchema), validator(d.OutputSchema)
	return func(arguments []byte) ([]byte, error) {
		if err := input(arguments); err != nil {
			return nil, err
		}
		text := must(unchecked(arguments))
		return text, output(text)
	}
}

// goSDK calls the server's own method handler, so that no transport and no JSON-RPC is timed.
func goSDK(d contract.Definition) func([]byte) ([]byte, error) {
	s := mcp.NewServer(&mcp.Implementation{Name: "speed"}, nil)
	mcp.AddTool(s, &mcp.Tool{Name: d.Name, InputSchema: d.InputSchema, OutputSchema: d.OutputSchema},
		func(ctx context.Context, _ *mcp.CallToolRequest, in invoice) (*mcp.CallToolResult, total, error) {
			out, err := sum(ctx, in)
			return nil, out, err
		})
	var handle mcp.MethodHandler
	s.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler { handle = next; return next })
	idle, _ := mcp.NewInMemoryTransports()
	session := must(s.Connect(context.Background(), idle, nil))
	return func(arguments []byte) ([]byte, error) {
		request := &mcp.CallToolRequest{Session: session, Params: &mcp.CallToolParamsRaw{Name: d.Name, Arguments: arguments}}
		answer, err := handle(context.Background(), "tools/call", request)
		if err != nil {
			return nil, err
		}
		result := answer.(*mcp.CallToolResult)
		text, _ := result.StructuredContent.(json.RawMessage)
		return text, result.GetError()
	}
}

// mcpGo has no way in below its JSON-RPC message, so its time includes reading one.
func mcpGo(d contract.Definition) func([]byte) ([]byte, error) {
	s := server.NewMCPServer("speed", "1", server.WithInputSchemaValidation(), server.WithOutputSchemaValidation())
	tool := mcpgo.NewToolWithRawSchema(d.Name, d.Description, d.InputSchema)
	tool.RawOutputSchema = d.OutputSchema
	s.AddTool(tool, mcpgo.NewStructuredToolHandler(func(ctx context.Context, _ mcpgo.CallToolRequest, in invoice) (total, error) {
		return sum(ctx, in)
	}))
	return func(arguments []byte) ([]byte, error) {
		message := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"sum","arguments":%s}}`, arguments)
		result := s.HandleMessage(context.Background(), message).(mcpgo.JSONRPCResponse).Result.(*mcpgo.CallToolResult)
		text := result.Content[0].(mcpgo.TextContent).Text
		if result.IsError {
			return nil, fmt.Errorf("refused: %s", text)
		}
		return []byte(text), nil
	}
}
