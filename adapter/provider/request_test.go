package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
)

const noArguments = `{"type":"object","properties":{},"additionalProperties":false}`

func abc() []contract.Definition {
	return []contract.Definition{define("a", record(`{"type":"integer","minimum":1}`)), define("b", noArguments), define("c", noArguments)}
}

func TestToolsAreInEachWireFormat(t *testing.T) {
	schema := record(`{"type":"string"}`)
	for _, c := range []struct {
		format provider.Format
		want   string
	}{
		{provider.Anthropic{Strict: true}, `{"tools":[{"name":"t","description":"Does t.","input_schema":%s,"strict":true}],"tool_choice":{"type":"auto"}}`},
		{provider.OpenAIChat{Strict: true}, `{"tools":[{"type":"function","function":{"name":"t","description":"Does t.","parameters":%s,"strict":true}}],"tool_choice":"auto"}`},
		{provider.OpenAIResponses{}, `{"tools":[{"type":"function","name":"t","description":"Does t.","parameters":%s,"strict":false}],"tool_choice":"auto"}`},
		{provider.Gemini{}, `{"tools":[{"functionDeclarations":[{"name":"t","description":"Does t.","parametersJsonSchema":%s}]}],"toolConfig":{"functionCallingConfig":{"mode":"AUTO"}}}`},
		{provider.Bedrock{}, `{"toolConfig":{"tools":[{"toolSpec":{"name":"t","description":"Does t.","inputSchema":{"json":%s}}}],"toolChoice":{"auto":{}}}}`},
	} {
		r, err := c.format.Request([]contract.Definition{define("t", schema)}, choice.Auto())
		require.NoError(t, err)
		require.JSONEq(t, fmt.Sprintf(c.want, schema), string(marshal(r.Fields)))
	}
}

func TestGeminiOmitsTheParametersOfAToolWithoutAny(t *testing.T) {
	for schema, omitted := range map[string]bool{noArguments: true, `{"type":"object","properties":{}}`: true, `{"type":"object"}`: false} {
		r, err := provider.Gemini{}.Request([]contract.Definition{define("t", schema)}, choice.Auto())
		require.NoError(t, err)
		require.Equal(t, omitted, !strings.Contains(string(r.Fields["tools"]), "parameters"), schema)
	}
}

func TestToolsAreTheSameBytesWhateverTheChoice(t *testing.T) {
	forEachTarget(t, func(t *testing.T, f target) {
		tools := func(c choice.Choice) string {
			r := f.request(t, c, abc()...)
			config, _, _ := strings.Cut(string(r.Fields["toolConfig"]), `"toolChoice"`)
			if r.Fields["tools"] != nil {
				return string(r.Fields["tools"])
			}
			return config
		}
		for _, c := range []choice.Choice{choice.Auto(), choice.Any(), choice.Tool("b"), choice.None(), choice.Auto().Only("a", "c"), choice.Any().Only("c")} {
			require.Equal(t, tools(choice.Auto()), tools(c))
			require.Equal(t, tools(choice.Auto()), tools(c.Serial()))
		}
	})
}

