package agent

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/toolcontract/toolcontract/agent/internal/saved"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/store"
)

// The limits of a conversation. Past one, Send refuses with the code too_large.
const (
	maxIDBytes         = 1 << 10
	maxMessageBytes    = 256 << 10
	maxTranscriptBytes = 8 << 20
	maxUnread          = 100
)

// Message is what a user says. Its Text is at most 256 KiB.
type Message struct {
	// ID, unless it is empty, makes a second delivery of the message do nothing.
	ID, Text string
	// Trusted says that the text is the user's own words, so that the targets in it are vouched for.
	Trusted bool
	// Untrusted says that it holds outsiders' text, such as a ticket.
	Untrusted bool
}

// Send stores a message, for [Agent.Serve] to answer. Messages are answered one at a time, in order.
// One that comes while a turn waits ends that turn: the model is told which calls still wait, and answers.
//
// A conversation keeps the role of its first message, and takes the scopes of its latest.
// It holds at most 8 MiB, and 100 messages that have not been taken up.
func (a *Agent) Send(ctx context.Context, caller contract.Caller, conversation string, m Message) error {
	if err := a.checkMessage(caller, conversation, m); err != nil {
		return err
	}
	_, err := a.update(ctx, a.nameOf(caller, conversation), func(h *saved.Head, r *store.Reading) error {
		if !h.Receive(r, m.ID) {
			return saved.ErrUnchanged
		}
		h.Queue = a.queue
		return a.deliver(h, caller, conversation, m)
	})
	return err
}

// Ask is [Agent.Send], and then works on the conversation here, until it has an answer, waits or fails.
// If another node is at work, Ask waits for that. If ctx ends first, [Agent.Serve] goes on.
//
// With the ID of an earlier message, Ask adds nothing, and takes up a turn whose wait has ended.
func (a *Agent) Ask(ctx context.Context, caller contract.Caller, conversation string, m Message) (Status, error) {
	if invoke.FamilyOf(ctx) != nil {
		return Status{}, errors.New("agent: a tool's handler must call Delegate, and not Ask")
	}
	if err := a.checkMessage(caller, conversation, m); err != nil {
		return Status{}, err
	}
	name, holder := a.nameOf(caller, conversation), rand.Text()
	changes := a.news.listen(name.Key, false)
	defer changes.stop()

	h, err := a.update(ctx, name, func(h *saved.Head, r *store.Reading) error {
		if h.Receive(r, m.ID) {
			h.Queue = a.queue
			if err := a.deliver(h, caller, conversation, m); err != nil {
				return err
			}
		} else if !h.Exists() {
			return saved.ErrUnchanged
		}
		h.Wakes++
		takeLease(h, holder)
		return nil
	})
	if err != nil {
		return Status{}, err
	}

	var cause error
	wakes := h.Wakes
	for err == nil && (h.Holder == holder || isAskPending(h, wakes)) {
		if h.Holder == holder {
			w := a.newWorker(h)
			w.mayGoOn = func() bool { return isAskPending(w.head, wakes) }
			err = w.run(ctx)
			h, cause = w.head, w.cause
			continue
		}
		if !hasWork(h) || h.IsHeld() {
			changes.wait(ctx, min(pollInterval, max(h.Due.Sub(h.Now), time.Millisecond)))
		}
		h, err = a.acquire(ctx, name, holder)
	}
	if err != nil {
		return Status{}, err
	}
	return a.status(ctx, name, cause)
}

// isAskPending reports whether Ask has more to do or to wait for. Its own wake brought the count to wakes.
// Once there is an answer, work that goes on beside the conversation is left to Serve.
func isAskPending(h *saved.Head, wakes int64) bool {
	switch stateOf(h) {
	case Working:
		return true
	case Waiting:
		return h.IsHeld() || hasWork(h)
	case Idle, Failed:
	}
	return len(h.Followed) > 0 && h.Follow.Wakes < wakes
}

