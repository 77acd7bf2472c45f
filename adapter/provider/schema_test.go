package provider_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
)

var (
	strictClaude = provider.Anthropic{Strict: true}
	strictOpenAI = provider.OpenAIResponses{Strict: true}
)

func project(t *testing.T, f provider.Format, schema string) (provider.Tool, []provider.Loss) {
	t.Helper()
	r, err := f.Request([]contract.Definition{define("t", schema)}, choice.Auto())
	require.NoError(t, err)
	return r.Tools[0], r.Losses
}

func TestPropertyIsProjected(t *testing.T) {
	for name, c := range map[string]struct {
		format         provider.Format
		property, want string
		lost           []string
	}{
		"numbers keep their spelling": {provider.Anthropic{}, `{"maximum":9007199254740993,"multipleOf":0.10}`, `{"maximum":9007199254740993,"multipleOf":0.10}`, nil},
		"true":                        {provider.Anthropic{}, `true`, `{}`, nil},
		"false":                       {provider.Anthropic{}, `false`, `{"not":{}}`, nil},
		"an array gets items":         {provider.OpenAIChat{}, `{"type":["array","null"]}`, `{"type":["array","null"],"items":{}}`, nil},
		"an object gets properties":   {provider.OpenAIChat{}, `{"type":"object"}`, `{"type":"object","properties":{}}`, nil},
		"values are not schemas":      {provider.Anthropic{}, `{"enum":[{"$ref":"#/x","items":true}]}`, `{"enum":[{"$ref":"#/x","items":true}]}`, nil},
		"bounds move": {strictClaude, `{"type":"integer","description":"Cents.","minimum":1,"maximum":9}`,
			`{"type":"integer","description":"Cents.\n\nAlso, as JSON Schema: {\"minimum\":1,\"maximum\":9}"}`, []string{"/minimum", "/maximum"}},
		"a plain pattern stays": {strictClaude, `{"type":"string","pattern":"^((?:\\d{2})|[a-z]\\.)+$"}`, `{"type":"string","pattern":"^((?:\\d{2})|[a-z]\\.)+$"}`, nil},
		"lookahead moves": {strictOpenAI, `{"type":"string","pattern":"((?!a).)"}`,
			`{"type":"string","description":"Also, as JSON Schema: {\"pattern\":\"((?!a).)\"}"}`, []string{"/pattern"}},
		"a wide repeat moves": {strictClaude, `{"type":"string","pattern":"a{1,500}"}`,
			`{"type":"string","description":"Also, as JSON Schema: {\"pattern\":\"a{1,500}\"}"}`, []string{"/pattern"}},
		"uri is Anthropic's only": {strictOpenAI, `{"type":"string","format":"uri"}`,
			`{"type":"string","description":"Also, as JSON Schema: {\"format\":\"uri\"}"}`, []string{"/format"}},
		"fine-tuned models take no bounds": {provider.OpenAIChat{Model: "ft:gpt-4.1:acme", Strict: true}, `{"type":"integer","minimum":1}`,
			`{"type":"integer","description":"Also, as JSON Schema: {\"minimum\":1}"}`, []string{"/minimum"}},
		"a union takes the type beside it": {strictClaude, `{"type":"string","oneOf":[{"format":"date"},{"const":"now"}]}`,
			`{"anyOf":[{"format":"date","type":"string"},{"const":"now","type":"string"}]}`, []string{"/oneOf"}},
		"allOf is merged":  {strictOpenAI, `{"allOf":[{"type":"number","minimum":1},{"type":"integer"}]}`, `{"type":"integer","minimum":1}`, nil},
		"const is an enum": {provider.Gemini{}, `{"const":"a"}`, `{"enum":["a"],"type":"string"}`, nil},
		"the rest goes with its patterns": {provider.Gemini{}, `{"patternProperties":{"^x":{}},"additionalProperties":false}`,
			`{"description":"Also, as JSON Schema: {\"patternProperties\":{\"^x\":{}},\"additionalProperties\":false}"}`, []string{"/patternProperties", "/additionalProperties"}},
	} {
		t.Run(name, func(t *testing.T) {
			tool, losses := project(t, c.format, record(c.property))
			require.Equal(t, record(c.want), string(tool.Schema))
			var lost []string
			for _, l := range losses {
				require.Equal(t, "t", l.Tool)
				lost = append(lost, strings.TrimPrefix(l.Pointer, "/properties/a"))
			}
			require.Equal(t, c.lost, lost)
		})
	}
}

