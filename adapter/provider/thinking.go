package provider

import (
	"encoding/json"
	"slices"
)

// WithoutThinking returns one of a [Reply]'s messages without its thinking blocks, or nil if nothing
// else is left. Newer Claude models refuse thinking that was done under other tools or instructions.
func (Anthropic) WithoutThinking(message json.RawMessage) json.RawMessage {
	return withoutBlocks(message, func(block object) bool {
		return block.text("type") == "thinking" || block.text("type") == "redacted_thinking"
	})
}

// WithoutThinking is like [Anthropic.WithoutThinking].
func (Bedrock) WithoutThinking(message json.RawMessage) json.RawMessage {
	return withoutBlocks(message, func(block object) bool { return block["reasoningContent"] != nil })
}

func withoutBlocks(text json.RawMessage, isUnwanted func(object) bool) json.RawMessage {
	var m message[object]
	if json.Unmarshal(text, &m) != nil || !slices.ContainsFunc(m.Content, isUnwanted) {
		return text
	}
	m.Content = slices.DeleteFunc(m.Content, isUnwanted)
	if len(m.Content) == 0 {
		return nil
	}
	return encode(m)
}
