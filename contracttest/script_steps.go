package contracttest

import "github.com/toolcontract/toolcontract/internal/fakemodel"

// Step is one answer of a [Script]. The zero value is [SaysNothing].
type Step struct {
	reply func(Prompt) (fakemodel.Reply, error)
}

func (s Step) answer(p Prompt) (fakemodel.Reply, error) {
	if s.reply == nil {
		return fakemodel.Reply{}, nil
	}
	return s.reply(p)
}

// Says answers in text.
func Says(text string) Step {
	return Step{func(Prompt) (fakemodel.Reply, error) { return fakemodel.Reply{Text: text}, nil }}
}

// SaysNothing answers with neither text nor calls.
func SaysNothing() Step { return Step{} }

// Calls calls a tool. As with a real model, the arguments need not be valid JSON.
func Calls(tool, arguments string) Step {
	return Step{func(Prompt) (fakemodel.Reply, error) {
		return fakemodel.Reply{Calls: []fakemodel.Call{{Name: tool, Arguments: arguments}}}, nil
	}}
}

// Together makes one answer of several steps: a few calls, or text and calls.
func Together(steps ...Step) Step {
	return Step{func(p Prompt) (fakemodel.Reply, error) {
		var all fakemodel.Reply
		for _, step := range steps {
			reply, err := step.answer(p)
			if err != nil {
				return fakemodel.Reply{}, err
			}
			all.Text += reply.Text
			all.Calls = append(all.Calls, reply.Calls...)
		}
		return all, nil
	}}
}

// Fails makes the request fail. The agent tries again, and so takes the next
// step, unless err is wrapped with agent.Permanent.
func Fails(err error) Step {
	return Step{func(Prompt) (fakemodel.Reply, error) { return fakemodel.Reply{}, err }}
}

// Decides picks the answer from what the model was sent. The function may run on
// another goroutine than the test's, so it must not call t.Fatal or require.
func Decides(decide func(Prompt) Step) Step {
	return Step{func(p Prompt) (fakemodel.Reply, error) { return decide(p).answer(p) }}
}
