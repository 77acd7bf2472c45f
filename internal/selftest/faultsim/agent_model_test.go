package faultsim

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/fakemodel"
)

// madeCall is a call of pay in one of the model's replies, which may have been lost on its way.
type madeCall struct {
	payment
	chat        *chat
	at          time.Time
	isDelegated bool
	// isClosed says that it may no longer begin. told is the code of the result that the model was given.
	isClosed bool
	told     string
}

var (
	// written matches a user's message or a task. Notices and results only mention them.
	written = regexp.MustCompile(`(?m)^\[note (\d+)\] (pay|delegate|hello)$`)
	// answeredTo matches each message that an answer names.
	answeredTo = regexp.MustCompile(`to \[note (\d+)\]`)
	// approvedCall matches the notice that a call which had not begun is approved.
	approvedCall = regexp.MustCompile(`call of pay with the arguments (\{[^}]*\})\. It has not run\. Its request for approval is now approved`)
)

// modelFor returns the model as a node reaches it.
func (s *agency) modelFor(n *node, isClerk bool) agent.Model {
	return agent.Model{Format: s.format, Send: func(ctx context.Context, sent agent.Request) ([]byte, error) {
		request, err := fakemodel.Parse(s.format, sent.Body)
		var reply fakemodel.Reply
		var d dice
		s.locked(func() {
			d = s.chance.split()
			switch {
			case err != nil:
				s.violated(wellFormed, "%v", err)
			case n.crashed:
				err = errors.New("the process is gone")
			default:
				s.hear(request, isClerk)
				reply, err = s.reply(d, request, isClerk)
				s.note("model", "clerk %t, replies %v, %v, to %.300q", isClerk, reply, err, fmt.Sprint(request.Last()))
			}
		})
		if err := d.pause(ctx, 1+d.IntN(pick(d, 1, 1, 4))); err != nil {
			return nil, err
		}
		return fakemodel.Render(s.format, reply), err
	}}
}

// hear judges a transcript, and notes what the model has been told.
func (s *agency) hear(r fakemodel.Request, isClerk bool) {
	if r.Last().FromModel {
		s.violated(answeredOnce, "the model is called again after %q", r.Last().Text)
	}
	var numbers []int
	for _, m := range r.Messages {
		numbers = append(numbers, numbersIn(written, m.Text)...)
	}
	for i, number := range numbers {
		s.notes[number].isRead = true
		// A clerk that failed without effect may be given its task anew.
		if !isClerk && slices.Contains(numbers[:i], number) {
			s.violated(answeredOnce, "the model is given %s twice", mention(number))
		}
	}
	for _, result := range r.Last().Results {
		s.seen["told: "+result.Code]++
		if m := s.made[result.CallID]; m != nil {
			m.isClosed, m.told = true, result.Code
		}
	}
	if strings.Contains(r.Last().Text, "A notice from the system") {
		s.seen["told: a notice"]++
	}
}

func numbersIn(pattern *regexp.Regexp, text string) (numbers []int) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		number, _ := strconv.Atoi(match[1]) // The pattern takes only digits.
		numbers = append(numbers, number)
	}
	return numbers
}

// reply is the model. Until the calm it also fails.
func (s *agency) reply(d dice, r fakemodel.Request, isClerk bool) (fakemodel.Reply, error) {
	s.replies++
	if !s.calm && d.percent(s.modelFaults) {
		if d.percent(25) {
			s.seen["model: says nothing"]++
			return fakemodel.Reply{}, nil
		}
		s.seen["model: fails"]++
		down := errors.New("the model is down")
		return fakemodel.Reply{}, pick(d, down, down, agent.RetryAfter(down, 3*tick), agent.Permanent(down))
	}

	calls := s.wantedCalls(d, r)
	for i := range calls {
		calls[i].ID = fmt.Sprintf("call_%d_%d", s.replies, i)
		var in payment
		if calls[i].Name == "pay" && json.Unmarshal([]byte(calls[i].Arguments), &in) == nil {
			s.made[calls[i].ID] = &madeCall{payment: in, chat: s.notes[in.Amount].chat, at: time.Now(), isDelegated: isClerk}
		}
	}
	if calls != nil {
		return fakemodel.Reply{Calls: calls}, nil
	}

	// An answer names every message since the last answer.
	text := ""
	for _, m := range r.Messages {
		if m.FromModel && len(m.Calls) == 0 {
			text = ""
		}
		for _, number := range numbersIn(written, m.Text) {
			text += " to " + mention(number)
		}
	}
	return fakemodel.Reply{Text: fmt.Sprint("Answer ", s.replies, text)}, nil
}

// wantedCalls does what the latest message asks, makes approved calls again, and at times retries or repeats its last calls.
func (s *agency) wantedCalls(d dice, r fakemodel.Request) (calls []fakemodel.Call) {
	last := r.Last()
	worded := func(number int) fakemodel.Call {
		in := payment{fmt.Sprintf("%s in wording %d.%d", mention(number), s.replies, len(calls)), number}
		return fakemodel.Call{Name: "pay", Arguments: string(in.call("pay").Arguments)}
	}
	for _, match := range written.FindAllStringSubmatch(last.Text, -1) {
		number := numbersIn(written, match[0])[0]
		switch match[2] {
		case "pay":
			calls = append(calls, worded(number))
		case "delegate":
			job := mention(number) + pick(d, " pay", " pay", " pay", " delegate")
			calls = append(calls, fakemodel.Call{Name: "delegate", Arguments: fmt.Sprintf(`{"task":%q}`, job)})
		}
		if match[2] != "hello" && d.percent(15) {
			calls = append(calls, worded(number)) // It pays in two parts.
		}
	}
	for _, match := range approvedCall.FindAllStringSubmatch(last.Text, -1) {
		if d.percent(60) {
			calls = append(calls, fakemodel.Call{Name: "pay", Arguments: match[1]})
		}
	}
	for _, result := range last.Results {
		m := s.made[result.CallID]
		switch {
		case m == nil || s.calm && result.Code != errors.CodeOutcomeUnknown:
		case result.Code != "" && d.percent(40):
			calls = append(calls, worded(m.Amount))
		case d.percent(15):
			s.seen["model: repeats itself"]++
			calls = append(calls, fakemodel.Call{Name: "pay", Arguments: string(m.call("pay").Arguments)})
		}
	}
	return calls
}
