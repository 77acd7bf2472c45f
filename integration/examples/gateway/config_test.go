package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFaultInTheFileNamesItsLineOrKey(t *testing.T) {
	t.Setenv("APPROVER_PASSWORD", "a")
	t.Setenv("ASSISTANT_TOKEN", "b")
	sample, err := os.ReadFile("gateway.yaml")
	require.NoError(t, err)
	for _, text := range []string{string(sample), "\uFEFF" + strings.ReplaceAll(string(sample), "\n", "\r\n")} {
		_, err = parseConfig([]byte(text))
		require.NoError(t, err)
	}
	for _, c := range [][3]string{
		{"trust_results:", "trust_result:", "line 13"},
		{"database: gateway.db", "database: [", "line "},
		{"edit_file: {class: irreversible}", "edit_file: {}", "upstreams.files.tools.edit_file.class"},
		{"consent: none", "consent: maybe", "upstreams.memory.tools.create_entities.consent"},
		{"class: reversible, consent: approval", "class: irreversible", "write_file.overwrites"},
		{`"memory_*"`, "mem_*", `roles.assistant: "mem_*"`},
		{"ASSISTANT_TOKEN", "APPROVER_PASSWORD", "roles.assistant.token_env"},
		{"list_directory:", "search_files:", "already defined at line"},
	} {
		_, err = parseConfig([]byte(strings.Replace(string(sample), c[0], c[1], 1)))
		require.ErrorContains(t, err, c[2])
	}
}
