package provider

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
)

// Anthropic is the [Format] of the Messages API. Its fields of a request are
// tools and tool_choice.
type Anthropic struct {
	// Model is the id of the model that the request is for.
	Model string
	// Strict asks for strict tools. A request may hold 20 of them, with 24
	// optional properties and 16 unions in all; the tools that come first get these.
	Strict bool
	// ManualThinking says that the request has thinking of type "enabled", which
	// rules out a forced choice. Adaptive thinking does not.
	ManualThinking bool
	// Fallback sends auto, with a [Request.Instruction], in place of a forced
	// choice that would be refused. Nothing then keeps the model from answering
	// in text, but a Conversation still refuses calls that are out of order.
	Fallback bool
	// Unforceable lists the models that refuse every forced choice. It is
	// [UnforceableModels] when nil. A name also stands for its dated releases.
	Unforceable []string
	// Deferred declares every searchable tool with defer_loading, and answers a
	// search with references. The tools then stay the same bytes, and the cache holds.
	Deferred bool
	// CacheTTL, "5m" or "1h", puts cache_control on the last tool that is not deferred.
	CacheTTL string
	// Examples sends the tools' Examples, as input_examples.
	Examples bool
}

const anthropicName = "Anthropic"

// Request implements [Format].
func (f Anthropic) Request(tools []contract.Definition, c choice.Choice) (Request, error) {
	a := api{name: anthropicName, toolName: name128, dialect: claudeDialect(), defers: f.Deferred}
	if f.Deferred {
		a.maxTools = 10_000
	}
	if f.CacheTTL != "" && f.CacheTTL != "5m" && f.CacheTTL != "1h" {
		return Request{}, fault(a.name, fmt.Errorf(`CacheTTL must be "5m" or "1h", not %q`, f.CacheTTL))
	}
	if f.Strict {
		a.strict = claudeStrict()
	}
	r, list, err := a.declare(tools, c)
	if err != nil || len(list) == 0 {
		return r, err
	}
	if f.Unforceable == nil {
		f.Unforceable = UnforceableModels()
	}
	can := abilities{none: true, serial: true, fallback: f.Fallback, noForcing: unforceable(f.Model, f.Unforceable)}
	if f.ManualThinking {
		can.noForcing = cmp.Or(can.noForcing, "a forced choice is refused together with manual extended thinking")
	}
	w, err := can.fit(c, &r)
	if err != nil {
		return Request{}, fault(a.name, err)
	}

	type tool struct {
		Name        string           `json:"name"`
		Description string           `json:"description,omitzero"`
		InputSchema jsontext.Value   `json:"input_schema"`
		Strict      bool             `json:"strict,omitzero"`
		Examples    []jsontext.Value `json:"input_examples,omitzero"`
		Deferred    bool             `json:"defer_loading,omitzero"`
		Cache       jsontext.Value   `json:"cache_control,omitzero"`
	}
	wire := make([]tool, len(list))
	var lastLoaded *tool
	for i, t := range list {
		wire[i] = tool{Name: t.Name, Description: t.Description, InputSchema: jsontext.Value(t.Schema), Strict: t.Strict, Deferred: t.Deferred}
		if f.Examples {
			wire[i].Examples = t.fittingExamples(&r)
		}
		if !t.Deferred {
			lastLoaded = &wire[i]
		}
	}
	if lastLoaded == nil { // The API refuses tools that are all deferred.
		wire[0].Deferred, r.Tools[0].Deferred, lastLoaded = false, false, &wire[0]
	}
	if f.CacheTTL != "" {
		lastLoaded.Cache = jsontext.Value(`{"type":"ephemeral","ttl":"` + f.CacheTTL + `"}`)
	}
	toolChoice := struct {
		Type   choice.Mode `json:"type"`
		Name   string      `json:"name,omitzero"`
		Serial bool        `json:"disable_parallel_tool_use,omitzero"`
	}{Type: w.mode, Serial: w.serial}
	if w.mode == choice.ModeTool {
		toolChoice.Name = w.names[0]
	}
	r.cachedTools, r.cachedChoice = encode(wire), encode(toolChoice)
	r.Fields["tools"], r.Fields["tool_choice"] = r.cachedTools, r.cachedChoice
	return r, nil
}

// Results implements [Format]. It returns one user message.
func (f Anthropic) Results(results []contract.Result) ([]json.RawMessage, error) {
	type source struct {
		Type      string `json:"type"`
		MediaType string `json:"media_type"`
		Data      []byte `json:"data"`
	}
	type part struct {
		Type   string  `json:"type"`
		Text   string  `json:"text,omitzero"`
		Source *source `json:"source,omitzero"`
		Tool   string  `json:"tool_name,omitzero"`
	}
	type block struct {
		Type    string `json:"type"`
		ID      string `json:"tool_use_id"`
		Content []part `json:"content"`
		IsError bool   `json:"is_error,omitzero"`
	}
	blocks := make([]block, len(results))
	for i, r := range results {
		text, images := carry(r, anthropicImages())
		parts := []part{{Type: "text", Text: text}}
		for _, image := range images {
			parts = append(parts, part{Type: "image", Source: &source{"base64", image.MIMEType, image.Data}})
		}
		if f.Deferred && len(r.Found) > 0 {
			parts = nil
			for _, d := range r.Found {
				parts = append(parts, part{Type: "tool_reference", Tool: d.Name})
			}
		}
		blocks[i] = block{"tool_result", r.CallID, parts, r.Err != nil}
	}
	return userMessage(blocks), nil
}
