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
	"github.com/toolcontract/toolcontract/agent"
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
	exec, paid := office(t)
	ask(t, exec, sdks.OpenAIChat(openAIAt(url), provider.OpenAIChat{}, true))
	require.Len(t, *paid, 2, "the responses share an id, and are two turns all the same")
	require.Equal(t, "Let me see.", gjson.Get((*bodies)[1], "messages.2.reasoning_content").Str)
	require.Equal(t, "c2ln", gjson.Get((*bodies)[1], "messages.2.tool_calls.0.extra_content.google.thought_signature").Str)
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
	url, bodies := streaming(t, message(`{"type":"tool_use","id":"c","name":"find","input":{}}`, `{"type":"input_json_delta","partial_json":"{\"account\":1,,"}`, "tool_use"),
		saying("One moment.", "pause_turn"), saying("Done.", "end_turn"))
	exec, _ := office(t)
	require.Equal(t, []string{errors.CodeInvalidArguments}, ask(t, exec, sdks.Anthropic(anthropicAt(url), provider.Anthropic{}, true)))
	require.Equal(t, "{}", gjson.Get((*bodies)[1], "messages.1.content.0.input").Raw)
	require.NotContains(t, gjson.Get((*bodies)[1], "messages.2").Raw, "/account", "the Executor got the text, and not {}")
	require.Equal(t, "One moment.", gjson.Get((*bodies)[2], "messages.3.content.0.text").Str)
}

func TestStreamedTextReachesAWatcherPieceByPiece(t *testing.T) {
	for name, c := range map[string]struct {
		connect func(url string) agent.Model
		stream  []string
	}{
		"Anthropic": {func(url string) agent.Model { return sdks.Anthropic(anthropicAt(url), provider.Anthropic{}, true) }, []string{
			`{"type":"message_start","message":{"id":"m","type":"message","role":"assistant","content":[]}}`,
			`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Do"}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"ne."}}`,
			`{"type":"content_block_stop","index":0}`,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{}}`,
			`{"type":"message_stop"}`,
		}},
		"Chat": {func(url string) agent.Model { return sdks.OpenAIChat(openAIAt(url), provider.OpenAIChat{}, true) }, []string{
			`{"id":"1","choices":[{"index":0,"delta":{"content":"Do"}}]}`,
			`{"id":"1","choices":[{"index":0,"finish_reason":"stop","delta":{"content":"ne."}}]}`,
		}},
		"Responses": {func(url string) agent.Model {
			return sdks.OpenAIResponses(openAIAt(url), provider.OpenAIResponses{}, true)
		}, []string{
			`{"type":"response.output_text.delta","delta":"Do"}`,
			`{"type":"response.output_text.delta","delta":"ne."}`,
			`{"type":"response.completed","response":{"status":"completed","output":[{"type":"message","content":[{"type":"output_text","text":"Done."}]}]}}`,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			url, _ := streaming(t, c.stream, c.stream[:1])
			exec, _ := office(t)
			model := c.connect(url)
			a := newAgent(t, exec, model)
			require.NoError(t, a.Send(t.Context(), ann, "c", payFiveCents))
			var texts []string
			eventsOf(t, a, func(event agent.Event) {
				texts = append(texts, fmt.Sprint(event.Kind, " ", event.Text))
				if event.Kind == agent.Said { // Pieces are not stored, so the work starts once the watcher listens.
					serve(t, a)
				}
			})
			require.Equal(t, []string{"said Pay five cents.", "delta Do", "delta ne.", "answered Done."}, texts)

			_, err := model.Send(t.Context(), agent.Request{})
			require.ErrorContains(t, err, "the stream ended before")
		})
	}
}
