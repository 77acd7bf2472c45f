package sdks_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/integration/sdks"
)

// streaming serves one stream of events for each request, and returns the requests' bodies.
func streaming(t *testing.T, streams ...[]string) (url string, bodies *[]string) {
	bodies = new([]string)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		*bodies = append(*bodies, string(body))
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range streams[len(*bodies)-1] {
			if kind := gjson.Get(event, "type").Str; kind != "" {
				_, _ = fmt.Fprintf(w, "event: %s\n", kind)
			}
			_, _ = fmt.Fprintf(w, "data: %s\n\n", event)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, bodies
}

func TestAChatStreamKeepsItsReasonItsReasoningAndItsOwnTurnNumbers(t *testing.T) {
	calling := func(name, arguments string) []string {
		return []string{
			`{"id":"1","choices":[{"index":0,"delta":{"role":"assistant","reasoning_content":"Let me "}}]}`,
			fmt.Sprintf(`{"id":"1","choices":[{"index":0,"finish_reason":"tool_calls","delta":{"reasoning_content":"see.","tool_calls":[{"index":0,"id":"c","type":"function",`+
				`"function":{"name":%q,"arguments":%q},"extra_content":{"google":{"thought_signature":"c2ln"}}}]}}]}`, name, arguments),
			`{"id":"","choices":[{"index":0,"finish_reason":null,"delta":{}}]}`,
		}
	}
	pay := calling("pay", `{"account":1,"cents":5}`)
	url, bodies := streaming(t, calling("find", `{"account":1}`), pay, pay, []string{`{"id":"1","choices":[{"index":0,"finish_reason":"stop","delta":{"content":"Done."}}]}`})
	conversation, paid := converse(t)
	agent := sdks.Agent{Model: sdks.OpenAIChat(openAIAt(url), provider.OpenAIChat{}, true), Conversation: conversation}
	_, err := agent.Ask(t.Context(), "Pay twice.")
	require.NoError(t, err)
	require.Len(t, *paid, 2, "the responses share an id, and are two turns all the same")
	require.Equal(t, "Let me see.", gjson.Get((*bodies)[1], "messages.1.reasoning_content").Str)
	require.Equal(t, "c2ln", gjson.Get((*bodies)[1], "messages.1.tool_calls.0.extra_content.google.thought_signature").Str)
}

func TestBrokenInputIsRefusedAndAPausedTurnGoesOn(t *testing.T) {
	message := func(block, delta, reason string) []string {
		return []string{
			`{"type":"message_start","message":{"id":"m","type":"message","role":"assistant","content":[]}}`,
			`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
			`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
			`{"type":"content_block_stop","index":0}`,
			`{"type":"message_delta","delta":{"stop_reason":"` + reason + `"},"usage":{}}`,
			`{"type":"message_stop"}`,
		}
	}
	saying := func(text, reason string) []string {
		return message(`{"type":"text","text":""}`, `{"type":"text_delta","text":"`+text+`"}`, reason)
	}
	url, _ := streaming(t, message(`{"type":"tool_use","id":"c","name":"find","input":{}}`, `{"type":"input_json_delta","partial_json":"{\"account\":1,,"}`, "tool_use"),
		saying("One moment.", "pause_turn"), saying("Done.", "end_turn"))
	conversation, _ := converse(t)
	var arguments string
	agent := sdks.Agent{Model: sdks.Anthropic(anthropicAt(url), provider.Anthropic{}, true), Conversation: conversation, Watch: func(c contract.Call, r contract.Result) {
		arguments = string(c.Arguments)
		require.Equal(t, errors.KindValidation, errors.KindOf(r.Err))
	}}
	answer, err := agent.Ask(t.Context(), "Find it.")
	require.NoError(t, err)
	require.Equal(t, "Done.", answer)
	require.Equal(t, `"{\"account\":1,,"`, arguments)
}
