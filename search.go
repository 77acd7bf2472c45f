package toolcontract

import (
	"context"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/search"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

const (
	// searchHits is how many tools a search gives, and maxShown how many found ones a model is shown.
	searchHits, maxShown = 5, 15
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

// searchTool returns the tool that searches the caller's role in this catalog.
func (cat *catalog) searchTool() *contract.Tool {
	return contract.MustNew(contract.Spec[searchInput, searchOutput]{
		Name:        toolset.SearchTool,
		Description: "Finds the tool for any request. Many more tools are available than you see, so always search before you say that you cannot do something.",
		Effect:      sideeffect.ReadOnly,
		Handler: func(ctx context.Context, in searchInput) (out searchOutput, _ error) {
			if utf8.RuneCountInString(in.Query) > maxQuery {
				return out, errors.Validation(errors.CodeInvalidArguments, "The query is too long. Say it in a few words.")
			}
			r := cat.roles[contract.CallerFrom(ctx).Role]
			names, err := r.Rank(ctx, in.Query, r.searchable)
			for _, name := range names {
				if found := (hit{Name: name}); r.isSearchable[name] && len(out.Tools) < searchHits && !slices.ContainsFunc(out.Tools, func(h hit) bool { return h.Name == name }) {
					out.Tools = append(out.Tools, found)
				}
			}
			return out, err
		},
	})
}

// index makes the role's searchable tools ready to be ranked.
func (r *role) index() {
	var documents []search.Document
	for _, t := range r.Searchable {
		d := t.Definition()
		r.searchable, r.isSearchable[d.Name] = append(r.searchable, d), true
		documents = append(documents, search.Document{Name: d.Name, Title: d.Title, Description: d.Description, InputSchema: d.InputSchema})
	}
	if r.Rank == nil {
		index := search.New(documents)
		r.Rank = func(_ context.Context, query string, _ []contract.Definition) ([]string, error) {
			return index.Find(query, searchHits), nil
		}
	}
}

// showFound puts the definitions of the tools that a search found into its result.
func (c *call) showFound(inConversation bool) {
	if c.Tool == nil || c.Tool != c.catalog.search {
		return
	}
	var out searchOutput
	_ = json.Unmarshal(c.Result.Output, &out) // A failure has found nothing.
	c.Result.Found = []contract.Definition{}
	for i, h := range out.Tools {
		d := definitionOf(c.catalog.tools[h.Name])
		d.Searchable, d.Found = true, true
		c.Result.Found, out.Tools[i] = append(c.Result.Found, d), hit{d.Name, d.Description, d.Effect.String(), d.InputSchema}
	}
	if !inConversation && len(out.Tools) > 0 {
		c.Result.Output, _ = bind.Encode(out) // The schemas are JSON.
	}
}

// withFound returns the names that a conversation has found, with the latest last.
func withFound(names []string, found []contract.Definition) []string {
	for _, d := range slices.Backward(found) { // The best hit stays longest.
		names = append(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == d.Name }), d.Name)
	}
	return names
}

// Tools returns the role's tools. Give them to a provider's Format, which shows a
// Searchable one only when it is Found: among the latest 15 that searches gave.
//
// Otherwise they are the same on every turn, because a changed list breaks prompt
// caches and thinking blocks; use the choice instead.
func (c *Conversation) Tools() []contract.Definition {
	cat, s := c.executor.catalog.Load(), c.snapshot()
	r := cat.role(c.caller.Role)
	definitions := r.definitions()
	if len(r.Searchable)+len(s.Found) == 0 {
		return definitions
	}
	held := slices.DeleteFunc(slices.Clone(s.Found), func(name string) bool { return !r.isSearchable[name] })
	shown, everFound, chosen := setOf(held[max(len(held)-maxShown, 0):]), setOf(held), setOf(c.chosen(r, s.Now).Names())
	for i, d := range definitions {
		definitions[i].Found = d.Found || shown[d.Name] || d.Searchable && chosen[d.Name]
		definitions[i].Searchable = d.Searchable && (everFound[d.Name] || !chosen[d.Name]) // No search has put it before the model.
	}
	// The messages may refer to a tool that has been removed, and Claude refuses a reference to one that is not declared.
	for _, name := range slices.Sorted(slices.Values(s.Found)) {
		if r.tools[name] == nil {
			definitions = append(definitions, contract.Definition{
				Name: name, Description: "This tool is no longer available.", InputSchema: []byte(`{"type":"object"}`), Effect: sideeffect.ReadOnly, Searchable: true,
			})
		}
	}
	return definitions
}
