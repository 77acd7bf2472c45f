package toolcontract_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/selftest/shareddata"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/validate"
)

// echoed runs a tool that returns what its handler was given.
func echoed(t *testing.T, name string, schema, arguments []byte) contract.Result {
	t.Helper()
	tool, err := contract.New(contract.Spec[json.RawMessage, json.RawMessage]{
		Name: name, InputSchema: schema, Effect: sideeffect.ReadOnly,
		Handler: func(_ context.Context, in json.RawMessage) (json.RawMessage, error) { return in, nil },
	})
	require.NoError(t, err)
	require.Equal(t, string(schema), string(tool.Definition().InputSchema))
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{tool}, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	return exec.Execute(t.Context(), contract.Caller{}, contract.Call{Name: name, Arguments: arguments})
}

func exactly(t *testing.T, text []byte) (object map[string]any) {
	t.Helper()
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	require.NoError(t, dec.Decode(&object))
	return object
}

func TestArgumentsThatModelsSendGiveWhatIsWanted(t *testing.T) {
	rows := shareddata.Lines[struct {
		Name, Arguments string
		Schema          json.RawMessage
		Want            struct {
			OK      bool
			Value   json.RawMessage
			Pointer *string
		}
	}](t, "arguments.jsonl")
	require.Len(t, rows, 43)
	for _, row := range rows {
		t.Run(row.Name, func(t *testing.T) {
			result := echoed(t, "tool", row.Schema, []byte(row.Arguments))
			if row.Want.OK {
				require.NoError(t, result.Err)
				require.Equal(t, exactly(t, row.Want.Value), exactly(t, result.Output))
				return
			}
			violations := requireFailure(t, result, errors.KindValidation, errors.CodeOf(result.Err)).Violations
			if want := row.Want.Pointer; want != nil {
				require.True(t, slices.ContainsFunc(violations, func(v errors.Violation) bool { return v.Pointer == *want }), result.Text())
			}
		})
	}
}

func TestAProductionServersToolsAllLoad(t *testing.T) {
	rows := shareddata.Lines[struct {
		Name        string
		InputSchema json.RawMessage
	}](t, "github-tools.jsonl")
	require.Len(t, rows, 59)
	for _, row := range rows {
		requireFailure(t, echoed(t, row.Name, row.InputSchema, []byte(`[1]`)), errors.KindValidation, "invalid_arguments")
	}
}

func TestReferenceCallsGetTheirVerdictWithValuesUnchanged(t *testing.T) {
	rows := shareddata.Lines[struct {
		ID, Name          string
		Schema, Arguments json.RawMessage
		Valid             bool
	}](t, "bfcl-calls.jsonl")
	require.Len(t, rows, 154)
	for _, row := range rows {
		result := echoed(t, row.Name, row.Schema, row.Arguments)
		require.Equal(t, row.Valid, result.Err == nil, "%s: %s", row.ID, result.Text())
		if row.Valid {
			requireKept(t, exactly(t, row.Arguments), exactly(t, result.Output))
		}
	}
}

// requireKept allows got to have gained properties, which are defaults.
func requireKept(t *testing.T, sent, got any) {
	t.Helper()
	switch sent := sent.(type) {
	case map[string]any:
		for name, value := range sent {
			requireKept(t, value, got.(map[string]any)[name])
		}
	case []any:
		require.Len(t, got, len(sent))
		for i, value := range sent {
			requireKept(t, value, got.([]any)[i])
		}
	default:
		require.Equal(t, sent, got)
	}
}

func TestAKeyInTheWrongCaseIsRefusedInAnOpenObjectToo(t *testing.T) {
	const schema = `{"$defs":{"line":{"properties":{"sku":{"maxLength":3}}}},
		"properties":{"amount":{"maximum":100},"lines":{"type":"array","items":{"anyOf":[{"type":"null"},{"$ref":"#/$defs/line"}]}},"id":{}},
		"allOf":[{"properties":{"ID":{}}}]}`
	const plain = `{"properties":{"amount":{"maximum":100}}}`
	for _, c := range [][3]string{
		{plain, `{"amount":1,"Amount":1000}`, "/Amount"},
		{plain, `{"amount":1,"amounts":1000,"note":{"Amount":1}}`, ""},
		{schema, `{"\u0041MOUNT":1000}`, "/AMOUNT"},
		{schema, `{"lines":[null,{"ſKu":"too long"}]}`, "/lines/1/ſKu"},
		{schema, `{"lines":"[{\"SKU\":\"too long\"}]"}`, "/lines/0/SKU"},
		{schema, `{"id":1,"ID":2,"other":3}`, ""},
	} {
		result := echoed(t, "tool", []byte(c[0]), []byte(c[1]))
		if c[2] == "" {
			require.JSONEq(t, c[1], result.Text())
			continue
		}
		require.Equal(t, c[2], requireFailure(t, result, errors.KindValidation, "invalid_arguments").Violations[0].Pointer, result.Text())
	}
}

