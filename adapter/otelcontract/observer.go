// Package otelcontract reports tool calls to OpenTelemetry, by its conventions
// for generative AI.
//
// Give the function that [Observer] returns to the Executor as Config.Observe.
// Every call, refused or not, is then a span named "execute_tool <tool>" and a
// point in the histogram gen_ai.execute_tool.duration. The handler runs inside
// the span, so its own spans are children of it.
//
// A failure sets error.type to its kind. A call that only waits, for approval or for
// work that is underway, is no failure. Arguments and results are left out
// unless [Options] asks for them. Messages and callers are always left out.
//
// A call that waits because the store or a hook is failing still counts as a failure.
//
// # Attributes
//
// Those with a star are on the histogram too. There the tool's name is _OTHER if the caller has no such
// tool.
//
//	gen_ai.operation.name          execute_tool
//	gen_ai.tool.name *             The tool
//	gen_ai.tool.type *             function
//	gen_ai.agent.name *            The caller's role
//	error.type *                   The failure's kind
//	toolcontract.waiting *         true if the result is Waiting
//	gen_ai.conversation.id         The conversation's id
//	gen_ai.tool.description        From Options.Tools
//	gen_ai.tool.call.id            The provider's id, if there is one
//	gen_ai.tool.call.arguments     With RecordArguments: the first 16 KiB, with secrets masked
//	gen_ai.tool.call.result        With RecordResults: the same
//	toolcontract.error.code        The failure's code, or what the call waits for
//	toolcontract.operation.id      From the result
//	toolcontract.approval.id       From the result
//	toolcontract.replayed          From the result
//
// Trace context in an MCP request's _meta becomes the span's parent, and imported tools send theirs on.
// The package needs the OpenTelemetry API at v1.20.0 or later. Its conventions for generative AI are
// still in development.
package otelcontract

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/ambient"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

const (
	scope     = "github.com/toolcontract/toolcontract/adapter/otelcontract"
	operation = "execute_tool"
	// otherTool stands for every name that a model makes up, which would
	// otherwise each be a time series.
	otherTool = "_OTHER"

	maxName    = 128
	maxContent = 16 << 10
)

// The conventions' keys are declared here because OpenTelemetry's semconv
// packages no longer have them.
const (
	keyOperationName attribute.Key = "gen_ai.operation.name"
	keyToolName      attribute.Key = "gen_ai.tool.name"
	keyToolType      attribute.Key = "gen_ai.tool.type"
	keyDescription   attribute.Key = "gen_ai.tool.description"
	keyCallID        attribute.Key = "gen_ai.tool.call.id"
	keyArguments     attribute.Key = "gen_ai.tool.call.arguments"
	keyResult        attribute.Key = "gen_ai.tool.call.result"
	keyAgentName     attribute.Key = "gen_ai.agent.name"
	keyConversation  attribute.Key = "gen_ai.conversation.id"
	keyErrorType     attribute.Key = "error.type"

	keyErrorCode attribute.Key = "toolcontract.error.code"
	keyOperation attribute.Key = "toolcontract.operation.id"
	keyApproval  attribute.Key = "toolcontract.approval.id"
	keyReplayed  attribute.Key = "toolcontract.replayed"
	keyWaiting   attribute.Key = "toolcontract.waiting"
)

// Options configure [Observer]. The zero value is useful.
type Options struct {
	// TracerProvider and MeterProvider are the global ones when nil.
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
	// Propagator reads the trace context in an MCP request's _meta, and writes it for
	// imported tools. It is W3C Trace Context when nil, so baggage stays at home.
	Propagator propagation.TextMapPropagator
	// Tools give spans their gen_ai.tool.description. They are optional.
	Tools []*contract.Tool
	// RecordArguments and RecordResults put the first 16 KiB of each on the
	// span. Secret properties are masked, but the rest may well be personal data.
	RecordArguments, RecordResults bool
}

type observer struct {
	Options
	tracer       trace.Tracer
	duration     metric.Float64Histogram
	descriptions map[string]string
}

