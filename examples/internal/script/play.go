package script

import (
	"context"
	"fmt"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/internal/fakemodel"
)

// Heard is what a script goes by: the latest message, and the results of the calls that it has made since.
type Heard struct {
	Message string
	Results []string
}

// Reply is a script's next turn: calls, or else text.
type Reply = fakemodel.Reply

// Call is a call in a [Reply].
type Call = fakemodel.Call

// Calls returns the turn that makes those calls.
func Calls(calls ...Call) Reply { return Reply{Calls: calls} }

// Says returns the turn that answers in text.
func Says(text string) Reply { return Reply{Text: text} }

// Tool returns a call of a tool, with its arguments formatted as by fmt.Sprintf.
func Tool(name, format string, args ...any) Call {
	return Call{Name: name, Arguments: fmt.Sprintf(format, args...)}
}

// Play returns a model that answers as respond does. A real program would use agent.Post in its place.
func Play(respond func(Heard) Reply) agent.Model {
	format := provider.OpenAIChat{Model: "scripted"}
	send := func(_ context.Context, r agent.Request) ([]byte, error) {
		request, err := fakemodel.Parse(format, r.Body)
		if err != nil {
			return nil, agent.Permanent(err)
		}
		return fakemodel.Render(format, respond(heardIn(request))), nil
	}
	return agent.Model{Format: format, Send: send}
}

func heardIn(request fakemodel.Request) (heard Heard) {
	for _, m := range request.Messages {
		for _, result := range m.Results {
			heard.Results = append(heard.Results, result.Text)
		}
		if !m.FromModel && m.Text != "" {
			heard = Heard{Message: m.Text}
		}
	}
	return heard
}
