package provider

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
)

// User implements [Chat].
func (Gemini) User(text string) json.RawMessage {
	return geminiContent("user", object{"text": encode(userText(text))})
}

func geminiContent(role string, parts ...object) json.RawMessage {
	return encode(map[string]any{"role": role, "parts": parts})
}

// Calls implements [Format]. It reads the first of the response's candidates.
func (f Gemini) Calls(response []byte) ([]contract.Call, error) { return callsOf(f.Reply(response)) }

type geminiPart struct {
	Text             *string
	Thought          bool
	ThoughtSignature string
	FunctionCall     *whole[struct {
		ID, Name     string
		Args         json.RawMessage
		PartialArgs  []json.RawMessage
		WillContinue bool
	}]
}

// Reply implements [Chat]. It reads the first of the response's candidates.
func (Gemini) Reply(response []byte) (Reply, error) {
	var body struct {
		failure
		PromptFeedback struct{ BlockReason string }
		Candidates     []struct {
			FinishReason string
			Content      struct{ Parts []whole[geminiPart] }
		}
	}
	if err := decode(response, &body); err != nil {
		return Reply{}, fault(geminiName, err)
	}
	if reason := body.PromptFeedback.BlockReason; reason != "" {
		return Reply{}, fault(geminiName, fmt.Errorf("the prompt was blocked: %q", reason))
	}
	if err := body.check("candidates", len(body.Candidates) > 0); err != nil {
		return Reply{}, fault(geminiName, err)
	}
	// A call of a tool that was not declared is whole, and the Executor judges it.
	reason := body.Candidates[0].FinishReason
	reply := Reply{Incomplete: isCutOff(reason, "STOP", "UNEXPECTED_TOOL_CALL")}
	var text strings.Builder
	var kept []object
	for _, part := range body.Candidates[0].Content.Parts {
		p := part.fields
		keep := len(part.members) > 0
		switch {
		case p.FunctionCall != nil:
			call, members := p.FunctionCall.fields, p.FunctionCall.members
			if isNull(call.Args) { // The API leaves out an empty object.
				call.Args = json.RawMessage("{}")
			}
			reply.Incomplete = reply.Incomplete || call.WillContinue || len(call.PartialArgs) > 0
			reply.Calls = append(reply.Calls, contract.Call{ID: call.ID, Name: call.Name, Arguments: call.Args})
			members["name"] = sendableName(call.Name, geminiToolName)
			members["args"] = sendableArguments(call.Args)
			part.members["functionCall"] = encode(members.only("id", "name", "args"))
		case p.Text != nil:
			if !p.Thought {
				text.WriteString(*p.Text)
			}
			keep = !isBlank(*p.Text) || p.ThoughtSignature != ""
		}
		if keep {
			kept = append(kept, part.members)
		}
	}
	reply.Text = text.String()
	failedCall := strings.Contains(reason, "_CALL") || strings.HasPrefix(reason, "MALFORMED")
	if reply.Calls == nil && (failedCall || reply.Incomplete && reply.Text == "") {
		return Reply{}, noAnswer(geminiName, reason)
	}
	reply.Messages = []json.RawMessage{geminiContent("model", kept...)}
	return reply.finish(), nil
}

// Body implements [Chat]. Its own fields are systemInstruction and contents. Ids
// are optional here, so they stay as the model wrote them.
func (f Gemini) Body(instructions string, messages []json.RawMessage, r Request) (map[string]json.RawMessage, error) {
	turns, err := readTurns(f, messages, "parts")
	if err != nil {
		return nil, fault(geminiName, err)
	}
	pairs := newPairing()
	for _, t := range turns {
		for _, part := range t.blocks {
			call, result := objectOf(part["functionCall"]), objectOf(part["functionResponse"])
			switch {
			case len(call) > 0:
				pairs.call(call.text("id"))
			case len(result) > 0:
				pairs.result(result.text("id"))
				result["name"] = sendableName(result.text("name"), geminiToolName)
				part["functionResponse"] = encode(result)
			case t.role == "user":
				pairs.requireAnswered()
			}
		}
		if t.role == "user" {
			pairs.requireAnswered()
		}
	}
	if err := pairs.close(); err != nil {
		return nil, fault(geminiName, err)
	}

	body := bodyOf(r)
	body["contents"] = encodeTurns(turns, "parts")
	if !isBlank(instructions) {
		body["systemInstruction"] = encode(map[string][]object{"parts": {{"text": encode(instructions)}}})
	}
	return body, nil
}