// Observer returns a function for the Executor's Config.Observe.
func Observer(o Options) (func(context.Context, contract.Caller, contract.Call) (context.Context, func(contract.Result)), error) {
	if o.TracerProvider == nil {
		o.TracerProvider = otel.GetTracerProvider()
	}
	if o.MeterProvider == nil {
		o.MeterProvider = otel.GetMeterProvider()
	}
	if o.Propagator == nil {
		o.Propagator = propagation.TraceContext{}
	}
	duration, err := o.MeterProvider.Meter(scope).Float64Histogram("gen_ai.execute_tool.duration",
		metric.WithUnit("s"),
		metric.WithDescription("How long tool calls take."),
		metric.WithExplicitBucketBoundaries(0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92))
	if err != nil {
		return nil, fmt.Errorf("otelcontract: %w", err)
	}
	ob := &observer{Options: o, tracer: o.TracerProvider.Tracer(scope), duration: duration, descriptions: map[string]string{}}
	for _, t := range o.Tools {
		d := t.Definition()
		ob.descriptions[d.Name] = d.Description
	}
	return ob.begin, nil
}

func (o *observer) begin(ctx context.Context, caller contract.Caller, call contract.Call) (context.Context, func(contract.Result)) {
	began, name, agent := time.Now(), clean(call.Name, maxName), clean(caller.Role, maxName)
	ctx, links := o.continueTrace(ctx)
	ctx, span := o.tracer.Start(ctx, operation+" "+name, trace.WithLinks(links...), trace.WithSpanKind(trace.SpanKindInternal), trace.WithAttributes(present(
		keyOperationName.String(operation),
		keyToolName.String(name),
		keyToolType.String("function"),
		keyDescription.String(o.descriptions[call.Name]),
		keyCallID.String(clean(call.ID, maxName)),
		keyAgentName.String(agent),
		keyConversation.String(clean(ambient.Conversation(ctx), maxName)),
	)...))

	return ctx, func(r contract.Result) {
		kind, code := errors.KindOf(r.Err), clean(errors.CodeOf(r.Err), maxName)
		if code == "unknown_tool" {
			name = otherTool
			span.SetName(operation)
		} else if o.RecordArguments { // Without a tool, nothing says which of them are secret.
			span.SetAttributes(keyArguments.String(clean(string(call.Arguments), maxContent)))
		}
		failed := r.Err != nil && !onlyWaits(r)
		failure := keyErrorType.String("")
		if failed {
			failure = keyErrorType.String(string(kind))
		}
		span.SetAttributes(present(failure, keyErrorCode.String(code), keyOperation.String(r.Operation), keyApproval.String(r.Approval))...)
		if r.Replayed {
			span.SetAttributes(keyReplayed.Bool(true))
		}
		point := present(keyToolName.String(name), keyToolType.String("function"), keyAgentName.String(agent), failure)
		if r.Waiting {
			span.SetAttributes(keyWaiting.Bool(true))
			point = append(point, keyWaiting.Bool(true))
		}
		if failed {
			span.SetStatus(codes.Error, code)
		} else if r.Err == nil && o.RecordResults {
			span.SetAttributes(keyResult.String(clean(string(r.Output), maxContent)))
		}
		o.duration.Record(ctx, time.Since(began).Seconds(), metric.WithAttributes(point...))
		span.End()
	}
}

// onlyWaits reports whether a call waits with nothing wrong. One that waits because
// the store or a hook is failing is still a failure, so that an outage shows.
func onlyWaits(r contract.Result) bool {
	code := errors.CodeOf(r.Err)
	isTrouble := errors.KindOf(r.Err) == errors.KindDependency || code == errors.CodeStoreUnavailable || code == errors.CodeOutcomeUnknown
	return r.Waiting && !isTrouble
}

// continueTrace makes the trace context of an MCP request the parent, and links
// the transport's own. It also has imported tools send the call's context on.
func (o *observer) continueTrace(ctx context.Context) (_ context.Context, links []trace.Link) {
	if received := ambient.ReceivedTrace(ctx); len(received) > 0 {
		transport := trace.SpanContextFromContext(ctx)
		ctx = ambient.WithReceivedTrace(o.Propagator.Extract(ctx, propagation.MapCarrier(received)), nil)
		if transport.IsValid() && !transport.Equal(trace.SpanContextFromContext(ctx)) {
			links = []trace.Link{{SpanContext: transport}}
		}
	}
	return ambient.WithTraceSender(ctx, o.inject), links
}

func (o *observer) inject(ctx context.Context, fields map[string]string) {
	o.Propagator.Inject(ctx, propagation.MapCarrier(fields))
}

// present leaves out the strings that are empty.
func present(attributes ...attribute.KeyValue) []attribute.KeyValue {
	return slices.DeleteFunc(attributes, func(a attribute.KeyValue) bool { return a.Value.AsString() == "" })
}

// clean bounds a model's text and makes it UTF-8, without which OTLP drops the whole batch.
func clean(text string, limit int) string {
	return strings.ToValidUTF8(safetext.Cut(text, limit), "\uFFFD")
}
