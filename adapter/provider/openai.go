package provider

import (
	"encoding/json"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/internal/schema/dialect"
)

// openAI returns what OpenAI's two APIs have in common.
func openAI(name, model string, strict bool) api {
	a := api{name: name, dialect: dialect.Dialect{NotAtRoot: notAtOpenAIRoot, RefusesPattern: refusedAnywhere}}
	if strict {
		a.strict = openAIStrict(model)
	}
	return a
}

func openAIMode(c choice.Choice) string {
	if c.Mode() == choice.ModeAny {
		return "required"
	}
	return string(c.Mode())
}

// setOpenAIFields takes the tools that c names, and the subset of them, as one
// of the APIs spells those.
func setOpenAIFields[Named, Subset any](r *Request, tools json.RawMessage, c choice.Choice, named []Named, subset Subset) {
	r.Fields["tools"], r.cachedTools = tools, tools
	switch {
	case c.Mode() == choice.ModeTool:
		r.Fields["tool_choice"] = encode(named[0])
	case named != nil:
		r.Fields["tool_choice"] = encode(subset)
	default:
		r.Fields["tool_choice"] = encode(openAIMode(c))
	}
	if c.IsSerial() {
		r.Fields["parallel_tool_calls"] = encode(false)
	}
}
