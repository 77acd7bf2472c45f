package provider

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/toolcontract/toolcontract/internal/safetext"
)

var errNoMessages = errors.New("a request needs at least one message")

// bodyOf returns a copy of a request's fields, for the rest of the body to be added to.
func bodyOf(r Request) map[string]json.RawMessage {
	body := make(map[string]json.RawMessage, len(r.Fields)+2)
	maps.Copy(body, r.Fields)
	return body
}

func readMessages(messages []json.RawMessage) ([]object, error) {
	if len(messages) == 0 {
		return nil, errNoMessages
	}
	objects := make([]object, len(messages))
	for i, m := range messages {
		if objects[i] = objectOf(m); len(objects[i]) == 0 {
			return nil, fmt.Errorf("message %d is not a JSON object with members", i)
		}
	}
	return objects, nil
}

// turn is a message of an API whose roles alternate.
type turn struct {
	role   string
	blocks []object
}

// readTurns joins neighbouring messages of one role, and sees to it that the
// first is the user's. A message's blocks are in the member that is named.
func readTurns(f Chat, messages []json.RawMessage, member string) ([]turn, error) {
	objects, err := readMessages(messages)
	if err != nil {
		return nil, err
	}
	var turns []turn
	add := func(m object) error {
		var blocks []object
		if json.Unmarshal(m[member], &blocks) != nil || len(blocks) == 0 || m.text("role") == "" {
			return fmt.Errorf("it needs a role, and a list of blocks in %q", member)
		}
		if len(turns) == 0 || turns[len(turns)-1].role != m.text("role") {
			turns = append(turns, turn{role: m.text("role")})
		}
		last := &turns[len(turns)-1]
		last.blocks = append(last.blocks, blocks...)
		return nil
	}
	if objects[0].text("role") != "user" {
		_ = add(objectOf(f.User(""))) // Our own message is sound.
	}
	for i, m := range objects {
		if err := add(m); err != nil {
			return nil, fmt.Errorf("message %d: %w", i, err)
		}
	}
	return turns, nil
}

func encodeTurns(turns []turn, member string) json.RawMessage {
	messages := make([]map[string]any, len(turns))
	for i, t := range turns {
		messages[i] = map[string]any{"role": t.role, member: t.blocks}
	}
	return encode(messages)
}

// pairing follows a transcript from its start. It matches each result with its
// call, and gives every call an id that no earlier call has. It keeps the first
// fault that it meets, for [pairing.close] to return.
type pairing struct {
	used map[string]bool
	// open holds the new ids of the calls that have no result yet, by their old id.
	open       map[string][]string
	unanswered int
	made       int
	err        error
}

func newPairing() *pairing {
	return &pairing{used: map[string]bool{}, open: map[string][]string{}}
}

// call returns the id that a call is sent with.
func (p *pairing) call(id string) string {
	unique := id
	for unique == "" || p.used[unique] {
		p.made++
		unique = fmt.Sprintf("call%05d", p.made) // Mistral takes only nine letters and digits.
	}
	p.used[unique] = true
	p.open[id] = append(p.open[id], unique)
	p.unanswered++
	return unique
}

// result returns the id that a result is sent with.
func (p *pairing) result(id string) string {
	waiting := p.open[id]
	if len(waiting) == 0 {
		p.fail(fmt.Errorf("the result for %q does not come straight after its call", safetext.Cut(id, 100)))
		return id
	}
	p.open[id] = waiting[1:]
	p.unanswered--
	return waiting[0]
}

// requireAnswered is for each place in a transcript that no call may be open at.
func (p *pairing) requireAnswered() {
	if p.unanswered > 0 {
		p.fail(errors.New("a call has no result straight after it"))
	}
}

func (p *pairing) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *pairing) close() error {
	p.requireAnswered()
	return p.err
}

func (p *pairing) hasCalls() bool { return len(p.used) > 0 }

// placeholderTool is declared where an API refuses calls in the transcript of a
// request without tools. To write those calls as text instead would put the
// tools' output into the user's mouth.
const (
	placeholderTool   = `"name":"no_tools","description":"No tools are available now. Do not call this one."`
	placeholderSchema = `{"type":"object","properties":{}}`
)
