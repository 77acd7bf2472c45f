package provider

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/toolset"
)

// OpenAIResponses is the [Format] of the Responses API. Its fields of a request
// are tools, tool_choice and parallel_tool_calls.
type OpenAIResponses struct {
	// Model is the id of the model that the request is for.
	Model string
	// Strict is as [OpenAIChat.Strict].
	Strict bool
	// Deferred declares every searchable tool with defer_loading, and search_tools
	// as the API's own client-side search. The tools then stay the same bytes. It needs gpt-5.4 or later.
	Deferred bool
}

const (
	responsesName    = "OpenAI Responses"
	failedSearchNote = "Note from the application: the tool search above failed, so its empty list does not mean that there are no such tools. "
)

type responsesTool struct {
	Type        string         `json:"type"`
	Execution   string         `json:"execution,omitzero"`
	Name        string         `json:"name,omitzero"`
	Description string         `json:"description,omitzero"`
	Parameters  jsontext.Value `json:"parameters"`
	// Strict is sent with every function, because without it the server rewrites the schema.
	Strict   *bool `json:"strict,omitzero"`
	Deferred bool  `json:"defer_loading,omitzero"`
}

func (f OpenAIResponses) declare(tools []contract.Definition, c choice.Choice) (Request, []responsesTool, error) {
	a := openAI(responsesName, f.Model, f.Strict)
	a.toolName, a.defers = name128, f.Deferred
	if f.Deferred {
		a.maxTools = 0
	}
	r, list, err := a.declare(tools, c)
	wire := make([]responsesTool, len(list))
	for i, t := range list {
		wire[i] = responsesTool{Type: "function", Name: t.Name, Description: t.Description, Parameters: jsontext.Value(t.Schema), Strict: &t.Strict, Deferred: t.Deferred}
	}
	return r, wire, err
}

// Request implements [Format].
func (f OpenAIResponses) Request(tools []contract.Definition, c choice.Choice) (Request, error) {
	r, wire, err := f.declare(tools, c)
	if err != nil || len(wire) == 0 {
		return r, err
	}
	search := slices.IndexFunc(wire, func(t responsesTool) bool { return t.Name == toolset.SearchTool })
	if f.Deferred && search >= 0 && slices.ContainsFunc(tools, func(d contract.Definition) bool { return d.Searchable || d.Found }) {
		if slices.Contains(c.Names(), toolset.SearchTool) {
			return Request{}, fault(responsesName, fmt.Errorf("%w: with Deferred, %s is no function, so a choice cannot name it", ErrUnsupportedChoice, toolset.SearchTool))
		}
		t := &wire[search]
		t.Type, t.Execution, t.Name, t.Strict = "tool_search", "client", "", nil
	}
	type reference struct {
		Type string `json:"type"`
		Name string `json:"name"`
	}
	var named []reference
	for _, name := range c.Names() {
		named = append(named, reference{"function", name})
	}
	setOpenAIFields(&r, encode(wire), c, named, struct {
		Type  string      `json:"type"`
		Mode  string      `json:"mode"`
		Tools []reference `json:"tools"`
	}{"allowed_tools", openAIMode(c), named})
	return r, nil
}

// Results implements [Format]. It returns one input item a result. These have
// no error flag. The output of a deferred search cannot hold text either, so a
// failed one is explained in a message after the results.
func (f OpenAIResponses) Results(results []contract.Result) ([]json.RawMessage, error) {
	type part struct {
		Type     string `json:"type"`
		Text     string `json:"text,omitzero"`
		ImageURL string `json:"image_url,omitzero"`
	}
	var items, failedSearches []json.RawMessage
	for _, r := range results {
		isFailedSearch := r.Name == toolset.SearchTool && r.Err != nil
		if f.Deferred && (r.Found != nil || isFailedSearch) {
			if r.Err != nil {
				failedSearches = append(failedSearches, f.User(failedSearchNote+r.Text()))
			}
			_, found, err := f.declare(r.Found, choice.Auto())
			if err != nil {
				return nil, err
			}
			items = append(items, encode(struct {
				Type      string          `json:"type"`
				CallID    string          `json:"call_id"`
				Execution string          `json:"execution"`
				Tools     []responsesTool `json:"tools"`
			}{"tool_search_output", r.CallID, "client", found}))
			continue
		}
		text, images := carry(r, openAIImages())
		var output any = text
		if images != nil {
			parts := []part{{Type: "input_text", Text: text}}
			for _, image := range images {
				parts = append(parts, part{Type: "input_image", ImageURL: "data:" + image.MIMEType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)})
			}
			output = parts
		}
		items = append(items, encode(struct {
			Type   string `json:"type"`
			CallID string `json:"call_id"`
			Output any    `json:"output"`
		}{"function_call_output", r.CallID, output}))
	}
	return append(items, failedSearches...), nil
}