func TestChoiceIsInEachProvidersPlace(t *testing.T) {
	gemini := func(config string) string { return `{"toolConfig":{"functionCallingConfig":` + config + `}}` }
	for _, c := range []struct {
		format      provider.Format
		choice      choice.Choice
		want, words string
	}{
		{provider.Anthropic{}, choice.Any(), `{"tool_choice":{"type":"any"}}`, ""},
		{provider.Anthropic{}, choice.Tool("a").Serial(), `{"tool_choice":{"type":"tool","name":"a","disable_parallel_tool_use":true}}`, ""},
		{provider.Anthropic{}, choice.None().Serial(), `{"tool_choice":{"type":"none"}}`, ""},
		{provider.Anthropic{}, choice.Any().Only("b"), `{"tool_choice":{"type":"tool","name":"b"}}`, ""},
		{provider.Anthropic{}, choice.Auto().Only("c", "b", "a"), `{"tool_choice":{"type":"auto"}}`, ""},
		{provider.Anthropic{}, choice.Any().Only("a", "b"), `{"tool_choice":{"type":"any"}}`, "In this turn, call no tools but these: a, b."},
		{provider.Anthropic{Model: "claude-opus-5-5", Fallback: true}, choice.Tool("a").Serial(),
			`{"tool_choice":{"type":"auto","disable_parallel_tool_use":true}}`, "Call the tool a now, and no other."},
		{provider.Anthropic{ManualThinking: true, Fallback: true}, choice.Any().Only("a", "b"),
			`{"tool_choice":{"type":"auto"}}`, "Call at least one tool now. In this turn, call no tools but these: a, b."},
		{provider.OpenAIChat{}, choice.Any().Serial(), `{"tool_choice":"required","parallel_tool_calls":false}`, ""},
		{provider.OpenAIChat{}, choice.None(), `{"tool_choice":"none"}`, ""},
		{provider.OpenAIChat{}, choice.Tool("a"), `{"tool_choice":{"type":"function","function":{"name":"a"}}}`, ""},
		{provider.OpenAIChat{}, choice.Auto().Only("a"), `{"tool_choice":{"type":"allowed_tools","allowed_tools":{"mode":"auto","tools":[{"type":"function","function":{"name":"a"}}]}}}`, ""},
		{provider.OpenAIResponses{}, choice.Tool("a"), `{"tool_choice":{"type":"function","name":"a"}}`, ""},
		{provider.OpenAIResponses{}, choice.Any().Only("a"), `{"tool_choice":{"type":"allowed_tools","mode":"required","tools":[{"type":"function","name":"a"}]}}`, ""},
		{provider.Gemini{}, choice.None(), gemini(`{"mode":"NONE"}`), ""},
		{provider.Gemini{}, choice.Tool("a"), gemini(`{"mode":"ANY","allowedFunctionNames":["a"]}`), ""},
		{provider.Gemini{}, choice.Auto().Only("a", "b"), gemini(`{"mode":"VALIDATED","allowedFunctionNames":["a","b"]}`), ""},
		{provider.Gemini{Strict: true}, choice.Auto(), gemini(`{"mode":"VALIDATED"}`), ""},
		{provider.Gemini{}, choice.Any().Serial(), gemini(`{"mode":"ANY"}`), "Make at most one tool call in this turn."},
		{provider.Bedrock{}, choice.Any(), `{"toolConfig":{"toolChoice":{"any":{}}}}`, ""},
		{provider.Bedrock{}, choice.Tool("a"), `{"toolConfig":{"toolChoice":{"tool":{"name":"a"}}}}`, ""},
		{provider.Bedrock{Fallback: true}, choice.None(), `{"toolConfig":{"toolChoice":{"auto":{}}}}`, "Do not call any tool now. Answer in text."},
	} {
		t.Run(fmt.Sprintf("%T %v", c.format, c.choice), func(t *testing.T) {
			r, err := c.format.Request(abc(), c.choice)
			require.NoError(t, err)
			fields := parse(marshal(r.Fields)).(object)
			config, _ := fields["toolConfig"].(object)
			delete(fields, "tools")
			delete(config, "tools")
			require.JSONEq(t, c.want, string(marshal(fields)))
			require.Equal(t, c.words, r.Instruction)
			require.Equal(t, c.words != "", len(r.Losses) > 0)
		})
	}
}

func TestForcingIsRefusedOnlyWhereItIsKnownToFail(t *testing.T) {
	for _, c := range []struct {
		format provider.Format
		why    string
	}{
		{provider.Anthropic{Model: "claude-opus-5", ManualThinking: true}, "manual extended thinking"},
		{provider.Anthropic{Model: "claude-opus-5-5"}, "claude-opus-5-5 refuses"},
		{provider.Anthropic{Model: "claude-sonnet-5-5-20261001"}, "refuses"},
		{provider.Anthropic{Model: "claude-fable-5-1@20260801"}, "refuses"},
		{provider.Anthropic{Model: "mine", Unforceable: append(provider.UnforceableModels(), "mine")}, "mine refuses"},
		{provider.Bedrock{Model: "us.anthropic.claude-opus-5-5-v1:0", Unforceable: provider.UnforceableModels()}, "refuses"},
		{provider.Anthropic{Model: "claude-opus-5"}, ""},
		{provider.Anthropic{Model: "claude-haiku-5-5"}, ""},
		{provider.Anthropic{Model: "claude-mythos-5-2"}, ""},
		{provider.Anthropic{Model: "claude-fable-5-10"}, ""},
		{provider.Anthropic{Model: "claude-opus-5-5", Unforceable: []string{}}, ""},
		{provider.Anthropic{Model: "claude-opus-5-5", Unforceable: []string{"claude-opus-5"}}, ""},
		{provider.Bedrock{Model: "us.anthropic.claude-opus-5-5-v1:0", Unforceable: []string{}}, ""},
	} {
		for _, forced := range []choice.Choice{choice.Any(), choice.Tool("a")} {
			_, err := c.format.Request(abc(), forced)
			if c.why == "" {
				require.NoError(t, err)
				continue
			}
			require.ErrorIs(t, err, provider.ErrUnsupportedChoice)
			require.ErrorContains(t, err, c.why)
		}
		_, err := c.format.Request(abc(), choice.Auto())
		require.NoError(t, err)
	}
	_, err := provider.Bedrock{}.Request(abc(), choice.None())
	require.ErrorIs(t, err, provider.ErrUnsupportedChoice)
}

