package catalog

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/search"
	"github.com/toolcontract/toolcontract/toolset"
)

// suggestions is how many tools Suggest gives.
const suggestions = 10

// buildIndex makes the role's searchable tools ready to be ranked. It keeps the embeddings of the role that it replaces.
func (r *Role) buildIndex(replaced *Role, log *slog.Logger) {
	var documents []search.Document
	for _, t := range r.Searchable {
		d := t.Definition()
		r.searchable = append(r.searchable, d)
		r.isSearchable[d.Name] = true
		documents = append(documents, search.Document{Name: d.Name, Title: d.Title, Description: d.Description, InputSchema: d.InputSchema})
	}
	if r.Rank == nil {
		r.ranker = search.NewRanker(documents, r.Embed, replaced.ranker)
		r.log = log
	}
}

// Suggest returns the names of the searchable tools that best fit a user's message, best first.
func (r *Role) Suggest(ctx context.Context, caller contract.Caller, text string) ([]string, error) {
	if len(r.Searchable) == 0 {
		return nil, nil
	}
	text = search.Shorten(text, maxQuery)
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// The host's ranking code runs as it does in the search tool: it knows its caller, has a deadline, and may panic.
	scope := invoke.Scope{Caller: caller, Deadline: time.Now().Add(r.tools[toolset.SearchTool].Timeout)}
	find := func(ctx context.Context, _ any) (any, error) { return r.find(ctx, text, suggestions) }
	returned, _ := invoke.Call(ctx, scope, find, nil, nil)
	names, _ := returned.Value.([]string)
	return names, returned.Err
}

// find returns up to limit of the role's searchable tools, best first.
func (r *Role) find(ctx context.Context, query string, limit int) ([]string, error) {
	if r.Rank == nil {
		names, err := r.ranker.Find(ctx, query, limit)
		if err != nil && ctx.Err() == nil {
			guard.Log(ctx, r.log, slog.LevelWarn, "tools ranked by words alone, since Embed failed or is slow", "role", r.Name, "error", err)
		}
		return names, ctx.Err()
	}
	ranked, err := r.Rank(ctx, query, r.searchable)
	if err != nil {
		return nil, err
	}
	// The host's function may name any tool, any number of times.
	var names []string
	for _, name := range ranked {
		if len(names) < limit && r.isSearchable[name] && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}
