package openapi_test

import (
	"encoding/json"
	"flag"
	"log/slog"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/openapitool"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/internal/selftest/shareddata"
	"github.com/toolcontract/toolcontract/sideeffect"
)

var every = flag.Int("every", 8, "send requests for one in so many operations")

const baseURL = "https://api.invalid"

// vendors gives, for each document, the operations that cannot be imported and a part of the reason.
var vendors = map[string]map[string]string{
	"petstore.yaml": {"uploadFile": "file upload"},
	"twilio.yaml":   {},
	"stripe.json":   {"PostFiles": "file upload", "GetQuotesQuotePdf": "application/pdf"},
}

// disputed gives the operations of which the validator refuses some requests, and a part of its reason.
var disputed = map[string]string{
	"findPetsByTags": "empty value is not allowed", // The schema allows the item "", and the validator does not.
	"CreatePayments": `Error at "/Parameter"`,      // The field has no type, so the validator cannot read it from a form.
}

func read(t testing.TB, name string) []byte {
	document, err := os.ReadFile(shareddata.Path(t, "openapi/"+name))
	require.NoError(t, err)
	return document
}

func importable(t testing.TB, document []byte) []openapitool.Listed {
	listed, err := openapitool.List(document)
	require.NoError(t, err)
	return slices.DeleteFunc(listed, func(o openapitool.Listed) bool { return o.Err != nil })
}

func choose(listed []openapitool.Listed, how openapitool.Operation) map[string]openapitool.Operation {
	chosen := map[string]openapitool.Operation{}
	for _, o := range listed {
		chosen[o.Key] = how
	}
	return chosen
}

func TestEveryOperationImportsAndCanBeDeclaredOrSaysWhyNot(t *testing.T) {
	for name, refused := range vendors {
		t.Run(name, func(t *testing.T) {
			document := read(t, name)
			listed, err := openapitool.List(document)
			require.NoError(t, err)
			chosen := map[string]openapitool.Operation{}
			for _, o := range listed {
				if reason, ok := refused[o.Key]; ok {
					require.ErrorContains(t, o.Err, reason)
				} else {
					chosen[o.Key] = openapitool.Operation{Pin: o.Pin}
				}
			}
			tools, err := openapitool.Import(document, openapitool.Options{BaseURL: baseURL, Operations: chosen})
			require.NoError(t, err)
			t.Logf("%d of %d operations import", len(tools), len(listed))

			formats := []provider.Format{provider.Anthropic{}, provider.Bedrock{}, provider.Gemini{}, provider.OpenAIChat{}, provider.OpenAIResponses{}}
			for _, tool := range tools {
				for _, format := range formats {
					_, err := format.Request([]contract.Definition{tool.Definition()}, choice.Choice{})
					require.NoError(t, err)
				}
			}
		})
	}
}

func TestGeneratedArgumentsGiveRequestsThatTheDocumentAllows(t *testing.T) {
	for name := range vendors {
		t.Run(name, func(t *testing.T) {
			document := read(t, name)
			var listed []openapitool.Listed
			for i, o := range importable(t, document) {
				if i%*every == 0 {
					listed = append(listed, o)
				}
			}
			slices.SortFunc(listed, func(a, b openapitool.Listed) int { return strings.Compare(a.Key, b.Key) })
			judge := newValidator(t, document)
			// As reads they need no approval, and their requests are the same.
			tools, err := openapitool.Import(document, openapitool.Options{
				BaseURL: baseURL, Client: &http.Client{Transport: judge}, Operations: choose(listed, openapitool.Operation{Effect: sideeffect.ReadOnly}),
			})
			require.NoError(t, err)
			exec, err := toolcontract.New(toolcontract.Config{Tools: tools, Logger: slog.New(slog.DiscardHandler)})
			require.NoError(t, err)

			total, accepted := 0, 0
			for i, tool := range tools {
				judge.expect(listed[i].Method, listed[i].Path)
				sent := 0
				for _, arguments := range contracttest.Seeds(t, tool, contracttest.WithCases(40)) {
					judge.verdict = nil
					result := exec.Execute(t.Context(), contract.Caller{}, contract.Call{Name: tool.Definition().Name, Arguments: arguments})
					if result.Err != nil {
						continue // It is a near miss, or text that cannot go in its place.
					}
					sent++
					if judge.verdict == nil {
						accepted++
					} else if reason := disputed[listed[i].Key]; reason == "" || !strings.Contains(judge.verdict.Error(), reason) {
						t.Errorf("%s with %.300s: %.300s", listed[i].Key, json.RawMessage(arguments), judge.verdict)
					}
				}
				require.Positive(t, sent, listed[i].Key)
				total += sent
			}
			t.Logf("%d operations: %d of %d requests accepted", len(tools), accepted, total)
		})
	}
}

// BenchmarkImportingStripe also reports the heap that the tools keep.
func BenchmarkImportingStripe(b *testing.B) {
	document := read(b, "stripe.json")
	listed := importable(b, document)
	var some []openapitool.Listed
	for i := range 33 {
		some = append(some, listed[i*len(listed)/33])
	}
	for name, chosen := range map[string][]openapitool.Listed{"33": some, "all": listed} {
		b.Run(name, func(b *testing.B) {
			options := openapitool.Options{BaseURL: baseURL, Operations: choose(chosen, openapitool.Operation{})}
			var kept int64
			for b.Loop() {
				b.StopTimer()
				before := liveHeap()
				b.StartTimer()
				tools, err := openapitool.Import(document, options)
				b.StopTimer()
				require.NoError(b, err)
				kept = liveHeap() - before
				runtime.KeepAlive(tools)
				b.StartTimer()
			}
			b.ReportMetric(float64(kept)/1e6, "MB-kept")
		})
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
