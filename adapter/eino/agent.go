package eino

import (
	"context"
	"reflect"
	"time"

	"github.com/cloudwego/eino/adk"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/hosting"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Config describes an agent. Only Executor and Agent.Model are required.
type Config struct {
	Executor *toolcontract.Executor
	// Agent must have no tools, since those would run outside the Executor, and no GenModelInput.
	// Its Handlers see each call twice, before the checkpoint and after it. One that changes,
	// answers or interrupts a call the first time fails the step, before any call has run. The second
	// time, the call has run: to answer it fails the step too, so that the model is not misled.
	Agent adk.ChatModelAgentConfig
	// Format suits the tools' schemas to the API behind the model: provider.OpenAIChat when nil.
	Format provider.Format
	// Begin runs before each step. It may vouch for targets, or refuse a caller who has lost access.
	Begin func(context.Context, *toolcontract.Conversation, contract.Caller) error
}

// Agent runs conversations. It is safe for concurrent use.
// Agents that share a store need different callers or conversation ids.
type Agent struct {
	config Config
	parts  hosting.Parts
}

// Status is where a conversation stands.
type Status struct {
	// Answer is the model's answer to the latest message. It is empty while the conversation waits.
	Answer string
	// Waiting says that a turn is not finished: call [Agent.Resume] later.
	Waiting bool
	// Approvals are the ids of the requests that the turn waits for.
	Approvals []string
	// RetryAfter, unless it is zero, is when the turn is worth resuming even without an event.
	RetryAfter time.Duration
}

// New checks the configuration. It does no I/O.
func New(c Config) (*Agent, error) {
	switch {
	case c.Executor == nil:
		return nil, errors.New("eino: Config.Executor is required")
	case c.Agent.Model == nil:
		return nil, errors.New("eino: Config.Agent.Model is required")
	case !reflect.ValueOf(c.Agent.ToolsConfig).IsZero() || c.Agent.Exit != nil:
		return nil, errOwnTools
	case c.Agent.GenModelInput != nil:
		return nil, errors.New("eino: Config.Agent.GenModelInput must be nil, since its messages would be saved and then added again: use Instruction")
	}
	if c.Format == nil {
		c.Format = provider.OpenAIChat{}
	}
	return &Agent{config: c, parts: hosting.Of(c.Executor)}, nil
}

// Ask stores a message, and works on the conversation until it has an answer or waits.
// With the ID of an earlier message it adds nothing, and is the same as [Agent.Resume].
//
// A conversation keeps the role of its first message. It holds at most 8 MiB and
// 10,000 messages. Past those, Ask refuses with the code too_large: start another.
func (a *Agent) Ask(ctx context.Context, caller contract.Caller, conversation string, m Message) (Status, error) {
	if err := errors.Join(checkUse(ctx, caller, conversation), m.check()); err != nil {
		return Status{}, err
	}
	if err := a.receive(ctx, caller, conversation, m); err != nil {
		return Status{}, err
	}
	return a.Resume(ctx, caller, conversation)
}

// Resume goes on with a conversation until it has an answer or waits. To call it early, again,
// or on several nodes at once is harmless. A conversation that is not there has the zero Status.
func (a *Agent) Resume(ctx context.Context, caller contract.Caller, conversation string) (Status, error) {
	if err := checkUse(ctx, caller, conversation); err != nil {
		return Status{}, err
	}
	for {
		// If another node saves first, this node's response is dropped, and it goes on from what was saved.
		status, err := store.Retry(func() (*Status, error) { return a.step(ctx, caller, conversation) })
		if err != nil {
			return Status{}, err
		}
		if status != nil {
			return *status, nil
		}
	}
}

func checkUse(ctx context.Context, caller contract.Caller, conversation string) error {
	switch {
	case invoke.FamilyOf(ctx) != nil:
		return errors.New("eino: an agent cannot run inside a tool's handler: package agent has Delegate for that")
	case caller.ID == "":
		return errors.Authorization(errors.CodeMissingCallerID, "A conversation belongs to its caller, who needs an ID.")
	case conversation == "" || len(conversation) > maxIDBytes:
		return invalid("A conversation needs an id, of at most 1 KiB.")
	}
	return nil
}
