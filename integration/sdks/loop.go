// Package sdks is the glue between package provider and the vendors' SDKs, to
// be copied: one loop, and one [Model] for each API.
package sdks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/contract"
)

const maxTurns = 20

// Model is one API behind its SDK.
type Model struct {
	Format provider.Format
	// Say adds a user's text to the history.
	Say func(history []json.RawMessage, text string) ([]json.RawMessage, error)
	// Send makes one request, with the fields in its body.
	Send func(ctx context.Context, history []json.RawMessage, fields map[string]json.RawMessage) (Reply, error)
}

// Reply is a model's answer.
type Reply struct {
	Text string
	// Paused says that the API stopped a long turn, and goes on when it gets the turn back.
	Paused bool
	// Body is the response as the API sent it.
	Body []byte
	// Turn is what the history gets.
	Turn []json.RawMessage
}

// Agent is a conversation with its messages.
type Agent struct {
	Model        Model
	Conversation *toolcontract.Conversation
	History      []json.RawMessage
	// Turns counts the responses, and names each for its keys. Save it with the
	// History. A response's own id will not do: some servers have only 999.
	Turns int
	// Pending is a response whose calls have no results yet. It too is saved with the History.
	Pending *Reply
	// Watch, if set, sees each call with its result.
	Watch func(contract.Call, contract.Result)
}

// ErrWaiting says that a call waits for a person or for long work. Call [Agent.Resume] when that is over.
var ErrWaiting = errors.New("a call of the turn is waiting")

// Ask runs the model's calls until it answers in text, or one of them waits.
func (a *Agent) Ask(ctx context.Context, prompt string) (answer string, err error) {
	if a.Pending != nil { // Every call must have its result before the user speaks again.
		return "", ErrWaiting
	}
	if a.History, err = a.Model.Say(a.History, prompt); err != nil {
		return "", err
	}
	return a.Resume(ctx)
}

// Resume executes the pending response again, if there is one, and goes on from there.
func (a *Agent) Resume(ctx context.Context) (answer string, err error) {
	model, conversation := a.Model, a.Conversation
	for range maxTurns {
		if a.Pending == nil {
			if err := a.send(ctx); err != nil {
				return "", err
			}
		}
		reply := a.Pending
		calls, err := model.Format.Calls(reply.Body)
		if a.Pending = nil; errors.Is(err, provider.ErrNoAnswer) {
			continue
		} else if err != nil {
			return "", err
		}
		results := conversation.Execute(ctx, strconv.Itoa(a.Turns+1), calls)
		if contract.AnyWaiting(results) {
			a.Pending = reply
			return "", ErrWaiting
		}
		a.Turns++
		messages, err := model.Format.Results(results)
		a.History = append(append(a.History, reply.Turn...), messages...)
		if err != nil || len(calls) == 0 && !reply.Paused {
			return reply.Text, err
		}
		for i := 0; a.Watch != nil && i < len(calls); i++ {
			a.Watch(calls[i], results[i])
		}
	}
	return "", fmt.Errorf("the model gave no answer in %d turns", maxTurns)
}

// send asks the model for its next response. A host that must survive a crash saves the Agent here.
func (a *Agent) send(ctx context.Context) error {
	request, err := a.Model.Format.Request(a.Conversation.Tools(), a.Conversation.Choice())
	if err == nil && request.Instruction != "" {
		a.History, err = a.Model.Say(a.History, request.Instruction)
	}
	if err != nil {
		return err
	}
	reply, err := a.Model.Send(ctx, a.History, request.Fields)
	if err == nil {
		a.Pending = &reply
	}
	return err
}

// sayContent adds a user's message in the form that Anthropic and OpenAI share.
func sayContent(history []json.RawMessage, text string) ([]json.RawMessage, error) {
	message, err := json.Marshal(map[string]string{"role": "user", "content": text})
	return append(history, message), err
}

// withFields returns an SDK's options that set the fields in a request's body.
func withFields[Option any](set func(string, any) Option, fields map[string]json.RawMessage, more ...Option) []Option {
	for name, value := range fields {
		more = append(more, set(name, value))
	}
	return more
}
