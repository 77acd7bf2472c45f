package provider_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/fakemodel"
	"github.com/toolcontract/toolcontract/toolset"
)

func forEachChat(t *testing.T, test func(*testing.T, provider.Chat)) {
	t.Helper()
	for name, f := range fakemodel.Formats() {
		t.Run(name, func(t *testing.T) { test(t, f) })
	}
}

func replyOf(t testing.TB, f provider.Chat, response string) provider.Reply {
	t.Helper()
	reply, err := f.Reply([]byte(response))
	require.NoError(t, err)
	return reply
}

// answered returns a reply's messages, and for each call a result that holds its index.
func answered(t testing.TB, f provider.Chat, reply provider.Reply) []json.RawMessage {
	t.Helper()
	var results []contract.Result
	for i, c := range reply.Calls {
		results = append(results, contract.Result{CallID: c.ID, Name: c.Name, Output: marshal(i)})
	}
	messages, err := f.Results(results)
	require.NoError(t, err)
	return slices.Concat(reply.Messages, messages)
}

// accepted returns the body for the messages, which the API's rules must accept.
func accepted(t *testing.T, f provider.Chat, r provider.Request, messages ...json.RawMessage) (string, fakemodel.Request) {
	t.Helper()
	body, err := f.Body("Be brief.", messages, r)
	require.NoError(t, err)
	request, err := fakemodel.Parse(f, body)
	require.NoError(t, err, "%s", marshal(body))
	return string(marshal(body)), request
}

func oddReply(random *rand.Rand) fakemodel.Reply {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	reply := fakemodel.Reply{Text: pick("", "", " \n", "Paying."), CutOff: random.IntN(4) == 0}
	for range random.IntN(4) {
		reply.Calls = append(reply.Calls, fakemodel.Call{
			ID:   pick("", "a", "a", "call00001"),
			Name: pick("pay", "pay", "", "pay now!", strings.Repeat("é", 200)),
			Arguments: pick(`{}`, `{"n":1}`, ``, `{"n":`, `null`, `[1]`, `{"n":1,"n":2}`, `{"s":"\ud800"}`, "{\"s\":\"\xff\"}", `{}{}`,
				strings.Repeat(`{"a":`, 200)+"1"+strings.Repeat("}", 200)),
		})
	}
	return reply
}

func TestAnyConversationMakesATranscriptThatTheAPIAccepts(t *testing.T) {
	forEachChat(t, func(t *testing.T, f provider.Chat) {
		withTools, err := f.Request([]contract.Definition{define("pay", record(`{"type":"integer"}`))}, choice.Auto())
		require.NoError(t, err)
		for seed := range uint64(40) {
			random := rand.New(rand.NewPCG(seed, 1))
			var messages []json.RawMessage
			var earlier []fakemodel.Message
			for range 8 {
				if random.IntN(3) == 0 {
					messages = append(messages, f.User([]string{"Pay.", "", "\xff"}[random.IntN(3)]))
				} else if reply, err := f.Reply(fakemodel.Render(f, oddReply(random))); !errors.Is(err, provider.ErrNoAnswer) {
					require.NoError(t, err)
					messages = append(messages, answered(t, f, reply)...)
				}
				if len(messages) == 0 {
					continue
				}
				_, request := accepted(t, f, []provider.Request{withTools, {}}[random.IntN(2)], messages...)
				for i, m := range earlier {
					require.Equal(t, m, request.Messages[i], "what was sent before stays as it was")
				}
				earlier = request.Messages[:len(request.Messages)-1]
				for i, m := range request.Messages {
					for j, result := range m.Results {
						calls := request.Messages[i-1].Calls
						require.Equal(t, calls[len(calls)-len(m.Results)+j].ID, result.CallID)
						require.Equal(t, fmt.Sprint(j), result.Text)
					}
				}
			}
		}
	})
}

func TestAReplyGoesBackWithItsThinkingAndItsExactArguments(t *testing.T) {
	forEachChat(t, func(t *testing.T, f provider.Chat) {
		const arguments = `{"z":9007199254740993,"a":1.10}`
		response := fakemodel.Render(f, fakemodel.Reply{Text: "Paying.", Calls: []fakemodel.Call{{ID: "a", Name: "pay", Arguments: arguments}}})
		reply := replyOf(t, f, string(response))
		require.Equal(t, "Paying.", reply.Text)
		require.False(t, reply.Incomplete)

		body, request := accepted(t, f, provider.Request{}, append([]json.RawMessage{f.User("Pay.")}, answered(t, f, reply)...)...)
		require.Contains(t, body, "c2lnbmVk")
		require.Equal(t, []fakemodel.Call{{ID: "a", Name: "pay", Arguments: arguments}}, request.Messages[1].Calls)
	})
}