func TestPropertiesNamedLikeKeywordsStayInOrder(t *testing.T) {
	const schema = `{"type":"object","properties":{"pattern":{"type":"string"},"oneOf":{"type":"string"},"minimum":{"type":"string"}},` +
		`"required":["pattern","oneOf","minimum"],"additionalProperties":false}`
	for _, f := range []provider.Format{strictClaude, strictOpenAI, provider.Gemini{}} {
		tool, losses := project(t, f, schema)
		require.Equal(t, schema, string(tool.Schema))
		require.Empty(t, losses)
	}
}

func TestRootUnionBecomesOneObjectAndMovesToTheToolsDescription(t *testing.T) {
	const union = `"oneOf":[` +
		`{"properties":{"by":{"const":"id"},"id":{"type":"integer"}},"required":["by","id"],"additionalProperties":false},` +
		`{"properties":{"by":{"const":"name"},"name":{"type":"string"}},"required":["by","name"],"additionalProperties":false}]`
	tool, losses := project(t, provider.Anthropic{}, "{"+union+"}")
	require.JSONEq(t, `{"type":"object","required":["by"],"additionalProperties":false,"properties":{
		"by":{"anyOf":[{"const":"id"},{"const":"name"}]},"id":{"type":"integer"},"name":{"type":"string"}}}`, string(tool.Schema))
	require.Equal(t, "Does t.\n\nAlso, as JSON Schema: {"+union+"}", tool.Description)
	require.Equal(t, []provider.Loss{{Tool: "t", Pointer: "/oneOf", Message: "oneOf moved into the description"}}, losses)
}

func TestReferencesAreInlinedUnlessRecursive(t *testing.T) {
	tool, _ := project(t, provider.Anthropic{}, `{"$ref":"#/definitions/a~1b%20c","definitions":{"id":{"type":"string","description":"An id."},
		"a/b c":{"type":"object","properties":{"id":{"$ref":"#/definitions/id","description":"Its own."},"next":{"$ref":"#/definitions/a~1b%20c"}}}}}`)
	const node = `"type":"object","properties":{"id":{"type":"string","description":"An id.\n\nIts own."},"next":{"$ref":"#/$defs/a_b_c"}}`
	require.Equal(t, `{`+node+`,"$defs":{"a_b_c":{`+node+`}}}`, string(tool.Schema))
}

func TestOlderDraftsAreRespelled(t *testing.T) {
	tool, _ := project(t, provider.Anthropic{}, `{"$schema":"http://json-schema.org/draft-04/schema#","type":"object","properties":{
		"a":{"items":[{"minimum":1,"exclusiveMinimum":true}],"additionalItems":{"$ref":"#/definitions/s","maxLength":1}}},
		"dependencies":{"a":["b"],"b":{"required":["c"]}},"definitions":{"s":{"type":"string"}}}`)
	require.JSONEq(t, `{"type":"object","properties":{"a":{"prefixItems":[{"exclusiveMinimum":1}],"items":{"type":"string"}}},
		"dependentRequired":{"a":["b"]},"dependentSchemas":{"b":{"required":["c"]}}}`, string(tool.Schema))
}

func TestDefinitionsThatDoubleDoNotExplode(t *testing.T) {
	for _, pair := range []string{`{"type":"object","properties":{"l":REF,"r":REF},"required":["l","r"]}`, `{"allOf":[REF,REF]}`, `{"anyOf":[REF,REF]}`} {
		var definitions []string
		for i := range 60 {
			definitions = append(definitions, fmt.Sprintf(`"d%d":%s`, i, strings.ReplaceAll(pair, "REF", fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1))))
		}
		schema := `{"$ref":"#/$defs/d0","$defs":{` + strings.Join(definitions, ",") + `,"d60":` + record(`{"type":"string"}`) + `}}`
		for _, f := range []provider.Format{strictClaude, strictOpenAI, provider.Gemini{}} {
			tool, _ := project(t, f, schema)
			require.Less(t, len(tool.Schema)+len(tool.Description), 1<<20)
		}
	}
}

