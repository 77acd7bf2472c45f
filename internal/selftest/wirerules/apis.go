package wirerules

import (
	"regexp"
	"slices"
	"strings"
)

var neverForced = regexp.MustCompile(`^claude-(opus-5-5|sonnet-5-5|fable-5-[12]|mythos-5-1|mythos-preview)(-\d{8})?$`)

// Anthropic returns what the Messages API would refuse in a body.
func Anthropic(body []byte) error {
	return check(body, func(c *checker, request object) {
		names := c.toolNames(list(request, "tools"), `^[a-zA-Z0-9_-]{1,128}$`, "name")
		var used claudeBudget
		for i, tool := range list(request, "tools") {
			c.onlyKeys(names[i], tool, "type", "name", "description", "input_schema", "strict", "input_examples", "cache_control", "defer_loading")
			c.need(at(tool, "defer_loading") != true || at(tool, "cache_control") == nil, "%s: a deferred tool takes no cache_control", names[i])
			c.anySchema(names[i], at(tool, "input_schema"))
			c.claudeKeys(names[i], at(tool, "input_schema"))
			if at(tool, "strict") == true {
				c.claudeStrict(names[i], at(tool, "input_schema"), &used)
			}
		}
		c.withinBudget(used)
		c.need(len(names) == 0 || slices.ContainsFunc(list(request, "tools"), func(tool any) bool { return at(tool, "defer_loading") != true }), "all tools are deferred")

		choice := request["tool_choice"]
		c.need(request["disable_parallel_tool_use"] == nil && request["parallel_tool_calls"] == nil, "the parallel switch belongs in tool_choice")
		switch kind := str(choice, "type"); kind {
		case "tool":
			c.onlyKeys("tool_choice", choice, "type", "name", "disable_parallel_tool_use")
			c.declared(names, str(choice, "name"))
		case "auto", "any":
			c.onlyKeys("tool_choice", choice, "type", "disable_parallel_tool_use")
		case "none":
			c.onlyKeys("tool_choice", choice, "type")
		default:
			c.need(choice == nil, "tool_choice: unknown type %q", kind)
		}
		if kind := str(choice, "type"); kind == "tool" || kind == "any" {
			c.need(str(request, "thinking", "type") != "enabled", "thinking may not be enabled when tool_choice forces tool use")
			c.need(!neverForced.MatchString(str(request, "model")), "this model does not support a forced tool_choice")
		}
		c.anthropicMessages(list(request, "messages"), names)
	})
}

func (c *checker) anthropicMessages(messages []any, names []string) {
	var open []string
	for i, message := range messages {
		var calls, results []string
		for j, block := range list(message, "content") {
			switch str(block, "type") {
			case "tool_use":
				calls = append(calls, str(block, "id"))
			case "thinking":
				c.need(str(block, "signature") != "", "message %d: a thinking block needs its signature", i)
			case "tool_result":
				c.onlyKeys("tool_result", block, "type", "tool_use_id", "content", "is_error", "cache_control")
				c.need(str(message, "role") == "user" && j == len(results), "message %d: results come first, in a user message", i)
				results = append(results, str(block, "tool_use_id"))
				failed := at(block, "is_error") == true
				c.need(!failed || str(block, "content") != "" || len(list(block, "content")) > 0, "message %d: an error needs content", i)
				for _, part := range list(block, "content") {
					if str(part, "type") == "tool_reference" {
						c.declared(names, str(part, "tool_name"))
						continue
					}
					c.need(str(part, "text") != "" || !failed && str(part, "source", "data") != "", "message %d: a result holds text, or, on success, images", i)
				}
			}
		}
		c.answered(i, open, results)
		open = calls
	}
	c.answered(len(messages), open, nil)
}

// openAIChoice takes the keys of a tool's name in a choice, and of the subset.
func (c *checker) openAIChoice(request object, names, name, subset []string) {
	choice := request["tool_choice"]
	switch str(choice, "type") {
	case "function":
		c.declared(names, str(choice, name...))
	case "allowed_tools":
		allowed := at(choice, subset...)
		c.need(at(allowed, "mode") == "auto" || at(allowed, "mode") == "required", "allowed_tools: the mode must be auto or required")
		c.need(len(list(allowed, "tools")) > 0, "allowed_tools: tools are missing")
		for _, tool := range list(allowed, "tools") {
			c.declared(names, str(tool, name...))
		}
	default:
		c.need(choice == nil || slices.Contains([]string{"auto", "none", "required"}, str(choice)), "tool_choice: unknown value %v", choice)
	}
	c.need(names != nil || choice == nil && request["parallel_tool_calls"] == nil, "a choice needs tools")
}

