package fakemodel

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/toolcontract/toolcontract/toolset"
)

func readChat(t *transcript, body []byte) {
	var request struct {
		Tools    []struct{ Function struct{ Name string } }
		Messages []struct {
			Role                 string
			Content, Annotations json.RawMessage
			ToolCallID           string `json:"tool_call_id"`
			ToolCalls            []struct {
				ID, Type string
				Index    json.RawMessage
				Function struct{ Name, Arguments string }
			} `json:"tool_calls"`
		}
	}
	t.decode(body, &request)
	for _, tool := range request.Tools {
		t.Tools = append(t.Tools, tool.Function.Name)
	}
	for i, m := range request.Messages {
		text := textOf(m.Content)
		t.refuseMembers(map[string]json.RawMessage{"annotations": m.Annotations})
		switch m.Role {
		case "system":
			t.need(i == 0, "the instructions are not the first message")
			t.Instructions = text
		case "user":
			t.text(false, text)
		case "tool":
			t.result(false, m.ToolCallID, text)
		case "assistant":
			t.need(len(t.open) == 0, "%d calls have no result", len(t.open))
			t.need(m.ToolCalls == nil || len(m.ToolCalls) > 0, "tool_calls is empty")
			if text != "" || len(m.ToolCalls) == 0 {
				t.text(true, text)
			}
			for _, c := range m.ToolCalls {
				t.need(c.Type == "function", "a call has the type %q", c.Type)
				t.refuseMembers(map[string]json.RawMessage{"index": c.Index})
				t.call(true, Call{c.ID, c.Function.Name, c.Function.Arguments})
			}
		default:
			t.need(false, "the role %q is unknown", m.Role)
		}
	}
}

func renderChat(r Reply) object {
	var calls []object
	for i, c := range r.Calls {
		function := object{"name": c.Name, "arguments": c.Arguments}
		calls = append(calls, object{"index": i, "id": c.id(i), "type": "function", "function": function})
	}
	message := object{
		"role": "assistant", "content": r.Text, "tool_calls": calls,
		"reasoning_content": signature, "refusal": nil, "annotations": []object{},
	}
	reason := r.stopReason("stop", "tool_calls", "length")
	return object{"id": "chatcmpl-1", "choices": []object{{"index": 0, "message": message, "finish_reason": reason}}}
}

func readResponses(t *transcript, body []byte) {
	var request struct {
		Instructions string
		Tools        []struct{ Name string }
		Input        []struct {
			Type, ID, Role, Name                      string
			CallID                                    string `json:"call_id"`
			Content, Arguments, Output, Tools, Status json.RawMessage
		}
	}
	t.decode(body, &request)
	t.Instructions = request.Instructions
	for _, tool := range request.Tools {
		t.Tools = append(t.Tools, cmp.Or(tool.Name, toolset.SearchTool)) // The API's own search has no name.
	}
	itemIDs := map[string]bool{}
	for i, item := range request.Input {
		t.need(item.ID == "" || !itemIDs[item.ID], "two items have the id %q", item.ID)
		itemIDs[item.ID] = true
		t.need(string(item.Status) != "null", "an item's status is null")
		switch item.Type {
		case "", "message":
			t.need(item.Role == "user" || item.Role == "assistant", "the role %q is unknown", item.Role)
			t.text(item.Role == "assistant", textOf(item.Content))
		case "reasoning":
			isFollowed := i+1 < len(request.Input) && request.Input[i+1].Role != "user"
			t.need(isFollowed, "reasoning comes without the item that followed it")
		case "function_call":
			t.call(true, Call{item.CallID, item.Name, textOf(item.Arguments)})
		case "tool_search_call":
			t.call(true, Call{item.CallID, toolset.SearchTool, string(item.Arguments)})
		case "function_call_output":
			t.result(false, item.CallID, textOf(item.Output))
		case "tool_search_output":
			t.result(false, item.CallID, string(item.Tools))
		}
	}
}

func renderResponses(r Reply) object {
	items := []object{{"type": "reasoning", "id": "rs_1", "summary": []object{}, "encrypted_content": signature, "status": nil}}
	if r.Text != "" {
		content := []object{{"type": "output_text", "text": r.Text, "annotations": []object{}}}
		items = append(items, object{"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content})
	}
	for i, c := range r.Calls {
		items = append(items, object{
			"type": "function_call", "id": fmt.Sprint("fc_", i), "call_id": c.id(i), "name": c.Name, "arguments": c.Arguments,
		})
	}
	return object{"id": "resp_1", "status": r.stopReason("completed", "completed", "incomplete"), "error": nil, "output": items}
}
