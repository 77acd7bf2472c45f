package fakemodel

import "encoding/json"

func readAnthropic(t *transcript, body []byte) {
	var request struct {
		System   json.RawMessage
		Tools    []struct{ Name string }
		Messages []struct {
			Role    string
			Content []struct {
				Type, ID, Name, Text, Signature string
				ToolUseID                       string `json:"tool_use_id"`
				Input, Content                  json.RawMessage
			}
		}
	}
	t.decode(body, &request)
	t.Instructions = textOf(request.System)
	for _, tool := range request.Tools {
		t.Tools = append(t.Tools, tool.Name)
	}
	for _, m := range request.Messages {
		fromModel := t.alternate(m.Role, "assistant", len(m.Content))
		for _, block := range m.Content {
			switch block.Type {
			case "text":
				t.text(fromModel, block.Text)
			case "thinking":
				t.need(block.Signature != "", "thinking has lost its signature")
			case "tool_use":
				t.need(len(t.Tools) > 0, "a request with calls declares no tools")
				t.call(fromModel, Call{block.ID, block.Name, string(block.Input)})
			case "tool_result":
				t.result(fromModel, block.ToolUseID, textOf(block.Content))
			}
		}
	}
}

func renderAnthropic(r Reply) object {
	blocks := []object{{"type": "thinking", "thinking": "Hm.", "signature": signature}}
	if r.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": r.Text, "citations": nil})
	}
	for i, c := range r.Calls {
		blocks = append(blocks, object{"type": "tool_use", "id": c.id(i), "name": c.Name, "input": c.value()})
	}
	reason := r.stopReason("end_turn", "tool_use", "max_tokens")
	return object{"id": "msg_1", "type": "message", "role": "assistant", "content": blocks, "stop_reason": reason}
}
