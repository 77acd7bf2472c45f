package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/search"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// groupSize is the most tools that the model is shown at once.
const groupSize = 18

var quiet = slog.New(slog.DiscardHandler)

// study holds the cases, and an Executor that has every tool of the catalogue.
type study struct {
	// cases have different right tools, so each one's tool is a wrong choice for the others.
	cases []query
	tools map[string]contract.Definition
	// index finds the tools that resemble one.
	index  *search.Index
	exec   *toolcontract.Executor
	caller contract.Caller
}

type query struct {
	Query string
	Tools []string
}

func newStudy(o options) (*study, error) {
	catalogue, err := readLines[struct {
		Name, Description string
		InputSchema       json.RawMessage
	}](filepath.Join(o.data, "search-tools.jsonl"))
	if err != nil {
		return nil, err
	}
	s := &study{tools: map[string]contract.Definition{}, caller: contract.Caller{ID: "model", Role: "assistant"}}
	role := toolset.Role{Name: s.caller.Role}
	var documents []search.Document
	for _, d := range catalogue {
		documents = append(documents, search.Document{Name: d.Name, Description: d.Description})
		tool, err := contract.New(contract.Spec[json.RawMessage, string]{
			Name: d.Name, Description: d.Description, InputSchema: d.InputSchema, Effect: sideeffect.ReadOnly,
			Handler: func(context.Context, json.RawMessage) (string, error) { return "done", nil },
		})
		if err != nil {
			return nil, err
		}
		s.tools[d.Name], role.Searchable = tool.Definition(), append(role.Searchable, tool)
	}
	s.index = search.New(documents)
	if s.exec, err = toolcontract.New(toolcontract.Config{Roles: []toolset.Role{role}, Logger: quiet}); err != nil {
		return nil, err
	}

	queries, err := readLines[query](filepath.Join(o.data, "search-queries.jsonl"))
	if err != nil {
		return nil, err
	}
	taken := map[string]bool{}
	for _, i := range rand.New(rand.NewPCG(o.seed, 0)).Perm(len(queries)) {
		if q := queries[i]; len(q.Tools) > 0 && !taken[q.Tools[0]] && s.tools[q.Tools[0]].Name != "" {
			taken[q.Tools[0]], s.cases = true, append(s.cases, q)
		}
	}
	if most := len(s.cases) / groupSize * groupSize; o.cases > most {
		return nil, fmt.Errorf("the data gives %d cases at most", most)
	}
	return s, nil
}

func readLines[T any](path string) (all []T, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // It is only read.
	for lines := json.NewDecoder(file); lines.More(); {
		var line T
		if err := lines.Decode(&line); err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", path, len(all)+1, err)
		}
		all = append(all, line)
	}
	return all, nil
}
