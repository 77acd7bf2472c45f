package catalog

import (
	"context"
	"encoding/json"
	"unicode/utf8"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

const (
	// searchHits is how many tools a search gives.
	searchHits = 5
	// maxQuery is not in the schema, because llama.cpp can make no grammar of so large a maxLength.
	maxQuery = 10_000
)

type searchInput struct {
	Query string `json:"query" description:"What you want to do, in a few words." minLength:"1"`
}

type searchOutput struct {
	Tools []hit `json:"tools"`
}

// hit has more than a name only outside a conversation, where nothing else would show the tool.
type hit struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Effect      string          `json:"effect,omitempty"`
	InputSchema json.RawMessage `json:"input_schema,omitempty"`
}

// newSearchTool returns the tool that searches the caller's role in this catalog.
func (c *Catalog) newSearchTool() *contract.Tool {
	return contract.MustNew(contract.Spec[searchInput, searchOutput]{
		Name:        toolset.SearchTool,
		Description: "Finds the tool for any request. Many more tools are available than you see, so always search before you say that you cannot do something.",
		Effect:      sideeffect.ReadOnly,
		Handler: func(ctx context.Context, in searchInput) (out searchOutput, _ error) {
			if utf8.RuneCountInString(in.Query) > maxQuery {
				return out, errors.Validation(errors.CodeInvalidArguments, "The query is too long. Say it in a few words.")
			}
			names, err := c.roles[contract.CallerFrom(ctx).Role].find(ctx, in.Query, searchHits)
			for _, name := range names {
				out.Tools = append(out.Tools, hit{Name: name})
			}
			return out, err
		},
	})
}

// IsSearch reports whether t is the search tool.
func (c *Catalog) IsSearch(t *Tool) bool { return t != nil && t == c.search }

// Found returns the definitions of the tools that a search's output names, and that output with them spelt out.
// A tool that has since been removed is left out. The list is not nil, even if the search failed and has no output.
func (c *Catalog) Found(output []byte) (found []contract.Definition, speltOut []byte) {
	var names, whole searchOutput
	_ = json.Unmarshal(output, &names) // A failure has found nothing.
	found = []contract.Definition{}
	for _, h := range names.Tools {
		t := c.tools[h.Name]
		if t == nil {
			continue
		}
		d := t.Definition()
		d.Searchable, d.Found = true, true
		found = append(found, d)
		whole.Tools = append(whole.Tools, hit{d.Name, d.Description, d.Effect.String(), d.InputSchema})
	}
	if len(found) == 0 {
		return found, output
	}
	speltOut, _ = bind.Encode(whole) // The schemas are JSON.
	return found, speltOut
}
