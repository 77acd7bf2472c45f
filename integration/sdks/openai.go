package sdks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/agent"
)

// OpenAIChat returns the Chat Completions API.
func OpenAIChat(client openai.Client, format provider.OpenAIChat, stream bool) agent.Model {
	params := openai.ChatCompletionNewParams{Model: format.Model}
	send := func(ctx context.Context, r agent.Request) ([]byte, error) {
		if stream {
			return streamCompletion(ctx, client, params, r)
		}
		completion, err := client.Chat.Completions.New(ctx, params, withBody(option.WithJSONSet, r)...)
		if err != nil {
			return nil, openAIError(err)
		}
		return []byte(completion.RawJSON()), nil
	}
	return agent.Model{Format: format, Send: send}
}

// streamCompletion shows the text as it comes, and returns the whole completion.
func streamCompletion(ctx context.Context, client openai.Client, params openai.ChatCompletionNewParams, r agent.Request) ([]byte, error) {
	chunks := client.Chat.Completions.NewStreaming(ctx, params, withBody(option.WithJSONSet, r)...)
	defer func() { _ = chunks.Close() }()
	var all openai.ChatCompletionAccumulator
	extras := extras{}
	reason := ""
	for chunks.Next() {
		chunk := chunks.Current()
		if len(chunk.Choices) > 0 {
			show(r, chunk.Choices[0].Delta.Content)
			extras.collect(chunk.Choices[0].Delta.RawJSON())
			// Some servers end with a chunk whose null reason the SDK would write over the real one.
			reason = cmp.Or(chunk.Choices[0].FinishReason, reason)
			chunk.Choices[0].FinishReason = reason
		}
		chunk.ID = cmp.Or(chunk.ID, all.ID) // That chunk may have no id either.
		if !all.AddChunk(chunk) {
			return nil, errors.New("a chunk does not belong to the completion")
		}
	}
	if err := chunks.Err(); err != nil {
		return nil, openAIError(err)
	}
	if reason == "" && all.Usage.CompletionTokens == 0 {
		return nil, errors.New("the stream ended before the completion did")
	}
	// An accumulated completion has no RawJSON. Its arguments are strings, so they stay exact.
	body, err := json.Marshal(all.ChatCompletion)
	for path, value := range extras {
		if err == nil {
			body, err = sjson.SetBytes(body, "choices.0.message."+path, value)
		}
	}
	return body, err
}

// extras are the fields that compatible servers want back in the history and the
// SDK drops, by their path in the message.
type extras map[string]string

// collect adds those of a stream's delta.
func (e extras) collect(delta string) {
	add := func(path string, value gjson.Result) {
		if value.Type == gjson.String {
			e[path] += value.Str
		}
	}
	for _, path := range []string{"reasoning_content", "reasoning", "extra_content.google.thought_signature"} {
		add(path, gjson.Get(delta, path))
	}
	for i, call := range gjson.Get(delta, "tool_calls").Array() {
		if index := call.Get("index"); index.Exists() {
			i = int(index.Int())
		}
		for _, path := range []string{"extra_content.google.thought_signature", "thought_signature"} {
			add(fmt.Sprintf("tool_calls.%d.%s", i, path), call.Get(path))
		}
	}
}

// OpenAIResponses returns the Responses API.
func OpenAIResponses(client openai.Client, format provider.OpenAIResponses, stream bool) agent.Model {
	params := responses.ResponseNewParams{Model: format.Model}
	send := func(ctx context.Context, r agent.Request) ([]byte, error) {
		if stream {
			return streamResponse(ctx, client, params, r)
		}
		response, err := client.Responses.New(ctx, params, withBody(option.WithJSONSet, r)...)
		if err != nil {
			return nil, openAIError(err)
		}
		return []byte(response.RawJSON()), nil
	}
	return agent.Model{Format: format, Send: send}
}

// streamResponse shows the text as it comes, and returns the whole response, which the last event holds.
func streamResponse(ctx context.Context, client openai.Client, params responses.ResponseNewParams, r agent.Request) ([]byte, error) {
	events := client.Responses.NewStreaming(ctx, params, withBody(option.WithJSONSet, r)...)
	defer func() { _ = events.Close() }()
	for events.Next() {
		switch event := events.Current(); event.Type {
		case "response.output_text.delta":
			show(r, event.Delta)
		case "response.completed", "response.incomplete", "response.failed":
			return []byte(event.Response.RawJSON()), nil
		}
	}
	if err := events.Err(); err != nil {
		return nil, openAIError(err)
	}
	return nil, errors.New("the stream ended before the response did")
}

func openAIError(err error) error {
	if refusal, ok := errors.AsType[*openai.Error](err); ok {
		return afterStatus(refusal.StatusCode, err)
	}
	return err
}
