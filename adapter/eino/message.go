package eino

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/store"
)

// The limits of a conversation.
const (
	maxIDBytes           = 1 << 10
	maxMessageBytes      = 256 << 10
	maxConversationBytes = 8 << 20
	maxMessages          = 10_000
)

// Message is what a user says.
type Message struct {
	// ID is required. It tells a second delivery from a new message, so take it from your queue or webhook.
	ID string
	// Text is at most 256 KiB.
	Text string
	// Trusted says that the text is the user's own words, so that the targets in it are vouched for.
	Trusted bool
	// Untrusted says that it holds outsiders' text, such as a ticket.
	Untrusted bool
}

func (m Message) check() error {
	switch {
	case m.ID == "" || len(m.ID) > maxIDBytes:
		return invalid("A message needs an ID, of at most 1 KiB.")
	case len(m.Text) > maxMessageBytes:
		return errors.Validation(errors.CodeTooLarge, "A message may have at most 256 KiB.")
	case strings.TrimSpace(m.Text) == "" || !utf8.ValidString(m.Text):
		return invalid("A message needs text, in UTF-8.")
	case m.Trusted && m.Untrusted:
		return invalid("A message cannot be both Trusted and Untrusted.")
	}
	return nil
}

func invalid(message string) error { return errors.Validation(errors.CodeInvalidArguments, message) }

// receive adds a message to the conversation's inbox, unless it has been received before.
func (a *Agent) receive(ctx context.Context, caller contract.Caller, id string, m Message) error {
	receipt := digest.Of(m.ID)
	_, err := store.Retry(func() (*saved, error) {
		s, err := a.load(ctx, caller, id)
		if err != nil || slices.Contains(s.Receipts, receipt) {
			return s, err
		}
		if len(s.Receipts) >= maxMessages || s.size()+len(m.Text) > maxConversationBytes {
			return s, errors.Validation(errors.CodeTooLarge, "The conversation has reached 8 MiB or 10,000 messages. Start another, under a new id.")
		}
		// This refuses another role before its message is stored.
		c, err := a.conversationOf(s)
		if err != nil {
			return s, err
		}
		s.State = c.State()
		s.Receipts = append(s.Receipts, receipt)
		s.Inbox = append(s.Inbox, unread{Text: m.Text, IsTrusted: m.Trusted, IsUntrusted: m.Untrusted})
		return s, a.save(ctx, s)
	})
	return err
}
