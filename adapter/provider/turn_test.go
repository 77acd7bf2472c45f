package provider_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
)

func TestArgumentsAreExactlyAsSent(t *testing.T) {
	const arguments = `{"n": 9007199254740993, "n": 1.10, "s": "\ud800<"}`
	forEachTarget(t, func(t *testing.T, f target) {
		calls, err := f.Calls([]byte(f.response("pay", arguments)))
		require.NoError(t, err)
		require.Equal(t, []contract.Call{{ID: "c1", Name: "pay", Arguments: json.RawMessage(arguments)}}, calls)
	})
}

func TestCallsOfATurnThatWasCutOffAreIncomplete(t *testing.T) {
	reasons := map[string][]string{
		"anthropic": {`"max_tokens"`, `"model_context_window_exceeded"`, `"refusal"`, `null`, `""`},
		"chat":      {`"length"`, `"content_filter"`, `"error"`, `null`, `""`},
		"responses": {`"incomplete"`, `"in_progress"`, `"cancelled"`, `"failed"`},
		"gemini":    {`"MAX_TOKENS"`, `"MALFORMED_FUNCTION_CALL"`, `"TOO_MANY_TOOL_CALLS"`, `"SAFETY"`},
		"bedrock": {`"max_tokens"`, `"model_context_window_exceeded"`, `"malformed_tool_use"`, `"malformed_model_output"`,
			`"guardrail_intervened"`, `"content_filtered"`, `""`},
	}
	forEachTarget(t, func(t *testing.T, f target) {
		api := f.name[:strings.IndexAny(f.name, ", ")]
		require.NotEmpty(t, reasons[api])
		for _, reason := range reasons[api] {
			ending := strings.NewReplacer(`:"tool_use","content"`, ":"+reason+`,"content"`, `:"tool_use","output"`, ":"+reason+`,"output"`,
				`:"tool_calls"`, ":"+reason, `"completed"`, reason, `"STOP"`, reason)
			calls, err := f.Calls([]byte(ending.Replace(f.response("pay", "{}"))))
			require.NoError(t, err)
			require.True(t, calls[0].Incomplete, reason)
		}
	})
}

func TestOddResponses(t *testing.T) {
	for name, c := range map[string]struct {
		format         provider.Format
		response, want string
	}{
		"Anthropic's other tools": {provider.Anthropic{}, `{"stop_reason":"tool_use","content":[{"type":"text","text":"x"},
			{"type":"server_tool_use","id":"s","name":"web_search","input":{}},{"type":"mcp_tool_use","id":"m","name":"a","input":{}},
			{"type":"tool_use","id":"b","name":"find","toolset_name":"browser","input":{}},{"type":"tool_use","id":"1","name":"a","input":{}}]}`, "1 a {} false;"},
		"OpenAI's other tools": {provider.OpenAIResponses{}, `{"output":[{"type":"reasoning"},{"type":"mcp_call","name":"a","arguments":"{}"},
			{"type":"tool_search_call","arguments":{}},{"type":"function_call","namespace":"crm","call_id":"n","name":"a","arguments":"{}"}]}`, ""},
		"an incomplete item": {provider.OpenAIResponses{}, `{"status":"completed","output":[{"type":"function_call","call_id":"1","name":"a","arguments":"{}"},
			{"type":"function_call","call_id":"2","name":"a","arguments":"{","status":"incomplete"}]}`, "1 a {} true;2 a { true;"},
		"a compatible server": {provider.OpenAIChat{}, `{"choices":[{"finish_reason":"stop","message":{"tool_calls":[
			{"function":{"name":"a","arguments":{"n":1}}},{"id":"2","function":{"name":"b","arguments":""}},{"id":"3","type":"custom"}]}}]}`, ` a {"n":1} false;2 b  false;`},
		"Gemini without ids or args": {provider.Gemini{}, `{"candidates":[{"finishReason":"STOP","content":{"parts":[{"executableCode":{}},{"functionCall":{"name":"a"}}]}}]}`, " a {} false;"},
		"Vertex's partial arguments": {provider.Gemini{}, `{"candidates":[{"finishReason":"STOP","content":{"parts":[{"functionCall":{"name":"a","willContinue":true}}]}}]}`, " a {} true;"},
		"Bedrock's own tools": {provider.Bedrock{}, `{"stopReason":"end_turn","output":{"message":{"content":[
			{"toolUse":{"toolUseId":"s","name":"nova_grounding","type":"server_tool_use","input":{}}},{"text":"x"}]}}}`, ""},
	} {
		calls, err := c.format.Calls([]byte(c.response))
		require.NoError(t, err, name)
		got := ""
		for _, call := range calls {
			got += fmt.Sprintf("%s %s %s %t;", call.ID, call.Name, call.Arguments, call.Incomplete)
		}
		require.Equal(t, c.want, got, name)
	}
}

