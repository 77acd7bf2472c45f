package eino

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/gob"
	"fmt"
	"time"

	"github.com/cloudwego/eino/schema"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/store"
)

// A conversation is one entry of the Executor's store. Eino's CheckPointStore would not do: it has no
// compare-and-swap, so two nodes could each save a response to one message, and execute both.
// Whatever has a JSON tag here is a stored format.

// saved is a conversation as it stood when it was read.
type saved struct {
	facts
	content

	id      string
	caller  contract.Caller
	entry   store.Entry
	subject store.SubjectVersion
	now     time.Time
}

// facts outlast the erasing of the conversation's subject.
type facts struct {
	Life store.Lifetime `json:"Life"`
	// Receipts are the digests of the messages' IDs.
	Receipts []string `json:"Receipts"`
	// Pin is the key of the entry that keeps the journal of the open turn.
	Pin string `json:"Pin"`
}

// content is the personal part of a conversation.
type content struct {
	// State is that of the Executor's Conversation.
	State []byte `json:"State"`
	// Transcript has the messages in gob, which eino's models register their own types with.
	Transcript []byte `json:"Transcript"`
	// Inbox has the messages that are not in the transcript yet.
	Inbox []unread `json:"Inbox"`
	// Turn names the transcript's last message, if that has calls. Checkpoint is then eino's, from before they ran.
	Turn       string `json:"Turn"`
	Checkpoint []byte `json:"Checkpoint"`
}

type unread struct {
	Text        string `json:"Text"`
	IsTrusted   bool   `json:"IsTrusted"`
	IsUntrusted bool   `json:"IsUntrusted"`
}

// size is about how many bytes the model is sent.
func (c content) size() int {
	size := len(c.Transcript)
	for _, m := range c.Inbox {
		size += len(m.Text)
	}
	return size
}

func (c content) messages() (messages []*schema.Message, _ error) {
	if len(c.Transcript) == 0 {
		return nil, nil
	}
	if err := gob.NewDecoder(bytes.NewReader(c.Transcript)).Decode(&messages); err != nil {
		return nil, fmt.Errorf("eino: reading the transcript: %w", err)
	}
	return messages, nil
}

func encodeMessages(messages []*schema.Message) ([]byte, error) {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(messages); err != nil {
		return nil, fmt.Errorf("eino: saving the transcript, whose Extra types need schema.RegisterName: %w", err)
	}
	return encoded.Bytes(), nil
}

// load reads a caller's conversation. It is empty if it has not begun, or has been pruned or erased.
func (a *Agent) load(ctx context.Context, caller contract.Caller, id string) (*saved, error) {
	ctx, cancel := store.Limit(ctx)
	defer cancel()
	key := store.AgentEntry + "eino " + digest.Of(caller.Tenant, caller.ID, caller.Subject, id)
	s, err := store.Read(ctx, a.parts.Backend, func(r *store.Reading) *saved {
		return &saved{id: id, caller: caller, entry: r.Entry(key), subject: r.Subject(caller.Tenant, caller.Subject), now: r.AsOf()}
	})
	if err == nil {
		err = errors.Join(store.Decode(s.entry.Facts, &s.facts), store.Decode(s.entry.Personal, &s.content))
	}
	if err != nil {
		return nil, fmt.Errorf("eino: reading the conversation: %w", err)
	}
	return s, nil
}

// save writes the conversation, unless it has been changed or erased since it was read.
func (a *Agent) save(ctx context.Context, s *saved) error {
	a.parts.StartSweeps()
	ctx, cancel := store.Limit(ctx)
	defer cancel()

	if s.Life.Epoch == "" {
		s.Life.Epoch = rand.Text()
	}
	s.Life.Written, s.Life.Retention = s.now, a.parts.Retention
	pins := s.movePin()

	entry := s.entry
	entry.Facts, entry.TTL = store.Encode(s.facts), a.parts.Retention
	entry.SubjectKey, entry.Personal = s.subject.Key, store.Encode(s.content)
	change := store.Change{Entries: append([]store.Entry{entry}, pins...), Subject: s.subject}
	if _, err := a.parts.Backend.Apply(ctx, change); err != nil {
		return fmt.Errorf("eino: saving the conversation: %w", err)
	}
	return nil
}

// movePin returns the changes that keep the open turn's journal for as long as the
// conversation. Without its journal, a turn that is resumed much later would run anew.
func (s *saved) movePin() (changes []store.Entry) {
	pin := ""
	if s.Turn != "" {
		pin = store.TurnEntry + digest.Turn(s.caller, s.id, s.Turn) + " agent"
	}
	if pin == s.Pin {
		return nil
	}
	if s.Pin != "" {
		changes = append(changes, store.Entry{Key: s.Pin, Version: store.AnyVersion, Delete: true})
	}
	if pin != "" {
		life := store.Lifetime{Under: s.entry.Key, Epoch: s.Life.Epoch, Written: s.now, Retention: time.Minute}
		changes = append(changes, store.Overwrite(pin, facts{Life: life}, s.Life.Retention))
	}
	s.Pin = pin
	return changes
}
