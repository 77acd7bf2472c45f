package mcpbridge_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestAnUndeclaredArgumentDoesNotReachAWrite(t *testing.T) {
	const a, b = `{"properties":{"a":{}}}`, `{"properties":{"b":{}}}`
	for name, c := range map[string]struct{ keywords, sent, refused string }{
		"plain":         {`"properties":{"a":{}}`, `{"a":{"any":1}}`, `{"a":1,"dryRun":true}`},
		"no parameters": {`"title":"t"`, `{}`, `{"dryRun":true}`},
		"only required": {`"properties":{"a":{}},"required":["b"]`, `{"b":1}`, `{"b":1,"dryRun":true}`},
		"free-form map": {`"properties":{"m":{"type":"object","properties":{}}}`, `{"m":{"any":1}}`, `{"dryRun":true}`},
		"items":         {`"properties":{"l":{"items":{"$ref":"#/$defs/a"}}},"$defs":{"a":` + a + `}`, `{"l":[{"a":1}]}`, `{"l":[{},{"dryRun":true}]}`},
		"allOf":         {`"allOf":[{"$ref":"#/$defs/a"},` + b + `],"$defs":{"a":` + a + `}`, `{"a":1,"b":1}`, `{"a":1,"dryRun":true}`},
		"anyOf":         {`"anyOf":[` + a + `,` + b + `]`, `{"a":1,"b":1}`, `{"dryRun":true}`},
		"extended":      {`"properties":{"o":` + a + `},"allOf":[{"properties":{"o":` + b + `}}]`, `{"o":{"a":1,"b":1}}`, `{"o":{"dryRun":true}}`},
		"nullable":      {`"properties":{"o":{"anyOf":[` + a + `,{"type":"null"}]}}`, `{"o":null} {"o":{"a":1}}`, `{"o":{"dryRun":true}}`},
		"draft 7": {
			`"$schema":"http://json-schema.org/draft-07/schema#","$ref":"#/definitions/a","definitions":{"a":` + a + `}`, `{"a":1}`, `{"dryRun":true}`,
		},
		"another branch's": {
			`"oneOf":[{"properties":{"op":{"const":"plan"},"dryRun":{}}},{"properties":{"op":{"const":"delete"}}}]`,
			`{"op":"plan","dryRun":true} {"op":"delete"}`, `{"op":"delete","dryRun":true}`,
		},
		"conditional": {`"properties":{"a":{}},"if":{"required":["a"]},"then":` + b, `{"a":1,"b":1}`, `{"b":1}`},
		"patterns":    {`"patternProperties":{"^x-":{}}`, `{"x-a":1}`, `{"dryRun":true}`},
		"allows more": {`"properties":{"o":` + a + `},"additionalProperties":true`, `{"dryRun":true}`, `{"o":{"dryRun":true}}`},
		"map values":  {`"additionalProperties":` + a, `{"k":{"a":1}}`, `{"k":{"dryRun":true}}`},
		"unevaluated": {`"allOf":[` + a + `],"unevaluatedProperties":true`, `{"dryRun":true}`, ``},
	} {
		t.Run(name, func(t *testing.T) {
			server, got := recording(`{"type":"object",` + c.keywords + `}`)
			session := link{revision: newest}.connect(t, server, nil)
			for arguments := range strings.FieldsSeq(c.refused) {
				result := imported(t, session, sideeffect.Reversible, mcpbridge.ImportOptions{})(arguments)
				require.Equal(t, errors.CodeInvalidArguments, errors.CodeOf(result.Err))
				require.Empty(t, *got)
			}
			for arguments := range strings.FieldsSeq(c.sent) {
				require.NoError(t, imported(t, session, sideeffect.Reversible, mcpbridge.ImportOptions{})(arguments).Err)
			}
		})
	}
}

func TestImportsAreUntrustedUnlessResultsAreTrusted(t *testing.T) {
	server, _ := recording(editSchema)
	session := link{revision: newest}.connect(t, server, nil)
	for _, trusted := range []bool{false, true} {
		tools, err := mcpbridge.Import(t.Context(), session, mcpbridge.ImportOptions{TrustResults: trusted})
		require.NoError(t, err)
		require.Equal(t, !trusted, tools[0].Definition().Untrusted)
		require.Contains(t, string(tools[0].Definition().InputSchema), `"additionalProperties":false`)
	}
}
