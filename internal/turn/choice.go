package turn

import (
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/internal/catalog"
)

// maxForced is how many turns a First tool is forced before the model is let off to say that it cannot go on.
const maxForced = 3

// Choice returns the choice for the next turn.
func (c *Conversation) Choice() choice.Choice {
	now, role := c.current().Now, c.role()
	chosen := c.chosen(role, now)
	due := role.NextFirst(now.Done)
	if due == "" || chosen.Mode() == choice.ModeNone {
		return chosen
	}
	next := choice.Tool(due)
	if now.Forced >= maxForced || now.stuck(c.MaxRepeats) != nil {
		next = choice.Auto()
	}
	if chosen.IsSerial() {
		return next.Serial()
	}
	return next
}

// SetChoice replaces the role's choice for the turns that follow.
func (c *Conversation) SetChoice(next choice.Choice) error {
	if err := next.Validate(c.role().Names); err != nil {
		return err
	}
	c.change(func(s *state) { s.Now.Choice = &next })
	return nil
}

// chosen returns the host's choice or else the role's. It drops one that names a tool which the role no longer has.
func (c *Conversation) chosen(role *catalog.Role, p progress) choice.Choice {
	chosen := role.Choice
	if p.Choice != nil && p.Choice.Validate(role.Names) == nil {
		chosen = *p.Choice
	}
	if p.stuck(c.MaxRepeats) != nil {
		return unforced(chosen)
	}
	return chosen
}

// unforced returns a choice that lets the model answer in text.
func unforced(c choice.Choice) choice.Choice {
	next := choice.Auto()
	switch {
	case c.Mode() == choice.ModeAuto || c.Mode() == choice.ModeNone:
		return c
	case c.Mode() == choice.ModeAny && c.Names() != nil:
		next = next.Only(c.Names()...)
	}
	if c.IsSerial() {
		return next.Serial()
	}
	return next
}
