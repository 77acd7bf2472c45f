package provider

import (
	"encoding/json"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
)

// User implements [Chat].
func (Bedrock) User(text string) json.RawMessage {
	return encode(message[object]{"user", []object{{"text": encode(userText(text))}}})
}

// Calls implements [Format].
func (f Bedrock) Calls(response []byte) ([]contract.Call, error) { return callsOf(f.Reply(response)) }

type bedrockBlock struct {
	Text    *string
	ToolUse *whole[struct {
		ToolUseID, Name, Type string
		Input                 json.RawMessage
	}]
	ReasoningContent struct{ ReasoningText *struct{ Signature string } }
	CitationsContent struct{ Content []struct{ Text string } }
}

// Reply implements [Chat].
func (Bedrock) Reply(response []byte) (Reply, error) {
	var body struct {
		failure
		StopReason string
		Output     struct {
			Message *struct{ Content []whole[bedrockBlock] }
		}
	}
	if err := decode(response, &body); err != nil {
		return Reply{}, fault(bedrockName, err)
	}
	if err := body.check("output message", body.Output.Message != nil); err != nil {
		return Reply{}, fault(bedrockName, err)
	}
	reply := Reply{Incomplete: isCutOff(body.StopReason, "tool_use", "end_turn", "stop_sequence")}
	var text strings.Builder
	var kept []object
	hasCalls := false
	for _, block := range body.Output.Message.Content {
		b := block.fields
		keep := len(block.members) > 0
		hasCalls = hasCalls || b.ToolUse != nil
		switch {
		case b.ToolUse != nil && b.ToolUse.fields.Type != "server_tool_use":
			use, members := b.ToolUse.fields, b.ToolUse.members
			reply.Calls = append(reply.Calls, contract.Call{ID: use.ToolUseID, Name: use.Name, Arguments: use.Input})
			members["name"] = sendableName(use.Name, name64)
			members["input"] = sendableArguments(use.Input)
			block.members = object{"toolUse": encode(members.only("toolUseId", "name", "input"))}
		case b.Text != nil:
			text.WriteString(*b.Text)
			keep = !isBlank(*b.Text)
		case b.ReasoningContent.ReasoningText != nil: // Thinking that was cut off has no signature.
			keep = b.ReasoningContent.ReasoningText.Signature != "" || !reply.Incomplete
		}
		for _, cited := range b.CitationsContent.Content {
			text.WriteString(cited.Text)
		}
		if keep {
			kept = append(kept, block.members)
		}
	}
	reply.Text = text.String()
	isMalformed := strings.HasPrefix(body.StopReason, "malformed_") && reply.Calls == nil
	if isMalformed || body.StopReason == "tool_use" && !hasCalls && reply.isEmpty() {
		return Reply{}, noAnswer(bedrockName, body.StopReason)
	}
	reply.Messages = []json.RawMessage{encode(message[object]{"assistant", kept})}
	return reply.finish(), nil
}

// Body implements [Chat]. Its own fields are system and messages.
func (f Bedrock) Body(instructions string, messages []json.RawMessage, r Request) (map[string]json.RawMessage, error) {
	turns, err := readTurns(f, messages, "content")
	if err != nil {
		return nil, fault(bedrockName, err)
	}
	pairs := newPairing()
	for _, t := range turns {
		for _, block := range t.blocks {
			use, result := objectOf(block["toolUse"]), objectOf(block["toolResult"])
			switch {
			case len(use) > 0 && use.text("type") != "server_tool_use":
				use["toolUseId"] = encode(pairs.call(use.text("toolUseId")))
				block["toolUse"] = encode(use)
			case len(result) > 0 && t.role == "user":
				result["toolUseId"] = encode(pairs.result(result.text("toolUseId")))
				block["toolResult"] = encode(result)
			case t.role == "user":
				pairs.requireAnswered()
			}
		}
		if t.role == "user" {
			pairs.requireAnswered()
		}
	}
	if err := pairs.close(); err != nil {
		return nil, fault(bedrockName, err)
	}

	body := bodyOf(r)
	body["messages"] = encodeTurns(turns, "content")
	if !isBlank(instructions) {
		body["system"] = encode([]object{{"text": encode(instructions)}})
	}
	if body["toolConfig"] == nil && pairs.hasCalls() {
		spec := `{` + placeholderTool + `,"inputSchema":{"json":` + placeholderSchema + `}}`
		body["toolConfig"] = json.RawMessage(`{"tools":[{"toolSpec":` + spec + `}]}`)
	}
	return body, nil
}