// OpenAIChat returns what the Chat Completions API would refuse in a body.
func OpenAIChat(body []byte) error {
	return check(body, func(c *checker, request object) {
		names := c.toolNames(list(request, "tools"), `^[a-zA-Z0-9_-]{1,64}$`, "function", "name")
		c.need(len(names) <= 128, "%d tools: at most 128 are permitted", len(names))
		for i, tool := range list(request, "tools") {
			c.need(at(tool, "type") == "function", "%s: the type must be function", names[i])
			c.onlyKeys(names[i], at(tool, "function"), "name", "description", "parameters", "strict")
			c.openAISchema(names[i], at(tool, "function", "parameters"), at(tool, "function", "strict") == true)
		}
		c.openAIChoice(request, names, []string{"function", "name"}, []string{"allowed_tools"})

		var open, results []string
		messages := list(request, "messages")
		for i, message := range messages {
			if str(message, "role") == "tool" {
				c.onlyKeys("tool message", message, "role", "tool_call_id", "content")
				for _, part := range list(message, "content") {
					c.need(at(part, "type") == "text", "message %d: a tool message holds only text", i)
				}
				results = append(results, str(message, "tool_call_id"))
				continue
			}
			c.answered(i, open, results)
			open, results = nil, nil
			for _, call := range list(message, "tool_calls") {
				open = append(open, str(call, "id"))
			}
		}
		c.answered(len(messages), open, results)
	})
}

// OpenAIResponses returns what the Responses API would refuse in a body, and a
// tool without strict, whose schema it would rewrite.
func OpenAIResponses(body []byte) error {
	return check(body, func(c *checker, request object) {
		functions := slices.DeleteFunc(slices.Clone(list(request, "tools")), func(tool any) bool {
			if at(tool, "type") == "tool_search" {
				c.onlyKeys("tool_search", tool, "type", "execution", "description", "parameters")
			}
			return at(tool, "type") == "tool_search"
		})
		names := c.toolNames(functions, `^[a-zA-Z0-9_-]{1,128}$`, "name")
		for i, tool := range functions {
			c.need(at(tool, "defer_loading") != true || len(functions) < len(list(request, "tools")), "%s: a deferred tool needs tool_search", names[i])
			c.need(at(tool, "type") == "function", "%s: the type must be function", names[i])
			c.onlyKeys(names[i], tool, "type", "name", "description", "parameters", "strict", "output_schema", "defer_loading")
			strict, said := at(tool, "strict").(bool)
			c.need(said, "%s: strict is missing", names[i])
			c.openAISchema(names[i], at(tool, "parameters"), strict)
		}
		c.openAIChoice(request, names, []string{"name"}, nil)

		var calls, results []string
		for _, item := range list(request, "input") {
			switch str(item, "type") {
			case "function_call":
				calls = append(calls, str(item, "call_id"))
			case "tool_search_call":
				calls = append(calls, "search "+str(item, "call_id"))
			case "tool_search_output":
				c.onlyKeys("tool_search_output", item, "type", "call_id", "execution", "tools")
				results = append(results, "search "+str(item, "call_id"))
			case "function_call_output":
				c.onlyKeys("function_call_output", item, "type", "call_id", "output", "id", "status")
				c.need(str(item, "output") != "" || list(item, "output") != nil, "an output is a string or a list of parts")
				for _, part := range list(item, "output") {
					c.need(at(part, "type") == "input_text" || at(part, "type") == "input_image", "unknown part %v", at(part, "type"))
				}
				results = append(results, str(item, "call_id"))
			}
		}
		c.answered(len(list(request, "input")), calls, results)
	})
}

