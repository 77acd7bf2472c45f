package provider

import (
	"encoding/json"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/schema/dialect"
)

// Bedrock is the [Format] of the Converse API. Its field of a request is toolConfig.
type Bedrock struct {
	// Model is the id of the model that the request is for. Nova takes fewer
	// keywords at a schema's root, and only Claude and Nova take a result's status
	// and images. An id that names no vendor, such as the ARN of an application
	// inference profile, is taken for Claude's: give the id of the model behind it.
	Model string
	// Strict asks for strict tools, under the rules of [Anthropic.Strict]. Not
	// every model takes them.
	Strict bool
	// Fallback sends auto, with a [Request.Instruction], in place of none, which
	// the API lacks, and of a forced choice that the model would refuse.
	Fallback bool
	// Unforceable is as [Anthropic.Unforceable].
	Unforceable []string
}

const bedrockName = "Bedrock Converse"

func (f Bedrock) isNova() bool { return strings.Contains(f.Model, "amazon.nova") }

func (f Bedrock) isClaude() bool {
	return strings.Contains(f.Model, "claude") || !strings.Contains(f.Model, ".")
}

// Request implements [Format].
func (f Bedrock) Request(tools []contract.Definition, c choice.Choice) (Request, error) {
	a := api{name: bedrockName, toolName: name64}
	switch {
	case f.isNova():
		a.dialect = novaDialect()
	case f.isClaude():
		a.dialect = claudeDialect()
	}
	if f.Strict {
		a.strict = claudeStrict()
		a.strict.dialect.PropertyName = a.dialect.PropertyName
		if f.isNova() {
			a.strict.admit = func(dialect.Size) string { return "Nova refuses additionalProperties at the root" }
		}
	}
	r, list, err := a.declare(tools, c)
	if err != nil || len(list) == 0 {
		return r, err
	}
	if f.Unforceable == nil {
		f.Unforceable = UnforceableModels()
	}
	can := abilities{fallback: f.Fallback, noForcing: unforceable(f.Model, f.Unforceable)}
	if !f.isClaude() && !f.isNova() {
		can.noNaming = "only Claude and Nova can be made to call a named tool"
	}
	w, err := can.fit(c, &r)
	if err != nil {
		return Request{}, fault(a.name, err)
	}

	type schema struct {
		JSON jsontext.Value `json:"json"`
	}
	type spec struct {
		Name        string `json:"name"`
		Description string `json:"description,omitzero"`
		InputSchema schema `json:"inputSchema"`
		Strict      bool   `json:"strict,omitzero"`
	}
	type tool struct {
		Spec spec `json:"toolSpec"`
	}
	wire := make([]tool, len(list))
	for i, t := range list {
		wire[i] = tool{spec{t.Name, t.Description, schema{jsontext.Value(t.Schema)}, t.Strict}}
	}
	detail := map[string]string{}
	if w.mode == choice.ModeTool {
		detail["name"] = w.names[0]
	}
	toolChoice := encode(map[choice.Mode]map[string]string{w.mode: detail})
	r.cachedTools = encode(wire)
	if f.isClaude() {
		r.cachedChoice = toolChoice
	}
	r.Fields["toolConfig"] = encode(struct {
		Tools  jsontext.Value `json:"tools"`
		Choice jsontext.Value `json:"toolChoice"`
	}{r.cachedTools, jsontext.Value(toolChoice)})
	return r, nil
}

// Results implements [Format]. It returns one user message.
func (f Bedrock) Results(results []contract.Result) ([]json.RawMessage, error) {
	type source struct {
		Bytes []byte `json:"bytes"`
	}
	type image struct {
		Format string `json:"format"`
		Source source `json:"source"`
	}
	type part struct {
		Text  string `json:"text,omitzero"`
		Image *image `json:"image,omitzero"`
	}
	type answer struct {
		ID      string `json:"toolUseId"`
		Content []part `json:"content"`
		Status  string `json:"status,omitzero"`
	}
	type block struct {
		Answer answer `json:"toolResult"`
	}
	rich := f.isClaude() || f.isNova()
	var rules imageRules
	if rich {
		rules = bedrockImages()
	}
	blocks := make([]block, len(results))
	for i, r := range results {
		text, images := carry(r, rules)
		a := answer{ID: r.CallID, Content: []part{{Text: text}}}
		for _, c := range images {
			a.Content = append(a.Content, part{Image: &image{strings.TrimPrefix(c.MIMEType, "image/"), source{c.Data}}})
		}
		if r.Err != nil && rich {
			a.Status = "error"
		}
		blocks[i] = block{a}
	}
	return userMessage(blocks), nil
}
