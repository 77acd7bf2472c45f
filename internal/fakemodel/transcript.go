package fakemodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// transcript builds a Request from a format's messages, and checks the rules that all formats share.
type transcript struct {
	Request
	// open holds the calls that have no result yet.
	open []Call
	ids  map[string]bool
	// idsAreOptional is set for Gemini, which matches results with calls by their order.
	idsAreOptional bool
	faults         []error
}

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_.:-]{1,128}$`)

func (t *transcript) need(holds bool, format string, args ...any) {
	if !holds {
		t.faults = append(t.faults, fmt.Errorf("after %d turns: %s", len(t.Messages), fmt.Sprintf(format, args...)))
	}
}

func (t *transcript) decode(body []byte, into any) {
	t.need(jsontext.Value(body).IsValid(), "the body has a repeated key or invalid text")
	err := json.Unmarshal(body, into)
	t.need(err == nil, "the body cannot be read: %v", err)
}

// refuseMembers is for the members that a response has and a request must not.
func (t *transcript) refuseMembers(members map[string]json.RawMessage) {
	for name, value := range members {
		t.need(value == nil, "a request must not have the member %q", name)
	}
}

// turn returns the current turn of one side, and starts it if the other side spoke last.
func (t *transcript) turn(fromModel bool) *Message {
	if len(t.Messages) == 0 || t.Last().FromModel != fromModel {
		t.need(!fromModel || len(t.open) == 0, "%d calls have no result", len(t.open))
		t.Messages = append(t.Messages, Message{FromModel: fromModel})
	}
	return &t.Messages[len(t.Messages)-1]
}

// alternate starts a message in a format whose roles must take turns, and reports whether it is the model's.
func (t *transcript) alternate(role, modelRole string, blocks int) (fromModel bool) {
	fromModel = role == modelRole
	t.need(fromModel || role == "user", "the role %q is unknown", role)
	t.need(blocks > 0, "a message has no content")
	if len(t.Messages) == 0 {
		t.need(!fromModel, "the first message is not the user's")
	} else {
		t.need(t.Last().FromModel != fromModel, "two messages in a row have the role %q", role)
	}
	t.turn(fromModel)
	return fromModel
}

func (t *transcript) text(fromModel bool, text string) {
	t.need(strings.TrimSpace(text) != "", "a text is blank")
	t.need(fromModel || len(t.open) == 0, "text comes before the results of %d calls", len(t.open))
	m := t.turn(fromModel)
	if m.Text != "" {
		m.Text += "\n\n"
	}
	m.Text += text
}

func (t *transcript) call(fromModel bool, c Call) {
	arguments := jsontext.Value(c.Arguments)
	t.need(fromModel, "a call is in the user's message")
	t.need(toolName.MatchString(c.Name), "%q is not a tool's name", c.Name)
	t.need(arguments.IsValid() && arguments.Kind() == '{', "the arguments of %s are not a JSON object", c.Name)
	t.need(t.idsAreOptional || c.ID != "" && !t.ids[c.ID], "the id %q is empty or was used before", c.ID)
	t.ids[c.ID] = true
	m := t.turn(true)
	m.Calls = append(m.Calls, c)
	t.open = append(t.open, c)
}

// result returns the call that it answers.
func (t *transcript) result(fromModel bool, id, text string) (answered Call) {
	t.need(!fromModel, "a result is in the model's message")
	t.need(text != "", "the result for %q is empty", id)
	i := slices.IndexFunc(t.open, func(c Call) bool { return c.ID == id })
	t.need(i >= 0, "the result for %q answers no call", id)
	if i >= 0 {
		answered = t.open[i]
		t.open = slices.Delete(t.open, i, i+1)
	}
	var failure struct{ Error struct{ Kind, Code string } }
	if json.Unmarshal([]byte(text), &failure) != nil || failure.Error.Kind == "" {
		failure.Error.Code = ""
	}
	m := t.turn(false)
	m.Results = append(m.Results, Result{CallID: id, Name: answered.Name, Text: text, Code: failure.Error.Code})
	return answered
}

func (t *transcript) finish() (Request, error) {
	t.need(len(t.Messages) > 0, "there are no messages")
	t.need(len(t.open) == 0, "%d calls have no result", len(t.open))
	return t.Request, errors.Join(t.faults...)
}

// textPart is a part of a list that may hold text.
type textPart struct {
	Text string
	// ToolName is set in Anthropic's reference to a tool that a search found.
	ToolName string `json:"tool_name"`
}

// textOf reads content that is a string or a list of parts.
func textOf(content json.RawMessage) string {
	var text string
	if json.Unmarshal(content, &text) == nil {
		return text
	}
	var parts []textPart
	_ = json.Unmarshal(content, &parts) // Anything else has no text, which the caller refuses.
	var texts []string
	for _, part := range parts {
		if text := part.Text + part.ToolName; text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n\n")
}
