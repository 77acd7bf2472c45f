package explain

import (
	"fmt"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
)

func TestAPlainlyValidSchemaIsValidByItsDraft(t *testing.T) {
	draft, err := jsonschema.NewCompiler().Compile(jsonschema.Draft2020.String())
	require.NoError(t, err)
	keywords := strings.Fields(`title description format pattern contentEncoding uniqueItems readOnly writeOnly deprecated
		minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems minProperties maxProperties
		default const examples enum required type items additionalProperties properties multipleOf anyOf $ref $id $schema`)
	values := strings.Fields(`null true 0 7 -1 1.5 1e-1 10.01 "" "7" "string" "text" [] ["a"] ["a","a"] ["a",1] [[]] [{}] ["string","null"] ["null","null"]
		{} {"a":1} {"a":true} {"a":{"type":"text"}} {"type":"string"} {"type":7}`)
	places := []string{`{%q:%s}`, `{"items":{%q:%s}}`, `{"properties":{"a":true,"b":{%q:%s},"c":{}}}`, `{"additionalProperties":{"title":"",%q:%s}}`}
	plain := 0
	for _, place := range places {
		for _, keyword := range keywords {
			for _, value := range values {
				text := fmt.Sprintf(place, keyword, value)
				schema, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
				require.NoError(t, err)
				if isPlainlyValid(schema) {
					plain++
					require.NoError(t, draft.Validate(schema), text)
				}
			}
		}
	}
	require.Greater(t, plain, 400)
}
