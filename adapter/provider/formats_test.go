package provider_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/selftest/wirerules"
)

// target is a format, with the rules of its API.
type target struct {
	name string
	provider.Format
	rules func(body []byte) error
	// nulls says that a strict tool's absent properties are sent as null.
	nulls bool
	// response returns a response with one call.
	response func(name, arguments string) string
}

func targets() (all []target) {
	for _, strict := range []bool{false, true} {
		add := func(name string, f provider.Format, rules func([]byte) error, nulls bool, response string) {
			all = append(all, target{fmt.Sprintf("%s,strict=%t", name, strict), f, rules, nulls, func(name, arguments string) string {
				if nulls { // OpenAI's arguments are a string.
					arguments = string(marshal(arguments))
				}
				return fmt.Sprintf(response, name, arguments)
			}})
		}
		add("anthropic", provider.Anthropic{Model: "claude-opus-5", Strict: strict}, wirerules.Anthropic, false,
			`{"stop_reason":"tool_use","content":[{"type":"tool_use","id":"c1","name":%q,"input":%s}]}`)
		add("chat", provider.OpenAIChat{Strict: strict}, wirerules.OpenAIChat, true,
			`{"choices":[{"finish_reason":"tool_calls","message":{"tool_calls":[{"id":"c1","type":"function","function":{"name":%q,"arguments":%s}}]}}]}`)
		add("responses", provider.OpenAIResponses{Strict: strict}, wirerules.OpenAIResponses, true,
			`{"status":"completed","error":null,"output":[{"type":"function_call","id":"fc_1","call_id":"c1","name":%q,"arguments":%s}]}`)
		add("gemini", provider.Gemini{Strict: strict}, wirerules.Gemini, false,
			`{"candidates":[{"finishReason":"STOP","content":{"parts":[{"functionCall":{"id":"c1","name":%q,"args":%s}}]}}]}`)
		for _, model := range []string{"us.anthropic.claude-opus-5", "amazon.nova-pro-v1:0"} {
			add("bedrock "+model, provider.Bedrock{Model: model, Strict: strict, Fallback: true}, func(body []byte) error { return wirerules.Bedrock(model, body) }, false,
				`{"stopReason":"tool_use","output":{"message":{"content":[{"toolUse":{"toolUseId":"c1","name":%q,"input":%s}}]}}}`)
		}
	}
	return all
}

func forEachTarget(t *testing.T, test func(*testing.T, target)) {
	t.Helper()
	for _, f := range targets() {
		t.Run(f.name, func(t *testing.T) { test(t, f) })
	}
}

// request makes a request that the API's rules accept.
func (f target) request(t require.TestingT, c choice.Choice, tools ...contract.Definition) provider.Request {
	r, err := f.Request(tools, c)
	require.NoError(t, err)
	require.NoError(t, f.rules(marshal(r.Fields)), f.name)
	return r
}

func marshal(v any) []byte {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return text
}

func define(name, schema string) contract.Definition {
	return contract.Definition{Name: name, Description: "Does " + name + ".", InputSchema: json.RawMessage(schema)}
}

// record returns a closed object whose one property, a, is required.
func record(property string) string {
	return `{"type":"object","properties":{"a":` + property + `},"required":["a"],"additionalProperties":false}`
}

func many(n int, schema string) (tools []contract.Definition) {
	for i := range n {
		tools = append(tools, define(fmt.Sprint("tool_", i), schema))
	}
	return tools
}
