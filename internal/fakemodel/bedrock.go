package fakemodel

import "encoding/json"

func readBedrock(t *transcript, body []byte) {
	var request struct {
		System     json.RawMessage
		ToolConfig struct {
			Tools []struct{ ToolSpec struct{ Name string } }
		}
		Messages []struct {
			Role    string
			Content []struct {
				Text    *string
				ToolUse *struct {
					ToolUseID, Name string
					Input           json.RawMessage
				}
				ToolResult *struct {
					ToolUseID string
					Content   json.RawMessage
				}
				ReasoningContent struct{ ReasoningText *struct{ Signature string } }
			}
		}
	}
	t.decode(body, &request)
	t.Instructions = textOf(request.System)
	for _, tool := range request.ToolConfig.Tools {
		t.Tools = append(t.Tools, tool.ToolSpec.Name)
	}
	for _, m := range request.Messages {
		fromModel := t.alternate(m.Role, "assistant", len(m.Content))
		for _, block := range m.Content {
			switch {
			case block.Text != nil:
				t.text(fromModel, *block.Text)
			case block.ReasoningContent.ReasoningText != nil:
				t.need(block.ReasoningContent.ReasoningText.Signature != "", "thinking has lost its signature")
			case block.ToolUse != nil:
				t.need(len(t.Tools) > 0, "a request with calls declares no tools")
				t.call(fromModel, Call{block.ToolUse.ToolUseID, block.ToolUse.Name, string(block.ToolUse.Input)})
			case block.ToolResult != nil:
				t.result(fromModel, block.ToolResult.ToolUseID, textOf(block.ToolResult.Content))
			}
		}
	}
}

func renderBedrock(r Reply) object {
	blocks := []object{{"reasoningContent": object{"reasoningText": object{"text": "Hm.", "signature": signature}}}}
	if r.Text != "" {
		blocks = append(blocks, object{"text": r.Text})
	}
	for i, c := range r.Calls {
		blocks = append(blocks, object{"toolUse": object{"toolUseId": c.id(i), "name": c.Name, "input": c.value()}})
	}
	return object{
		"stopReason": r.stopReason("end_turn", "tool_use", "max_tokens"),
		"output":     object{"message": object{"role": "assistant", "content": blocks}},
	}
}
