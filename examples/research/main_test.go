package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/examples/internal/script"
)

func TestTranscriptShowsEachAgentKeptToItsRole(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	require.Empty(t, script.Missing(out.String(),
		"scripted", "unknown_tool", "Tidal pilot, first year",
		"[tool extract_metadata]", "out_of_order", `"date":"2025-03-01"`,
		"[auto]", "host_not_allowed", "Ask the coordinator", `"pointer":"/url"`, "395 MWh",
		"[any of", `["410 MWh","93 percent"]`,
		"unknown_tool", `{"pilot-report.md":true}`, "several sources to the coordinator",
		`{"grid-note.txt":false,"pilot-report.md":true}`, "-3.7 percent",
		"[none]", "out_of_order",
		"Who called what", "search_web (unknown_tool), delegate_task", "search_web, list_references", "count_words (out_of_order)",
	), out.String())
}
