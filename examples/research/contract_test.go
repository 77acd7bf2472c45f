package main

import (
	"context"
	"fmt"
	"regexp"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/toolset"
)

// desk stands in for the agents. It keeps each task under its operation's id, as they do.
type desk struct {
	mu    sync.Mutex
	tasks map[string]task
}

func (d *desk) delegate(ctx context.Context, in task) (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tasks[contract.OperationFrom(ctx)] = in
	return in.Agent + " is done.", nil
}

// start returns the roles, with agents that only note their tasks.
func start(t *testing.T) (*site, *desk, []toolset.Role) {
	s, err := startSite()
	require.NoError(t, err)
	t.Cleanup(s.Close)
	d := &desk{tasks: map[string]task{}}
	return s, d, roles(s, d.delegate)
}

func TestToolsConform(t *testing.T) {
	s, d, roles := start(t)
	// The site is read-only, so the tasks are all that a tool could change.
	state := contracttest.WithState(func() any { return d.tasks })
	fixtures := contracttest.WithFixtures(func() map[string]any {
		return map[string]any{"page": "pilot-report.md", "url": s.URL + "/grid-note.txt", "sources": []string{"pilot-report.md"}}
	})
	for _, role := range roles {
		for _, tool := range role.Tools {
			t.Run(tool.Definition().Name, func(t *testing.T) {
				if tool.Definition().Name == "load_document" { // Generated addresses stay on the site.
					tool = toolset.MustNarrow(tool, toolset.Narrowing[fetchInput]{
						Name:        "load_site_document",
						Description: "Reads a document of the site.",
						Tighten:     fmt.Appendf(nil, `{"properties":{"url":{"pattern":%q}}}`, "^"+regexp.QuoteMeta(s.URL)+`/[a-z-]+\.(md|txt)$`),
					})
				}
				contracttest.Conform(t, tool, state, fixtures)
			})
		}
	}
}

func TestDefinitionsAreUnchanged(t *testing.T) {
	_, _, roles := start(t)
	var tools []*contract.Tool
	for _, role := range roles {
		tools = append(tools, role.Tools...)
	}
	contracttest.Snapshot(t, "testdata/tools.json", tools...)
}

func TestDefinitionsAreSound(t *testing.T) {
	_, _, roles := start(t)
	for _, role := range roles {
		var definitions []contract.Definition
		for _, tool := range role.Tools {
			definitions = append(definitions, tool.Definition())
		}
		require.Empty(t, contracttest.Lint(definitions...), role.Name)
	}
}