func TestVeryLongAllOfMovesWhole(t *testing.T) {
	tool, losses := project(t, provider.Anthropic{}, `{"allOf":[`+strings.Repeat(`{"properties":{"a":{}}},`, 10000)+`{}]}`)
	require.Equal(t, `{"type":"object","properties":{}}`, string(tool.Schema))
	require.Equal(t, []provider.Loss{{Tool: "t", Pointer: "/allOf", Message: "allOf moved into the description"}}, losses)
}

func TestOpenAIStrictMakesOptionalPropertiesNullable(t *testing.T) {
	tool, losses := project(t, strictOpenAI, `{"type":"object","properties":{"a":{"type":"string","enum":["x"]},"b":{"const":1}}}`)
	require.True(t, tool.Strict)
	require.JSONEq(t, `{"type":"object","required":["a","b"],"additionalProperties":false,"properties":{
		"a":{"type":["string","null"],"enum":["x",null]},"b":{"anyOf":[{"const":1,"type":"number"},{"type":"null"}]}}}`, string(tool.Schema))
	require.Len(t, losses, 1)
	require.Contains(t, losses[0].Message, "closed")
}

func TestToolThatCannotBeStrictIsSentAsWithoutStrict(t *testing.T) {
	deep := `{"type":"string"}`
	for range 10 {
		deep = record(deep)
	}
	for why, c := range map[string]struct {
		format   provider.Format
		property string
	}{
		"properties of any name": {strictClaude, `{"type":"object","additionalProperties":{"type":"string"}}`},
		"no type":                {strictOpenAI, `{"description":"Anything."}`},
		"no one schema":          {strictOpenAI, `{"type":"array","prefixItems":[{"type":"string"}]}`},
		"recursive":              {strictClaude, `{"type":"array","items":{"$ref":"#"}}`},
		"11 levels":              {strictOpenAI, deep},
		"1001 enum values":       {strictOpenAI, `{"enum":[` + strings.Repeat("1,", 1000) + `2]}`},
		"absent or null":         {strictOpenAI, `{"type":"object","properties":{"note":{"type":["string","null"]}}}`},
		"under a union":          {strictOpenAI, `{"anyOf":[{"type":"object","properties":{"b":{"type":"string"}}},{"type":"object","properties":{"c":{"type":"string"}}}]}`},
		"under a condition":      {strictClaude, `{"type":"object","properties":{"b":{"type":"string"}},"if":{"required":["b"]},"then":{"properties":{"c":{}}}}`},
	} {
		t.Run(why, func(t *testing.T) {
			tool, losses := project(t, c.format, record(c.property))
			plain, _ := project(t, provider.Anthropic{}, record(c.property))
			require.Equal(t, plain, tool)
			require.Len(t, losses, 1)
			require.Regexp(t, "^not strict: .*"+why, losses[0].Message)
		})
	}
}

func TestAnthropicBudgetsSpanTheRequest(t *testing.T) {
	const fiveOptional = `{"type":"object","additionalProperties":false,"properties":{
		"a":{"type":"string"},"b":{"type":"string"},"c":{"type":"string"},"d":{"type":"string"},"e":{"type":"string"}}}`
	for schema, want := range map[string]int{record(`{"type":"string"}`): 20, fiveOptional: 4, record(`{"type":["string","null"]}`): 16} {
		r, err := strictClaude.Request(many(30, schema), choice.Auto())
		require.NoError(t, err)
		require.Equal(t, want, slices.IndexFunc(r.Tools, func(t provider.Tool) bool { return !t.Strict }))
		require.Len(t, r.Losses, 30-want)
	}
	r, err := strictClaude.Request(append(many(5, fiveOptional), define("small", record(`{"type":"string"}`))), choice.Auto())
	require.NoError(t, err)
	require.True(t, r.Tools[5].Strict, "a later tool that fits is strict")
}
