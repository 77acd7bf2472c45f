package toolcontract

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/ambient"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/operation"
)

const (
	// maxForced is how many turns a First tool is forced before the model is
	// let off to say that it cannot go on.
	maxForced = 3
	// maxParallel bounds the reads of one turn that run at once.
	maxParallel = 64
)

// Conversation runs the turns of one caller's exchange with a model. It holds
// the model to its role's First and to the choice, and gives writes their keys.
// It keeps no messages. It is safe for concurrent use, and runs one turn at a time.
type Conversation struct {
	executor *Executor
	caller   contract.Caller
	role     *role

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
	r := e.roles[caller.Role]
	if r == nil {
		return nil, fmt.Errorf("toolcontract: there is no role %q", caller.Role)
	}
	caller.Scopes = slices.Clone(caller.Scopes)
	state := conversationState{Version: stateVersion, ID: []byte(id), Owner: operation.Owner(caller)}
	return &Conversation{executor: e, caller: caller, role: r, turn: make(chan struct{}, 1), state: state}, nil
}

// Tools returns the role's tools. They are the same on every turn, because a
// changed list breaks prompt caches and thinking blocks; use the choice instead.
func (c *Conversation) Tools() []contract.Definition { return c.executor.Tools(c.caller) }

// Choice returns the choice for the next turn. That is the First tool that is
// due, and after all of them the role's choice or that of [Conversation.SetChoice].
//
// A First tool that has failed for three turns is no longer forced: the choice
// is auto, so that the model can answer in text. The other tools stay refused.
func (c *Conversation) Choice() choice.Choice {
	s := c.snapshot()
	chosen := c.chosen(s.Now)
	due := c.role.nextFirst(s.Now.Done)
	if due == "" || chosen.Mode() == choice.ModeNone {
		return chosen
	}
	next := choice.Tool(due)
	if s.Now.Forced >= maxForced {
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
	if err := next.Validate(c.role.names); err != nil {
		return fmt.Errorf("toolcontract: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state.Now.Choice = &next
	return nil
}

func (c *Conversation) chosen(p progress) choice.Choice {
	if p.Choice != nil {
		return *p.Choice
	}
	return c.role.Choice
}

func (c *Conversation) snapshot() conversationState {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}

// Execute runs the calls of one model response, and returns one result for
// each, in their order. First tools and writes run in the order given, and the
// reads between them in parallel. After a write that did not succeed, the later
// writes are skipped.
//
// turn must differ for each response of the conversation. Number the turns
// yourself, because some servers repeat their response ids. A call with no Key gets one from the
// conversation's id, the turn and its position, so to execute a turn again
// replays its writes. The latest turn is held to the choice that it first met,
// and an older one to the present choice. With an empty turn, calls get no key.
func (c *Conversation) Execute(ctx context.Context, turn string, calls []contract.Call) []contract.Result {
	ctx = ambient.WithConversation(ctx, string(c.snapshot().ID))
	results := make([]contract.Result, len(calls))
	if err := c.waitForTurn(ctx); err != nil {
		for i, call := range calls {
			results[i] = c.executor.execute(ctx, c.caller, call, &place{missed: err})
		}
		return results
	}
	defer func() { <-c.turn }()
	s := c.snapshot()
	start, repeated := s.Now, turn != "" && turn == string(s.LastTurn)
	if repeated {
		start = s.Before // The calls are judged as they were the first time.
	}

	at := place{done: slices.Clip(start.Done), choice: c.chosen(start)}
	var reads sync.WaitGroup
	slots := make(chan struct{}, maxParallel)
	originals := originalsOf(calls)
	for i, call := range calls {
		if _, isCopy := originals[i]; isCopy {
			continue
		}
		call.Duplicate = false
		if call.Key == "" && turn != "" {
			call.Key = operation.TurnKey(string(s.ID), turn, i+call.Shift)
		}
		at.position = i
		here := at
		run := func() { results[i] = c.executor.execute(ctx, c.caller, call, &here) }

		t := c.role.tools[call.Name]
		isWrite, isFirst := t != nil && t.IsWrite(), slices.Contains(c.role.First, call.Name)
		if !isWrite && !isFirst {
			slots <- struct{}{}
			reads.Go(func() { run(); <-slots })
			continue
		}
		reads.Wait()
		run()
		if results[i].Err != nil {
			at.afterFailedWrite = at.afterFailedWrite || isWrite
		} else if isFirst && !slices.Contains(at.done, call.Name) {
			at.done = append(slices.Clip(at.done), call.Name)
		}
	}
	reads.Wait()
	for i, original := range originals {
		results[i] = results[original]
		results[i].Replayed = results[i].Err == nil && results[i].Operation != ""
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	now := &c.state.Now
	c.state.LastTurn, c.state.Before = []byte(turn), start
	if len(at.done) > len(now.Done) {
		now.Done, now.Forced = at.done, 0
	} else if !repeated && c.role.nextFirst(now.Done) != "" && at.choice.Mode() != choice.ModeNone {
		now.Forced = min(now.Forced+1, maxForced)
	}
	return results
}

// originalsOf maps the index of each Duplicate call to that of the call which it repeats.
func originalsOf(calls []contract.Call) map[int]int {
	if !slices.ContainsFunc(calls, func(call contract.Call) bool { return call.Duplicate }) {
		return nil
	}
	first, originals := map[string]int{}, map[int]int{}
	for i, call := range calls {
		fingerprint := scan.Fingerprint(call.Arguments, call.ID, call.Name)
		if original, seen := first[fingerprint]; !seen {
			first[fingerprint] = i
		} else if call.Duplicate {
			originals[i] = original
		}
	}
	return originals
}

// waitForTurn waits until no other turn runs, or ctx ends.
func (c *Conversation) waitForTurn(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case c.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// place is where a call stands in a conversation.
type place struct {
	// done are the role's First tools that have succeeded.
	done   []string
	choice choice.Choice
	// position counts the calls before this one in its turn.
	position int
	// afterFailedWrite says that one of those was a write that did not succeed.
	afterFailedWrite bool
	// missed is set if the context ended while the turn waited for an earlier one.
	missed error
}