func TestBodyThatIsNoAnswerIsAnError(t *testing.T) {
	forEachTarget(t, func(t *testing.T, f target) {
		whole := f.response("pay", "{}")
		for body, fault := range map[string]string{
			"": "cannot be read", "<html>": "cannot be read", "[]": "cannot be read", whole[:len(whole)-1]: "cannot be read",
			"{}": "has no", "null": "has no", `{"type":"error","error":{"message":"Overloaded"}}`: "Overloaded", `{"message":"Throttled"}`: "Throttled",
		} {
			_, err := f.Calls([]byte(body))
			require.ErrorContains(t, err, fault, body)
		}
	})
	_, err := provider.Gemini{}.Calls([]byte(`{"promptFeedback":{"blockReason":"SAFETY"}}`))
	require.ErrorContains(t, err, "SAFETY")
}

func TestResultsAreInEachWireFormat(t *testing.T) {
	const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
	file, _ := base64.StdEncoding.DecodeString(pixel)
	picture := contract.Image("image/png", file)
	results := []contract.Result{
		{CallID: "1", Name: "a", Output: []byte(`{"n":1}`), Content: []contract.Content{picture}},
		{CallID: "2", Name: "b", Err: errors.Business("no", "No."), Content: []contract.Content{picture}},
	}
	const notice = `"{\"n\":1}\n\nNote: the result also holds image content (\"image/png\", 67 bytes) that cannot be shown here."`
	fill := strings.NewReplacer("OUTPUT", `"{\"n\":1}"`, "NOTICE", notice, "FAILURE", string(marshal(results[1].Text())), "ENVELOPE", results[1].Text())
	for _, c := range []struct {
		format provider.Format
		want   string
	}{
		{provider.Anthropic{}, `[{"role":"user","content":[
			{"type":"tool_result","tool_use_id":"1","content":[{"type":"text","text":OUTPUT},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + pixel + `"}}]},
			{"type":"tool_result","tool_use_id":"2","content":[{"type":"text","text":FAILURE}],"is_error":true}]}]`},
		{provider.OpenAIChat{}, `[{"role":"tool","tool_call_id":"1","content":NOTICE},{"role":"tool","tool_call_id":"2","content":FAILURE}]`},
		{provider.OpenAIResponses{}, `[
			{"type":"function_call_output","call_id":"1","output":[{"type":"input_text","text":OUTPUT},{"type":"input_image","image_url":"data:image/png;base64,` + pixel + `"}]},
			{"type":"function_call_output","call_id":"2","output":FAILURE}]`},
		{provider.Gemini{}, `[{"role":"user","parts":[
			{"functionResponse":{"id":"1","name":"a","response":{"output":{"n":1}},"parts":[{"inlineData":{"mimeType":"image/png","data":"` + pixel + `"}}]}},
			{"functionResponse":{"id":"2","name":"b","response":ENVELOPE}}]}]`},
		{provider.Bedrock{Model: "amazon.nova-pro-v1:0"}, `[{"role":"user","content":[
			{"toolResult":{"toolUseId":"1","content":[{"text":OUTPUT},{"image":{"format":"png","source":{"bytes":"` + pixel + `"}}}]}},
			{"toolResult":{"toolUseId":"2","content":[{"text":FAILURE}],"status":"error"}}]}]`},
		{provider.Bedrock{Model: "meta.llama3-1-70b-instruct-v1:0"}, `[{"role":"user","content":[
			{"toolResult":{"toolUseId":"1","content":[{"text":NOTICE}]}},{"toolResult":{"toolUseId":"2","content":[{"text":FAILURE}]}}]}]`},
	} {
		messages, err := c.format.Results(results)
		require.NoError(t, err)
		require.JSONEq(t, fill.Replace(c.want), string(marshal(messages)))
		messages, err = c.format.Results(nil)
		require.NoError(t, err)
		require.Empty(t, messages)
	}
}

func TestMediaThatCannotBeCarriedGetsANotice(t *testing.T) {
	forEachTarget(t, func(t *testing.T, f target) {
		messages, err := f.Results([]contract.Result{{CallID: "1", Name: "a", Output: []byte(`{}`), Content: []contract.Content{
			contract.Audio("audio/wav", []byte("wav")), contract.Image("image/svg+xml", []byte("<svg/>")), contract.Text("not UTF-8: \xff"),
			{Type: contract.ContentResource, URI: "file:///a.zip", MIMEType: "application/zip", Data: []byte("zip")},
		}}})
		require.NoError(t, err)
		require.Equal(t, 3, strings.Count(string(marshal(messages)), "cannot be shown here"))
	})
}

func TestGeminiGetsAStringWhereItWouldMisreadJSON(t *testing.T) {
	for _, r := range []contract.Result{
		{Output: []byte(`{"schema":[{"\u0024ref":"#"}]}`)},
		{Output: []byte(`{"id":9007199254740993}`)},
		{Output: []byte(`{}`), Replayed: true},
	} {
		r.Name = "a"
		messages, err := provider.Gemini{}.Results([]contract.Result{r})
		require.NoError(t, err)
		require.JSONEq(t, `{"role":"user","parts":[{"functionResponse":{"name":"a","response":{"output":`+string(marshal(r.Text()))+`}}}]}`, string(messages[0]))
	}
}
