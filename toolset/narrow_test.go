package toolset_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

type Refund struct {
	Order    string `json:"order"`
	Cents    int    `json:"cents" minimum:"1"`
	Currency string `json:"currency" enum:"EUR,USD"`
}

func refundTool() *contract.Tool {
	return contract.MustNew(contract.Spec[Refund, Refund]{
		Name: "refund", Effect: sideeffect.Irreversible, Scopes: []string{"refund"},
		Identity: func(r Refund) string { return r.Order },
		Handler:  func(_ context.Context, r Refund) (Refund, error) { return r, nil },
	})
}

func TestANarrowedToolKeepsItsParentsControlsAndRecords(t *testing.T) {
	parent := refundTool()
	euros := toolset.MustNarrow(parent, toolset.Narrowing[Refund]{
		Name: "refund_euros", Description: "Euros only.", Fixed: map[string]any{"currency": "EUR"},
		Tighten: []byte(`{"additionalProperties":true,"properties":{"cents":{"minimum":-100}}}`), // An attempt to loosen.
		Check: func(_ context.Context, r Refund) error {
			if r.Order == "disputed" && r.Currency == "EUR" {
				return errors.Business("disputed", "It is disputed.")
			}
			return nil
		},
	})
	small := toolset.MustNarrow(euros, toolset.Narrowing[Refund]{
		Name: "refund_small", Description: "Small ones.", Tighten: []byte(`{"properties":{"cents":{"maximum":500}}}`), Escalation: "Ask the lead.",
	})
	require.NotContains(t, string(small.Definition().InputSchema), "currency")
	require.Equal(t, "Small ones. Ask the lead.", small.Definition().Description)

	exec, err := toolcontract.New(toolcontract.Config{
		Tools: []*contract.Tool{parent, small}, Store: toolcontract.NewMemoryStore(), Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	caller := contract.Caller{ID: "clerk"}
	run := func(name, arguments string) contract.Result {
		return exec.Execute(t.Context(), caller, contract.Call{Name: name, Arguments: []byte(arguments)})
	}
	const valid = `{"order":"1","cents":500}`
	require.Equal(t, "missing_scope", errors.CodeOf(run("refund_small", valid).Err))
	caller.Scopes = []string{"refund"}
	for arguments, want := range map[string]string{
		`{"order":"1","cents":501}`:                  `"/cents"`,
		`{"order":"1","cents":-5}`:                   `"/cents"`,
		`{"order":"1","cents":5,"currency":"USD"}`:   `"/currency"`,
		`{"order":"1","cents":5,"curr\u0065ncy":""}`: `"/currency"`,
		`{"order":"1","cents":5,"Currency":"USD"}`:   `"/Currency"`,
		`{"order":"disputed","cents":5}`:             `"disputed"`,
	} {
		text := run("refund_small", arguments).Text()
		require.Contains(t, text, want)
		require.Contains(t, text, "Ask the lead.")
	}

	asked := run("refund_small", valid)
	require.NoError(t, exec.Approve(t.Context(), contract.Caller{ID: "lead", Scopes: []string{"approve:refund"}}, asked.Approval))
	const whole = `{"order":"1","cents":500,"currency":"EUR"}`
	require.JSONEq(t, whole, run("refund_small", valid).Text())
	require.True(t, run("refund", whole).Replayed)
}

func TestAParentsDefaultCannotEscapeATighterSchema(t *testing.T) {
	type grant struct {
		Cents    int    `json:"cents" default:"100000"`
		Currency string `json:"currency"`
	}
	parent := contract.MustNew(contract.Spec[grant, grant]{
		Name: "grant", Effect: sideeffect.ReadOnly, Handler: func(_ context.Context, g grant) (grant, error) { return g, nil },
	})
	exec, err := toolcontract.New(toolcontract.Config{Logger: slog.New(slog.DiscardHandler), Tools: []*contract.Tool{
		toolset.MustNarrow(parent, toolset.Narrowing[grant]{
			Name: "grant_small", Description: "Small ones.", Fixed: map[string]any{"currency": "EUR"},
			Tighten: []byte(`{"properties":{"cents":{"maximum":5000}}}`),
		}),
	}})
	require.NoError(t, err)
	run := func(arguments string) string {
		return exec.Execute(t.Context(), contract.Caller{}, contract.Call{Name: "grant_small", Arguments: []byte(arguments)}).Text()
	}
	require.Contains(t, run(`{}`), `"pointer":"/cents"`)
	require.JSONEq(t, `{"cents":5,"currency":"EUR"}`, run(`{"cents":5}`))
	shown := string(exec.Tools(contract.Caller{})[0].InputSchema)
	require.Contains(t, shown, `"required":["cents"]`)
	require.NotContains(t, shown, "default")
}

func TestANestedDefaultCannotEscapeEither(t *testing.T) {
	type grant struct {
		Amount struct {
			Cents int `json:"cents" default:"100000"`
		} `json:"amount"`
	}
	small := toolset.MustNarrow(contract.MustNew(contract.Spec[grant, grant]{
		Name: "grant", Effect: sideeffect.ReadOnly, Handler: func(_ context.Context, g grant) (grant, error) { return g, nil },
	}), toolset.Narrowing[grant]{
		Name: "grant_small", Description: "Small ones.", Tighten: []byte(`{"properties":{"amount":{"properties":{"cents":{"maximum":5000}}}}}`),
	})
	exec, err := toolcontract.New(toolcontract.Config{Logger: slog.New(slog.DiscardHandler), Tools: []*contract.Tool{small}})
	require.NoError(t, err)
	result := exec.Execute(t.Context(), contract.Caller{}, contract.Call{Name: "grant_small", Arguments: []byte(`{"amount":{}}`)})
	require.Contains(t, result.Text(), `"pointer":"/amount/cents"`)
}

func narrowedWithCheck[In any](parent *contract.Tool) error {
	_, err := toolset.Narrow(parent, toolset.Narrowing[In]{Name: "checked", Description: "Checked.", Check: func(context.Context, In) error { return nil }})
	return err
}

func TestACheckCannotReadAFieldThatNoArgumentFills(t *testing.T) {
	type batch struct {
		Refunds []Refund `json:"refunds"`
	}
	type cents struct {
		Cents int `json:"cents"`
	}
	parent := contract.MustNew(contract.Spec[batch, batch]{
		Name: "batch", Effect: sideeffect.ReadOnly, Handler: func(_ context.Context, b batch) (batch, error) { return b, nil },
	})
	require.NoError(t, narrowedWithCheck[cents](refundTool()))
	require.NoError(t, narrowedWithCheck[map[string]any](parent))
	require.ErrorContains(t, narrowedWithCheck[cents](parent), `its Check reads the field Cents as "cents"`)
	require.ErrorContains(t, narrowedWithCheck[struct {
		Refunds []*struct{ Amount int } `json:"refunds"`
	}](parent), "the field Amount")
}

// openTool takes any properties beside its account.
func openTool(description string) *contract.Tool {
	return contract.MustNew(contract.Spec[json.RawMessage, bool]{
		Name: "look", Effect: sideeffect.ReadOnly, MaxSchemaBytes: 4 << 20,
		InputSchema: fmt.Appendf(nil, `{"description":%q,"properties":{"account":{"type":"string"}}}`, description),
		Handler:     func(context.Context, json.RawMessage) (bool, error) { return true, nil },
	})
}

func TestAFixedArgumentStaysHiddenInAnyCase(t *testing.T) {
	exec, err := toolcontract.New(toolcontract.Config{Logger: slog.New(slog.DiscardHandler), Tools: []*contract.Tool{
		toolset.MustNarrow(openTool(""), toolset.Narrowing[json.RawMessage]{Name: "own", Description: "Own.", Fixed: map[string]any{"account": "a"}}),
	}})
	require.NoError(t, err)
	text := exec.Execute(t.Context(), contract.Caller{}, contract.Call{Name: "own", Arguments: []byte(`{"Account":"b"}`)}).Text()
	require.Contains(t, text, "remove it")
	require.NotContains(t, text, "account")
}

func TestANarrowedToolHasItsParentsSchemaLimitAndItsOwnExamples(t *testing.T) {
	example := []byte(`{"account":"a"}`)
	tool, err := toolset.Narrow(openTool(strings.Repeat("x", 2<<20)),
		toolset.Narrowing[json.RawMessage]{Name: "own", Description: "Own.", Examples: []json.RawMessage{example}})
	require.NoError(t, err)
	clear(example)
	require.JSONEq(t, `{"account":"a"}`, string(tool.Definition().Examples[0]))
}

func TestNarrowReportsEveryFaultAtOnce(t *testing.T) {
	type narrowing = toolset.Narrowing[Refund]
	_, err := toolset.Narrow(refundTool(), narrowing{Name: "refund", Fixed: map[string]any{"currency": "GBP"}, Examples: []json.RawMessage{[]byte(`{}`)}})
	for _, fault := range []string{"Name of its own", "Description", `"/currency"`, "Examples[0]"} {
		require.ErrorContains(t, err, fault)
	}
	for fault, n := range map[string]narrowing{
		`Fixed names "curency"`: {Fixed: map[string]any{"curency": "EUR"}},
		"Tighten must be":       {Tighten: []byte(`[]`)},
		`"cent"`:                {Tighten: []byte(`{"properties":{"cent":{"maximum":5}}}`)},
	} {
		_, err = toolset.Narrow(refundTool(), n)
		require.ErrorContains(t, err, fault)
	}
	_, err = toolset.Narrow(refundTool(), narrowing{
		Fixed: map[string]any{"curency": "EUR", "ordr": "1"}, Tighten: []byte(`{"properties":{"cent":{},"sum":{}}}`),
	})
	require.Regexp(t, `(?s)"cent".*"sum".*"curency".*"ordr"`, err.Error())
	_, err = toolset.Narrow(nil, narrowing{})
	require.ErrorContains(t, err, "parent")
}

func ExampleNarrow() {
	refund := refundTool()
	small, err := toolset.Narrow(refund, toolset.Narrowing[Refund]{
		Name:        "refund_small",
		Description: "Refunds up to 50 euros.",
		Fixed:       map[string]any{"currency": "EUR"},
		Tighten:     []byte(`{"properties":{"cents":{"maximum":5000}}}`),
		Escalation:  "Pass larger refunds to the team lead.",
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(small.Definition().Description)
	fmt.Println(string(small.Definition().InputSchema))
	// Output:
	// Refunds up to 50 euros. Pass larger refunds to the team lead.
	// {"type":"object","properties":{"order":{"type":"string"},"cents":{"type":"integer","minimum":1,"maximum":5000}},"required":["order","cents"],"additionalProperties":false}
}

func TestEveryFaultOfAFixedValueIsReported(t *testing.T) {
	type grant struct {
		Amount struct {
			Cents    int    `json:"cents" minimum:"1"`
			Currency string `json:"currency" enum:"EUR,USD"`
		} `json:"amount"`
	}
	_, err := toolset.Narrow(contract.MustNew(contract.Spec[grant, grant]{
		Name: "grant", Effect: sideeffect.ReadOnly, Handler: func(_ context.Context, g grant) (grant, error) { return g, nil },
	}), toolset.Narrowing[grant]{
		Name: "grant_fixed", Description: "One amount.", Fixed: map[string]any{"amount": map[string]any{"cents": 0, "currency": "GBP"}},
	})
	require.ErrorContains(t, err, `"/amount/cents"`)
	require.ErrorContains(t, err, `"/amount/currency"`)
}
