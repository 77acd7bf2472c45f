package pipeline

import (
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/access"
	"github.com/toolcontract/toolcontract/internal/catalog"
	"github.com/toolcontract/toolcontract/internal/invoke"
)

// stages is the one path of every call. The first stage that refuses ends it.
func (c *call) stages() Answer {
	if position := c.turn.Position; position.IsRecorded() || position.Earlier != nil {
		return c.recall()
	}
	return c.fromTheStart()
}

// fromTheStart is the path of a call that has no answer yet.
func (c *call) fromTheStart() Answer {
	if refused, ok := c.admit(); !ok {
		return refused
	}
	args, refusal := c.prepareArguments()
	if refusal != nil {
		return args.noted(refuse(refusal))
	}
	if c.tool.IsPlainRead() {
		return args.noted(c.runPlainRead(&args))
	}
	if refusal := c.authorize(&args); refusal != nil {
		return args.noted(refuse(refusal))
	}
	names, refusal := c.identify(&args)
	if refusal != nil {
		return args.noted(refuse(refusal))
	}
	// The loop replays or settles an earlier operation. Otherwise it runs Check, weighs
	// consent and budgets, claims the operation, runs the handler and records the outcome.
	return args.noted(newLoop(*c, args, names).run())
}

// admit finds the tool, and checks the caller and the order of calls.
func (c *call) admit() (refused Answer, ok bool) {
	if c.turn.Blocked != nil {
		return refuse(c.turn.Blocked), false
	}
	if c.tool == nil {
		return c.noSuchTool(), false
	}
	refusal := c.checkCaller(c.tool)
	if refusal == nil {
		refusal = c.checkDepth()
	}
	if refusal == nil {
		refusal = c.checkOrder()
	}
	return refuse(refusal), refusal == nil
}

// noSuchTool tells the log, though not the model, whether the tool is another role's.
func (c *call) noSuchTool() Answer {
	a := refuse(c.role.NoSuchTool(c.request.Name))
	switch {
	case !c.catalog.HasRole(c.caller.Role):
		a.detail = "unknown role"
	case c.catalog.Tool(c.request.Name) != nil:
		a.detail = "tool outside the caller's role"
	default:
		a.detail = "no such tool"
	}
	return a
}

// checkCaller checks the caller's scopes, ID and subject.
func (c *call) checkCaller(t *catalog.Tool) *errors.Error {
	if refusal := access.RequireScopes(c.caller, t.Scopes); refusal != nil {
		return refusal
	}
	if t.Controls.RequireCallerID && c.caller.ID == "" {
		return access.MissingID()
	}
	if c.inherited.Subject != "" && c.inherited.Subject != c.caller.Subject {
		return errors.Authorization(errors.CodeForbidden, "A call that is made inside a handler cannot be for another subject.")
	}
	return nil
}

// checkOrder holds a call to its turn's order. Outside a conversation, no First tool counts as done.
func (c *call) checkOrder() *errors.Error {
	if c.inConversation() {
		return c.turn.OutOfOrder
	}
	return c.role.CheckFirst(c.tool.Name, nil)
}

// runPlainRead runs Authorize, Config.Check, Check and the handler of a read that needs nothing from the store.
func (c *call) runPlainRead(args *arguments) Answer {
	guards := make([]invoke.Guard, 0, 3)
	if c.tool.Authorize != nil {
		guards = append(guards, invoke.Guard{Hook: c.tool.Authorize, Otherwise: forbidden})
	}
	if c.CheckAll != nil {
		guards = append(guards, invoke.Guard{Hook: c.checkAllHook(args), Otherwise: againstRule})
	}
	if c.tool.Check != nil {
		guards = append(guards, invoke.Guard{Hook: c.tool.Check, Otherwise: checkFailed})
	}
	handler := c.invocation(args, c.deadline())
	if refusal := handler.Interrupted(); refusal != nil {
		return refuse(refusal)
	}
	handler.Scope.Family = c.family(c.caller, "", args)
	out := handler.WithRetries(func(bool) invoke.Outcome {
		out := handler.Guarded(guards, &args.input)
		guards = nil // They have passed, or there is no second run.
		return out
	})
	a := answerOf(c.tool, out)
	c.tellParent(&a)
	return a
}
