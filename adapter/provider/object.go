package provider

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// object is a JSON object whose members are kept as they were written, so that
// the ones which this package does not know go back to the API unchanged.
type object map[string]json.RawMessage

// objectOf returns an empty object for a value of any other kind.
func objectOf(value json.RawMessage) object {
	var o object
	if json.Unmarshal(value, &o) != nil || o == nil {
		return object{}
	}
	return o
}

// text returns a member that is a string, or "".
func (o object) text(name string) string {
	var text string
	_ = json.Unmarshal(o[name], &text) // A value of another kind leaves it empty.
	return text
}

// only returns the named members.
func (o object) only(names ...string) object {
	kept := maps.Clone(o)
	maps.DeleteFunc(kept, func(name string, _ json.RawMessage) bool { return !slices.Contains(names, name) })
	return kept
}

// MarshalJSON sorts the members and leaves out the null ones. Responses write
// null for a member that is absent, and requests refuse it.
func (o object) MarshalJSON() ([]byte, error) {
	text := []byte{'{'}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if isNull(o[name]) {
			continue
		}
		if len(text) > 1 {
			text = append(text, ',')
		}
		text = append(text, encode(name)...)
		text = append(text, ':')
		text = append(text, wellFormed(o[name])...)
	}
	return append(text, '}'), nil
}

func isNull(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }

// maxDepth is how deep a value that came from a response may nest when it is sent
// back. Parsers of protocol buffers, such as Gemini's, stop at 100 levels.
const maxDepth = 90

// wellFormed returns a value of a response without what a strict parser
// refuses: repeated keys, invalid text and deep nesting.
func wellFormed(value json.RawMessage) json.RawMessage {
	if isWellFormed(value, 2*maxDepth) {
		return value
	}
	lenient := json.NewDecoder(bytes.NewReader(value))
	lenient.UseNumber()
	var data any
	if lenient.Decode(&data) == nil {
		if mended, err := json.Marshal(data); err == nil && isWellFormed(mended, 2*maxDepth) {
			return mended
		}
	}
	return json.RawMessage("{}")
}

func isWellFormed(value []byte, depth int) bool {
	dec := jsontext.NewDecoder(bytes.NewBuffer(value))
	for {
		if _, err := dec.ReadToken(); err != nil || dec.StackDepth() > depth {
			return false
		}
		if dec.StackDepth() == 0 {
			_, err := dec.ReadToken()
			return errors.Is(err, io.EOF)
		}
	}
}

// sendableArguments returns a call's arguments for the transcript. Servers parse
// them on every later request, so anything but a sound object becomes {}.
func sendableArguments(arguments json.RawMessage) json.RawMessage {
	if jsontext.Value(arguments).Kind() == '{' && isWellFormed(arguments, maxDepth) {
		return arguments
	}
	return json.RawMessage("{}")
}

var notInName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// sendableName returns a called tool's name for the transcript. A model can make
// up a name that the API then refuses in a request.
func sendableName(name string, rule *regexp.Regexp) json.RawMessage {
	if !rule.MatchString(name) {
		name = "_" + notInName.ReplaceAllString(name, "_")
		name = name[:min(len(name), 64)]
	}
	return encode(name)
}

// whole is a part of a response, both as the fields that are read and as it is sent back.
type whole[Fields any] struct {
	fields  Fields
	members object
}

func (w *whole[Fields]) UnmarshalJSON(text []byte) error {
	w.members = objectOf(text)
	return json.Unmarshal(text, &w.fields)
}
