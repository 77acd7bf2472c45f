package loopback

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
)

type object = map[string]any

// reply is a turn on its way to a client.
type reply struct {
	Turn
	n      int
	stream bool
	w      http.ResponseWriter
}

func (r reply) id() string { return fmt.Sprint("response_", r.n) }

func (r reply) callID(i int) string { return fmt.Sprintf("call_%d_%d", r.n, i) }

func (r reply) reason(text, calls, cutOff string) string {
	switch {
	case r.CutOff:
		return cutOff
	case r.Calls != nil:
		return calls
	}
	return text
}

// send writes a body, or one event of a stream. A client that left needs no answer.
func (r reply) send(v object) {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err) // The script's arguments are not JSON.
	}
	if !r.stream {
		_, _ = r.w.Write(text)
		return
	}
	if kind, ok := v["type"]; ok {
		_, _ = fmt.Fprintf(r.w, "event: %s\n", kind)
	}
	_, _ = fmt.Fprintf(r.w, "data: %s\n\n", text)
}

// fragments cuts text as a stream does, also within numbers.
func fragments(text string) (parts []string) {
	for part := range slices.Chunk([]rune(text), 7) {
		parts = append(parts, string(part))
	}
	return parts
}

func anthropic(r reply) {
	blocks := []object{{"type": "thinking", "thinking": "", "signature": "c2lnbmVk"}}
	if r.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": r.Text})
	}
	for i, c := range r.Calls {
		blocks = append(blocks, object{"type": "tool_use", "id": r.callID(i), "name": c.Name, "input": json.RawMessage(c.Arguments)})
	}
	reason := r.reason("end_turn", "tool_use", "max_tokens")
	message := object{"id": r.id(), "type": "message", "role": "assistant", "content": blocks, "stop_reason": reason}
	if !r.stream {
		r.send(message)
		return
	}
	message["content"], message["stop_reason"] = []object{}, nil
	r.send(object{"type": "message_start", "message": message})
	for i, block := range blocks {
		input, isCall := block["input"].(json.RawMessage)
		if isCall {
			block["input"] = object{}
		}
		r.send(object{"type": "content_block_start", "index": i, "content_block": block})
		for _, part := range fragments(string(input)) {
			r.send(object{"type": "content_block_delta", "index": i, "delta": object{"type": "input_json_delta", "partial_json": part}})
		}
		r.send(object{"type": "content_block_stop", "index": i})
	}
	r.send(object{"type": "message_delta", "delta": object{"stop_reason": reason}, "usage": object{"output_tokens": 1}})
	r.send(object{"type": "message_stop"})
}

func chat(r reply) {
	reason := r.reason("stop", "tool_calls", "length")
	send := func(field string, message object, reason any) {
		r.send(object{"id": r.id(), "choices": []object{{"index": 0, field: message, "finish_reason": reason}}})
	}
	call := func(i int, arguments string) object {
		return object{"index": i, "id": r.callID(i), "type": "function", "function": object{"name": r.Calls[i].Name, "arguments": arguments}}
	}
	message := object{"role": "assistant", "content": r.Text}
	if !r.stream {
		var calls []object
		for i, c := range r.Calls {
			calls = append(calls, call(i, c.Arguments))
		}
		message["tool_calls"] = calls
		send("message", message, reason)
		return
	}
	send("delta", message, nil)
	for i, c := range r.Calls {
		send("delta", object{"tool_calls": []object{call(i, "")}}, nil)
		for _, part := range fragments(c.Arguments) {
			send("delta", object{"tool_calls": []object{{"index": i, "function": object{"arguments": part}}}}, nil)
		}
	}
	send("delta", object{}, reason)
	_, _ = fmt.Fprint(r.w, "data: [DONE]\n\n")
}

func responses(r reply) {
	items := []object{{"type": "reasoning", "id": fmt.Sprint("rs_", r.n), "summary": []object{}, "encrypted_content": "c2lnbmVk"}}
	if r.Text != "" {
		items = append(items, object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": r.Text}}})
	}
	for i, c := range r.Calls {
		item := object{"type": "function_call", "id": "fc_" + r.callID(i), "call_id": r.callID(i), "name": c.Name, "arguments": c.Arguments}
		if r.Deferred && c.Name == "search_tools" {
			item = object{"type": "tool_search_call", "id": "ts_" + r.callID(i), "call_id": r.callID(i), "execution": "client", "status": "completed", "arguments": json.RawMessage(c.Arguments)}
		} else if r.Deferred {
			item["namespace"] = c.Name
		}
		items = append(items, item)
	}
	status := r.reason("completed", "completed", "incomplete")
	response := object{"id": r.id(), "status": status, "error": nil, "output": items}
	if !r.stream {
		r.send(response)
		return
	}
	started := maps.Clone(response)
	started["status"], started["output"] = "in_progress", []object{}
	r.send(object{"type": "response.created", "response": started})
	for i, item := range items {
		arguments, _ := item["arguments"].(string)
		for _, part := range fragments(arguments) {
			r.send(object{"type": "response.function_call_arguments.delta", "output_index": i, "delta": part})
		}
		r.send(object{"type": "response.output_item.done", "output_index": i, "item": item})
	}
	r.send(object{"type": "response." + status, "response": response})
}

// gemini gives its calls no ids, as the API may.
func gemini(r reply) {
	var parts []object
	for _, c := range r.Calls {
		parts = append(parts, object{"functionCall": object{"name": c.Name, "args": json.RawMessage(c.Arguments)}})
	}
	if r.Text != "" {
		parts = append(parts, object{"text": r.Text})
	}
	parts[0]["thoughtSignature"] = "c2lnbmVk"
	r.send(object{"responseId": r.id(), "candidates": []object{{
		"finishReason": r.reason("STOP", "STOP", "MAX_TOKENS"), "content": object{"role": "model", "parts": parts},
	}}})
}

func bedrock(r reply) {
	blocks := []object{{"reasoningContent": object{"reasoningText": object{"text": "Hm.", "signature": "c2lnbmVk"}}}}
	if r.Text != "" {
		blocks = append(blocks, object{"text": r.Text})
	}
	for i, c := range r.Calls {
		blocks = append(blocks, object{"toolUse": object{"toolUseId": r.callID(i), "name": c.Name, "input": json.RawMessage(c.Arguments)}})
	}
	r.w.Header().Set("X-Amzn-Requestid", r.id())
	r.send(object{"stopReason": r.reason("end_turn", "tool_use", "max_tokens"), "output": object{"message": object{"role": "assistant", "content": blocks}}})
}
