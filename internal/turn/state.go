package turn

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/vouch"
)

// stateVersion is the one that is written. Earlier ones only lack fields.
const stateVersion = 3

// state is the stored form of a Conversation. Ids are bytes so that any id comes back exactly, and with it the same keys.
type state struct {
	Version int    `json:"version"`
	ID      []byte `json:"id"`
	// Owner is a digest of the caller's tenant, ID, role and subject.
	Owner string   `json:"owner"`
	Now   progress `json:"now"`
	// LastTurn is the latest turn, and Before the progress as it began.
	LastTurn []byte   `json:"last_turn,omitempty"`
	Before   progress `json:"before"`

	// Added is the part of Trust that the latest turn brought.
	Trust trust `json:"trust,omitzero"`
	Added trust `json:"added,omitzero"`
	// Said are digests of the user's own words.
	Said vouch.Messages `json:"said,omitempty"`
	// IsMarkStored says that the store has the conversation's untrusted mark too.
	IsMarkStored bool `json:"mark_stored,omitzero"`
	// Found are the tools that searches have given, with the latest last.
	Found []string `json:"found,omitempty"`
	// Suggested are the latest tools that Suggest has given and no search had, with the latest last.
	Suggested []string `json:"suggested,omitempty"`
	// Turns are digests of the latest turns, if repeats are counted.
	Turns []string `json:"turns,omitempty"`
}

// progress is how far a conversation has come with the order of its calls.
type progress struct {
	// Done are the First tools that have succeeded.
	Done []string `json:"done,omitempty"`
	// Forced counts the turns in which the required First tool did not succeed.
	Forced int `json:"forced,omitzero"`
	// Choice is that of SetChoice.
	Choice *choice.Choice `json:"choice,omitzero"`
	// Repeats are those of the latest calls.
	Repeats []repeat `json:"repeats,omitempty"`
}

// State returns what [Engine.Resume] needs, as versioned JSON.
func (c *Conversation) State() []byte {
	s := c.current()
	s.Version = stateVersion
	encoded, _ := json.Marshal(s) // SetChoice lets in no choice that would fail.
	return encoded
}

// Resume continues a conversation from its State.
func (e *Engine) Resume(encoded []byte, caller contract.Caller) (*Conversation, error) {
	s, err := decodeState(encoded)
	if err != nil {
		return nil, err
	}
	anonymous := caller
	anonymous.Subject = ""
	owner := digest.Owner(caller)
	if s.Owner != owner && s.Owner != digest.Owner(anonymous) {
		return nil, errors.New("the conversation belongs to another tenant, caller or role, or to another subject")
	}
	if s.Owner != owner {
		s.Owner, s.IsMarkStored = owner, false // It takes the caller's subject, under which no mark is stored yet.
	}
	c, err := e.Start(string(s.ID), caller)
	if err != nil {
		return nil, err
	}
	c.state = s
	return c, nil
}

func decodeState(encoded []byte) (s state, _ error) {
	var head struct {
		Version int `json:"version"`
	}
	err := json.Unmarshal(encoded, &head)
	if err == nil && (head.Version < 1 || head.Version > stateVersion) {
		return s, fmt.Errorf("the conversation state has version %d, and this release reads versions 1 to %d", head.Version, stateVersion)
	}
	if err == nil {
		err = json.Unmarshal(encoded, &s, json.RejectUnknownMembers(true))
	}
	if err == nil && !s.Said.IsValid() {
		err = errors.New("its digests of the user's words have the wrong length")
	}
	if err != nil {
		return s, fmt.Errorf("the conversation state is damaged: %w", err)
	}
	return s, nil
}
