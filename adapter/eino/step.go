package eino

import (
	"context"
	"crypto/rand"
	"log/slog"
	"slices"

	"github.com/cloudwego/eino/schema"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/store"
)

// step finishes the saved turn, calls the model once, and saves its response.
// It returns no status if there is more to do.
func (a *Agent) step(ctx context.Context, caller contract.Caller, id string) (*Status, error) {
	s, err := a.load(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	messages, err := s.messages()
	if err != nil {
		return nil, err
	}
	c, err := a.conversationOf(s)
	if err != nil {
		return nil, err
	}
	if a.config.Begin != nil {
		if err := a.config.Begin(ctx, c, caller); err != nil {
			return nil, err
		}
		// Begin may have outlasted a new message or an erasure, and the turn must not run then.
		now, err := a.load(ctx, caller, id)
		if err != nil || now.entry.Version != s.entry.Version || now.subject != s.subject {
			return nil, err
		}
	}

	r := &run{config: a.config, conversation: c}
	switch {
	case len(s.Inbox) > 0:
		if s.Turn != "" {
			results := c.End(ctx, s.Turn, callsOf(last(messages)))
			if slices.ContainsFunc(results, isTrouble) {
				return waitingFor(results), ctx.Err()
			}
			messages = append(messages, toolMessages(results)...)
		}
		err = r.start(ctx, append(messages, a.takeInbox(ctx, c, s.Inbox)...))
	case s.Turn != "":
		// If the subject has been erased since the conversation was read, the turn runs nothing.
		results := c.Execute(store.WithSubject(ctx, s.subject), s.Turn, callsOf(last(messages)))
		if contract.AnyWaiting(results) {
			return waitingFor(results), ctx.Err()
		}
		err = r.resume(ctx, s.Checkpoint, results)
	default:
		return &Status{Answer: last(messages).Content}, nil
	}
	if err != nil {
		return nil, err
	}
	return a.saveResponse(ctx, s, r)
}

// saveResponse saves what a run has brought. Its calls are executed only by the next step.
func (a *Agent) saveResponse(ctx context.Context, s *saved, r *run) (*Status, error) {
	transcript, err := encodeMessages(r.messages)
	if err != nil {
		return nil, err
	}
	s.content = content{State: r.conversation.State(), Transcript: transcript}
	response := last(r.messages)
	if len(response.ToolCalls) > 0 {
		// The name is random, so that a pruned conversation's id can be used again.
		s.Turn, s.Checkpoint = rand.Text(), r.checkpoint
		return nil, a.save(ctx, s)
	}
	return &Status{Answer: response.Content}, a.save(ctx, s)
}

func (a *Agent) conversationOf(s *saved) (*toolcontract.Conversation, error) {
	if len(s.State) == 0 {
		return a.config.Executor.Conversation(s.id, s.caller)
	}
	return a.config.Executor.Resume(s.State, s.caller)
}

// takeInbox tells the Conversation of the users' messages, and returns them for the model.
func (a *Agent) takeInbox(ctx context.Context, c *toolcontract.Conversation, inbox []unread) (messages []*schema.Message) {
	for _, m := range inbox {
		if m.IsUntrusted {
			c.Distrust()
		}
		if m.IsTrusted {
			c.VouchText(m.Text)
		}
		if err := c.Suggest(ctx, m.Text); err != nil {
			guard.Log(ctx, a.parts.Log, slog.LevelWarn, "no tools were suggested for a message", "error", err)
		}
		messages = append(messages, schema.UserMessage(m.Text))
	}
	return messages
}

// isTrouble reports whether a result of End says nothing of its call, because the worker was cancelled or could not reach the store.
func isTrouble(r contract.Result) bool {
	code := errors.CodeOf(r.Err)
	return r.Waiting && code != errors.CodeUnderway && code != errors.CodeInProgress
}

func waitingFor(results []contract.Result) *Status {
	status := &Status{Waiting: true}
	for _, r := range results {
		if !r.Waiting {
			continue
		}
		if r.Approval != "" && !slices.Contains(status.Approvals, r.Approval) {
			status.Approvals = append(status.Approvals, r.Approval)
		}
		if failure, failed := errors.AsType[*errors.Error](r.Err); failed {
			status.RetryAfter = max(status.RetryAfter, failure.RetryAfter)
		}
	}
	return status
}
