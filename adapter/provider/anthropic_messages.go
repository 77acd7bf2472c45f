package provider

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
)

// User implements [Chat].
func (Anthropic) User(text string) json.RawMessage {
	return encode(message[object]{"user", []object{anthropicText(userText(text))}})
}

func anthropicText(text string) object { return object{"type": encode("text"), "text": encode(text)} }

// Calls implements [Format].
func (f Anthropic) Calls(response []byte) ([]contract.Call, error) { return callsOf(f.Reply(response)) }

type anthropicBlock struct {
	Type, ID, Name, Text, Signature string
	Toolset                         string `json:"toolset_name"`
	Input                           json.RawMessage
}

// Reply implements [Chat].
func (Anthropic) Reply(response []byte) (Reply, error) {
	var body struct {
		failure
		StopReason  string                       `json:"stop_reason"`
		StopDetails struct{ Explanation string } `json:"stop_details"`
		Content     []whole[anthropicBlock]
	}
	if err := decode(response, &body); err != nil {
		return Reply{}, fault(anthropicName, err)
	}
	if err := body.check("content", body.Content != nil); err != nil {
		return Reply{}, fault(anthropicName, err)
	}
	reply := Reply{
		Incomplete: isCutOff(body.StopReason, "tool_use", "end_turn", "stop_sequence"),
		Paused:     body.StopReason == "pause_turn" || body.StopReason == "compaction",
	}

	// A fallback block ends an attempt that was refused. That attempt's calls must
	// not run, and the API takes back neither them nor its thinking.
	lastFallback := -1
	hasResult := map[string]bool{}
	for i, block := range body.Content {
		hasResult[block.members.text("tool_use_id")] = true
		if block.fields.Type == "fallback" {
			lastFallback = i
		}
	}
	var text strings.Builder
	var kept []object
	refusedCalls, hasCalls := 0, false
	for i, block := range body.Content {
		b := block.fields
		keep := b.Type != ""
		switch b.Type {
		case "text":
			text.WriteString(b.Text)
			keep = !isBlank(b.Text)
		case "thinking": // The signature comes last, so thinking that was cut off has none.
			keep = i > lastFallback && (b.Signature != "" || !reply.Incomplete)
		case "redacted_thinking", "connector_text":
			keep = i > lastFallback
		case "server_tool_use":
			keep = i > lastFallback || hasResult[b.ID]
		case "tool_use":
			hasCalls = true
			keep = b.Toolset == "" && i > lastFallback
			if keep {
				reply.Calls = append(reply.Calls, contract.Call{ID: b.ID, Name: b.Name, Arguments: b.Input, Shift: refusedCalls})
				block.members["name"] = sendableName(b.Name, name128)
				block.members["input"] = sendableArguments(b.Input)
			} else if b.Toolset == "" {
				refusedCalls++
			}
		}
		if keep {
			kept = append(kept, block.members)
		}
	}
	reply.Text = text.String()
	if explanation := body.StopDetails.Explanation; reply.isEmpty() && body.StopReason == "refusal" && !isBlank(explanation) {
		reply.Text = explanation
		kept = append(kept, anthropicText(explanation))
	}
	if body.StopReason == "tool_use" && !hasCalls && reply.isEmpty() {
		return Reply{}, noAnswer(anthropicName, body.StopReason)
	}
	if len(kept) > 0 {
		reply.Messages = []json.RawMessage{encode(message[object]{"assistant", kept})}
	}
	return reply.finish(), nil
}

// Body implements [Chat]. Its own fields are system and messages.
func (f Anthropic) Body(instructions string, messages []json.RawMessage, r Request) (map[string]json.RawMessage, error) {
	turns, err := readTurns(f, messages, "content")
	if err != nil {
		return nil, fault(anthropicName, err)
	}
	dropAbandonedServerCalls(turns)
	declared := make(map[string]bool, len(r.Tools))
	for _, t := range r.Tools {
		declared[t.Name] = true
	}
	pairs := newPairing()
	for _, t := range turns {
		for _, block := range t.blocks {
			switch kind := block.text("type"); {
			case kind == "tool_use":
				block["id"] = encode(pairs.call(block.text("id")))
			case kind == "tool_result":
				block["tool_use_id"] = encode(pairs.result(block.text("tool_use_id")))
				dropLostReferences(block, declared)
			case t.role == "user":
				pairs.requireAnswered()
			}
		}
		if t.role == "user" {
			pairs.requireAnswered()
		}
	}
	if err := pairs.close(); err != nil {
		return nil, fault(anthropicName, err)
	}

	body := bodyOf(r)
	body["messages"] = encodeTurns(turns, "content")
	if !isBlank(instructions) {
		body["system"] = encode(instructions)
	}
	if body["tools"] == nil && pairs.hasCalls() {
		body["tools"] = json.RawMessage(`[{` + placeholderTool + `,"input_schema":` + placeholderSchema + `}]`)
		body["tool_choice"] = json.RawMessage(`{"type":"none"}`)
	}
	return body, nil
}

// dropAbandonedServerCalls takes out the calls of the server's own tools that were
// paused or cut off, once the user has spoken again. The API refuses text after them.
func dropAbandonedServerCalls(turns []turn) {
	hasResult := map[string]bool{}
	hasUserSpoken := false
	for i, t := range slices.Backward(turns) {
		for _, block := range t.blocks {
			hasResult[block.text("tool_use_id")] = true
			hasUserSpoken = hasUserSpoken || t.role == "user" && block.text("type") != "tool_result"
		}
		turns[i].blocks = slices.DeleteFunc(t.blocks, func(block object) bool {
			return hasUserSpoken && block.text("type") == "server_tool_use" && !hasResult[block.text("id")]
		})
		if len(turns[i].blocks) == 0 {
			turns[i].blocks = []object{anthropicText("(interrupted)")}
		}
	}
}

// dropLostReferences takes out of a search's result the tools that are no longer
// declared. The API refuses a reference that names no tool.
func dropLostReferences(result object, declared map[string]bool) {
	var parts []object
	if json.Unmarshal(result["content"], &parts) != nil {
		return
	}
	isLost := func(part object) bool {
		return part.text("type") == "tool_reference" && !declared[part.text("tool_name")]
	}
	if !slices.ContainsFunc(parts, isLost) {
		return
	}
	parts = slices.DeleteFunc(parts, isLost)
	if len(parts) == 0 {
		parts = append(parts, anthropicText("The tools that this search found are no longer available."))
	}
	result["content"] = encode(parts)
}
