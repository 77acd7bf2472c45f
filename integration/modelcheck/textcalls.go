package main

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
)

// Under the choice "none", llama.cpp still puts the tools in the prompt, but uses no grammar and reads no calls.
// The model then writes its calls as text. This file reads and answers them in the tags that Granite, Qwen and Hermes use.

// callStart matches a call up to its arguments, which may be broken JSON.
var callStart = regexp.MustCompile(`^\s*\{\s*"name"\s*:\s*"([^"]*)"\s*,\s*"arguments"\s*:`)

// callsInText returns the calls in an assistant's message, with their arguments as the model wrote them.
func callsInText(message json.RawMessage) (calls []contract.Call, _ error) {
	var said struct{ Content string }
	if err := json.Unmarshal(message, &said); err != nil {
		return nil, err
	}
	for _, text := range strings.Split(said.Content, "<tool_call>")[1:] {
		text, _, isClosed := strings.Cut(text, "</tool_call>")
		start := callStart.FindStringSubmatch(text)
		if start == nil || !isClosed {
			continue
		}
		arguments := strings.TrimSuffix(strings.TrimSpace(text[len(start[0]):]), "}")
		calls = append(calls, contract.Call{Name: start[1], Arguments: []byte(arguments)})
	}
	return calls, nil
}

func (c *chat) answerInText(text string) {
	c.ask("<tool_response>\n" + text + "\n</tool_response>")
}
