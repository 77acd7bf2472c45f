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
	"github.com/toolcontract/toolcontract/agent"
)

// Anthropic returns the Messages API.
func Anthropic(client anthropic.Client, format provider.Anthropic, stream bool) agent.Model {
	params := anthropic.MessageNewParams{Model: format.Model, MaxTokens: 4096}
	send := func(ctx context.Context, r agent.Request) ([]byte, error) {
		if stream {
			return streamMessage(ctx, client, params, r)
		}
		message, err := client.Messages.New(ctx, params, withBody(option.WithJSONSet, r)...)
		if err != nil {
			return nil, anthropicError(err)
		}
		return []byte(message.RawJSON()), nil
	}
	return agent.Model{Format: format, Send: send}
}

// streamMessage shows the text as it comes, and returns the whole message.
func streamMessage(ctx context.Context, client anthropic.Client, params anthropic.MessageNewParams, r agent.Request) ([]byte, error) {
	events := client.Messages.NewStreaming(ctx, params, withBody(option.WithJSONSet, r)...)
	defer func() { _ = events.Close() }()
	var message anthropic.Message
	inputs := map[int64][]byte{}
	for events.Next() {
		event := events.Current()
		show(r, event.Delta.Text)
		inputs[event.Index] = append(inputs[event.Index], event.Delta.PartialJSON...)
		if err := message.Accumulate(event); err != nil {
			return nil, err
		}
	}
	if err := events.Err(); err != nil {
		return nil, anthropicError(err)
	}
	if message.StopReason == "" {
		return nil, errors.New("the stream ended before the message did")
	}
	return withBrokenInputs([]byte(message.RawJSON()), inputs)
}

// withBrokenInputs puts back, as text, each streamed input that is not JSON. The
// SDK makes {} of it, which could run. As text, the Executor refuses it and says why.
func withBrokenInputs(message []byte, inputs map[int64][]byte) (_ []byte, err error) {
	for i, input := range inputs {
		if len(input) == 0 || json.Valid(input) {
			continue
		}
		if message, err = sjson.SetBytes(message, fmt.Sprintf("content.%d.input", i), string(input)); err != nil {
			return nil, err
		}
	}
	return message, nil
}

func anthropicError(err error) error {
	if refusal, ok := errors.AsType[*anthropic.Error](err); ok {
		return afterStatus(refusal.StatusCode, err)
	}
	return err
}
