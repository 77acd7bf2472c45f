package toolcontract

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/operation"
)

// stateVersion is the one that is written. Earlier ones only lack fields.
const stateVersion = 2

// conversationState is the stored form of a Conversation. Ids are bytes so
// that any id comes back exactly, and with it the same keys.
type conversationState struct {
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
	// Found are the tools that searches have given, with the latest last.
	Found []string `json:"found,omitempty"`
	// Turns are digests of the latest turns, if repeats are counted.
	Turns []string `json:"turns,omitempty"`
}

type progress struct {
	// Done are the First tools that have succeeded.
	Done []string `json:"done,omitempty"`
	// Forced counts the turns in which the required First tool did not succeed.
	Forced int `json:"forced,omitzero"`
	// Choice is that of SetChoice.
	Choice *choice.Choice `json:"choice,omitzero"`
	// Repeats are those of the latest turn's calls.
	Repeats []repeat `json:"repeats,omitempty"`
}

// State returns what [Executor.Resume] needs, as versioned JSON. It is not
// signed, and says which First tools are done, so the host must keep it and
// never take it from a client.
func (c *Conversation) State() []byte {
	s := c.snapshot()
	s.Version = stateVersion
	state, _ := json.Marshal(s) // SetChoice lets in no choice that would fail.
	return state
}

// Resume continues a conversation from its [Conversation.State]. The caller
// must have the same tenant, ID, role and subject as before; its scopes may
// differ. A state without a subject may take one, and then keeps it.
func (e *Executor) Resume(state []byte, caller contract.Caller) (*Conversation, error) {
	var head struct {
		Version int `json:"version"`
	}
	var s conversationState
	err := json.Unmarshal(state, &head)
	if err == nil && (head.Version < 1 || head.Version > stateVersion) {
		return nil, fmt.Errorf("toolcontract: the conversation state has version %d, and this release reads versions 1 to %d", head.Version, stateVersion)
	}
	if err == nil {
		err = json.Unmarshal(state, &s, json.RejectUnknownMembers(true))
	}
	if err != nil {
		return nil, fmt.Errorf("toolcontract: the conversation state is damaged: %w", err)
	}
	anonymous := caller
	anonymous.Subject = ""
	if s.Owner != operation.Owner(caller) && s.Owner != operation.Owner(anonymous) {
		return nil, errors.New("toolcontract: the conversation belongs to another tenant, caller or role, or to another subject")
	}
	s.Owner = operation.Owner(caller)
	c, err := e.Conversation(string(s.ID), caller)
	if err != nil {
		return nil, err
	}
	c.state = s
	return c, nil
}
