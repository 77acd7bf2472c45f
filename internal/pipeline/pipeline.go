// Package pipeline takes one call through its stages. It is the only caller of a tool's hooks and handler.
//
// Read stages.go first: it is the list of stages. A plain read ends there. Any
// other call goes on to the loop in loop.go, which reads one snapshot, lets the
// pure rules of packages operation, consent and spend decide, runs the hooks that
// their decision names, and applies one change. On a conflict it goes round again.
//
// A call whose position in a journal is recorded takes neither path. It is answered by recall.go.
package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/catalog"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/journal"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/spend"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Pipeline is what all the calls of one Executor share. It is not changed once it is in use.
type Pipeline struct {
	Tools *catalog.Current
	// Backend is bounded: see [store.Bounded].
	Backend store.Backend
	Ledger  *operation.Ledger
	Consent consent.Rules
	Budgets spend.Budgets
	// CheckAll is Config.Check, which may be nil.
	CheckAll func(context.Context, contract.Caller, contract.Definition, json.RawMessage) error

	Log     *slog.Logger
	Observe func(context.Context, contract.Caller, contract.Call) (context.Context, func(contract.Result))

	ReadMode, WriteMode schema.Mode
	MaxResultText       int
}

// Turn is what a conversation says about one of its calls. It is zero outside a conversation.
type Turn struct {
	// Catalog is the one that the turn began with.
	Catalog   *catalog.Catalog
	Inherited invoke.Inheritance
	// Position is the call's place in the turn's journal, if the turn has one.
	Position journal.Position
	// Blocked refuses the call before its first stage, and OutOfOrder once its caller
	// is known to hold the tool. Neither counts if the position is recorded.
	Blocked, OutOfOrder *errors.Error
	// IsEnding says that a claimed position is only to be reported as it stands.
	IsEnding bool
}

// call is what the stages know of one call. It does not change after newCall,
// except that an observer may replace ctx before the first stage.
type call struct {
	*Pipeline
	ctx     context.Context
	began   time.Time
	caller  contract.Caller
	request contract.Call
	turn    Turn

	catalog *catalog.Catalog
	role    *catalog.Role
	// tool is nil if the caller's role has none of the request's name.
	tool *catalog.Tool

	// inherited passes down from the conversation, or else from parent, which is the handler that makes the call or nil.
	inherited invoke.Inheritance
	parent    *invoke.Family

	// asker is set only by [Pipeline.Inquire], to the ID of whoever has the tool asked.
	asker string
}

// Execute takes a call through the stages. It never panics.
func (p *Pipeline) Execute(ctx context.Context, caller contract.Caller, request contract.Call, turn Turn) Answer {
	c := p.newCall(ctx, caller, request, turn)
	finishObserving := c.startObserving()
	a := guarded(c.stages)
	c.passOn(&a)
	c.finish(&a, "tool call")
	c.finishObserving(finishObserving, &a)
	return a
}

func (p *Pipeline) newCall(ctx context.Context, caller contract.Caller, request contract.Call, turn Turn) call {
	c := call{Pipeline: p, ctx: ctx, began: time.Now(), caller: caller, request: request, turn: turn}
	c.catalog = cmp.Or(turn.Catalog, p.Tools.Load())
	c.role = c.catalog.Role(caller.Role)
	c.tool = c.role.Tool(request.Name)
	c.parent = invoke.FamilyOf(ctx)
	c.inherited = turn.Inherited
	if !c.inConversation() {
		c.inherited = c.parent.Inherit()
	}
	if c.inherited.Root.Conversation == "" && c.role.HoldsUntrusted {
		c.inherited.Marked = true // Nothing says what the caller has read.
	}
	c.caller.Subject = cmp.Or(caller.Subject, c.inherited.Subject)
	return c
}

func (c *call) inConversation() bool { return c.turn.Catalog != nil }

// using returns the call with another tool.
func (c *call) using(t *catalog.Tool) call {
	other := *c
	other.tool = t
	return other
}

// deadline is when the call's hooks and handler must have returned, unless it has had to wait.
func (c *call) deadline() time.Time { return c.began.Add(c.tool.Timeout) }

// guarded turns a panic of the logger or a decoder into a refusal. An attempt recovers its own.
func guarded(stages func() Answer) (a Answer) {
	defer func() {
		if v := recover(); v != nil {
			a = refuse(invoke.Crashed(guard.Recovered(v)))
		}
	}()
	return stages()
}

// finish completes the result, and writes the call's log event.
func (c *call) finish(a *Answer, message string) {
	a.Result.CallID, a.Result.Name, a.Result.MaxText = c.request.ID, c.request.Name, c.MaxResultText
	if a.failure != nil {
		a.Result.Output, a.Result.Content = nil, nil
		a.Result.Err = c.cutToSize(a.failure)
		// A worker that was cancelled cannot know what others have done meanwhile.
		a.IsTrouble = a.IsTrouble || c.ctx.Err() != nil && !a.isFinal
	}
	if c.catalog.IsSearch(c.tool) {
		found, speltOut := c.catalog.Found(a.Result.Output)
		a.Result.Found = found
		if !c.inConversation() {
			a.Result.Output = speltOut // Nothing else would show the tools to the model.
		}
	}
	c.logResult(message, a)
}

func (p *Pipeline) cutToSize(err *errors.Error) *errors.Error {
	return safetext.CutError(err, p.ReadMode.Limits.Violations, p.ReadMode.Limits.ErrorBytes)
}
