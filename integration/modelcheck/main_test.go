package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/integration/internal/loopback"
)

// stubborn is a model that calls the last tool it was shown, with a quoted number, until it has been answered twice.
func stubborn(_ int, body []byte) loopback.Turn {
	var request struct {
		Messages []struct{ Role string }
		Tools    []struct{ Function struct{ Name string } }
	}
	if json.Unmarshal(body, &request) != nil || len(request.Messages) > 4 && request.Messages[len(request.Messages)-1].Role == "tool" {
		return loopback.Turn{Text: "I give up."}
	}
	name := request.Tools[len(request.Tools)-1].Function.Name
	arguments := map[string]string{"pay_invoice": `{"invoice":"A","amount":5}`, "search_tools": `{"query":"topic0"}`}[name]
	return loopback.Turn{Calls: []loopback.Call{{Name: name, Arguments: cmp.Or(arguments, `{"n":"5"}`)}}}
}

func TestAScriptedModelIsMeasuredAndARunResumes(t *testing.T) {
	folder := t.TempDir()
	var tools, queries []byte
	for i := range groupSize {
		tools = fmt.Appendf(tools, `{"name":"get_%d","description":"Gets topic%[1]d.","inputSchema":{"type":"object","properties":{"n":{"type":"integer"}}}}`+"\n", i)
		queries = fmt.Appendf(queries, `{"query":"Topic %d?","tools":["get_%[1]d"]}`+"\n", i)
	}
	require.NoError(t, os.WriteFile(filepath.Join(folder, "search-tools.jsonl"), tools, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "search-queries.jsonl"), queries, 0o600))
	server := loopback.Start(t, stubborn)
	o := options{url: server.URL + "/v1", model: "scripted", data: folder, out: filepath.Join(folder, "out.jsonl"), cases: groupSize, parallel: 2, seed: 1}

	var report, progress strings.Builder
	require.NoError(t, run(t.Context(), o, &report, &progress))
	require.Contains(t, progress.String(), "pay-executor: 18 of 18")
	for _, row := range []string{
		"choose-5 | called the right tool | 4 of 18 | 22% (9 to 45)", "choose-18 | called the right tool | 1 of 18",
		"choose-search | searched | 18 of 18", "choose-search | called the right tool | 1 of 18",
		"toolcontract: valid at first | 18 of 18", "SDK: valid after one answer | 0 of 18",
		"pay-plain | payments made | 54 in 18", "pay-executor | alone: tried again | 18 of 18", "pay-executor | payments made | 18 in 18",
	} {
		require.Contains(t, report.String(), row)
	}

	saved, err := os.ReadFile(o.out)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(o.out, saved[:len(saved)-20], 0o600)) // As after a kill in the middle of a line.
	var again, rest strings.Builder
	require.NoError(t, run(t.Context(), o, &again, &rest))
	require.Equal(t, report.String(), again.String())
	require.Equal(t, 1, strings.Count(rest.String(), "\n"), "only that case runs again")

	o.model = "another"
	require.ErrorContains(t, run(t.Context(), o, &again, &rest), "no result of this model")
}
