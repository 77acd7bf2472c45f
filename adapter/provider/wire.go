package provider

import (
	"encoding/json"
	"fmt"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/internal/safetext"
)

// maxErrorText bounds how much of a provider's error goes into ours.
const maxErrorText = 1 << 10

// encode writes one of this package's wire structs. They hold only strings,
// bytes and JSON that was checked, so it cannot fail.
func encode(v any) json.RawMessage {
	text, err := jsonv2.Marshal(v, jsontext.AllowInvalidUTF8(true), jsonv2.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return text
}

// failure is what the APIs put in a body in place of an answer.
type failure struct {
	Error   json.RawMessage `json:"error"`
	Message json.RawMessage `json:"message"`
}

// check refuses a body that holds an error, or lacks the field of an answer.
func (f failure) check(field string, present bool) error {
	switch {
	case len(f.Error) > 0 && string(f.Error) != "null":
		return fmt.Errorf("the response is an error: %s", safetext.Cut(string(f.Error), maxErrorText))
	case present:
		return nil
	case len(f.Message) > 0:
		return fmt.Errorf("the response has no %s, and says: %s", field, safetext.Cut(string(f.Message), maxErrorText))
	}
	return fmt.Errorf("the response has no %s", field)
}

// decode reads a response. Duplicate keys and invalid text inside arguments are
// kept, so that the Executor refuses the call and the model hears why.
func decode(response []byte, body any) error {
	if err := json.Unmarshal(response, body); err != nil {
		return fmt.Errorf("the response cannot be read: %w", err)
	}
	return nil
}

// quotedArguments returns the text of arguments that were sent as a string.
// Anything else is passed on for the Executor to judge: some compatible servers
// send an object.
func quotedArguments(value json.RawMessage) json.RawMessage {
	if text, err := jsontext.AppendUnquote(nil, value); err == nil {
		return text
	}
	return value
}

// message is a turn of Anthropic's or Bedrock's.
type message[Block any] struct {
	Role    string  `json:"role"`
	Content []Block `json:"content"`
}

// userMessage returns one message that holds all the blocks, or none if there are none.
func userMessage[Block any](blocks []Block) []json.RawMessage {
	if len(blocks) == 0 {
		return nil
	}
	return []json.RawMessage{encode(message[Block]{"user", blocks})}
}
