// Package choice says which tools a model may or must call in its next turn:
// what providers name tool_choice.
//
// A [Choice] is a value that belongs to no provider. Package provider puts it
// into a request, and a Conversation holds the model to it.
//
// Restrict a turn with a choice rather than a shorter list of tools, because a changed list loses
// the prompt cache.
package choice

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Mode is the kind of a choice.
type Mode string

// The four modes.
const (
	ModeAuto Mode = "auto"
	ModeAny  Mode = "any"
	ModeTool Mode = "tool"
	ModeNone Mode = "none"
)

// Choice is a tool choice. The zero value is [Auto]. Choices compare with ==.
type Choice struct {
	mode Mode // empty for auto
	// names is a JSON array, so that a Choice stays comparable and cannot be
	// changed through a slice. It is empty when no tool is named.
	names  string
	serial bool
}

// Auto lets the model decide whether to call a tool.
func Auto() Choice { return Choice{} }

// Any makes the model call at least one tool.
func Any() Choice { return Choice{mode: ModeAny} }

// Tool makes the model call the named tool.
func Tool(name string) Choice { return Choice{mode: ModeTool}.Only(name) }

// None forbids calls. The tools stay in the request, so that caches survive.
func None() Choice { return Choice{mode: ModeNone} }

// Only limits [Auto] or [Any] to a subset of the tools on offer. It only ever
// narrows: applied to a choice that already names tools, it keeps those that
// both name. [Choice.Validate] refuses a subset that is empty.
func (c Choice) Only(names ...string) Choice {
	if c.mode == ModeNone {
		return c
	}
	kept := []string{}
	for _, name := range names {
		if c.Allows(name) && !slices.Contains(kept, name) {
			kept = append(kept, name)
		}
	}
	text, _ := json.Marshal(kept) // Strings always marshal.
	c.names = string(text)
	return c
}

// Serial returns c with at most one call in a turn.
func (c Choice) Serial() Choice {
	c.serial = true
	return c
}

// Mode returns the kind of c.
func (c Choice) Mode() Mode {
	if c.mode == "" {
		return ModeAuto
	}
	return c.mode
}

// Names returns the one tool of [Tool] or the subset of [Choice.Only], and
// otherwise nil.
func (c Choice) Names() []string {
	if c.names == "" {
		return nil
	}
	var names []string
	_ = json.Unmarshal([]byte(c.names), &names) // Only wrote it.
	return names
}

// IsSerial reports whether c allows at most one call in a turn.
func (c Choice) IsSerial() bool { return c.serial }

// Allows reports whether c lets the model call the named tool.
func (c Choice) Allows(name string) bool {
	return c.mode != ModeNone && (c.names == "" || slices.Contains(c.Names(), name))
}

// Validate refuses a choice that no model could follow with the offered tools.
func (c Choice) Validate(offered []string) error {
	names := c.Names()
	if names != nil && len(names) == 0 {
		return errors.New("the choice has an empty subset of tools: name some, or use choice.None")
	}
	for _, name := range names {
		if !slices.Contains(offered, name) {
			return fmt.Errorf("the choice names tool %q, which is not among the offered tools %q", name, offered)
		}
	}
	if c.mode == ModeAny && len(offered) == 0 {
		return errors.New("the choice demands a call, but no tool is offered")
	}
	return nil
}

// String describes c for people, as in "any of [search fetch], serial".
func (c Choice) String() string {
	s := string(c.Mode())
	switch names := c.Names(); {
	case c.mode == ModeTool && len(names) == 1:
		s += " " + names[0]
	case names != nil:
		s += fmt.Sprintf(" of %v", names)
	}
	if c.serial {
		s += ", serial"
	}
	return s
}
