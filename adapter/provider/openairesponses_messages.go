package provider

import (
	"encoding/json"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/toolset"
)

// User implements [Chat].
func (OpenAIResponses) User(text string) json.RawMessage {
	return encode(openAIMessage("user", userText(text)))
}

// Calls implements [Format]. A call's ID is its call_id.
func (f OpenAIResponses) Calls(response []byte) ([]contract.Call, error) {
	return callsOf(f.Reply(response))
}

type responsesItem struct {
	Type, Name, Namespace, Status, Execution string
	CallID                                   string `json:"call_id"`
	Arguments, Content                       json.RawMessage
}

// Reply implements [Chat]. Each item of the output is one of the messages.
func (f OpenAIResponses) Reply(response []byte) (Reply, error) {
	var body struct {
		failure
		Status string
		Output []whole[responsesItem]
	}
	if err := decode(response, &body); err != nil {
		return Reply{}, fault(responsesName, err)
	}
	if err := body.check("output", body.Output != nil); err != nil {
		return Reply{}, fault(responsesName, err)
	}
	reply := Reply{Incomplete: isCutOff(body.Status, "completed")}
	var texts []string
	var reasoning []json.RawMessage // The API refuses reasoning without the item that followed it.
	var isDeferred []bool
	for _, output := range body.Output {
		item, members := output.fields, output.members
		delete(members, "created_by")
		keep := item.Type != ""
		switch {
		case item.Type == "reasoning":
			delete(members, "status")
			reasoning = append(reasoning, encode(members))
			continue
		case item.Type == "message":
			text := chatText(item.Content)
			if keep = !isBlank(text); keep {
				texts = append(texts, text)
			}
			members["role"] = encode("assistant")
		case item.Type == "function_call", item.Type == "tool_search_call" && item.Execution == "client":
			var call contract.Call
			if call, keep = f.readCall(item, members); keep {
				reply.Calls = append(reply.Calls, call)
				reply.Incomplete = reply.Incomplete || isCutOff(item.Status, "completed", "")
				isDeferred = append(isDeferred, item.Namespace != "" || item.Type == "tool_search_call")
			}
		case item.Type == "custom_tool_call": // Nobody here would answer it.
			keep = false
		}
		if keep {
			reply.Messages = append(append(reply.Messages, reasoning...), encode(members))
		}
		reasoning = nil
	}
	reply.Text = strings.Join(texts, "\n\n")
	shiftDeferred(reply.Calls, isDeferred)
	return reply.finish(), nil
}

// readCall returns the call in an item, if it is ours to run, and makes the item's members fit to be sent back.
func (f OpenAIResponses) readCall(item responsesItem, members object) (_ contract.Call, isOurs bool) {
	call := contract.Call{ID: item.CallID, Name: item.Name, Arguments: quotedArguments(item.Arguments)}
	if item.Type == "tool_search_call" {
		call.Name = toolset.SearchTool
		members["arguments"] = sendableArguments(call.Arguments)
		return call, f.Deferred
	}
	members["name"] = sendableName(item.Name, name128)
	members["arguments"] = encode(string(sendableArguments(call.Arguments)))
	// A deferred function is called with its own name as its namespace.
	return call, item.Namespace == "" || item.Namespace == item.Name
}

// shiftDeferred puts the positions of deferred calls after those of all the plain ones.
func shiftDeferred(calls []contract.Call, isDeferred []bool) {
	position := 0
	for _, deferred := range []bool{false, true} {
		for i := range calls {
			if isDeferred[i] == deferred {
				calls[i].Shift = position - i
				position++
			}
		}
	}
}

// Body implements [Chat]. Its own fields are instructions and input.
func (OpenAIResponses) Body(instructions string, messages []json.RawMessage, r Request) (map[string]json.RawMessage, error) {
	items, err := readMessages(messages)
	if err != nil {
		return nil, fault(responsesName, err)
	}
	pairs := newPairing()
	isFunction := map[string]bool{}
	for i, item := range items {
		switch kind := item.text("type"); {
		case item.text("execution") == "server":
		case kind == "function_call", kind == "tool_search_call":
			id := pairs.call(item.text("call_id"))
			item["call_id"] = encode(id)
			isFunction[id] = kind == "function_call"
		case kind == "function_call_output", kind == "tool_search_output":
			id := pairs.result(item.text("call_id"))
			item["call_id"] = encode(id)
			if kind == "tool_search_output" && isFunction[id] { // The model called search_tools as a plain function.
				items[i] = object{"type": encode("function_call_output"), "call_id": encode(id), "output": encode(string(item["tools"]))}
			}
		case item.text("role") == "user":
			pairs.requireAnswered()
		}
	}
	if err := pairs.close(); err != nil {
		return nil, fault(responsesName, err)
	}

	body := bodyOf(r)
	body["input"] = encode(withoutRepeatedIDs(items))
	if !isBlank(instructions) {
		body["instructions"] = encode(instructions)
	}
	return body, nil
}

// withoutRepeatedIDs takes the id from an item that repeats an earlier one's, which
// the API refuses. Reasoning cannot be sent without its id, so that is left out.
func withoutRepeatedIDs(items []object) []object {
	var kept []object
	seen := map[string]bool{}
	for _, item := range items {
		id := item.text("id")
		if id != "" && seen[id] {
			if item.text("type") == "reasoning" {
				continue
			}
			delete(item, "id")
		}
		seen[id] = true
		kept = append(kept, item)
	}
	return kept
}
