package toolcontract

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

const maxNameText = 128

// findTool answers the same for another role's tool as for none, so that a
// model learns nothing of what it may not call. The log tells them apart.
func (c *call) findTool() *errors.Error {
	var names []string
	r := c.roles[c.scope.Caller.Role]
	if r != nil {
		if t := r.tools[c.request.Name]; t != nil {
			c.use(t)
			return nil
		}
		names = r.names
	}
	switch {
	case r == nil:
		c.detail = "unknown role"
	case c.tools[c.request.Name] != nil:
		c.detail = "tool outside the caller's role"
	default:
		c.detail = "no such tool"
	}
	message := fmt.Sprintf("There is no tool named %q. ", safetext.Cut(c.request.Name, maxNameText))
	if len(names) == 0 {
		return withNext(errors.Validation("unknown_tool", message+"You have no tools."), errors.NextStop)
	}
	return errors.Validation("unknown_tool", message+"Your tools are: "+strings.Join(names, ", ")+".")
}

func (c *call) use(t *entry) {
	c.tool, c.scope.Deadline = t, c.began.Add(t.Timeout)
}

func (c *call) checkScopes() *errors.Error {
	var missing []string
	for _, scope := range c.tool.Scopes {
		if !slices.Contains(c.scope.Caller.Scopes, scope) {
			missing = append(missing, scope)
		}
	}
	if len(missing) > 0 {
		return missingScope(missing...)
	}
	if c.tool.controls.RequireCallerID && c.scope.Caller.ID == "" {
		return missingID()
	}
	return nil
}

func missingScope(scopes ...string) *errors.Error {
	return errors.Authorization("missing_scope", "The caller lacks the scope "+strings.Join(scopes, ", ")+".")
}

func missingID() *errors.Error {
	return errors.Authorization("missing_caller_id", "This needs a caller with an ID, which the host program supplies.")
}

func (c *call) authorize() *errors.Error {
	if c.tool.Authorize == nil {
		return nil
	}
	_, err := c.hook(c.tool.Authorize, c.input(), errors.Authorization("forbidden", "The caller may not do this."))
	return err
}

// check runs the checks that narrowing added, the narrowest first, and then the tool's own.
func (c *call) check() *errors.Error {
	if !c.tool.hasChecks() {
		return nil
	}
	failed := errors.Business("check_failed", "A precondition of this call could not be confirmed. Nothing ran.")
	for n := c.tool.Narrowing; n != nil; n = n.Parent.Narrowing {
		if n.Check == nil {
			continue
		}
		if _, err := c.hook(n.Check, slices.Clone(c.scope.Arguments), failed); err != nil {
			return c.escalated(err)
		}
	}
	if c.tool.Check == nil {
		return nil
	}
	_, err := c.hook(c.tool.Check, c.input(), failed)
	return err
}

func (t *entry) hasChecks() bool { return t.Check != nil || t.Narrowing != nil }

// escalated adds a narrowed tool's word on where harder cases go.
func (c *call) escalated(err *errors.Error) *errors.Error {
	n := c.tool.Narrowing
	if n == nil || n.Escalation == "" || err.Kind == errors.KindDependency {
		return err
	}
	e := *err
	e.Message += " " + n.Escalation
	return &e
}
