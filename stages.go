package toolcontract

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/search"
	"github.com/toolcontract/toolcontract/toolset"
)

const maxNameText = 128

// findTool answers the same for another role's tool as for none, so that a
// model learns nothing of what it may not call. The log tells them apart.
func (c *call) findTool() *errors.Error {
	var names []string
	r := c.catalog.roles[c.Scope.Caller.Role]
	if r != nil {
		if t := r.tools[c.request.Name]; t != nil {
			c.use(t)
			return nil
		}
		names = r.names
	}
	switch {
	case r == nil:
		c.Detail = "unknown role"
	case c.catalog.tools[c.request.Name] != nil:
		c.Detail = "tool outside the caller's role"
	default:
		c.Detail = "no such tool"
	}
	message := fmt.Sprintf("There is no tool named %q. ", safetext.Cut(c.request.Name, maxNameText))
	if len(names) == 0 {
		return run.WithNext(errors.Validation(errors.CodeUnknownTool, message+"You have no tools."), errors.NextStop)
	}
	const few = 5
	if len(names) <= few {
		return errors.Validation(errors.CodeUnknownTool, message+"Your tools are: "+strings.Join(names, ", ")+".")
	}
	if nearest := search.Nearest(safetext.Cut(c.request.Name, maxNameText), names, few); nearest != nil {
		message += "The nearest names are: " + strings.Join(nearest, ", ") + ". "
	}
	if len(r.Searchable) > 0 {
		message += "Find tools with " + toolset.SearchTool + "."
	}
	return errors.Validation(errors.CodeUnknownTool, strings.TrimSpace(message))
}

func (c *call) checkScopes() *errors.Error {
	var missing []string
	for _, scope := range c.Tool.Scopes {
		if !slices.Contains(c.Scope.Caller.Scopes, scope) {
			missing = append(missing, scope)
		}
	}
	if len(missing) > 0 {
		return missingScope(missing...)
	}
	if c.Tool.Controls.RequireCallerID && c.Scope.Caller.ID == "" {
		return missingID()
	}
	return nil
}

func missingScope(scopes ...string) *errors.Error {
	return errors.Authorization(errors.CodeMissingScope, "The caller lacks the scope "+strings.Join(scopes, ", ")+".")
}

func missingID() *errors.Error {
	return errors.Authorization(errors.CodeMissingCallerID, "This needs a caller with an ID, which the host program supplies.")
}

// checkOrder holds a call to its role's First and its turn's choice. Outside a
// conversation p is zero: nothing is done, and there is no choice.
func (c *call) checkOrder(p *place) *errors.Error {
	name := c.Tool.Name
	due := c.catalog.roles[c.Scope.Caller.Role].nextFirst(p.done)
	switch {
	case p.missed != nil:
		if refusal, ok := errors.AsType[*errors.Error](p.missed); ok {
			return refusal
		}
		return run.Interrupted(p.missed)
	case p.choice.Mode() == choice.ModeNone:
		return run.WithNext(errors.Conflict(errors.CodeOutOfOrder, "No tool may be called in this turn. Answer in text."), errors.NextStop)
	case p.choice.IsSerial() && p.position > 0:
		return errors.Conflict(errors.CodeOutOfOrder, "Only one call may be made in this turn. Send this one in the next.")
	case p.isStuck:
		return run.WithNext(errors.Conflict(errors.CodeRepeatedCall, fmt.Sprintf(
			"This same call got the same result in %d turns in a row, so it was not run again. Do something else, or answer with what you have.", c.executor.config.MaxRepeats)), errors.NextDoNotRetry)
	case p.afterAmended && c.Tool.IsWrite():
		return errors.Conflict(errors.CodeSkipped, "An approver changed an earlier call of this turn, so this one was not run. Read that result, and send this again if it still fits.")
	case p.afterFailedWrite && c.Tool.IsWrite():
		return errors.Conflict(errors.CodeSkipped, "An earlier write of this turn did not succeed, so this one was not run. Deal with that first.")
	case due != "" && name != due && !slices.Contains(p.done, name):
		return errors.Conflict(errors.CodeOutOfOrder, fmt.Sprintf("%s must succeed before %s may be called.", due, name))
	case due == "" && !p.choice.Allows(name):
		return errors.Conflict(errors.CodeOutOfOrder, fmt.Sprintf("%s may not be called in this turn, only %v.", name, p.choice.Names()))
	}
	return nil
}

func (c *call) prepareArguments() *errors.Error {
	if c.request.Incomplete {
		return errors.Validation(errors.CodeIncompleteCall, "The turn was cut off before this call was complete, so it did not run. Send it again, shorter if you can.")
	}
	if c.request.Duplicate {
		return run.WithNext(errors.Conflict(errors.CodeDuplicateCall, "This call was sent twice in one turn. Only the first counts."), errors.NextDoNotRetry)
	}
	mode := &c.executor.readMode
	if c.Tool.IsWrite() {
		mode = &c.executor.writeMode
	}
	arguments, repairs, err := c.Tool.Prepare(c.request.Arguments, mode)
	if err != nil {
		return c.escalated(err)
	}
	for _, r := range repairs {
		c.Result.Repairs = append(c.Result.Repairs, contract.Repair(r))
	}
	return c.Decode(arguments)
}
