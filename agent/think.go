package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/agent/internal/saved"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
)

// This file has the steps that concern the model: it is given a message, and is called.

// modelTimeout bounds one call of Model.Send.
const modelTimeout = 10 * time.Minute

// takeMessage moves the first message of the inbox into what the model is sent.
func (w *worker) takeMessage(ctx context.Context) error {
	c, err := w.resume()
	if err != nil {
		return w.fail(ctx, refusedStep(err), func(h *saved.Head) { h.Inbox = h.Inbox[1:] })
	}
	message := w.line(w.head.Inbox[0])
	if message.IsUntrusted {
		c.Distrust()
	}
	if message.IsTrusted {
		c.VouchText(message.Text)
	}
	w.warn(ctx, "no tools were suggested for a message", c.Suggest(ctx, message.Text))
	messages, told := append(w.notices(), w.format.User(message.Text)), w.head.Last
	return w.saveWith(ctx, c, func(h *saved.Head, _ *store.Reading) {
		if h.IsCancelling {
			return
		}
		h.Inbox = h.Inbox[1:]
		h.OwesAnswer, h.Steps, h.Failure = true, 0, nil
		h.Told, h.HasNews = told, false
		h.Add(saved.Line{Messages: messages})
	})
}

// callModel saves the model's response. Its calls are executed only by the next step.
func (w *worker) callModel(ctx context.Context) error {
	steps, told := w.head.Steps, w.head.Last
	if !w.head.OwesAnswer {
		steps = 0 // This answer is to news.
	}
	switch {
	case w.head.Format != w.formatName:
		return w.fail(ctx, w.otherFormat(w.head), nil)
	case w.head.Bytes > maxTranscriptBytes:
		return w.fail(ctx, transcriptTooLarge(), nil)
	case steps >= w.config.MaxSteps:
		return w.fail(ctx, errors.Business(CodeTooManySteps, fmt.Sprintf("The model was called %d times, and gave no answer.", steps)), nil)
	}
	c, err := w.begin(ctx)
	if err != nil {
		return w.failOrRetry(ctx, refusedStep(err))
	}
	p, err := w.prompt(c)
	if err != nil {
		return w.fail(ctx, errors.Validation(CodeModelFailed, "The request cannot be made: "+err.Error()).Wrap(err), nil)
	}
	reply, failure := w.send(ctx, p.body)
	if failure != nil {
		return w.failOrRetry(ctx, failure)
	}
	if len(reply.Calls) == 0 && !reply.Paused && strings.TrimSpace(reply.Text) == "" {
		return w.fail(ctx, errors.Business(CodeEmptyReply, "The model replied with neither text nor calls."), nil)
	}

	turn := rand.Text()
	return w.saveWith(ctx, c, func(h *saved.Head, _ *store.Reading) {
		if h.IsCancelling {
			return
		}
		h.Steps, h.Told, h.HasNews = steps+1, told, false
		addReply(h, turn, p, reply)
	})
}

// addReply adds the model's turn, after the messages that were added to its request.
func addReply(h *saved.Head, turn string, p prompt, reply provider.Reply) {
	line := saved.Line{Messages: slices.Concat(p.added, reply.Messages), Setting: p.setting}
	h.OwesAnswer = len(reply.Calls) > 0 || reply.Paused
	if !h.OwesAnswer {
		line.Kind, line.Text = string(Answered), reply.Text
		if reply.Incomplete {
			line.Wait.Code = CodeCutOff
		}
		h.Answer = h.Add(line)
		return
	}
	if len(reply.Calls) == 0 {
		h.Add(line) // The API has paused the turn, and goes on when it is sent back.
		return
	}
	for _, call := range reply.Calls {
		line.Calls = append(line.Calls, saved.Call(call))
	}
	h.Turn = &saved.Turn{TurnName: saved.TurnName{Name: turn, Line: h.Add(line)}}
	for i, call := range reply.Calls {
		tool := safetext.Escape(safetext.Name(call.Name))
		h.Add(saved.Line{Kind: string(Called), Text: tool, Tool: tool, Of: h.Turn.Line, Wait: saved.Wait{Index: i}})
	}
}

// send calls the model once. A failure that is worth another try has the kind dependency.
func (w *worker) send(ctx context.Context, body map[string]json.RawMessage) (provider.Reply, *errors.Error) {
	ctx, cancel := context.WithTimeout(ctx, modelTimeout)
	defer cancel()
	key, position := w.name.Key, w.head.Last
	request := Request{Body: body, Delta: func(text string) {
		if ctx.Err() == nil && text != "" {
			w.news.tellDelta(key, Event{Position: position, Kind: Delta, Text: text})
		}
	}}
	reply, err := retry.Await(ctx, func() (provider.Reply, error) {
		response, err := w.config.Model.Send(ctx, request)
		if err != nil {
			return provider.Reply{}, err
		}
		return w.format.Reply(response)
	}, nil)
	if err == nil {
		return reply, nil
	}

	failure := errors.Dependency(CodeModelFailed, "The model call failed: "+err.Error()).Wrap(err)
	if advice, hasAdvice := errors.AsType[*sendError](err); hasAdvice {
		failure.RetryAfter = advice.wait
		if advice.isPermanent {
			failure.Kind = errors.KindBusiness
		}
	}
	return provider.Reply{}, failure
}