// Cancel stops a conversation's work before its next step, and drops the messages that were not taken up.
// It ends the turns and withdraws the requests at every level, and settles delegations. A call
// that has begun goes on, and [Agent.Status] and [Agent.Watch] tell of its end. The next message starts afresh.
//
// If a worker is in the middle of a step, Cancel returns at once, and that worker does the rest.
func (a *Agent) Cancel(ctx context.Context, caller contract.Caller, conversation string) error {
	holder, isInHandler := rand.Text(), invoke.FamilyOf(ctx) != nil
	h, err := a.update(ctx, a.nameOf(caller, conversation), func(h *saved.Head, _ *store.Reading) error {
		if !h.Exists() || stateOf(h) != Working && len(h.Waits()) == 0 {
			return saved.ErrUnchanged
		}
		beginCancelling(h)
		if !isInHandler {
			takeLease(h, holder)
		}
		return nil
	})
	if err != nil || h.Holder != holder {
		return err
	}
	w := a.newWorker(h)
	w.mayGoOn = func() bool { return w.head.IsCancelling }
	return w.run(ctx)
}

func beginCancelling(h *saved.Head) {
	if len(h.Inbox) > 0 {
		h.Failure = nil // It is that of an earlier message.
	}
	h.IsCancelling, h.Inbox, h.NotBefore = true, nil, time.Time{}
}

func (a *Agent) nameOf(caller contract.Caller, conversation string) saved.Name {
	return saved.NameOf(a.config.Name, caller, conversation)
}

// checkMessage refuses what no state of the conversation could take.
func (a *Agent) checkMessage(caller contract.Caller, conversation string, m Message) error {
	switch {
	case len(conversation) > maxIDBytes || len(m.ID) > maxIDBytes:
		return tooLarge("An id may have at most %d bytes.", maxIDBytes)
	case len(m.Text) > maxMessageBytes:
		return tooLarge("The message has %d bytes, and the limit is %d.", len(m.Text), maxMessageBytes)
	case strings.TrimSpace(m.Text) == "":
		return errors.Validation(errors.CodeInvalidArguments, "The message has no text.")
	case !utf8.ValidString(m.Text):
		return errors.Validation(errors.CodeInvalidArguments, "The message is not UTF-8 text.")
	case m.Trusted && m.Untrusted:
		return errors.Validation(errors.CodeInvalidArguments, "A message cannot be both Trusted and Untrusted.")
	case caller.ID == "":
		return errors.Authorization(errors.CodeMissingCallerID, "A conversation belongs to its caller, who needs an ID.")
	}
	if _, err := a.config.Executor.Conversation(conversation, caller); err != nil {
		return errors.Validation(errors.CodeInvalidArguments, err.Error())
	}
	return nil
}

// deliver puts a message into the inbox.
func (a *Agent) deliver(h *saved.Head, caller contract.Caller, conversation string, m Message) error {
	switch {
	case h.Exists() && h.Caller.Role != caller.Role:
		return errors.Authorization(errors.CodeForbidden, "The conversation began under another role. Start a new one.")
	case h.Exists() && h.Format != a.formatName:
		return a.otherFormat(h)
	case h.Bytes+len(m.Text) > maxTranscriptBytes:
		return transcriptTooLarge()
	case len(h.Inbox) >= maxUnread:
		return tooLarge("The conversation has %d messages that wait for an answer. Send this one later.", maxUnread)
	}
	h.ID, h.Caller, h.Format = conversation, saved.Caller(caller), a.formatName
	h.Wakes++ // The calls that are followed are looked at first, which ends the waits of their sub-agents.
	h.Inbox = append(h.Inbox, h.Add(saved.Line{Kind: string(Said), Text: m.Text, IsTrusted: m.Trusted, IsUntrusted: m.Untrusted}))
	return nil
}

func (a *Agent) otherFormat(h *saved.Head) *errors.Error {
	return errors.Conflict(CodeOtherFormat, fmt.Sprintf("The conversation's messages are for %s, and the agent now uses %s. Start a new one.", h.Format, a.formatName))
}

func transcriptTooLarge() *errors.Error {
	return tooLarge("The conversation has reached its limit of %d bytes. Start a new one.", maxTranscriptBytes)
}

func tooLarge(format string, values ...any) *errors.Error {
	return errors.Validation(errors.CodeTooLarge, fmt.Sprintf(format, values...))
}
