package contract_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestNullableAdmitsNullInBothSchemas(t *testing.T) {
	for _, property := range []string{
		`{"type":"string","nullable":true}`,
		`{"type":"string","enum":["a"],"nullable":true}`,
		`{"allOf":[{"$ref":"#/$defs/text"}],"nullable":true}`,
	} {
		schema := json.RawMessage(`{"type":"object","properties":{"v":` + property + `},"$defs":{"text":{"type":"string"}}}`)
		tool := contract.MustNew(contract.Spec[json.RawMessage, json.RawMessage]{
			Name: "echo", Description: "Echoes.", Effect: sideeffect.ReadOnly, InputSchema: schema, OutputSchema: schema,
			Handler: func(_ context.Context, in json.RawMessage) (json.RawMessage, error) { return in, nil },
		})
		exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{tool}})
		require.NoError(t, err)
		call := func(arguments string) contract.Result {
			return exec.Execute(t.Context(), contract.Caller{ID: "ann"}, contract.Call{Name: "echo", Arguments: []byte(arguments)})
		}
		require.JSONEq(t, `{"v":null}`, string(call(`{"v":null}`).Output), property)
		require.Error(t, call(`{"v":{}}`).Err, property)
	}
}

func TestASchemaThatOnlyMentionsNullableKeepsItsText(t *testing.T) {
	const schema = `{"type": "object", "properties": {"nullable": {"const": {"nullable": true}, "nullable": false}}}`
	tool := contract.MustNew(contract.Spec[json.RawMessage, json.RawMessage]{
		Name: "echo", Effect: sideeffect.ReadOnly, InputSchema: []byte(schema),
		Handler: func(_ context.Context, in json.RawMessage) (json.RawMessage, error) { return in, nil },
	})
	require.Equal(t, []byte(schema), []byte(tool.Definition().InputSchema))
}
