package sdks_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/integration/internal/loopback"
	"github.com/toolcontract/toolcontract/integration/sdks"
	"github.com/toolcontract/toolcontract/internal/selftest/shareddata"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

func TestAFoundToolIsShownThroughEachSDK(t *testing.T) {
	var tools []*contract.Tool
	for _, d := range shareddata.Lines[struct {
		Name, Description string
		InputSchema       json.RawMessage
	}](t, "search-tools.jsonl")[:200] {
		tools = append(tools, contract.MustNew(contract.Spec[json.RawMessage, string]{
			Name: d.Name, Description: d.Description, InputSchema: d.InputSchema, Effect: sideeffect.ReadOnly,
			Handler: func(context.Context, json.RawMessage) (string, error) { return "", nil },
		}))
	}
	tools = append(tools, contract.MustNew(contract.Spec[findInput, int]{
		Name: "find", Description: "Finds a zebra.", Effect: sideeffect.ReadOnly, Examples: []json.RawMessage{[]byte(`{"account":7}`)},
		Handler: func(context.Context, findInput) (int, error) { return 1, nil },
	}))
	// The tools that fit the user's message are declared outright, and the rest are deferred.
	conversation, err := newExecutor(t, toolset.Role{Searchable: tools}).Conversation("c", ann)
	require.NoError(t, err)
	require.NoError(t, conversation.Suggest(t.Context(), payFiveCents.Text))
	suggested := len(slices.DeleteFunc(conversation.Tools(), func(d contract.Definition) bool { return !d.Found }))

	deferring := map[string]func(string) agent.Model{}
	for name, stream := range map[string]bool{"Deferred": false, "DeferredStreaming": true} {
		deferring["Anthropic"+name] = func(url string) agent.Model {
			return sdks.Anthropic(anthropicAt(url), provider.Anthropic{Model: "claude-opus-5", Deferred: true, CacheTTL: "1h", Examples: true}, stream)
		}
		deferring["Responses"+name] = func(url string) agent.Model {
			return sdks.OpenAIResponses(openAIAt(url), provider.OpenAIResponses{Model: "gpt-5.4", Deferred: true}, stream)
		}
	}
	// converse searches and calls, and returns the tools of each request, and the last body.
	converse := func(t *testing.T, connect func(url string) agent.Model, deferred bool) (sent []string, last string) {
		exec := newExecutor(t, toolset.Role{Searchable: tools})
		server := loopback.Start(t, loopback.Turns(
			loopback.Turn{Deferred: deferred, Calls: []loopback.Call{{Name: "search_tools", Arguments: `{"query":"zebras"}`}, {Name: "search_tools", Arguments: `{}`}}},
			loopback.Turn{Deferred: deferred, Calls: []loopback.Call{find}},
		))
		require.Equal(t, []string{"", "invalid_arguments", ""}, ask(t, exec, connect(server.URL)))
		for _, body := range server.Bodies() {
			sent, last = append(sent, gjson.GetBytes(body, "tools").Raw), string(body)
		}
		return sent, last
	}
	for name, connect := range deferring {
		t.Run(name, func(t *testing.T) {
			sent, last := converse(t, connect, true)
			require.Len(t, slices.Compact(sent), 1, "the tools are the same bytes on every turn")
			require.Equal(t, len(tools)-suggested, strings.Count(sent[0], `"defer_loading":true`))
			if strings.HasPrefix(name, "Anthropic") {
				require.Contains(t, last, `{"type":"tool_reference","tool_name":"find"}`)
				require.Contains(t, last, `"input_examples":[{"account":7}]`)
				loaded := gjson.Get(sent[0], "#(defer_loading==~false)#").Array()
				require.Equal(t, "1h", loaded[len(loaded)-1].Get("cache_control.ttl").Str)
			} else {
				require.Equal(t, "find", gjson.Get(last, `input.#(type=="tool_search_output").tools.0.name`).Str)
			}
		})
	}
	t.Run("Chat", func(t *testing.T) {
		sent, _ := converse(t, func(url string) agent.Model {
			return sdks.OpenAIChat(openAIAt(url), provider.OpenAIChat{Model: "gpt-4.1"}, false)
		}, false)
		require.NotContains(t, gjson.Get(sent[0], "#.function.name").Value(), "find")
		require.Contains(t, gjson.Get(sent[1], "#.function.name").Value(), "find")
	})
}
