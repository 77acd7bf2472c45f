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
)

// OpenAIChat returns the Chat Completions API.
func OpenAIChat(client openai.Client, format provider.OpenAIChat, stream bool) Model {
	params := openai.ChatCompletionNewParams{Model: format.Model}
	send := func(ctx context.Context, history []json.RawMessage, fields map[string]json.RawMessage) (_ Reply, err error) {
		options := withFields(option.WithJSONSet, fields, option.WithJSONSet("messages", history))
		var completion *openai.ChatCompletion
		extras := extras{}
		if stream {
			completion, err = streamCompletion(ctx, client, params, options, extras)
		} else {
			completion, err = client.Chat.Completions.New(ctx, params, options...)
		}
		if err != nil {
			return Reply{}, err
		}
		if len(completion.Choices) == 0 {
			return Reply{}, errors.New("the completion has no choices")
		}
		// An accumulated completion has no RawJSON. Its arguments are strings, so they stay exact.
		body, bodyErr := json.Marshal(completion)
		message := completion.Choices[0].Message
		turn, turnErr := json.Marshal(message.ToParam())
		extras.collect(message.RawJSON())
		for path, value := range extras {
			if turnErr == nil {
				turn, turnErr = sjson.SetBytes(turn, path, value)
			}
		}
		return Reply{Text: message.Content, Body: body, Turn: []json.RawMessage{turn}}, errors.Join(bodyErr, turnErr)
	}
	return Model{format, sayContent, send}
}

// extras are the fields that compatible servers want back in the history and the
// SDK drops, by their path in the message.
type extras map[string]string

// collect takes them from a message, or adds those of a stream's delta.
func (e extras) collect(message string) {
	add := func(path string, value gjson.Result) {
		if value.Type == gjson.String {
			e[path] += value.Str
		}
	}
	for _, path := range []string{"reasoning_content", "reasoning", "extra_content.google.thought_signature"} {
		add(path, gjson.Get(message, path))
	}
	for i, call := range gjson.Get(message, "tool_calls").Array() {
		if index := call.Get("index"); index.Exists() {
			i = int(index.Int())
		}
		for _, path := range []string{"extra_content.google.thought_signature", "thought_signature"} {
			add(fmt.Sprintf("tool_calls.%d.%s", i, path), call.Get(path))
		}
	}
}

func streamCompletion(ctx context.Context, client openai.Client, params openai.ChatCompletionNewParams, options []option.RequestOption, extras extras) (*openai.ChatCompletion, error) {
	chunks := client.Chat.Completions.NewStreaming(ctx, params, options...)
	defer func() { _ = chunks.Close() }()
	var all openai.ChatCompletionAccumulator
	reason := ""
	for chunks.Next() {
		chunk := chunks.Current()
		if len(chunk.Choices) > 0 {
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
	return &all.ChatCompletion, chunks.Err()
}

// OpenAIResponses returns the Responses API.
func OpenAIResponses(client openai.Client, format provider.OpenAIResponses, stream bool) Model {
	params := responses.ResponseNewParams{Model: format.Model}
	send := func(ctx context.Context, history []json.RawMessage, fields map[string]json.RawMessage) (_ Reply, err error) {
		options := withFields(option.WithJSONSet, fields, option.WithJSONSet("input", history))
		var response *responses.Response
		if stream {
			response, err = streamResponse(ctx, client, params, options)
		} else {
			response, err = client.Responses.New(ctx, params, options...)
		}
		if err != nil {
			return Reply{}, err
		}
		reply := Reply{Text: response.OutputText(), Body: []byte(response.RawJSON())}
		for _, item := range response.Output { // Reasoning goes back with the calls.
			reply.Turn = append(reply.Turn, json.RawMessage(item.RawJSON()))
		}
		return reply, nil
	}
	return Model{format, sayContent, send}
}

func streamResponse(ctx context.Context, client openai.Client, params responses.ResponseNewParams, options []option.RequestOption) (*responses.Response, error) {
	events := client.Responses.NewStreaming(ctx, params, options...)
	defer func() { _ = events.Close() }()
	for events.Next() {
		switch event := events.Current(); event.Type {
		case "response.completed", "response.incomplete", "response.failed":
			return &event.Response, nil
		}
	}
	return nil, errors.Join(errors.New("the stream ended before the response did"), events.Err())
}
