package fakemodel

import (
	"encoding/json"
	"strings"
)

func readGemini(t *transcript, body []byte) {
	var request struct {
		SystemInstruction struct{ Parts json.RawMessage }
		Tools             []struct{ FunctionDeclarations []struct{ Name string } }
		Contents          []struct {
			Role  string
			Parts []struct {
				Text, ThoughtSignature string
				Thought                bool
				FunctionCall           *struct {
					ID, Name                        string
					Args, PartialArgs, WillContinue json.RawMessage
				}
				FunctionResponse *struct {
					ID, Name string
					Response json.RawMessage
				}
			}
		}
	}
	t.idsAreOptional = true
	t.decode(body, &request)
	t.Instructions = textOf(request.SystemInstruction.Parts)
	for _, tool := range request.Tools {
		for _, function := range tool.FunctionDeclarations {
			t.Tools = append(t.Tools, function.Name)
		}
	}
	for _, m := range request.Contents {
		fromModel := t.alternate(m.Role, "model", len(m.Parts))
		for _, part := range m.Parts {
			call, response := part.FunctionCall, part.FunctionResponse
			switch {
			case call != nil:
				t.need(len(t.open) > 0 || part.ThoughtSignature != "", "the first call of a turn has lost its signature")
				t.refuseMembers(map[string]json.RawMessage{"partialArgs": call.PartialArgs, "willContinue": call.WillContinue})
				t.call(fromModel, Call{call.ID, call.Name, string(call.Args)})
			case response != nil:
				answered := t.result(fromModel, response.ID, geminiResultText(response.Response))
				t.need(answered.Name == response.Name, "a result of %q answers a call of %q", response.Name, answered.Name)
			case part.Thought, strings.TrimSpace(part.Text) == "" && part.ThoughtSignature != "":
			default:
				t.text(fromModel, part.Text)
			}
		}
	}
}

// geminiResultText returns what the other formats would have as a result's text.
func geminiResultText(response json.RawMessage) string {
	var success struct{ Output json.RawMessage }
	if json.Unmarshal(response, &success) != nil || success.Output == nil {
		return string(response)
	}
	// A string is taken for the text itself, so an output that is a JSON string loses its quotes.
	var text string
	if success.Output[0] == '"' && json.Unmarshal(success.Output, &text) == nil {
		return text
	}
	return string(success.Output)
}

func renderGemini(r Reply) object {
	parts := []object{{"text": "Hm.", "thought": true}}
	if r.Text != "" {
		parts = append(parts, object{"text": r.Text})
	}
	for i, c := range r.Calls {
		call := object{"name": c.Name, "args": c.value()}
		if c.ID != "" {
			call["id"] = c.ID
		}
		part := object{"functionCall": call}
		if i == 0 {
			part["thoughtSignature"] = signature
		}
		parts = append(parts, part)
	}
	return object{"candidates": []object{{
		"finishReason": r.stopReason("STOP", "STOP", "MAX_TOKENS"),
		"content":      object{"role": "model", "parts": parts},
	}}}
}