func TestRepairsAreListedAndCanBeTurnedOff(t *testing.T) {
	const slip = `{"draft":"a","amount":"5"}`
	r := newRig(t, sideeffect.Reversible)
	result := r.call(clerk(), "", slip)
	require.Len(t, result.Repairs, 1)
	require.Equal(t, "/amount", result.Repairs[0].Pointer)
	require.Contains(t, r.call(clerk(), "", `{"draft":"a","amount":null}`).Text(), "null was taken as absent, and cleared nothing, at /amount")

	r = newRig(t, sideeffect.Reversible, func(r *rig, _ *spec) {
		r.config.StrictArguments, r.config.Limits = true, validate.Limits{DocumentBytes: len(slip)}
	})
	requireFailure(t, r.call(clerk(), "", slip), errors.KindValidation, "invalid_arguments")
	requireFailure(t, r.call(clerk(), "", slip+" "), errors.KindValidation, "too_large")
}

func TestEmptyArgumentsNeverRunAWriteThatHasParameters(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, func(_ *rig, s *spec) {
		s.InputSchema = []byte(`{"type":"object","properties":{"draft":{"type":"string"}}}`)
	})
	for _, empty := range []string{"", " ", "null"} {
		requireFailure(t, r.call(clerk(), "", empty), errors.KindValidation, "invalid_arguments")
	}
	requireReceipt(t, r.call(clerk(), "", "{}"), 1, false)
}

type filter struct {
	Field string                 `json:"field" pattern:"^(?!_)\\w*$"`
	Limit uint8                  `json:"limit" default:"10"`
	Ratio *float64               `json:"ratio" minimum:"0"`
	Kind  string                 `json:"kind,omitempty" enum:"all,any"`
	Note  contract.Field[string] `json:"note,omitzero"`
	Tags  map[int]bool           `json:"tags,omitempty"`
	Extra json.RawMessage        `json:"extra,omitempty"`
	Of    []filter               `json:"of,omitempty" uniqueItems:"true"`
}

func FuzzExecute(f *testing.F) {
	for _, seed := range []string{
		``, `null`, `{"field":"a"}`, `"{\"field\":\"a\"}"`, `{"field":"_"}`, `{"field":"a","limit":"2e1","ratio":null,"note":null}`,
		`{"field":"","limit":256}`, `{"field":"a","of":[{"field":"b","kind":"Any"},{"field":"b","tags":{"1":true,"01":false}}]}`,
		`{"field":"a","extra":[1e999999999,"\ud800"]}`, "{\"field\":\"a\",\"note\":\"\n\xff\"}", `{"field":"a","field":"b"}{`,
	} {
		f.Add([]byte(seed))
	}
	runs := 0
	tool := contract.MustNew(contract.Spec[filter, filter]{
		Name: "save", Effect: sideeffect.Reversible, Recovery: "Delete it.",
		Handler: func(_ context.Context, in filter) (filter, error) { runs++; return in, nil },
	})
	f.Fuzz(func(t *testing.T, arguments []byte) {
		exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{tool}, Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		runs = 0
		call := contract.Call{Name: "save", Arguments: bytes.Clone(arguments), Key: "k"}
		first, again := exec.Execute(t.Context(), clerk(), call), exec.Execute(t.Context(), clerk(), call)
		require.True(t, bytes.Equal(arguments, call.Arguments), "the caller's bytes were changed")
		require.True(t, utf8.ValidString(first.Text()))
		if first.Err != nil {
			requireFailure(t, first, errors.KindValidation, errors.CodeOf(first.Err))
			require.LessOrEqual(t, len(first.Text()), 4<<10)
			require.Equal(t, first.Text(), again.Text())
			require.Zero(t, runs)
			return
		}
		require.Equal(t, first.Output, again.Output)
		require.Equal(t, 1, runs)
	})
}
