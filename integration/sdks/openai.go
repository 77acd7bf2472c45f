package sdks

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/toolcontract/toolcontract/adapter/provider"
)

// OpenAIChat returns the Chat Completions API.
func OpenAIChat(client openai.Client, format provider.OpenAIChat, stream bool) Model {
	params := openai.ChatCompletionNewParams{Model: format.Model}
	send := func(ctx context.Context, history []json.RawMessage, fields map[string]json.RawMessage) (_ Reply, err error) {
		options := withFields(option.WithJSONSet, fields, option.WithJSONSet("messages", history))
		var completion *openai.ChatCompletion
		if stream {
			completion, err = streamCompletion(ctx, client, params, options)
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
		return Reply{completion.ID, message.Content, body, []json.RawMessage{turn}}, errors.Join(bodyErr, turnErr)
	}
	return Model{format, sayContent, send}
}

func streamCompletion(ctx context.Context, client openai.Client, params openai.ChatCompletionNewParams, options []option.RequestOption) (*openai.ChatCompletion, error) {
	chunks := client.Chat.Completions.NewStreaming(ctx, params, options...)
	defer func() { _ = chunks.Close() }()
	var all openai.ChatCompletionAccumulator
	for chunks.Next() {
		if !all.AddChunk(chunks.Current()) {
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
		reply := Reply{ID: response.ID, Text: response.OutputText(), Body: []byte(response.RawJSON())}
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
