// Command research shows a coordinator and three agents, each held to its own
// few tools.
//
// A script stands in for each model. Every result, choice and count that is
// printed comes from real calls, over a few documents served on loopback.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"strings"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/examples/internal/script"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	s, err := startSite()
	if err != nil {
		return err
	}
	defer s.Close()
	team := &team{site: s, reports: map[string]string{}}
	calls := map[string][]string{} // by role
	exec, err := toolcontract.New(toolcontract.Config{
		Roles:  roles(s, team.delegate),
		Store:  toolcontract.NewMemoryStore(),
		Logger: slog.New(slog.DiscardHandler),
		Observe: func(ctx context.Context, caller contract.Caller, call contract.Call) (context.Context, func(contract.Result)) {
			return ctx, func(r contract.Result) {
				if r.Err != nil {
					call.Name += " (" + errors.CodeOf(r.Err) + ")"
				}
				calls[caller.Role] = append(calls[caller.Role], call.Name)
			}
		},
	})
	if err != nil {
		return err
	}
	t := script.NewTranscript(out)
	t.ShowChoice = true
	team.exec, team.transcript = exec, t
	conversation, err := exec.Conversation("tidal", contract.Caller{ID: "coordinator", Role: "coordinator"})
	if err != nil {
		return err
	}
	coordinator := t.Model("coordinator", conversation)

	t.Step("The coordinator has no domain tools, so it delegates the search")
	coordinator.Call(ctx, "search_web", `{"words":"tidal"}`)
	coordinator.Call(ctx, "delegate_task", `{"agent_name":"search","task":"find sources"}`)

	t.Step("Analysis is forced to extract_metadata, is then on auto, and must extract under any")
	coordinator.Call(ctx, "delegate_task", `{"agent_name":"analysis","task":"read the report"}`)

	t.Step("Synthesis verifies against one source, and sends a harder check back")
	coordinator.Call(ctx, "delegate_task", `{"agent_name":"synthesis","task":"check the figure"}`)
	coordinator.Call(ctx, "delegate_task", `{"agent_name":"analysis","task":"compare the sources"}`)

	t.Step("The last turn of synthesis uses choice none")
	coordinator.Call(ctx, "delegate_task", `{"agent_name":"synthesis","task":"write the answer"}`)

	t.Step("Who called what")
	for _, role := range exec.Roles() {
		t.Say(role.Name, "%s", strings.Join(calls[role.Name], ", "))
	}
	return nil
}

type team struct {
	site       *site
	exec       *toolcontract.Executor
	transcript *script.Transcript
	// reports are those of the tasks that are finished, by operation.
	reports map[string]string
}

// delegate is the handler of delegate_task. The agent's conversation goes by the
// operation, so a task that is sent again repeats the same turns, under the same keys.
func (t *team) delegate(ctx context.Context, in task) (string, error) {
	id := contract.OperationFrom(ctx)
	if report, finished := t.reports[id]; finished {
		return report, nil
	}
	conversation, err := t.exec.Conversation(id, contract.Caller{ID: in.Agent, Role: in.Agent})
	if err != nil {
		return "", err
	}
	agent := t.transcript.Model(in.Agent, conversation)
	report, err := t.work(ctx, agent, in.Task)
	if agent.Waiting {
		return "", contract.ErrUnderway
	} else if err == nil {
		t.reports[id] = report
	}
	return report, err
}

// work is the script of the three agents.
func (t *team) work(ctx context.Context, agent *script.Model, task string) (report string, err error) {
	const pilot, both = `{"page":"pilot-report.md"}`, `{"phrase":"410 MWh","sources":["pilot-report.md","grid-note.txt"]}`
	switch task {
	case "find sources":
		agent.Call(ctx, "search_web", `{"words":"tidal"}`)
		agent.Call(ctx, "list_references", pilot)
		return "Two sources.", nil
	case "read the report":
		agent.Call(ctx, "extract_figures", pilot)
		agent.Call(ctx, "extract_metadata", pilot)
		agent.Call(ctx, "load_document", `{"url":"http://elsewhere.invalid/report.md"}`)
		agent.Call(ctx, "load_document", fmt.Sprintf(`{"url":"%s/shop.html"}`, t.site.URL))
		agent.Call(ctx, "load_document", fmt.Sprintf(`{"url":"%s/grid-note.txt"}`, t.site.URL))
		err = agent.SetChoice(choice.Any().Only("extract_figures", "extract_quotes"))
		agent.Call(ctx, "extract_figures", pilot)
		return "The report gives 410 MWh.", errors.Join(err, agent.SetChoice(choice.Auto()))
	case "check the figure":
		agent.Call(ctx, "search_web", `{"words":"grid"}`)
		agent.Call(ctx, "verify_fact", `{"phrase":"410 MWh","sources":["pilot-report.md"]}`)
		agent.Call(ctx, "verify_fact", both)
		return "One source holds it. Please have both compared.", nil
	case "compare the sources":
		agent.Call(ctx, "extract_metadata", pilot)
		agent.Call(ctx, "check_fact", both)
		return "They differ.", nil
	case "write the answer":
		agent.Call(ctx, "compare_figures", `{"base":410,"other":395}`)
		agent.Call(ctx, "format_citation", pilot)
		err = agent.SetChoice(choice.None())
		agent.Call(ctx, "count_words", `{"text":"One more call."}`)
		return "The operator reports 410 MWh, and the grid metered 395.", err
	}
	return "", errors.Business("not_scripted", "The script has no such task.")
}
