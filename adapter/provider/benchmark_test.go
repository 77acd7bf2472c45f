package provider_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
)

// The baseline is the least that a rewrite of schemas costs with encoding/json:
// to decode each into a map and encode it again.
func BenchmarkRequestFor100Tools(b *testing.B) {
	tools := many(100, `{"type":"object","additionalProperties":false,"required":["payee","amount_cents","currency"],"properties":{
		"payee":{"type":"string","description":"Who is paid, as the name stands on the invoice.","minLength":1,"maxLength":70},
		"amount_cents":{"type":"integer","description":"The amount in cents: 1250 is 12.50.","minimum":1,"maximum":100000000},
		"currency":{"type":"string","description":"The currency of the amount.","enum":["EUR","USD","GBP"]},
		"due":{"type":"string","description":"The day on which to pay.","format":"date"},
		"lines":{"type":"array","maxItems":50,"items":{"type":"object","additionalProperties":false,"required":["sku"],"properties":{
			"sku":{"type":"string","pattern":"^[A-Z]{3}-\\d+$"},"quantity":{"type":"integer","minimum":1,"default":1}}}}}}`)
	b.Run("baseline", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			for _, tool := range tools {
				var schema object
				require.NoError(b, json.Unmarshal(tool.InputSchema, &schema))
				marshal(schema)
			}
		}
	})
	for _, c := range []struct {
		name   string
		format provider.Format
	}{
		{"anthropic", provider.Anthropic{}}, {"anthropic-strict", strictClaude},
		{"responses", provider.OpenAIResponses{}}, {"responses-strict", strictOpenAI},
		{"gemini", provider.Gemini{}}, {"bedrock", provider.Bedrock{}},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := c.format.Request(tools, choice.Auto())
				require.NoError(b, err)
			}
		})
	}
}
