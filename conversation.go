package toolcontract

import (
	"fmt"
	"slices"
	"sync"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/operation"
)

// maxForced is how many turns a First tool is forced before the model is let off to say that it cannot go on.
const maxForced = 3

// Conversation runs the turns of one caller's exchange with a model. It holds
// the model to its role's First and to the choice, and gives writes their keys.
// It keeps no messages. It is safe for concurrent use, and runs one turn at a time.
type Conversation struct {
	executor *Executor
	caller   contract.Caller

	turn  chan struct{} // full while a turn runs
	mu    sync.Mutex
	state conversationState
}

// Conversation starts a conversation. Its id goes into idempotency keys, so it
// must be unique among the caller's conversations.
func (e *Executor) Conversation(id string, caller contract.Caller) (*Conversation, error) {
	if id == "" {
		return nil, errors.New("toolcontract: a conversation needs an id")
	}
	if e.catalog.Load().roles[caller.Role] == nil {
		return nil, fmt.Errorf("toolcontract: there is no role %q", caller.Role)
	}
	caller.Scopes = slices.Clone(caller.Scopes)
	state := conversationState{ID: []byte(id), Owner: operation.Owner(caller)}
	return &Conversation{executor: e, caller: caller, turn: make(chan struct{}, 1), state: state}, nil
}

// Choice returns the choice for the next turn. That is the First tool that is
// due, and after all of them the role's choice or that of [Conversation.SetChoice].
//
// A First tool that has failed for three turns is no longer forced: the choice
// is auto, so that the model can answer in text. The other tools stay refused.
// Nothing is forced while a call has reached Config.MaxRepeats either.
func (c *Conversation) Choice() choice.Choice {
	s, r := c.snapshot(), c.executor.catalog.Load().role(c.caller.Role)
	chosen := c.chosen(r, s.Now)
	due := r.nextFirst(s.Now.Done)
	if due == "" || chosen.Mode() == choice.ModeNone {
		return chosen
	}
	next := choice.Tool(due)
	if s.Now.Forced >= maxForced || s.Now.stuck(c.executor.config.MaxRepeats) != nil {
		next = choice.Auto()
	}
	if chosen.IsSerial() {
		return next.Serial()
	}
	return next
}

// SetChoice replaces the role's choice for the turns that follow. None holds at
// once, and any other choice once First is done. It refuses a choice that names
// a tool outside the role.
func (c *Conversation) SetChoice(next choice.Choice) error {
	if err := next.Validate(c.executor.catalog.Load().role(c.caller.Role).names); err != nil {
		return fmt.Errorf("toolcontract: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state.Now.Choice = &next
	return nil
}

// chosen drops a choice that names a tool which the role no longer has.
func (c *Conversation) chosen(r *role, p progress) choice.Choice {
	chosen := r.Choice
	if p.Choice != nil && p.Choice.Validate(r.names) == nil {
		chosen = *p.Choice
	}
	if p.stuck(c.executor.config.MaxRepeats) != nil {
		return unforced(chosen)
	}
	return chosen
}

func (c *Conversation) snapshot() conversationState {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}
