package provider_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func callsOf(t *testing.T, f provider.Format, body string) []contract.Call {
	t.Helper()
	calls, err := f.Calls([]byte(body))
	require.NoError(t, err)
	return calls
}

func TestOnlyAListedReasonMeansComplete(t *testing.T) {
	for body, f := range map[string]provider.Format{
		`{"stop_reason":%q,"content":[{"type":"tool_use","id":"1","name":"pay","input":{}}]}`:                provider.Anthropic{},
		`{"choices":[{"finish_reason":%q,"message":{"tool_calls":[{"id":"1","function":{"name":"pay"}}]}}]}`: provider.OpenAIChat{},
		`{"status":%q,"output":[{"type":"function_call","call_id":"1","name":"pay"}]}`:                       provider.OpenAIResponses{},
		`{"candidates":[{"finishReason":%q,"content":{"parts":[{"functionCall":{"name":"pay"}}]}}]}`:         provider.Gemini{},
		`{"stopReason":%q,"output":{"message":{"content":[{"toolUse":{"toolUseId":"1","name":"pay"}}]}}}`:    provider.Bedrock{},
	} {
		for _, reason := range []string{"model_length", "abort", "pause_turn", "made_up"} {
			require.True(t, callsOf(t, f, fmt.Sprintf(body, reason))[0].Incomplete, "%T %s", f, reason)
		}
	}
}

// noting returns a conversation with the write "note", and the keys under which it has run.
func noting(t *testing.T) (*toolcontract.Conversation, *[]string) {
	var operations []string
	exec, err := toolcontract.New(toolcontract.Config{Logger: slog.New(slog.DiscardHandler), Tools: []*contract.Tool{contract.MustNew(contract.Spec[json.RawMessage, int]{
		Name: "note", Effect: sideeffect.Reversible, Recovery: "Delete it.", InputSchema: []byte(`{"type":"object"}`),
		Handler: func(ctx context.Context, _ json.RawMessage) (int, error) {
			operations = append(operations, contract.OperationFrom(ctx))
			return len(operations), nil
		},
	})}})
	require.NoError(t, err)
	conversation, err := exec.Conversation("c", contract.Caller{ID: "ann"})
	require.NoError(t, err)
	return conversation, &operations
}

func note(id, arguments string) contract.Call {
	return contract.Call{ID: id, Name: "note", Arguments: []byte(arguments)}
}

func TestCallsBeforeAFallbackAreDroppedAndTheRestKeepTheirKeys(t *testing.T) {
	conversation, _ := noting(t)
	conversation.Execute(t.Context(), "1", []contract.Call{note("a", `{"n":1}`), note("b", `{"n":2}`)})
	calls := callsOf(t, provider.Anthropic{}, `{"stop_reason":"tool_use","content":[{"type":"tool_use","id":"a","name":"note","input":{"n":1}},
		{"type":"fallback"},{"type":"tool_use","id":"b","name":"note","input":{"n":2}}]}`)
	results := conversation.Execute(t.Context(), "1", calls)
	require.Len(t, results, 1)
	require.True(t, results[0].Replayed, results[0].Text())
	require.Equal(t, "2", string(results[0].Output))
}

func TestACallInItsOwnNamespaceIsReturnedAndMovesNoOtherKey(t *testing.T) {
	conversation, ran := noting(t)
	conversation.Execute(t.Context(), "1", []contract.Call{note("b", `{"n":2}`)})
	results := conversation.Execute(t.Context(), "1", callsOf(t, provider.OpenAIResponses{}, `{"status":"completed","output":[
		{"type":"function_call","call_id":"a","name":"note","namespace":"note","arguments":"{\"n\":1}"},
		{"type":"function_call","call_id":"x","name":"note","namespace":"crm","arguments":"{}"},
		{"type":"function_call","call_id":"b","name":"note","arguments":"{\"n\":2}"}]}`))
	require.Len(t, results, 2)
	require.NoError(t, results[0].Err)
	require.True(t, results[1].Replayed, results[1].Text())
	require.Len(t, *ran, 2)
}

func TestACallSentTwiceRunsOnce(t *testing.T) {
	const body = `{"choices":[{"finish_reason":"tool_calls","message":{"tool_calls":[{"id":%[1]q,"function":{"name":"note","arguments":"{\"n\":1}"}},
		{"id":%[1]q,"function":{"name":"note","arguments":"{\"n\": 1}"}},{"id":%[1]q,"function":{"name":"note","arguments":"{\"n\":2}"}}]}}]}`
	for id, outputs := range map[string]string{"a": "112", "": "123"} {
		conversation, _ := noting(t)
		got := ""
		for _, r := range conversation.Execute(t.Context(), "1", callsOf(t, provider.OpenAIChat{}, fmt.Sprintf(body, id))) {
			got += string(r.Output)
		}
		require.Equal(t, outputs, got)
	}
	conversation, ran := noting(t)
	conversation.Execute(t.Context(), "1", []contract.Call{note("a", `{}`), note("a", `{}`)})
	require.Len(t, *ran, 2, "a host's own calls are not marked")
}

