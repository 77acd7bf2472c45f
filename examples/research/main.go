// Command research shows a coordinator and three agents, each held to its own
// few tools.
//
// A script stands in for each model. Every result, choice and count that is
// printed comes from real calls, over a few documents served on loopback.
package main

import (
	"context"
	"io"
	"log"
	"log/slog"
	"os"
	"strings"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/agent"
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
	t := script.NewTranscript(out)
	team := &team{transcript: t, agents: map[string]*agent.Agent{}, choices: map[string]choice.Choice{}, calls: map[string][]string{}}
	exec, err := toolcontract.New(toolcontract.Config{Roles: roles(s, team.delegate), Logger: slog.New(slog.DiscardHandler), Observe: team.observe})
	if err != nil {
		return err
	}
	for _, role := range exec.Roles() {
		config := agent.Config{Executor: exec, Name: role.Name, Instructions: role.Purpose, Model: scripted(s), Begin: team.begin}
		if team.agents[role.Name], err = agent.New(config); err != nil {
			return err
		}
	}

	for _, step := range []struct{ title, message string }{
		{"The coordinator has no domain tools, so it delegates the search", "What is known of tidal power?"},
		{"Analysis is forced to extract_metadata, is then on auto, and must extract under any", "What does the report say?"},
		{"Synthesis verifies against one source, and sends a harder check back", "Is that so?"},
		{"The last turn of synthesis uses choice none", "Sum it up."},
	} {
		t.Step(step.title)
		t.Say("user", "%s", step.message)
		status, err := team.agents["coordinator"].Ask(ctx, caller("coordinator"), "tidal", agent.Message{Text: step.message})
		if err = errors.Join(err, status.Err); err != nil {
			return err
		}
		t.Say("coordinator", "answers: %s", status.Answer)
	}

	t.Step("Who called what")
	for _, role := range exec.Roles() {
		t.Say(role.Name, "%s", strings.Join(team.calls[role.Name], ", "))
	}
	return nil
}

// team is the agents, of which one works at a time. Its maps go by role.
type team struct {
	transcript *script.Transcript
	agents     map[string]*agent.Agent
	// choices are those of the present turns, and calls those that have been made.
	choices map[string]choice.Choice
	calls   map[string][]string
}

func caller(role string) contract.Caller { return contract.Caller{ID: role, Role: role} }

// delegate is the handler of delegate_task.
func (t *team) delegate(ctx context.Context, in task) (string, error) {
	return t.agents[in.Agent].Delegate(ctx, caller(in.Agent), in.Task)
}

// begin sets the tool choice of an agent's next step, by its latest call.
func (t *team) begin(_ context.Context, c *toolcontract.Conversation, who contract.Caller) error {
	next := choice.Auto()
	if calls := t.calls[who.Role]; len(calls) > 0 {
		switch calls[len(calls)-1] {
		case "load_document":
			next = choice.Any().Only("extract_figures", "extract_quotes")
		case "format_citation":
			next = choice.None()
		}
	}
	err := c.SetChoice(next)
	t.choices[who.Role] = c.Choice()
	return err
}

// observe prints each call, and the text that the model reads.
func (t *team) observe(ctx context.Context, who contract.Caller, call contract.Call) (context.Context, func(contract.Result)) {
	t.transcript.Say(who.Role, "-> [%s] %s %s", t.choices[who.Role], call.Name, call.Arguments)
	return ctx, func(r contract.Result) {
		t.transcript.Say(who.Role, "<- %s", r.Text())
		if r.Err != nil {
			call.Name += " (" + errors.CodeOf(r.Err) + ")"
		}
		t.calls[who.Role] = append(t.calls[who.Role], call.Name)
	}
}
