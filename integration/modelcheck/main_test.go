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

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/integration/internal/loopback"
	"github.com/toolcontract/toolcontract/internal/search"
)

// stubborn is a model that calls the last tool it was shown, with a quoted number, until it has been answered twice.
func stubborn(_ int, body []byte) loopback.Turn {
	var request struct {
		Messages []struct{ Role string }
		Tools    []struct{ Function struct{ Name string } }
		Choice   any `json:"tool_choice"`
	}
	if json.Unmarshal(body, &request) != nil || len(request.Messages) > 4 && request.Messages[len(request.Messages)-1].Role == "tool" {
		return loopback.Turn{Text: "I give up."}
	}
	name := request.Tools[len(request.Tools)-1].Function.Name
	if request.Choice == "none" { // Here it writes its call as text, and mends it once it is answered.
		n := map[bool]string{true: `"many"`, false: "5"}[len(request.Messages) == 1]
		return loopback.Turn{Text: fmt.Sprintf("<tool_call>\n{\"name\": %q, \"arguments\": {\"n\": %s}}\n</tool_call>", name, n)}
	}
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
		"choose-suggest | was shown the right tool | 18 of 18", "choose-suggest | called the right tool | 18 of 18",
		"choose-similar-5 | had enough similar tools | 18 of 18", "choose-similar-18 | had enough similar tools | 18 of 18",
		"recover-no-grammar | toolcontract: valid at first | 0 of 18", "recover-no-grammar | toolcontract: valid after one answer | 18 of 18",
		"recover-no-grammar | SDK: valid at first | 0 of 18", "recover-no-grammar | SDK: valid after one answer | 18 of 18",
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

func TestSimilarToolsAreThoseDescribedMostLikeTheRightOne(t *testing.T) {
	s := &study{tools: map[string]contract.Definition{}, cases: []query{{Query: "When is high water?", Tools: []string{"tide"}}}}
	var documents []search.Document
	for name, description := range map[string]string{"tide": "Gives a harbour's tide.", "depth": "Gives a harbour's depth.", "joke": "Gives a joke."} {
		s.tools[name] = contract.Definition{Name: name, Description: description, InputSchema: []byte(`{"type":"object"}`)}
		documents = append(documents, search.Document{Name: name, Description: description})
	}
	s.index = search.New(documents)
	server := loopback.Start(t, loopback.Turns(loopback.Turn{Calls: []loopback.Call{{Name: "depth", Arguments: "{}"}}}))

	counted, err := choosingAmongSimilar(2)(s, t.Context(), &chat{options: options{url: server.URL + "/v1", model: "scripted"}}, 0)
	require.NoError(t, err)
	require.Equal(t, counts{"called a tool": 1, "called the right tool": 0, "had enough similar tools": 1}, counted)
	sent := string(server.Bodies()[0])
	require.Contains(t, sent, `"tide"`)
	require.Contains(t, sent, `"depth"`)
	require.NotContains(t, sent, "joke")
}

func TestACallInTextKeepsItsArgumentsAsTheyWereWritten(t *testing.T) {
	calls, err := callsInText(encode(map[string]string{
		"content": `Sure. <tool_call>{"name": "a", "arguments": {'n': 1,}}</tool_call><tool_call>{"name": "cut", "arguments": {"n"`,
	}))
	require.NoError(t, err)
	require.Equal(t, []contract.Call{{Name: "a", Arguments: []byte(`{'n': 1,}`)}}, calls)
}