func TestAFailedCallIsNoAnswer(t *testing.T) {
	for body, f := range map[string]provider.Format{
		`{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`:                                       provider.Gemini{},
		`{"candidates":[{"finishReason":"UNEXPECTED_TOOL_CALL","content":{"parts":[{"text":"Paying."}]}}]}`: provider.Gemini{},
		`{"stopReason":"malformed_tool_use","output":{"message":{"content":[]}}}`:                           provider.Bedrock{},
	} {
		_, err := f.Calls([]byte(body))
		require.ErrorIs(t, err, provider.ErrNoAnswer, body)
	}
	require.Empty(t, callsOf(t, provider.Gemini{}, `{"candidates":[{"finishReason":"MAX_TOKENS","content":{"parts":[{"text":"Once upon"}]}}]}`))
}

func TestWhatAProviderRefusesWholeMovesIntoTheDescription(t *testing.T) {
	for _, c := range []struct {
		format      provider.Format
		given, want string
	}{
		{provider.OpenAIChat{}, `{"pattern":"^\\p{L}+$"}`, `{"description":"Also, as JSON Schema: {\"pattern\":\"^\\\\p{L}+$\"}"}`},
		{provider.OpenAIResponses{}, `{"pattern":"[a[]"}`, `{"description":"Also, as JSON Schema: {\"pattern\":\"[a[]\"}"}`},
		{provider.OpenAIChat{}, `{"not":{"pattern":"[a[]"}}`, `{"description":"Also, as JSON Schema: {\"not\":{\"pattern\":\"[a[]\"}}"}`},
		{provider.OpenAIChat{}, `{"pattern":"[a\\[]\\\\p[b]"}`, `{"pattern":"[a\\[]\\\\p[b]"}`},
		{provider.Gemini{}, `{"type":"string","enum":["","a"]}`, `{"type":"string","description":"Also, as JSON Schema: {\"enum\":[\"\",\"a\"]}"}`},
		{provider.Gemini{}, `{"properties":{"a":{}},"required":["a","b"]}`, `{"properties":{"a":{}},"required":["a"],"description":"Also, as JSON Schema: {\"required\":[\"b\"]}"}`},
	} {
		r, err := c.format.Request([]contract.Definition{{Name: "t", InputSchema: []byte(`{"type":"object","properties":{"p":` + c.given + `}}`)}}, choice.Auto())
		require.NoError(t, err)
		require.JSONEq(t, `{"type":"object","properties":{"p":`+c.want+`}}`, string(r.Tools[0].Schema))
	}
}

func TestBedrockForcesANamedToolOnlyWhereThatWorks(t *testing.T) {
	tools := []contract.Definition{{Name: "t", InputSchema: []byte(`{"type":"object"}`)}}
	for model, works := range map[string]bool{"us.amazon.nova-pro-v1:0": true, "anthropic.claude-opus-5": true, "meta.llama4-scout": false, "us.anthropic.claude-opus-5-5-v1:0": false} {
		_, err := provider.Bedrock{Model: model}.Request(tools, choice.Tool("t"))
		require.Equal(t, !works, errors.Is(err, provider.ErrUnsupportedChoice), model)
	}
}

func picture(width int) []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, width, 1)))
	return file.Bytes()
}

func TestAnImageThatWouldBeRefusedBecomesANotice(t *testing.T) {
	for _, c := range []struct {
		format provider.Format
		image  contract.Content
		notice string
	}{
		{provider.Anthropic{}, contract.Image("image/png", picture(8000)), ""},
		{provider.Anthropic{}, contract.Image("image/png", picture(8001)), "8001 by 1 pixels"},
		{provider.OpenAIResponses{}, contract.Image("image/jpeg", picture(1)), "not an image of that type"},
		{provider.Bedrock{}, contract.Image("image/png", append(picture(1), make([]byte, 3_750_000)...)), "limit is 3750000 bytes"},
		{provider.Gemini{Model: "gemini-3-pro"}, contract.Image("image/png", picture(1)), ""},
		{provider.Gemini{Model: "models/gemini-2.5-flash"}, contract.Image("image/png", picture(1)), "cannot be shown"},
	} {
		messages, err := c.format.Results([]contract.Result{{CallID: "1", Name: "t", Content: []contract.Content{c.image}}})
		require.NoError(t, err)
		require.Equal(t, c.notice == "", bytes.Contains(messages[0], []byte("iVBOR")), "%+v", c.format)
		require.Contains(t, string(messages[0]), c.notice)
	}
}