func TestNamesAndCountsAreRefusedByName(t *testing.T) {
	named := func(name string) []contract.Definition { return []contract.Definition{define(name, noArguments)} }
	long := strings.Repeat("x", 65)
	for _, c := range []struct {
		format provider.Format
		tools  []contract.Definition
		fault  string
	}{
		{provider.Anthropic{}, named("a.b"), `tool "a.b": its name`},
		{provider.Anthropic{}, named(long), ""},
		{provider.Anthropic{}, []contract.Definition{define("t", `{"properties":{"$top":{}}}`)}, `tool "t": input schema: the name of the property "$top"`},
		{provider.Anthropic{}, many(600, noArguments), ""},
		{provider.OpenAIChat{}, named(long), long},
		{provider.OpenAIChat{}, many(128, noArguments), ""},
		{provider.OpenAIChat{}, many(129, noArguments), `tool "tool_128": it is number 129 of 129`},
		{provider.OpenAIResponses{}, append(many(200, noArguments), named(long)...), ""},
		{provider.Gemini{}, named("a.b"), ""},
		{provider.Gemini{}, named("2fa"), `tool "2fa"`},
		{provider.Gemini{}, many(513, noArguments), `tool "tool_512"`},
		{provider.Bedrock{}, named(long), long},
	} {
		if _, err := c.format.Request(c.tools, choice.Auto()); c.fault == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, c.fault)
		}
	}
}

func TestEveryFaultOfARequestIsReported(t *testing.T) {
	forEachTarget(t, func(t *testing.T, f target) {
		_, err := f.Request([]contract.Definition{
			define("twice", noArguments), define("twice", noArguments), define("empty", ""), define("cut", `{"type":`),
			define("list", `{"type":"array"}`), define("odd", `{"properties":{"a":5}}`), define("deep", strings.Repeat(`{"not":`, 20000)),
		}, choice.Tool("missing"))
		for _, name := range []string{"twice", "empty", "cut", "list", "odd", "deep", "missing"} {
			require.ErrorContains(t, err, `tool "`+name+`"`)
		}
	})
}

func TestNoToolsMeanNoFields(t *testing.T) {
	forEachTarget(t, func(t *testing.T, f target) {
		require.Empty(t, f.request(t, choice.None()).Fields)
		_, err := f.Request(nil, choice.Any())
		require.ErrorContains(t, err, "no tool is offered")
	})
}

func TestCacheCost(t *testing.T) {
	for _, c := range []struct {
		format provider.Format
		choice choice.Choice
		want   provider.CacheCost
	}{
		{provider.Anthropic{}, choice.Auto(), provider.CacheKept},
		{provider.Anthropic{}, choice.Tool("a"), provider.CacheMessagesLost},
		{provider.Anthropic{}, choice.Auto().Serial(), provider.CacheMessagesLost},
		{provider.Anthropic{ManualThinking: true, Fallback: true}, choice.Tool("a"), provider.CacheKept},
		{provider.Bedrock{Model: "anthropic.claude-opus-5"}, choice.Any(), provider.CacheMessagesLost},
		{provider.OpenAIChat{}, choice.Auto().Only("a"), provider.CacheKept},
	} {
		before, err := c.format.Request(abc(), choice.Auto())
		require.NoError(t, err)
		after, err := c.format.Request(abc(), c.choice)
		require.NoError(t, err)
		require.Equal(t, c.want, after.CacheCost(before))
		fewer, err := c.format.Request(abc()[:2], choice.Auto())
		require.NoError(t, err)
		require.Equal(t, provider.CacheAllLost, fewer.CacheCost(before))
	}
}
