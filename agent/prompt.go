package agent

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/internal/digest"
)

// prompt is one request to the model.
type prompt struct {
	body map[string]json.RawMessage
	// added are the messages at its end, which are not saved yet.
	added []json.RawMessage
	// setting is the digest of its instructions and tools.
	setting string
}

// boundThinker is a format whose thinking holds only under the instructions and tools that it was done with.
type boundThinker interface {
	WithoutThinking(message json.RawMessage) json.RawMessage
}

func (w *worker) prompt(c *toolcontract.Conversation) (p prompt, _ error) {
	tools, err := w.format.Request(c.Tools(), c.Choice())
	if err != nil {
		return p, err
	}
	p.added, p.setting = w.notices(), settingOf(w.config.Instructions, tools.Tools)
	if tools.Instruction != "" {
		p.added = append(p.added, w.format.User(tools.Instruction))
	}
	p.body, err = w.format.Body(w.config.Instructions, append(w.messages(p.setting), p.added...), tools)
	return p, err
}

func settingOf(instructions string, tools []provider.Tool) string {
	parts := []string{instructions}
	for _, t := range tools {
		parts = append(parts, t.Name, t.Description, string(t.Schema), strconv.FormatBool(t.Strict), strconv.FormatBool(t.Deferred))
	}
	return digest.Of(parts...)[:16]
}

// messages returns the saved messages. A suggestion or a deploy changes the setting, and thinking from before that is left out.
func (w *worker) messages(setting string) (messages []json.RawMessage) {
	thinker, isBound := w.format.(boundThinker)
	isStale := false
	for _, l := range slices.Backward(w.lines) {
		isStale = isStale || l.Setting != "" && l.Setting != setting
		for _, m := range slices.Backward(l.Messages) {
			if isStale && isBound {
				m = thinker.WithoutThinking(m)
			}
			if m != nil {
				messages = append(messages, m)
			}
		}
	}
	slices.Reverse(messages)
	return messages
}

// notices returns those that the model has not been given, as messages.
func (w *worker) notices() (messages []json.RawMessage) {
	for _, l := range w.lines[max(w.head.Told-w.head.Erased, 0):] {
		if l.Notice != "" {
			messages = append(messages, w.format.User(l.Notice))
		}
	}
	return messages
}
