package sdks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/tidwall/sjson"

	"github.com/toolcontract/toolcontract/adapter/provider"
)

// Anthropic returns the Messages API.
func Anthropic(client anthropic.Client, format provider.Anthropic, stream bool) Model {
	params := anthropic.MessageNewParams{Model: format.Model, MaxTokens: 4096}
	send := func(ctx context.Context, history []json.RawMessage, fields map[string]json.RawMessage) (_ Reply, err error) {
		options := withFields(option.WithJSONSet, fields, option.WithJSONSet("messages", history))
		var message *anthropic.Message
		var inputs map[int64]string
		if stream {
			message, inputs, err = streamMessage(ctx, client, params, options)
		} else {
			message, err = client.Messages.New(ctx, params, options...)
		}
		if err != nil {
			return Reply{}, err
		}
		turn, err := json.Marshal(message.ToParam())
		reply := Reply{Body: []byte(message.RawJSON()), Turn: []json.RawMessage{turn}}
		reply.Paused = message.StopReason == "pause_turn" || message.StopReason == "compaction"
		for i, input := range inputs {
			// The SDK makes {} of input that is not JSON. As text, the Executor refuses it and says why.
			if err == nil && input != "" && !json.Valid([]byte(input)) {
				reply.Body, err = sjson.SetBytes(reply.Body, fmt.Sprintf("content.%d.input", i), input)
			}
		}
		for _, block := range message.Content {
			reply.Text += block.Text
		}
		return reply, err
	}
	return Model{format, sayContent, send}
}

// streamMessage also returns the input of each call as it was streamed, by its block's index.
func streamMessage(ctx context.Context, client anthropic.Client, params anthropic.MessageNewParams, options []option.RequestOption) (*anthropic.Message, map[int64]string, error) {
	events := client.Messages.NewStreaming(ctx, params, options...)
	defer func() { _ = events.Close() }()
	var message anthropic.Message
	inputs := map[int64]string{}
	for events.Next() {
		event := events.Current()
		if event.Delta.PartialJSON != "" {
			inputs[event.Index] += event.Delta.PartialJSON
		}
		if err := message.Accumulate(event); err != nil {
			return nil, nil, err
		}
	}
	if message.StopReason == "" {
		return nil, nil, errors.Join(errors.New("the stream ended before the message did"), events.Err())
	}
	return &message, inputs, events.Err()
}
