package toolcontract

import (
	"context"
	"fmt"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/turn"
)

// Conversation runs the turns of one caller's exchange with a model. It holds
// the model to its role's First and to the choice, and gives writes their keys.
// It keeps no messages. It is safe for concurrent use, and runs one turn at a time.
type Conversation struct{ turns *turn.Conversation }

// Conversation starts a conversation. Its id goes into idempotency keys, so it
// must be unique among the caller's conversations.
func (e *Executor) Conversation(id string, caller contract.Caller) (*Conversation, error) {
	turns, err := e.turns.Start(id, caller)
	if err != nil {
		return nil, fmt.Errorf("toolcontract: %w", err)
	}
	return &Conversation{turns}, nil
}

// Resume continues a conversation from its [Conversation.State]. The caller
// must have the same tenant, ID, role and subject as before; its scopes may
// differ. A state without a subject may take one, and then keeps it.
func (e *Executor) Resume(state []byte, caller contract.Caller) (*Conversation, error) {
	turns, err := e.turns.Resume(state, caller)
	if err != nil {
		return nil, fmt.Errorf("toolcontract: %w", err)
	}
	return &Conversation{turns}, nil
}

// State returns what [Executor.Resume] needs, as versioned JSON. It is not
// signed, and says which First tools are done, so the host must keep it and
// never take it from a client.
func (c *Conversation) State() []byte {
	return c.turns.State()
}

// Execute runs the calls of one model response, and returns one result for
// each, in their order. First tools and writes run in the order given, and the
// reads between them in parallel. After a write that did not succeed, or was
// amended, the later writes are skipped. The calls after a write that waits do not run yet.
//
// turn must differ for each response of the conversation. Number the turns
// yourself, because some servers repeat their response ids. A call with no Key gets one from the
// conversation's id, the turn and its position. With an empty turn, calls get no key and no journal.
//
// While [contract.AnyWaiting] holds, keep the results from the model, and execute the
// same turn again later. That is safe in any process, early, or twice at once, because a
// turn that holds a write or a call that waits has a journal in the store:
//
//   - A recorded answer is the answer. Nothing runs or is charged for it again, whatever has since become of the tool.
//   - A write's answer follows its operation, so an unknown outcome gives way to the truth once it is settled.
//   - A caller who is no longer authorised is not shown an output, and is told that the effect happened.
//   - A worker that is cancelled or cannot reach the store gives Waiting results, with a RetryAfter.
//   - Other calls under the same turn are refused with key_reused.
//
// A failure is a recorded answer too, so send a failed write again in a new turn. A write that fails
// for good withdraws its request, unless another turn waits for it. A call that waits for approval goes
// on waiting if a hook times out or fails as a dependency. Every wait ends: when its request expires,
// or is withdrawn, denied or replaced, the call gets a final answer. The conversation gets the event
// "ready" whenever a wait ends or an unknown outcome is settled.
func (c *Conversation) Execute(ctx context.Context, turn string, calls []contract.Call) []contract.Result {
	return c.turns.Execute(ctx, turn, calls)
}

// End gives up on a turn, and runs nothing. Give it the turn's name and calls, as they were given to
// [Conversation.Execute]. Its results are for the model, even those that are Waiting.
//
// A call that has not begun is answered not_run, and will never run in this turn. Its request for
// approval stays open, and is named in the result. The conversation gets the event "ready" when that
// is decided, and the same call in a later turn can use the approval. A call that has begun is
// reported as it stands, and goes on.
//
// End may be repeated, and gives each call's present answer. Repeat it if a result has a RetryAfter
// and is not underway: the worker was cancelled or could not reach the store, and the turn has not ended.
func (c *Conversation) End(ctx context.Context, turn string, calls []contract.Call) []contract.Result {
	return c.turns.End(ctx, turn, calls)
}

// Suggest searches on the model's behalf: the 10 Searchable tools that best fit the text
// count as found. Call it with each message of the user's, before [Conversation.Tools].
//
// Tools that match nothing are not suggested, and a role without Searchable tools is left as it is.
// Of a text longer than 10,000 characters, the start and the end are read. Suggest fails,
// and changes nothing, only if ctx ends or the role's own Rank fails.
//
// A tool that was not shown before changes the tools in every format. That loses the provider's
// prompt cache, and newer Claude models then refuse the conversation's earlier thinking blocks.
func (c *Conversation) Suggest(ctx context.Context, text string) error {
	if err := c.turns.Suggest(ctx, text); err != nil {
		return fmt.Errorf("toolcontract: suggesting tools: %w", err)
	}
	return nil
}

// Tools returns the role's tools. Give them to a provider's Format, which shows a Searchable one only
// when it is Found: among the latest 15 that searches gave, or the latest 15 that were suggested.
//
// Otherwise they are the same on every turn, because a changed list breaks prompt
// caches and thinking blocks; use the choice instead.
func (c *Conversation) Tools() []contract.Definition {
	return c.turns.Tools()
}

// Choice returns the choice for the next turn. That is the First tool that is
// due, and after all of them the role's choice or that of [Conversation.SetChoice].
//
// A First tool that has failed for three turns is no longer forced: the choice
// is auto, so that the model can answer in text. The other tools stay refused.
// Nothing is forced while a call has reached Config.MaxRepeats either.
func (c *Conversation) Choice() choice.Choice {
	return c.turns.Choice()
}

// SetChoice replaces the role's choice for the turns that follow. None holds at
// once, and any other choice once First is done. It refuses a choice that names
// a tool outside the role.
func (c *Conversation) SetChoice(next choice.Choice) error {
	if err := c.turns.SetChoice(next); err != nil {
		return fmt.Errorf("toolcontract: %w", err)
	}
	return nil
}

// Distrust says that outsiders' text is among the messages, such as a ticket in
// the prompt. From then on, a call needs approval unless its Targets were vouched for.
func (c *Conversation) Distrust() {
	c.turns.Distrust()
}

// Vouch names targets that the host knows to be right, such as the customer's
// own address. A conversation keeps the latest 1,000, as digests.
func (c *Conversation) Vouch(values ...string) {
	c.turns.Vouch(values...)
}

// VouchText vouches for each value that stands whole in the text, letter for letter. A value may hold
// spaces, and the punctuation and quotes around it do not count. So "Mail bob@example.com." vouches
// for bob@example.com, and not for ob@example.com or example.com.
//
// Give it only the user's own words, and never a mail or a page that they have pasted.
// A conversation keeps the latest 4,096 words and punctuation marks, as digests.
func (c *Conversation) VouchText(text string) {
	c.turns.VouchText(text)
}
