// Package script stands in for a model in the examples, and prints what happens.
package script

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
)

// Transcript prints numbered steps, and who says what in them.
type Transcript struct {
	out          io.Writer
	steps, calls int
}

// NewTranscript begins a transcript, and says that its model is a script.
func NewTranscript(out io.Writer) *Transcript {
	_, _ = fmt.Fprintln(out, "The model here is scripted. Every result comes from a real call.")
	return &Transcript{out: out}
}

// Step begins a step.
func (t *Transcript) Step(title string) {
	t.steps++
	_, _ = fmt.Fprintf(t.out, "\n%d. %s\n", t.steps, title)
}

// Say prints one speaker's line.
func (t *Transcript) Say(who, format string, args ...any) {
	text := strings.ReplaceAll(fmt.Sprintf(format, args...), "\n\n", "\n"+strings.Repeat(" ", 19))
	_, _ = fmt.Fprintf(t.out, "   %-12s %s\n", who, text)
}

// Model is a scripted model in one conversation.
type Model struct {
	*toolcontract.Conversation
	turns      int
	name       string
	transcript *Transcript
}

// Model returns a model that speaks in t under that name.
func (t *Transcript) Model(name string, c *toolcontract.Conversation) *Model {
	return &Model{Conversation: c, name: name, transcript: t}
}

// Call makes a turn of one call, under new ids as a real model would, and
// prints the call and the text that the model reads.
func (m *Model) Call(ctx context.Context, tool, arguments string) contract.Result {
	t := m.transcript
	t.calls++
	call := contract.Call{ID: fmt.Sprintf("call_%d", t.calls), Name: tool, Arguments: []byte(arguments)}
	t.Say(m.name, "-> %s %s %s", call.ID, tool, arguments)
	m.turns++
	result := m.Execute(ctx, fmt.Sprint(m.turns), []contract.Call{call})[0]
	t.Say(m.name, "<- %s", result.Text())
	return result
}

// Missing returns the parts that are left once a transcript has been searched
// for each in turn: none, if it holds them all in that order.
func Missing(transcript string, parts ...string) []string {
	for i, part := range parts {
		var found bool
		if _, transcript, found = strings.Cut(transcript, part); !found {
			return parts[i:]
		}
	}
	return nil
}
