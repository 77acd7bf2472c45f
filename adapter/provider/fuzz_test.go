package provider_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/fakemodel"
)

// A Definition is plain data, so its schema may be anything.
func FuzzAnySchemaIsProjectedOrRefusedByName(f *testing.F) {
	for _, schema := range []string{
		`{"$ref":"#"}`, `{"anyOf":[]}`, `{"oneOf":[{"$ref":"#"},{"allOf":[{"$ref":"#"}]}]}`, `{"$ref":5,"enum":5,"description":5,"const":{}}`,
		`{"type":[]}`, `{"type":null,"required":null}`, `{"dependencies":{"a":{"$ref":"#/x"},"b":["a"]},"x":{}}`,
		record(`{"$ref":"#/properties/a"}`), record(`{"items":[true],"prefixItems":[false]}`), record(`{"$dynamicRef":"#a","oneOf":[{}],"anyOf":[{}]}`),
		record(`{"type":["object","array"],"properties":{"":{"enum":[]}},"allOf":[{"type":"string"}],"anyOf":[]}`),
		`{"properties":{"a":{"type":"string","enum":5},"b":{"anyOf":[]},"c":{"type":[]}}}`,
		strings.Repeat(`{"not":`, 9998) + "{}" + strings.Repeat("}", 9998),
		`{"default":` + strings.Repeat("[", 9999) + strings.Repeat("]", 9999) + "}",
	} {
		f.Add(schema)
	}
	all := targets()
	f.Fuzz(func(t *testing.T, schema string) {
		for _, format := range all {
			r, err := format.Request([]contract.Definition{define("t", schema)}, choice.Auto())
			if err != nil {
				require.ErrorContains(t, err, `tool "t"`)
				continue
			}
			require.Equal(t, "object", parse(r.Tools[0].Schema).(object)["type"])
		}
	})
}

func FuzzAnyResponseIsRefusedOrCanBeSentBack(f *testing.F) {
	formats := fakemodel.Formats()
	for _, format := range formats {
		f.Add(fakemodel.Render(format, fakemodel.Reply{Text: "Paying.", Calls: []fakemodel.Call{{Name: "pay", Arguments: `{"n":1}`}}}))
	}
	f.Add([]byte(`{"content":[null,{"type":"tool_use"}],"output":[null,{"type":"function_call"}],"choices":[{"message":{"tool_calls":[null]}}]}`))
	f.Add([]byte(`{"candidates":[{"content":{"parts":[null,{"functionCall":{}}]}}],"output":{"message":{"content":[null,{"toolUse":{}}]}}}`))
	f.Fuzz(func(t *testing.T, response []byte) {
		for name, format := range formats {
			reply, err := format.Reply(response)
			if err != nil {
				continue
			}
			for _, m := range reply.Messages {
				require.True(t, jsontext.Value(m).IsValid(), name)
			}
			_, err = format.Body("", append(answered(t, format, reply), format.User("Go on.")), provider.Request{})
			require.NoError(t, err, name)
		}
	})
}