func TestAReplySaysWhetherItIsEmptyOrCutOff(t *testing.T) {
	forEachChat(t, func(t *testing.T, f provider.Chat) {
		require.Zero(t, replyOf(t, f, string(fakemodel.Render(f, fakemodel.Reply{}))))
		require.True(t, replyOf(t, f, string(fakemodel.Render(f, fakemodel.Reply{Text: "It is", CutOff: true}))).Incomplete)
	})
}

func TestBodyRefusesMessagesThatAreOutOfOrder(t *testing.T) {
	forEachChat(t, func(t *testing.T, f provider.Chat) {
		reply := replyOf(t, f, string(fakemodel.Render(f, fakemodel.Reply{Calls: []fakemodel.Call{{Name: "pay", Arguments: "{}"}}})))
		user, result := []json.RawMessage{f.User("Pay.")}, answered(t, f, reply)[len(reply.Messages):]
		for name, messages := range map[string][]json.RawMessage{
			"none":            nil,
			"not JSON":        {[]byte("{")},
			"no result":       slices.Concat(user, reply.Messages),
			"no call":         slices.Concat(user, result),
			"text in between": slices.Concat(user, reply.Messages, user, result),
		} {
			_, err := f.Body("", messages, provider.Request{})
			require.Error(t, err, name)
		}
	})
}

func TestBodyAddsNoInstructionAndLeavesTheRequestAlone(t *testing.T) {
	forEachChat(t, func(t *testing.T, f provider.Chat) {
		r := provider.Request{Fields: map[string]json.RawMessage{"extra": []byte("1")}, Instruction: "Call pay now."}
		body, _ := accepted(t, f, r, f.User("Pay."))
		require.Contains(t, body, `"extra":1`)
		require.NotContains(t, body, r.Instruction)
		require.Len(t, r.Fields, 1)
	})
}

func TestARefusalsWordsAreTheText(t *testing.T) {
	for response, f := range map[string]provider.Chat{
		`{"stop_reason":"refusal","stop_details":{"explanation":"No."},"content":[]}`:                         provider.Anthropic{},
		`{"choices":[{"finish_reason":"stop","message":{"content":null,"refusal":"No."}}]}`:                   provider.OpenAIChat{},
		`{"status":"completed","output":[{"type":"message","content":[{"type":"refusal","refusal":"No."}]}]}`: provider.OpenAIResponses{},
	} {
		reply := replyOf(t, f, response)
		require.Equal(t, "No.", reply.Text)
		require.Contains(t, string(reply.Messages[0]), "No.")
	}
}

