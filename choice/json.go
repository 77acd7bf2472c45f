package choice

import (
	"fmt"

	"github.com/go-json-experiment/json"
)

type wire struct {
	Type   Mode     `json:"type"`
	Name   string   `json:"name,omitzero"`
	Tools  []string `json:"tools,omitzero"`
	Serial bool     `json:"serial,omitzero"`
}

// MarshalJSON writes {"type":"auto"}, {"type":"tool","name":"search"} and the
// like, with "tools" for a subset and "serial" when it is set.
func (c Choice) MarshalJSON() ([]byte, error) {
	w := wire{Type: c.Mode(), Tools: c.Names(), Serial: c.serial}
	if c.mode == ModeTool && len(w.Tools) == 1 {
		w.Name, w.Tools = w.Tools[0], nil
	}
	if _, err := w.choice(); err != nil {
		return nil, err
	}
	return json.Marshal(w)
}

// UnmarshalJSON reads what [Choice.MarshalJSON] writes, and refuses all else.
func (c *Choice) UnmarshalJSON(data []byte) error {
	var w wire
	if err := json.Unmarshal(data, &w, json.RejectUnknownMembers(true)); err != nil {
		return fmt.Errorf("choice: %w", err)
	}
	read, err := w.choice()
	if err == nil {
		*c = read
	}
	return err
}

func (w wire) choice() (Choice, error) {
	var c Choice
	switch w.Type {
	case ModeAuto:
	case ModeAny:
		c = Any()
	case ModeTool:
		c = Tool(w.Name)
	case ModeNone:
		c = None()
	default:
		return c, fmt.Errorf("choice: type %q is not auto, any, tool or none", w.Type)
	}
	if (w.Type == ModeTool) != (w.Name != "") {
		return c, fmt.Errorf(`choice: type "tool", and no other, needs a name; got type %q and name %q`, w.Type, w.Name)
	}
	if w.Tools != nil {
		if len(w.Tools) == 0 || w.Type == ModeTool || w.Type == ModeNone {
			return c, fmt.Errorf("choice: a subset needs type auto or any, and at least one tool; got type %q and tools %q", w.Type, w.Tools)
		}
		c = c.Only(w.Tools...)
	}
	c.serial = w.Serial
	return c, nil
}
