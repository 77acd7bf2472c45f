package main

import (
	"context"
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/toolset"
)

// start returns the roles, with agents that only acknowledge their tasks.
func start(t *testing.T) (*site, []toolset.Role) {
	s, err := startSite()
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s, roles(s, func(_ context.Context, in task) (string, error) { return in.Agent + " is done.", nil })
}

func TestToolsConform(t *testing.T) {
	s, roles := start(t)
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
				contracttest.Conform(t, tool, fixtures)
			})
		}
	}
}

func TestDefinitionsAreUnchanged(t *testing.T) {
	_, roles := start(t)
	var tools []*contract.Tool
	for _, role := range roles {
		tools = append(tools, role.Tools...)
	}
	contracttest.Snapshot(t, "testdata/tools.json", tools...)
}

func TestDefinitionsAreSound(t *testing.T) {
	_, roles := start(t)
	for _, role := range roles {
		var definitions []contract.Definition
		for _, tool := range role.Tools {
			definitions = append(definitions, tool.Definition())
		}
		require.Empty(t, contracttest.Lint(definitions...), role.Name)
	}
}