func TestWhatARequestRefusesIsLeftOutOfAReply(t *testing.T) {
	for name, c := range map[string]struct {
		format   provider.Chat
		response string
	}{
		"an attempt before a fallback": {provider.Anthropic{}, `{"stop_reason":"end_turn","content":[{"type":"thinking","signature":"LOST"},
			{"type":"tool_use","id":"LOST","name":"pay","input":{}},{"type":"server_tool_use","id":"LOST"},{"type":"fallback"},{"type":"text","text":"Hi."}]}`},
		"a toolset's call": {provider.Anthropic{}, `{"stop_reason":"tool_use","content":[{"type":"text","text":"Hi."},
			{"type":"tool_use","id":"LOST","name":"click","toolset_name":"browser","input":{}}]}`},
		"unsigned thinking": {provider.Anthropic{}, `{"stop_reason":"max_tokens","content":[{"type":"text","text":"Hi."},{"type":"thinking","thinking":"LOST"}]}`},
		"a paused search":   {provider.Anthropic{}, `{"stop_reason":"pause_turn","content":[{"type":"server_tool_use","id":"LOST"}]}`},
		"unsigned reasoning": {provider.Bedrock{}, `{"stopReason":"max_tokens","output":{"message":{"content":[{"text":"Hi."},
			{"reasoningContent":{"reasoningText":{"text":"LOST"}}}]}}}`},
		"a custom call": {provider.OpenAIChat{}, `{"choices":[{"finish_reason":"tool_calls","message":{"content":"Hi.","annotations":["LOST"],
			"tool_calls":[{"id":"LOST","type":"custom"}]}}]}`},
		"reasoning at the end": {provider.OpenAIResponses{}, `{"status":"incomplete","output":[{"type":"message","created_by":"LOST",
			"content":[{"type":"output_text","text":"Hi."}]},{"type":"reasoning","id":"LOST"}]}`},
		"partial arguments": {provider.Gemini{}, `{"candidates":[{"content":{"parts":[{"text":""},{"thoughtSignature":"c2ln",
			"functionCall":{"name":"pay","partialArgs":["LOST"],"willContinue":true}}]}}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			user := []json.RawMessage{c.format.User("Go on.")}
			turn := answered(t, c.format, replyOf(t, c.format, c.response))
			body, request := accepted(t, c.format, provider.Request{}, slices.Concat(user, turn, user)...)
			require.NotContains(t, body, "LOST")
			require.Len(t, request.Messages, 3)
		})
	}
}

func TestAPausedTurnGoesBackAsItIs(t *testing.T) {
	f := provider.Anthropic{}
	reply := replyOf(t, f, `{"stop_reason":"pause_turn","content":[{"type":"server_tool_use","id":"s1","name":"web_search","input":{}}]}`)
	require.True(t, reply.Paused)
	body, _ := accepted(t, f, provider.Request{}, f.User("Search."), reply.Messages[0])
	require.Contains(t, body, `"s1"`)
}

func TestCallsWithoutAStopReasonAreIncomplete(t *testing.T) {
	for response, f := range map[string]provider.Chat{
		`{%s"content":[{"type":"tool_use","id":"1","name":"pay","input":{}}]}`:                                              provider.Anthropic{},
		`{"usage":{"completion_tokens":0},"choices":[{%s"message":{"tool_calls":[{"id":"1","function":{"name":"pay"}}]}}]}`: provider.OpenAIChat{},
		`{%s"output":[{"type":"function_call","call_id":"1","name":"pay"}]}`:                                                provider.OpenAIResponses{},
		`{"candidates":[{%s"content":{"parts":[{"functionCall":{"name":"pay"}}]}}]}`:                                        provider.Gemini{},
		`{%s"output":{"message":{"content":[{"toolUse":{"toolUseId":"1","name":"pay"}}]}}}`:                                 provider.Bedrock{},
	} {
		const reasons = `"stop_reason":%[1]s,"finish_reason":%[1]s,"status":%[1]s,"finishReason":%[1]s,"stopReason":%[1]s,`
		for _, reason := range []string{"", fmt.Sprintf(reasons, "null"), fmt.Sprintf(reasons, `""`)} {
			require.True(t, replyOf(t, f, fmt.Sprintf(response, reason)).Calls[0].Incomplete, "%T %s", f, reason)
		}
	}
}

func TestFinalUsageStandsInForAMissingReasonOnly(t *testing.T) {
	const response = `{"usage":{"completion_tokens":12},"choices":[{"finish_reason":%s,"message":{"tool_calls":[{"function":{"name":"pay"}}]}}]}`
	for reason, isIncomplete := range map[string]bool{`""`: false, `null`: false, `"length"`: true} {
		require.Equal(t, isIncomplete, replyOf(t, provider.OpenAIChat{}, fmt.Sprintf(response, reason)).Calls[0].Incomplete, reason)
	}
}

func TestLaterChoicesAreReadOnlyIfTheyContinueTheFirst(t *testing.T) {
	text := func(reason string) string {
		return fmt.Sprintf(`{"index":0,"finish_reason":%q,"message":{"content":"One moment."}}`, reason)
	}
	call := func(index int, id string) string {
		return fmt.Sprintf(`{"index":%d,"finish_reason":"tool_calls","message":{"tool_calls":[{"id":%q,"function":{"name":"pay"}}]}}`, index, id)
	}
	for choices, want := range map[string]string{
		text("tool_calls") + "," + call(1, "a") + "," + call(2, "b"): "ab",
		text("stop") + "," + call(0, "a"):                            "a",
		text("stop") + "," + call(1, "a"):                            "",
		call(0, "a") + "," + call(1, "b"):                            "a",
	} {
		f := provider.OpenAIChat{}
		reply := replyOf(t, f, `{"choices":[`+choices+`]}`)
		_, request := accepted(t, f, provider.Request{}, answered(t, f, reply)...)
		got := ""
		for _, c := range request.Messages[0].Calls {
			got += c.ID
		}
		require.Equal(t, want, got, choices)
	}
}

func TestAStopForCallsWithNothingInItIsNoAnswer(t *testing.T) {
	for response, f := range map[string]provider.Chat{
		`{"stop_reason":"tool_use","content":[]}`:                                  provider.Anthropic{},
		`{"choices":[{"finish_reason":"tool_calls","message":{"tool_calls":[]}}]}`: provider.OpenAIChat{},
		`{"stopReason":"tool_use","output":{"message":{"content":[]}}}`:            provider.Bedrock{},
	} {
		_, err := f.Reply([]byte(response))
		require.ErrorIs(t, err, provider.ErrNoAnswer, response)
	}
}

func TestGeminisCallOfAnUndeclaredToolIsWhole(t *testing.T) {
	reply := replyOf(t, provider.Gemini{}, `{"candidates":[{"finishReason":"UNEXPECTED_TOOL_CALL","content":{"parts":[{"functionCall":{"name":"pay"}}]}}]}`)
	require.False(t, reply.Calls[0].Incomplete)
}

func TestAFailedDeferredSearchIsExplainedAfterTheResults(t *testing.T) {
	f := provider.OpenAIResponses{Deferred: true}
	reply := replyOf(t, f, `{"status":"completed","output":[{"type":"tool_search_call","execution":"client","call_id":"s","arguments":{}},
		{"type":"function_call","call_id":"c","name":"pay","arguments":"{}"}]}`)
	// A search that is refused before it starts has no list at all.
	for _, found := range [][]contract.Definition{{}, nil} {
		results, err := f.Results([]contract.Result{
			{CallID: "s", Name: toolset.SearchTool, Found: found, Err: errors.Validation("bad_query", "Give a query.")},
			{CallID: "c", Name: "pay", Output: []byte("1")},
		})
		require.NoError(t, err)
		body, request := accepted(t, f, provider.Request{}, slices.Concat(reply.Messages, results)...)
		require.Contains(t, body, "tool_search_output")
		require.Contains(t, request.Last().Text, "bad_query")
	}
}

func TestASearchCalledAsAFunctionIsAnsweredAsOne(t *testing.T) {
	f := provider.OpenAIResponses{Deferred: true}
	reply := replyOf(t, f, `{"status":"completed","output":[{"type":"function_call","call_id":"s","name":"search_tools","arguments":"{}"}]}`)
	results, err := f.Results([]contract.Result{{CallID: "s", Found: []contract.Definition{define("pay", `{"type":"object"}`)}}})
	require.NoError(t, err)
	body, request := accepted(t, f, provider.Request{}, slices.Concat(reply.Messages, results)...)
	require.NotContains(t, body, "tool_search_output")
	require.Contains(t, request.Last().Results[0].Text, `"pay"`)
}

func TestAReferenceToAToolThatIsGoneIsNotSent(t *testing.T) {
	f := provider.Anthropic{Deferred: true}
	reply := replyOf(t, f, `{"stop_reason":"tool_use","content":[{"type":"tool_use","id":"s","name":"search_tools","input":{}}]}`)
	tools := many(2, `{"type":"object"}`)
	results, err := f.Results([]contract.Result{{CallID: "s", Found: tools}})
	require.NoError(t, err)
	for n, want := range []string{"The tools that this search found are no longer available.", "tool_0", "tool_0\n\ntool_1"} {
		r, err := f.Request(tools[:n], choice.Auto())
		require.NoError(t, err)
		_, request := accepted(t, f, r, slices.Concat(reply.Messages, results)...)
		require.Equal(t, want, request.Last().Results[0].Text)
	}
}

// BenchmarkBody shows that the time for each turn does not grow with the transcript.
func BenchmarkBody(b *testing.B) {
	for name, f := range fakemodel.Formats() {
		response := fakemodel.Render(f, fakemodel.Reply{Text: "Paying.", Calls: []fakemodel.Call{{Name: "pay", Arguments: `{"n":1}`}}})
		turn := append(answered(b, f, replyOf(b, f, string(response))), f.User("Again."))
		for _, turns := range []int{20, 2000} {
			b.Run(fmt.Sprint(name, "/", turns), func(b *testing.B) {
				messages := slices.Repeat(turn, turns)
				for b.Loop() {
					_, err := f.Body("", messages, provider.Request{})
					require.NoError(b, err)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*turns), "µs/turn")
			})
		}
	}
}
