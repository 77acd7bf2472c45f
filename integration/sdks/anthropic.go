package sdks

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/toolcontract/toolcontract/adapter/provider"
)

// Anthropic returns the Messages API.
func Anthropic(client anthropic.Client, format provider.Anthropic, stream bool) Model {
	params := anthropic.MessageNewParams{Model: format.Model, MaxTokens: 4096}
	send := func(ctx context.Context, history []json.RawMessage, fields map[string]json.RawMessage) (_ Reply, err error) {
		options := withFields(option.WithJSONSet, fields, option.WithJSONSet("messages", history))
		var message *anthropic.Message
		if stream {
			message, err = streamMessage(ctx, client, params, options)
		} else {
			message, err = client.Messages.New(ctx, params, options...)
		}
		if err != nil {
			return Reply{}, err
		}
		turn, err := json.Marshal(message.ToParam())
		reply := Reply{ID: message.ID, Body: []byte(message.RawJSON()), Turn: []json.RawMessage{turn}}
		for _, block := range message.Content {
			reply.Text += block.Text
		}
		return reply, err
	}
	return Model{format, sayContent, send}
}

func streamMessage(ctx context.Context, client anthropic.Client, params anthropic.MessageNewParams, options []option.RequestOption) (*anthropic.Message, error) {
	events := client.Messages.NewStreaming(ctx, params, options...)
	defer func() { _ = events.Close() }()
	var message anthropic.Message
	for events.Next() {
		if err := message.Accumulate(events.Current()); err != nil {
			return nil, err
		}
	}
	if message.StopReason == "" {
		return nil, errors.Join(errors.New("the stream ended before the message did"), events.Err())
	}
	return &message, events.Err()
}
