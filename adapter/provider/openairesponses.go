package provider

import (
	"encoding/base64"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
)

// OpenAIResponses is the [Format] of the Responses API. Its fields of a request
// are tools, tool_choice and parallel_tool_calls.
type OpenAIResponses struct {
	// Model is the id of the model that the request is for.
	Model string
	// Strict is as [OpenAIChat.Strict].
	Strict bool
}

const responsesName = "OpenAI Responses"

// Request implements [Format].
func (f OpenAIResponses) Request(tools []contract.Definition, c choice.Choice) (Request, error) {
	a := openAI(responsesName, f.Model, f.Strict)
	a.toolName = name128
	r, list, err := a.declare(tools, c)
	if err != nil || len(list) == 0 {
		return r, err
	}

	type tool struct {
		Type        string         `json:"type"`
		Name        string         `json:"name"`
		Description string         `json:"description,omitzero"`
		Parameters  jsontext.Value `json:"parameters"`
		// Strict is always sent, because without it the server rewrites the schema.
		Strict bool `json:"strict"`
	}
	type reference struct {
		Type string `json:"type"`
		Name string `json:"name"`
	}
	wire := make([]tool, len(list))
	for i, t := range list {
		wire[i] = tool{"function", t.Name, t.Description, jsontext.Value(t.Schema), t.Strict}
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

// Calls implements [Format]. A call's ID is its call_id.
func (OpenAIResponses) Calls(response []byte) ([]contract.Call, error) {
	var body struct {
		failure
		Status string
		Output []struct {
			Type, Name, Namespace, Status string
			CallID                        string `json:"call_id"`
			Arguments                     json.RawMessage
		}
	}
	if err := decode(response, &body); err != nil {
		return nil, fault(responsesName, err)
	}
	if err := body.check("output", body.Output != nil); err != nil {
		return nil, fault(responsesName, err)
	}
	unfinished := func(status string) bool { return status != "" && status != "completed" }
	incomplete := unfinished(body.Status)
	var calls []contract.Call
	// A deferred function is called with its own name as its namespace. The
	// positions of such calls come after those of all the plain ones.
	plain, deferred := 0, 0
	var late []int
	for _, item := range body.Output {
		if item.Type != "function_call" || item.Namespace != "" && item.Namespace != item.Name {
			continue
		}
		incomplete = incomplete || unfinished(item.Status)
		call := contract.Call{ID: item.CallID, Name: item.Name, Arguments: quotedArguments(item.Arguments), Shift: -deferred}
		if item.Namespace == "" {
			plain++
		} else {
			deferred, late = deferred+1, append(late, len(calls))
		}
		calls = append(calls, call)
	}
	for n, i := range late {
		calls[i].Shift = plain + n - i
	}
	for i := range calls {
		calls[i].Incomplete = incomplete
	}
	return markDuplicates(calls), nil
}

// Results implements [Format]. It returns one input item a result. These have
// no error flag.
func (OpenAIResponses) Results(results []contract.Result) ([]json.RawMessage, error) {
	type part struct {
		Type     string `json:"type"`
		Text     string `json:"text,omitzero"`
		ImageURL string `json:"image_url,omitzero"`
	}
	var items []json.RawMessage
	for _, r := range results {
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
	return items, nil
}
