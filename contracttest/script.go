package contracttest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/internal/fakemodel"
)

// Script returns a model for testing an agent. It answers each request with the next step:
//
//	model := contracttest.Script(t,
//		contracttest.Calls("refund", `{"order":"A-1"}`),
//		contracttest.Says("Done."),
//	)
//
// The test fails if the model is asked once more than it has steps, or is sent a
// transcript that a real API would refuse. [Prompts] returns what it was sent.
func Script(t testing.TB, steps ...Step) agent.Model {
	s := &script{Chat: provider.OpenAIResponses{}, t: t, steps: slices.Clone(steps)}
	t.Cleanup(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.hasTestEnded = true
	})
	return agent.Model{Format: s, Send: s.send}
}

// Prompts returns what a model has been sent so far, in order. It panics if [Script] did not make the model.
func Prompts(model agent.Model) []Prompt {
	s, isScript := model.Format.(*script)
	if !isScript {
		panic("contracttest: Prompts needs a model that Script made")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.prompts)
}

// script is also its model's format, which is how Prompts finds it.
type script struct {
	provider.Chat
	t     testing.TB
	steps []Step

	mu           sync.Mutex
	prompts      []Prompt
	hasTestEnded bool
}

func (s *script) send(ctx context.Context, r agent.Request) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	request, err := fakemodel.Parse(s.Chat, r.Body)
	if err != nil {
		return nil, s.fail(fmt.Errorf("a real API would refuse the request: %w", err))
	}
	prompt := promptOf(request)
	n := s.record(prompt)
	if n >= len(s.steps) {
		return nil, s.fail(fmt.Errorf("the script has %d steps, and request %d ends with %+v", len(s.steps), n+1, prompt.Last()))
	}
	reply, err := s.steps[n].answer(prompt)
	if err != nil {
		return nil, err
	}
	for i := range reply.Calls {
		reply.Calls[i].ID = fmt.Sprintf("call_%d_%d", n+1, i+1)
	}
	if reply.Text != "" && r.Delta != nil {
		r.Delta(reply.Text)
	}
	return fakemodel.Render(s.Chat, reply), nil
}

// record returns the number of the prompt, from 0.
func (s *script) record(p Prompt) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prompts = append(s.prompts, p)
	return len(s.prompts) - 1
}

// fail fails the test, and returns an error that stops the agent. It may run on
// any goroutine, and even after the test, when t must no longer be used.
func (s *script) fail(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.hasTestEnded {
		s.t.Errorf("contracttest: %v", err)
	}
	return agent.Permanent(err)
}
