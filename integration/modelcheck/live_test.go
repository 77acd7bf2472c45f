package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/integration/sdks"
	"github.com/toolcontract/toolcontract/internal/selftest/shareddata"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Each real definition goes to a live llama.cpp server in its three formats, plain and streaming, through the vendors' SDKs.
func TestALiveServerTakesTheRealDefinitions(t *testing.T) {
	url := os.Getenv("LLAMA_URL")
	if url == "" {
		t.Skip("set LLAMA_URL to a llama.cpp server, such as http://127.0.0.1:8080")
	}
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}} // The server may close a connection after a stream.
	gpt := openai.NewClient(option.WithHTTPClient(client), option.WithBaseURL(url+"/v1"), option.WithAPIKey("none"), option.WithMaxRetries(0))
	claude := anthropic.NewClient(anthropicoption.WithHTTPClient(client), anthropicoption.WithBaseURL(url), anthropicoption.WithAPIKey("none"), anthropicoption.WithMaxRetries(0))
	type api struct {
		name, limit string
		agent.Model
	}
	var apis []api
	for _, stream := range []bool{false, true} {
		how := map[bool]string{false: "plain", true: "streaming"}[stream]
		apis = append(apis,
			api{"Chat " + how, "max_tokens", sdks.OpenAIChat(gpt, provider.OpenAIChat{Model: "local"}, stream)},
			api{"Responses " + how, "max_output_tokens", sdks.OpenAIResponses(gpt, provider.OpenAIResponses{Model: "local"}, stream)},
			api{"Anthropic " + how, "max_tokens", sdks.Anthropic(claude, provider.Anthropic{Model: "local"}, stream)})
	}
	send := func(a api, history []json.RawMessage, tools []contract.Definition, tokens int) (provider.Reply, []contract.Call, error) {
		request, err := a.Format.Request(tools, choice.Auto())
		if err != nil {
			return provider.Reply{}, nil, err
		}
		request.Fields[a.limit], request.Fields["temperature"] = encode(tokens), encode(0)
		chat := a.Format.(provider.Chat)
		body, err := chat.Body("", history, request)
		if err != nil {
			return provider.Reply{}, nil, err
		}
		response, err := a.Send(t.Context(), agent.Request{Body: body})
		if err != nil {
			return provider.Reply{}, nil, err
		}
		reply, err := chat.Reply(response)
		return reply, reply.Calls, err
	}

	for _, a := range apis {
		t.Run("a call/"+a.name, func(t *testing.T) {
			tools := []contract.Definition{new(bank).tool().Definition()}
			history := []json.RawMessage{a.Format.(provider.Chat).User("Pay invoice INV-7, for 120 euros.")}
			reply, calls, err := send(a, history, tools, maxTokens)
			require.NoError(t, err)
			require.Len(t, calls, 1)
			require.False(t, calls[0].Incomplete, "%s", reply.Messages)
			require.JSONEq(t, `{"invoice":"INV-7","amount":120}`, string(calls[0].Arguments))

			answers, err := a.Format.Results([]contract.Result{{CallID: calls[0].ID, Name: calls[0].Name, Output: []byte(`{"receipt":"R-5521"}`)}})
			require.NoError(t, err)
			reply, _, err = send(a, slices.Concat(history, reply.Messages, answers), tools, maxTokens)
			require.NoError(t, err)
			require.Contains(t, reply.Text, "R-5521")

			for tokens := 8; tokens < 28; tokens += 4 { // A call that was cut off must never run.
				reply, calls, _ = send(a, history, tools, tokens)
				// Its Responses API calls such a turn completed, so there only the broken JSON tells.
				require.False(t, slices.ContainsFunc(calls, func(c contract.Call) bool {
					return !c.Incomplete && (len(c.Arguments) == 0 || json.Valid(c.Arguments))
				}), "%s", reply.Messages)
			}
		})
	}

	var all []contract.Definition
	for _, file := range []string{"github-tools.jsonl", "bfcl-calls.jsonl"} {
		for _, d := range shareddata.Lines[struct {
			Name, Description   string
			InputSchema, Schema json.RawMessage
		}](t, file) {
			all = append(all, contract.Definition{Name: fmt.Sprintf("%.55s_%d", strings.ReplaceAll(d.Name, ".", "_"), len(all)),
				Description: d.Description, InputSchema: append(d.InputSchema, d.Schema...), Effect: sideeffect.ReadOnly})
		}
	}
	for tools := range slices.Chunk(all, 4) {
		for _, a := range apis {
			t.Run("definitions/"+tools[0].Name+"/"+a.name, func(t *testing.T) {
				tools := slices.DeleteFunc(slices.Clone(tools), func(d contract.Definition) bool {
					_, err := a.Format.Request([]contract.Definition{d}, choice.Auto())
					if err != nil {
						t.Log("not sent, since the format's own vendor would refuse it:", err)
					}
					return err != nil
				})
				history := []json.RawMessage{a.Format.(provider.Chat).User("Hello.")}
				if _, _, err := send(a, history, tools, 2); !errors.Is(err, provider.ErrNoAnswer) {
					require.NoError(t, err)
				}
			})
		}
	}
}
