package telemetry_test

import (
	"context"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/adapter/otelcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestATraceCrossesMCPAndNamesItsConversation(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	observe, err := otelcontract.Observer(otelcontract.Options{TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))})
	require.NoError(t, err)
	remote, err := toolcontract.New(toolcontract.Config{Observe: observe, Tools: []*contract.Tool{contract.MustNew(contract.Spec[struct{}, int]{
		Name: "count", Effect: sideeffect.ReadOnly, Handler: func(context.Context, struct{}) (int, error) { return 1, nil },
	})}})
	require.NoError(t, err)
	server := mcp.NewServer(&mcp.Implementation{Name: "s"}, nil)
	require.NoError(t, mcpbridge.Mount(server, remote, mcpbridge.Options{}))
	near, far := mcp.NewInMemoryTransports()
	_, err = server.Connect(t.Context(), far, nil)
	require.NoError(t, err)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "c"}, nil).Connect(t.Context(), near, nil)
	require.NoError(t, err)
	defer func() { _ = session.Close() }()

	tools, err := mcpbridge.Import(t.Context(), session, mcpbridge.ImportOptions{TrustAnnotations: true})
	require.NoError(t, err)
	local, err := toolcontract.New(toolcontract.Config{Observe: observe, Tools: tools})
	require.NoError(t, err)
	conversation, err := local.Conversation("ticket-7", contract.Caller{})
	require.NoError(t, err)
	require.NoError(t, conversation.Execute(t.Context(), "1", []contract.Call{{Name: "count", Arguments: []byte(`{}`)}})[0].Err)

	served, calling := spans.Ended()[0], spans.Ended()[1]
	require.Equal(t, calling.SpanContext().SpanID(), served.Parent().SpanID())
	require.Contains(t, calling.Attributes(), attribute.String("gen_ai.conversation.id", "ticket-7"))
}
