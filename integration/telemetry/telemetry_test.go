// Package telemetry_test runs otelcontract against the OpenTelemetry SDK.
package telemetry_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/otelcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

type charge struct {
	Payee string `json:"payee"`
	Card  string `json:"card" secret:"true"`
}

const chargeAcme = `{"payee":"Acme","card":"4242"}`

var clerk = contract.Caller{ID: "ann", Role: "billing"}

type rig struct {
	exec    *toolcontract.Executor
	spans   *tracetest.InMemoryExporter
	metrics *sdkmetric.ManualReader
}

func newRig(t *testing.T, o otelcontract.Options) rig {
	r := rig{spans: tracetest.NewInMemoryExporter(), metrics: sdkmetric.NewManualReader()}
	o.TracerProvider = sdktrace.NewTracerProvider(sdktrace.WithSyncer(r.spans))
	o.MeterProvider = sdkmetric.NewMeterProvider(sdkmetric.WithReader(r.metrics))
	o.Tools = []*contract.Tool{contract.MustNew(contract.Spec[charge, charge]{
		Name: "hold", Description: "Holds money on a card.", Effect: sideeffect.Reversible, Recovery: "Release it.", Idempotent: true,
		Handler: func(ctx context.Context, in charge) (charge, error) {
			switch in.Payee {
			case "Broke":
				return in, errors.Business("declined", "Card 4242 of Broke was declined.")
			case "Later":
				return in, contract.ErrUnderway
			case "Slow":
				time.Sleep(3 * time.Second)
			case "Traced":
				_, child := o.TracerProvider.Tracer("handler").Start(ctx, "bank")
				child.End()
			}
			return in, nil
		},
	})}
	observe, err := otelcontract.Observer(o)
	require.NoError(t, err)
	r.exec, err = toolcontract.New(toolcontract.Config{
		Roles: []toolset.Role{{Name: "billing", Tools: o.Tools}}, Observe: observe, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	return r
}

// call returns the call's result, and its span.
func (r rig) call(t *testing.T, c contract.Call) (contract.Result, tracetest.SpanStub) {
	result := r.exec.Execute(t.Context(), clerk, c)
	spans := r.spans.GetSpans()
	return result, spans[len(spans)-1]
}

func (r rig) histogram(t *testing.T) []metricdata.HistogramDataPoint[float64] {
	var data metricdata.ResourceMetrics
	require.NoError(t, r.metrics.Collect(t.Context(), &data))
	m := data.ScopeMetrics[0].Metrics[0]
	require.Equal(t, []string{"gen_ai.execute_tool.duration", "s"}, []string{m.Name, m.Unit})
	return m.Data.(metricdata.Histogram[float64]).DataPoints
}

func hold(arguments string) contract.Call {
	return contract.Call{Name: "hold", Arguments: json.RawMessage(arguments)}
}

func values(attributes []attribute.KeyValue) map[string]any {
	m := map[string]any{}
	for _, a := range attributes {
		m[string(a.Key)] = a.Value.AsInterface()
	}
	return m
}

func TestASuccessIsASpanWithNoContent(t *testing.T) {
	call := hold(chargeAcme)
	call.ID = "toolu_1"
	result, span := newRig(t, otelcontract.Options{}).call(t, call)
	require.Equal(t, "execute_tool hold", span.Name)
	require.Equal(t, trace.SpanKindInternal, span.SpanKind)
	require.Equal(t, codes.Unset, span.Status.Code)
	require.Equal(t, map[string]any{
		"gen_ai.operation.name":     "execute_tool",
		"gen_ai.tool.name":          "hold",
		"gen_ai.tool.type":          "function",
		"gen_ai.tool.description":   "Holds money on a card.",
		"gen_ai.tool.call.id":       "toolu_1",
		"gen_ai.agent.name":         "billing",
		"toolcontract.operation.id": result.Operation,
	}, values(span.Attributes))
}

func TestAFailureGivesItsKindAndCodeAndNoMessage(t *testing.T) {
	r := newRig(t, otelcontract.Options{RecordResults: true})
	_, span := r.call(t, hold(`{"payee":"Broke","card":"4242"}`))
	require.Equal(t, sdktrace.Status{Code: codes.Error, Description: "declined"}, span.Status)
	got := values(span.Attributes)
	require.Subset(t, got, map[string]any{"error.type": "business", "toolcontract.error.code": "declined"})
	require.NotContains(t, got, "gen_ai.tool.call.result")
	require.NotContains(t, got, "gen_ai.tool.call.id")
	require.NotContains(t, fmt.Sprint(got, span.Events), "Broke")
	require.Subset(t, values(r.histogram(t)[0].Attributes.ToSlice()), map[string]any{"error.type": "business"})
}

func TestWorkThatIsUnderwayIsNoFailure(t *testing.T) {
	r := newRig(t, otelcontract.Options{})
	result, span := r.call(t, hold(`{"payee":"Later","card":"4242"}`))
	require.True(t, result.Waiting)
	require.Equal(t, codes.Unset, span.Status.Code)
	require.Equal(t, "underway", values(span.Attributes)["toolcontract.error.code"])
	for _, attributes := range [][]attribute.KeyValue{span.Attributes, r.histogram(t)[0].Attributes.ToSlice()} {
		require.NotContains(t, values(attributes), "error.type")
		require.Equal(t, true, values(attributes)["toolcontract.waiting"])
	}
}

func TestContentIsRecordedOnRequestWithSecretsMasked(t *testing.T) {
	_, span := newRig(t, otelcontract.Options{RecordArguments: true, RecordResults: true}).call(t, hold(chargeAcme))
	for _, key := range []string{"gen_ai.tool.call.arguments", "gen_ai.tool.call.result"} {
		require.JSONEq(t, `{"payee":"Acme","card":"[redacted]"}`, values(span.Attributes)[key].(string))
	}
}

func TestTheHandlersSpansAreChildren(t *testing.T) {
	r := newRig(t, otelcontract.Options{})
	_, span := r.call(t, hold(`{"payee":"Traced","card":"1"}`))
	require.Equal(t, span.SpanContext.SpanID(), r.spans.GetSpans()[0].Parent.SpanID())
}

func TestAReplayIsMarked(t *testing.T) {
	r, call := newRig(t, otelcontract.Options{}), hold(chargeAcme)
	call.Key = "k"
	_, first := r.call(t, call)
	_, second := r.call(t, call)
	require.NotContains(t, values(first.Attributes), "toolcontract.replayed")
	require.Equal(t, true, values(second.Attributes)["toolcontract.replayed"])
}

func TestDurationIsInSecondsWithTheConventionalBounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, otelcontract.Options{})
		r.call(t, hold(`{"payee":"Slow","card":"1"}`))
		point := r.histogram(t)[0]
		require.InDelta(t, 3, point.Sum, 1e-9)
		require.Len(t, point.Bounds, 14)
		for i, bound := range point.Bounds {
			require.InDelta(t, 0.01*float64(int(1)<<i), bound, 1e-9)
		}
		require.Equal(t, map[string]any{"gen_ai.tool.name": "hold", "gen_ai.tool.type": "function", "gen_ai.agent.name": "billing"},
			values(point.Attributes.ToSlice()))
	})
}

func TestMadeUpToolsShareOneSeriesAndShowNoArguments(t *testing.T) {
	r := newRig(t, otelcontract.Options{RecordArguments: true})
	names := []string{"holdd", "bad\xff", strings.Repeat("é", 5000)}
	for _, name := range names {
		_, span := r.call(t, contract.Call{Name: name, Arguments: json.RawMessage(chargeAcme)})
		require.Equal(t, "execute_tool", span.Name)
		got := values(span.Attributes)
		require.NotContains(t, got, "gen_ai.tool.call.arguments")
		recorded := got["gen_ai.tool.name"].(string)
		require.True(t, utf8.ValidString(recorded) && len(recorded) <= 128, "%q", recorded)
	}
	points := r.histogram(t)
	require.Len(t, points, 1)
	require.EqualValues(t, len(names), points[0].Count)
	require.Equal(t, "_OTHER", values(points[0].Attributes.ToSlice())["gen_ai.tool.name"])
}
