package provider

import (
	"encoding/json"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
)

// User implements [Chat].
func (OpenAIChat) User(text string) json.RawMessage {
	return encode(openAIMessage("user", userText(text)))
}

func openAIMessage(role, text string) object {
	return object{"role": encode(role), "content": encode(text)}
}

// Calls implements [Format]. It reads the choices that [OpenAIChat.Reply] does.
func (f OpenAIChat) Calls(response []byte) ([]contract.Call, error) {
	return callsOf(f.Reply(response))
}

type chatChoice struct {
	Index        int
	FinishReason string `json:"finish_reason"`
	Message      *whole[struct {
		Content   json.RawMessage
		Refusal   string
		ToolCalls []whole[chatCall] `json:"tool_calls"`
	}]
}

type chatCall struct {
	ID, Type string
	Function struct {
		Name      string
		Arguments json.RawMessage
	}
}

// Reply implements [Chat]. It reads the first of the response's choices, since
// the others are alternatives to it. But some servers put a turn's text in the
// first choice and its calls in the next ones, and then it reads them all.
func (OpenAIChat) Reply(response []byte) (Reply, error) {
	var body struct {
		failure
		Choices []chatChoice
		Usage   struct {
			CompletionTokens float64 `json:"completion_tokens"`
		}
	}
	if err := decode(response, &body); err != nil {
		return Reply{}, fault(chatName, err)
	}
	if err := body.check("choice with a message", len(body.Choices) > 0 && body.Choices[0].Message != nil); err != nil {
		return Reply{}, fault(chatName, err)
	}
	var reply Reply
	var text strings.Builder
	var calls []object
	hasCalls := false
	turn := object{"role": encode("assistant")}
	for _, choice := range choicesOfTurn(body.Choices) {
		// Some servers never give a reason. A stream has its usage only once it has ended.
		hasEnded := choice.FinishReason == "" && body.Usage.CompletionTokens > 0
		if !hasEnded && isCutOff(choice.FinishReason, "tool_calls", "stop", "function_call") {
			reply.Incomplete = true
		}
		m := choice.Message.fields
		text.WriteString(chatText(m.Content))
		text.WriteString(m.Refusal)
		// Compatible servers want their thinking back. Other members, such as annotations, are refused in a request.
		thinking := choice.Message.members.only("reasoning_content", "reasoning", "reasoning_details",
			"reasoning_text", "reasoning_opaque", "thinking_blocks", "extra_content")
		for name, value := range thinking {
			if isNull(turn[name]) {
				turn[name] = value
			}
		}
		for _, c := range m.ToolCalls {
			hasCalls = true
			if c.fields.Type != "function" && c.fields.Type != "" {
				continue
			}
			function := c.fields.Function
			call := contract.Call{ID: c.fields.ID, Name: function.Name, Arguments: quotedArguments(function.Arguments)}
			reply.Calls = append(reply.Calls, call)
			calls = append(calls, sendableChatCall(call, c.members))
		}
	}
	reply.Text = text.String()
	if reason := body.Choices[0].FinishReason; reason == "tool_calls" && !hasCalls && reply.isEmpty() {
		return Reply{}, noAnswer(chatName, reason)
	}
	if !isBlank(reply.Text) {
		turn["content"] = encode(reply.Text)
	}
	if calls != nil {
		turn["tool_calls"] = encode(calls)
	}
	reply.Messages = []json.RawMessage{encode(turn)}
	return reply.finish(), nil
}

// choicesOfTurn returns the choices that make up the model's turn. To run the
// calls of two alternatives would do one thing twice, so it takes more than the
// first only if that has no calls and the others are plainly its continuation.
func choicesOfTurn(choices []chatChoice) []chatChoice {
	first := choices[0]
	if len(first.Message.fields.ToolCalls) > 0 {
		return choices[:1]
	}
	turn := []chatChoice{first}
	for _, c := range choices[1:] {
		continues := first.FinishReason == "tool_calls" || c.Index == first.Index
		if continues && c.Message != nil && len(c.Message.fields.ToolCalls) > 0 {
			turn = append(turn, c)
		}
	}
	return turn
}

// chatText reads a message's content, which is a string or a list of parts.
func chatText(content json.RawMessage) string {
	var parts []object
	if json.Unmarshal(content, &parts) != nil {
		return object{"content": content}.text("content")
	}
	var text strings.Builder
	for _, part := range parts {
		switch part.text("type") {
		case "text", "output_text":
			text.WriteString(part.text("text"))
		case "refusal":
			text.WriteString(part.text("refusal"))
		}
	}
	return text.String()
}

func sendableChatCall(call contract.Call, members object) object {
	sent := members.only("id", "extra_content", "thought_signature")
	sent["type"] = encode("function")
	sent["function"] = encode(object{
		"name":      sendableName(call.Name, name64),
		"arguments": encode(string(sendableArguments(call.Arguments))),
	})
	return sent
}

// Body implements [Chat]. Its own field is messages, which starts with the instructions.
func (OpenAIChat) Body(instructions string, messages []json.RawMessage, r Request) (map[string]json.RawMessage, error) {
	objects, err := readMessages(messages)
	if err != nil {
		return nil, fault(chatName, err)
	}
	pairs := newPairing()
	for _, m := range objects {
		if m.text("role") == "tool" {
			m["tool_call_id"] = encode(pairs.result(m.text("tool_call_id")))
			continue
		}
		pairs.requireAnswered()
		var calls []whole[struct{ ID string }]
		if json.Unmarshal(m["tool_calls"], &calls) != nil || len(calls) == 0 {
			continue
		}
		renamed := make([]object, len(calls))
		for i, call := range calls {
			call.members["id"] = encode(pairs.call(call.fields.ID))
			renamed[i] = call.members
		}
		m["tool_calls"] = encode(renamed)
	}
	if err := pairs.close(); err != nil {
		return nil, fault(chatName, err)
	}

	var sent []object
	if !isBlank(instructions) {
		sent = append(sent, openAIMessage("system", instructions))
	}
	body := bodyOf(r)
	body["messages"] = encode(append(sent, joinUserTexts(objects)...))
	return body, nil
}

// joinUserTexts makes one message of each run of plain user messages. The chat
// templates of many open models refuse two in a row.
func joinUserTexts(messages []object) []object {
	var joined []object
	var texts []string
	flush := func() {
		if texts != nil {
			joined = append(joined, openAIMessage("user", strings.Join(texts, "\n\n")))
		}
		texts = nil
	}
	for _, m := range messages {
		if text := m.text("content"); m.text("role") == "user" && text != "" && len(m) == 2 {
			texts = append(texts, text)
			continue
		}
		flush()
		joined = append(joined, m)
	}
	flush()
	return joined
}