// Gemini returns what generateContent would refuse in a body.
func Gemini(body []byte) error {
	return check(body, func(c *checker, request object) {
		var functions []any
		for _, tool := range list(request, "tools") {
			functions = append(functions, list(tool, "functionDeclarations")...)
		}
		names := c.toolNames(functions, `^[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}$`, "name")
		c.need(len(names) <= 512, "%d functions: at most 512 are permitted", len(names))
		for i, function := range functions {
			c.onlyKeys(names[i], function, "name", "description", "parametersJsonSchema", "responseJsonSchema")
			if schema := at(function, "parametersJsonSchema"); schema != nil {
				c.geminiSchema(names[i], schema)
			}
		}
		if config := at(request, "toolConfig", "functionCallingConfig"); config != nil {
			c.onlyKeys("functionCallingConfig", config, "mode", "allowedFunctionNames")
			mode := str(config, "mode")
			c.need(slices.Contains([]string{"AUTO", "NONE", "ANY", "VALIDATED"}, mode), "unknown mode %q", mode)
			for _, name := range list(config, "allowedFunctionNames") {
				c.need(mode == "ANY" || mode == "VALIDATED", "allowedFunctionNames go only with ANY or VALIDATED")
				c.declared(names, str(name))
			}
		}

		var open []string
		contents := list(request, "contents")
		for i, content := range contents {
			var calls, results []string
			for _, part := range list(content, "parts") {
				if call := at(part, "functionCall"); call != nil {
					c.need(calls != nil || str(part, "thoughtSignature") != "", "content %d: the first call needs its thought signature", i)
					calls = append(calls, str(call, "name")+" "+str(call, "id"))
				}
				if answer := at(part, "functionResponse"); answer != nil {
					c.onlyKeys("functionResponse", answer, "name", "response", "id", "parts")
					c.need(members(answer, "response") != nil, "content %d: a response must be an object", i)
					c.need(!holdsReference(at(answer, "response")), "content %d: $ref in a response names no part", i)
					results = append(results, str(answer, "name")+" "+str(answer, "id"))
				}
			}
			c.answered(i, open, results)
			open = calls
		}
		c.answered(len(contents), open, nil)
	})
}

func holdsReference(v any) bool {
	o, _ := v.(object)
	for key, value := range o {
		if key == "$ref" || holdsReference(value) {
			return true
		}
	}
	return slices.ContainsFunc(list(v), holdsReference)
}

// Bedrock returns what the Converse API would refuse in a body for a model.
func Bedrock(model string, body []byte) error {
	claude, nova := strings.Contains(model, "claude"), strings.Contains(model, "nova")
	return check(body, func(c *checker, request object) {
		config := request["toolConfig"]
		names := c.toolNames(list(config, "tools"), `^[a-zA-Z0-9_-]{1,64}$`, "toolSpec", "name")
		c.need(config == nil || names != nil, "toolConfig needs at least one tool")
		var used claudeBudget
		for i, tool := range list(config, "tools") {
			spec := at(tool, "toolSpec")
			schema := at(spec, "inputSchema", "json")
			c.onlyKeys(names[i], spec, "name", "description", "inputSchema", "strict")
			c.need(at(spec, "description") != "", "%s: a description must not be empty", names[i])
			c.anySchema(names[i], schema)
			if claude {
				c.claudeKeys(names[i], schema)
			}
			if nova {
				c.onlyKeys(names[i], schema, "type", "properties", "required")
			}
			if at(spec, "strict") == true {
				c.claudeStrict(names[i], schema, &used)
			}
		}
		c.withinBudget(used)
		if choice := at(config, "toolChoice"); choice != nil {
			c.onlyKeys("toolChoice", choice, "auto", "any", "tool")
			c.need(len(members(config, "toolChoice")) == 1, "toolChoice has exactly one member")
			if tool := at(choice, "tool"); tool != nil {
				c.declared(names, str(tool, "name"))
			}
		}

		var open []string
		messages := list(request, "messages")
		for i, message := range messages {
			var calls, results []string
			for _, block := range list(message, "content") {
				if use := at(block, "toolUse"); use != nil && at(use, "type") != "server_tool_use" {
					c.need(config != nil, "toolConfig is required once the messages hold tool blocks")
					calls = append(calls, str(use, "toolUseId"))
				}
				if thought := at(block, "reasoningContent", "reasoningText"); thought != nil {
					c.need(str(thought, "signature") != "", "message %d: reasoning needs its signature", i)
				}
				if result := at(block, "toolResult"); result != nil {
					c.need(claude || nova || at(result, "status") == nil, "this model does not support a result's status")
					for _, part := range list(result, "content") {
						c.need(str(part, "text") != "" || members(part, "json") != nil || (claude || nova) && at(part, "image") != nil, "message %d: a result's part is empty or not supported", i)
					}
					results = append(results, str(result, "toolUseId"))
				}
			}
			c.answered(i, open, results)
			open = calls
		}
		c.answered(len(messages), open, nil)
	})
}
