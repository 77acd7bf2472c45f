package provider

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
)

// Gemini is the [Format] of generateContent. Its fields of a request are tools
// and toolConfig.
type Gemini struct {
	// Model is the id of the model that the request is for. Before Gemini 3, a result holds no images.
	Model string
	// Strict sends auto as the mode VALIDATED, which holds calls to their
	// schemas as forced calls are. The tools are the same with and without it.
	Strict bool
}

const geminiName = "Gemini"

var beforeGemini3 = regexp.MustCompile(`gemini-[12]([.-]|$)`)

// Request implements [Format].
func (f Gemini) Request(tools []contract.Definition, c choice.Choice) (Request, error) {
	a := api{name: geminiName, toolName: geminiToolName, maxTools: 512, dialect: geminiDialect()}
	r, list, err := a.declare(tools, c)
	if err != nil || len(list) == 0 {
		return r, err
	}
	w, err := abilities{none: true, subset: true}.fit(c, &r)
	if err != nil {
		return Request{}, fault(a.name, err)
	}

	type declaration struct {
		Name        string         `json:"name"`
		Description string         `json:"description,omitzero"`
		Parameters  jsontext.Value `json:"parametersJsonSchema,omitzero"`
	}
	var wire [1]struct {
		Declarations []declaration `json:"functionDeclarations"`
	}
	for _, t := range list {
		if t.noArguments {
			t.Schema = nil
		}
		wire[0].Declarations = append(wire[0].Declarations, declaration{t.Name, t.Description, jsontext.Value(t.Schema)})
	}
	var config struct {
		Calling struct {
			Mode  string   `json:"mode"`
			Names []string `json:"allowedFunctionNames,omitzero"`
		} `json:"functionCallingConfig"`
	}
	config.Calling.Mode, config.Calling.Names = strings.ToUpper(string(w.mode)), w.names
	if w.mode == choice.ModeTool {
		config.Calling.Mode = "ANY"
	} else if w.mode == choice.ModeAuto && (f.Strict || w.names != nil) {
		config.Calling.Mode = "VALIDATED"
	}
	r.cachedTools = encode(wire)
	r.Fields["tools"], r.Fields["toolConfig"] = r.cachedTools, encode(config)
	return r, nil
}

// Results implements [Format]. It returns one user turn. A failure is under the
// key "error", and a success under "output": as JSON, or as a string where the
// API would misread or round the JSON.
func (f Gemini) Results(results []contract.Result) ([]json.RawMessage, error) {
	type blob struct {
		MIMEType string `json:"mimeType"`
		Data     []byte `json:"data"`
	}
	type media struct {
		InlineData blob `json:"inlineData"`
	}
	type answer struct {
		ID       string         `json:"id,omitzero"`
		Name     string         `json:"name"`
		Response jsontext.Value `json:"response"`
		Parts    []media        `json:"parts,omitzero"`
	}
	type part struct {
		Answer answer `json:"functionResponse"`
	}
	if len(results) == 0 {
		return nil, nil
	}
	rules := geminiImages()
	if beforeGemini3.MatchString(f.Model) {
		rules = imageRules{}
	}
	parts := make([]part, len(results))
	for i, r := range results {
		text, images := carry(r, rules)
		a := answer{ID: r.CallID, Name: r.Name, Response: jsontext.Value(text)}
		if r.Err == nil {
			var output any = text
			if survivesAsStruct(a.Response) {
				output = a.Response
			}
			a.Response = jsontext.Value(encode(map[string]any{"output": output}))
		}
		for _, image := range images {
			a.Parts = append(a.Parts, media{blob{image.MIMEType, image.Data}})
		}
		parts[i] = part{a}
	}
	return []json.RawMessage{encode(struct {
		Role  string `json:"role"`
		Parts []part `json:"parts"`
	}{"user", parts})}, nil
}

// survivesAsStruct reports whether text is one JSON value that reaches the model
// unchanged. The API reads a key "$ref" as a reference, and holds numbers as
// float64, which keeps 15 digits.
func survivesAsStruct(text jsontext.Value) bool {
	if !isWellFormed(text, maxDepth) {
		return false
	}
	for dec := jsontext.NewDecoder(bytes.NewBuffer(text)); ; {
		token, err := dec.ReadToken()
		switch {
		case err != nil:
			return errors.Is(err, io.EOF)
		case token.Kind() == '"' && token.String() == "$ref",
			token.Kind() == '0' && (len(token.String()) > 15 || strings.ContainsAny(token.String(), "eE")):
			return false
		}
	}
}
