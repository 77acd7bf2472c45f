package provider

import (
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
)

// OpenAIChat is the [Format] of the Chat Completions API. Its fields of a
// request are tools, tool_choice and parallel_tool_calls.
type OpenAIChat struct {
	// Model is the id of the model that the request is for.
	Model string
	// Strict asks for strict tools. The model then writes null for a property
	// that it leaves out, and the Executor takes that as absent, so do not
	// combine it with StrictArguments. A tool in which a property may be absent
	// or null is not made strict.
	Strict bool
}

const chatName = "OpenAI Chat Completions"

// Request implements [Format].
func (f OpenAIChat) Request(tools []contract.Definition, c choice.Choice) (Request, error) {
	a := openAI(chatName, f.Model, f.Strict)
	a.toolName, a.maxTools = name64, 128
	r, list, err := a.declare(tools, c)
	if err != nil || len(list) == 0 {
		return r, err
	}

	type function struct {
		Name        string         `json:"name"`
		Description string         `json:"description,omitzero"`
		Parameters  jsontext.Value `json:"parameters,omitzero"`
		Strict      bool           `json:"strict,omitzero"`
	}
	type tool struct {
		Type     string   `json:"type"`
		Function function `json:"function"`
	}
	type allowed struct {
		Mode  string `json:"mode"`
		Tools []tool `json:"tools"`
	}
	wire := make([]tool, len(list))
	for i, t := range list {
		wire[i] = tool{"function", function{t.Name, t.Description, jsontext.Value(t.Schema), t.Strict}}
	}
	var named []tool
	for _, name := range c.Names() {
		named = append(named, tool{"function", function{Name: name}})
	}
	setOpenAIFields(&r, encode(wire), c, named, struct {
		Type    string  `json:"type"`
		Allowed allowed `json:"allowed_tools"`
	}{"allowed_tools", allowed{openAIMode(c), named}})
	return r, nil
}

// Results implements [Format]. It returns one tool message a result. These have
// no error flag and hold no images.
func (OpenAIChat) Results(results []contract.Result) ([]json.RawMessage, error) {
	var messages []json.RawMessage
	for _, r := range results {
		text, _ := carry(r, imageRules{})
		messages = append(messages, encode(struct {
			Role    string `json:"role"`
			ID      string `json:"tool_call_id"`
			Content string `json:"content"`
		}{"tool", r.CallID, text}))
	}
	return messages, nil
}
