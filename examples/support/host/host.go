// Package host is an agent loop that can wait for people and for long work, and
// go on in any process. It is meant to be copied.
package host

import (
	"context"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
)

// Session is all that the host keeps of one agent's conversation.
type Session struct {
	Caller   contract.Caller
	State    []byte
	Messages []string
	// Calls are those of the model's response number Turn, until their results are saved.
	Calls []contract.Call
	Turn  int
	// Answer is the model's last word.
	Answer string
}

// Host runs sessions.
type Host struct {
	Exec     *toolcontract.Executor
	Sessions Table
	// Model returns the next response: calls, or else an answer.
	Model func(role string, messages []string) ([]contract.Call, string)
}

// Start saves a new session, unless there is one with that id.
func (h *Host) Start(ctx context.Context, id string, caller contract.Caller, prompt string, untrusted bool) error {
	conversation, err := h.Exec.Conversation(id, caller)
	if err != nil {
		return err
	}
	if untrusted {
		conversation.Distrust()
	}
	if err = Save(ctx, h.Sessions, id, 0, Session{Caller: caller, State: conversation.State(), Messages: []string{prompt}}); errors.Is(err, ErrChanged) {
		return nil
	}
	return err
}

// Advance runs a session until it has its answer, or must wait, in which case the
// answer is empty. It is safe to call early, or twice at once.
func (h *Host) Advance(ctx context.Context, id string) (answer string, _ error) {
	for {
		s, version, err := Load[Session](ctx, h.Sessions, id)
		if err != nil || s.Answer != "" {
			return s.Answer, err
		}
		if len(s.Calls) == 0 { // The response is saved before it is executed.
			s.Calls, s.Answer = h.Model(s.Caller.Role, s.Messages)
			s.Turn++
		} else {
			conversation, err := h.Exec.Resume(s.State, s.Caller)
			if err != nil {
				return "", err
			}
			results := conversation.Execute(ctx, strconv.Itoa(s.Turn), s.Calls)
			if contract.AnyWaiting(results) {
				return "", nil // Nothing is saved, so the same turn is executed next time.
			}
			for _, result := range results {
				s.Messages = append(s.Messages, result.Text())
			}
			s.State, s.Calls = conversation.State(), nil
		}
		// If another worker has saved first, its version counts.
		if err := Save(ctx, h.Sessions, id, version, s); err != nil && !errors.Is(err, ErrChanged) {
			return "", err
		}
	}
}

// Delegate is the handler of an Idempotent tool that hands a task to a sub-agent.
func (h *Host) Delegate(ctx context.Context, agent contract.Caller, task string) (string, error) {
	id := "task/" + contract.OperationFrom(ctx)
	if err := h.Start(ctx, id, agent, task, false); err != nil {
		return "", err
	}
	answer, err := h.Advance(ctx, id)
	if err == nil && answer == "" {
		err = contract.ErrUnderway
	}
	return answer, err
}

// Run advances the sessions whose ids have the prefix, until ctx ends: each when
// a wait of its own is over, and all of them on start and then once a minute.
func (h *Host) Run(ctx context.Context, prefix string) error {
	var marked sync.Map
	wake := make(chan struct{}, 1)
	mark := func(id string) {
		marked.Store(id, true)
		select {
		case wake <- struct{}{}:
		default:
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { // The subscriber only marks, since every later event waits for it.
		return h.Exec.Subscribe(ctx, "host", func(_ context.Context, e history.Event) error {
			if e.Kind == history.Ready && strings.HasPrefix(e.Conversation, prefix) {
				mark(e.Conversation)
			}
			return nil
		})
	})
	group.Go(func() error {
		for everything := time.After(0); ; {
			select {
			case <-ctx.Done():
				return nil
			case <-everything: // This finds what a process had marked before it died.
				ids, err := h.Sessions.Keys(ctx, prefix)
				warn(ctx, err)
				for _, id := range ids {
					mark(id)
				}
				everything = time.After(time.Minute)
			case <-wake:
				for id := range marked.Range {
					marked.Delete(id) // First, so that a mark which comes meanwhile stays.
					_, err := h.Advance(ctx, id.(string))
					warn(ctx, err)
				}
			}
		}
	})
	return group.Wait()
}

func warn(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, "a session will be tried again", "error", err)
	}
}
