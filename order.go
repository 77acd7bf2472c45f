package toolcontract

import (
	"fmt"
	"slices"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/errors"
)

// place is where a call stands in a conversation.
type place struct {
	// done are the role's First tools that have succeeded.
	done   []string
	choice choice.Choice
	// position counts the calls before this one in its turn.
	position int
	// afterFailedWrite says that one of those was a write that did not succeed.
	afterFailedWrite bool
}

// nextFirst returns the First tool that is due, or "" if all are done.
func (r *role) nextFirst(done []string) string {
	for _, name := range r.First {
		if !slices.Contains(done, name) {
			return name
		}
	}
	return ""
}

// checkOrder holds a call to its role's First and its turn's choice. Outside a
// conversation p is nil: nothing is done, and there is no choice.
func (c *call) checkOrder(p *place) *errors.Error {
	if p == nil {
		p = &place{}
	}
	name := c.tool.Name
	due := c.roles[c.scope.Caller.Role].nextFirst(p.done)
	switch {
	case p.choice.Mode() == choice.ModeNone:
		return withNext(errors.Conflict("out_of_order", "No tool may be called in this turn. Answer in text."), errors.NextStop)
	case p.choice.IsSerial() && p.position > 0:
		return errors.Conflict("out_of_order", "Only one call may be made in this turn. Send this one in the next.")
	case p.afterFailedWrite && c.tool.IsWrite():
		return errors.Conflict("skipped", "An earlier write of this turn did not succeed, so this one was not run. Deal with that first.")
	case due != "" && name != due && !slices.Contains(p.done, name):
		return errors.Conflict("out_of_order", fmt.Sprintf("%s must succeed before %s may be called.", due, name))
	case due == "" && !p.choice.Allows(name):
		return errors.Conflict("out_of_order", fmt.Sprintf("%s may not be called in this turn, only %v.", name, p.choice.Names()))
	}
	return nil
}
