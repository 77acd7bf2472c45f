package wirerules_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/selftest/wirerules"
)

// A checker that passed everything would make every test that uses it pass.
func TestBodiesThatBreakARuleAreRefused(t *testing.T) {
	record := func(property string) string {
		return `{"type":"object","properties":{"a":` + property + `},"required":["a"],"additionalProperties":false}`
	}
	claude := func(schema string) string {
		return `{"tools":[{"name":"t","strict":true,"input_schema":` + schema + `}]}`
	}
	responses := func(schema string) string {
		return `{"tools":[{"type":"function","name":"t","strict":true,"parameters":` + schema + `}]}`
	}
	var optional []string
	for i := range 25 {
		optional = append(optional, fmt.Sprintf(`"p%d":{"type":"string"}`, i))
	}
	deep := `{"type":"string"}`
	for range 11 {
		deep = record(deep)
	}
	nova := func(body []byte) error { return wirerules.Bedrock("amazon.nova-pro-v1:0", body) }
	for _, c := range []struct {
		check       func([]byte) error
		body, fault string
	}{
		{wirerules.Anthropic, `{"tools":[{"name":"a.b"}]}`, "the name must match"},
		{wirerules.Anthropic, claude(`{"type":"object","oneOf":[]}`), "oneOf is not permitted at the root"},
		{wirerules.Anthropic, claude(record(`{"type":"integer","minimum":1}`)), `"minimum" is not permitted`},
		{wirerules.Anthropic, claude(record(`true`)), "a subschema must be an object"},
		{wirerules.Anthropic, claude(record(`{"$ref":"#"}`)), "recursive"},
		{wirerules.Anthropic, claude(record(`{"$ref":"#/$defs/x"}`)), "leads nowhere"},
		{wirerules.Anthropic, claude(record(`{"type":"string","pattern":"\\bx"}`)), "word boundary"},
		{wirerules.Anthropic, claude(`{"type":"object","properties":{` + strings.Join(optional, ",") + `}}`), "25 optional parameters"},
		{wirerules.Anthropic, `{"tool_choice":{"type":"any"},"thinking":{"type":"enabled"}}`, "thinking may not be enabled"},
		{wirerules.Anthropic, `{"tool_choice":{"type":"any"},"model":"claude-opus-5-5"}`, "does not support a forced"},
		{wirerules.Anthropic, `{"tool_choice":{"type":"none","disable_parallel_tool_use":true}}`, "is not permitted"},
		{wirerules.Anthropic, `{"messages":[{"content":[{"type":"tool_use","id":"1"}]}]}`, "must be answered"},
		{wirerules.OpenAIChat, `{"tool_choice":"any"}`, "unknown value"},
		{wirerules.OpenAIChat, `{"messages":[{"tool_calls":[{"id":"1"}]},{"role":"user"},{"role":"tool","tool_call_id":"1"}]}`, "must be answered"},
		{wirerules.OpenAIResponses, `{"tools":[{"type":"function","name":"t"}]}`, "strict is missing"},
		{wirerules.OpenAIResponses, responses(`{"type":"object","properties":{"a":{"type":"string"}}}`), `"a" must be required`},
		{wirerules.OpenAIResponses, responses(record(`{"type":"array"}`)), "an array needs items"},
		{wirerules.OpenAIResponses, responses(record(`{"type":"string","format":"uri"}`)), "format is not supported"},
		{wirerules.OpenAIResponses, responses(deep), "more than 10 levels"},
		{wirerules.Gemini, `{"toolConfig":{"functionCallingConfig":{"mode":"AUTO","allowedFunctionNames":["t"]}}}`, "only with ANY or VALIDATED"},
		{wirerules.Gemini, `{"contents":[{"parts":[{"functionCall":{"name":"t"}}]}]}`, "thought signature"},
		{wirerules.Gemini, `{"contents":[{"parts":[{"functionResponse":{"response":{"output":[{"$ref":"x"}]}}}]}]}`, "$ref in a response"},
		{nova, `{"toolConfig":{"toolChoice":{"none":{}}}}`, `"none" is not permitted`},
		{nova, `{"toolConfig":{"tools":[{"toolSpec":{"name":"t","inputSchema":{"json":` + record(`{}`) + `}}}]}}`, `"additionalProperties" is not permitted`},
		{nova, `{"messages":[{"content":[{"toolUse":{"toolUseId":"1"}}]}]}`, "toolConfig is required"},
	} {
		require.ErrorContains(t, c.check([]byte(c.body)), c.fault, c.body)
	}
	require.NoError(t, wirerules.Anthropic([]byte(claude(record(`{"type":"string"}`)))))
	require.NoError(t, wirerules.OpenAIResponses([]byte(responses(record(`{"type":"string"}`)))))
}
