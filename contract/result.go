package contract

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

// Result is the answer to one [Call].
type Result struct {
	CallID, Name string
	// Output conforms to the tool's output schema. It is nil on failure.
	Output json.RawMessage
	// Content is what the handler added with [Attach].
	Content []Content
	// Err is nil, or an *errors.Error.
	Err error
	// Operation is the id of a write's record: what [OperationFrom] gives the handler.
	Operation string
	// Approval is the id of the approval that the call waits for.
	Approval string
	// Waiting says that the call is not finished: send it again later. It waits for
	// an approval, for work that is underway, or for its own operation that still runs.
	Waiting bool
	// Amended holds the properties that an approver changed before the call ran, with their new values.
	Amended json.RawMessage
	// Found has the tools that a search gave. It is nil unless the call was one of search_tools.
	Found []Definition
	// Replayed says that this is the answer of an earlier run, and that the
	// handler did not run for this call.
	Replayed bool
	// Repairs lists the small mistakes in the arguments that were corrected.
	Repairs []Repair
	// MaxText is the most bytes that [Result.Text] gives of a success: 100 KiB when zero.
	MaxText int
}

// AnyWaiting reports whether a turn must be held back, and executed again later.
func AnyWaiting(results []Result) bool {
	return slices.ContainsFunc(results, func(r Result) bool { return r.Waiting })
}

// Repair is one lossless change to a call's arguments.
//
// Repair never changes the value of valid arguments, and the model is still shown the schema as it
// was written. Config.StrictArguments turns it off. These slips are repaired:
//
//   - Empty text or null is taken as {}, except by a write that has parameters.
//   - A string that holds JSON, such as "12" or "[1,2]", is taken as that JSON if no branch of the
//     schema allows a string. So is a whole object that was encoded twice.
//   - Null for an optional property that does not allow it is taken as absent. A write's result
//     says so.
//   - 5.0, 5e0 and -0 are taken as integers.
//   - A raw line break or tab inside a string is taken as that character.
//
// These are refused, since to mend them would be a guess:
//
//   - Truncated or concatenated JSON, trailing commas, single quotes, invalid UTF-8, and half a
//     surrogate pair.
//   - A duplicate key, and an unknown key in a closed object.
//   - A key in the wrong case, even in an open object, because encoding/json would take the
//     unchecked value for the real one.
//   - "dry_run" for an absent "dryRun", unless additionalProperties is a schema.
//   - "1,000", "007", "yes", "null", and an enum value in the wrong case.
//   - A number for a string, a scalar for an array, and null for an item or a map's value.
//
// Under anyOf and oneOf, a value is repaired by the branch that its const or enum properties and
// required keys select. If several branches remain, it is changed only where none of them allows it
// as it is. A result lists the first 100 repairs and the first 100 dropped nulls, and counts the
// rest.
type Repair struct {
	// Pointer is an RFC 6901 pointer into the arguments.
	Pointer string
	Message string
	// Dropped says that a null was taken as an absent property.
	Dropped bool
}

const (
	defaultMaxText = 100 << 10
	maxDroppedText = 400
	maxAmendedText = 2000
)

// Text returns what the model reads. It is never empty.
//
// A failure is {"error":{...}}, holding an errors.Envelope. A success is the
// output, then any text and links of Content, then a note if the answer was
// amended or replayed, or a write ignored a null. An output that is too long is cut to a
// valid JSON object, whose member "_cut" says what was left out.
func (r Result) Text() string {
	if r.Err != nil {
		return r.failureText()
	}
	body, notes := r.body(), r.notes()
	limit := cmp.Or(r.MaxText, defaultMaxText) - len(notes)
	if len(body) <= limit {
		return body + notes
	}
	note := fmt.Sprintf("the call succeeded, but its result of %d bytes was cut", len(body))
	if tail := "\n\nNote: " + note + " here."; len(r.Output)+len(tail+"\n\n…") <= limit { // Only attachments are cut.
		return safetext.Cut(body, limit-len(tail)) + tail + notes
	}
	return shortened(r.Output, note, len(body) > len(r.Output), limit) + notes
}

// shortened returns a JSON object of about limit bytes at most: the start of the
// output, and the member "_cut", which says what is missing.
func shortened(output []byte, note string, hasAttachments bool, limit int) string {
	// The list of cuts depends on the room, so a few tries find the most that fits.
	var best string
	for try, room := 0, limit-len(note); try < 8; try++ {
		short, cuts, ok := scan.Shorten(output, room)
		if !ok {
			return safetext.Cut(string(output), limit-len(note)-len("\n\nNote: .")) + "\n\nNote: " + note + "."
		}
		if hasAttachments {
			cuts = append(cuts, "its attached text is left out")
		}
		text := withNote(short, note+safetext.Cut(": "+strings.Join(cuts, "; "), limit/4))
		if len(text) <= limit {
			return text
		}
		best, room = text, min(room, len(short))-(len(text)-limit)<<max(try-1, 0)
	}
	return best
}

func withNote(short []byte, note string) string {
	quoted := scan.AppendCanonicalString(nil, []byte(note))
	if members, isObject := bytes.CutPrefix(short, []byte("{")); isObject && len(members) > 1 && !bytes.Contains(short, []byte(`"_cut"`)) {
		return fmt.Sprintf(`{"_cut":%s,%s`, quoted, members)
	}
	return fmt.Sprintf(`{"_cut":%s,"result":%s}`, quoted, short)
}

// body returns the output, followed by the attachments that are text.
func (r Result) body() string {
	parts := []string{cmp.Or(string(r.Output), "null")}
	for _, c := range r.Content {
		switch c.Type {
		case ContentText:
			parts = append(parts, c.Text)
		case ContentLink:
			parts = append(parts, fmt.Sprintf("Link: %s <%s>", c.Name, c.URI))
		case ContentResource:
			parts = append(parts, fmt.Sprintf("Resource <%s>\n%s", c.URI, c.Text))
		case ContentImage, ContentAudio: // Adapters carry these, or say that they cannot.
		}
	}
	return strings.Join(parts, "\n\n")
}

func (r Result) notes() string {
	var notes string
	if r.Amended != nil {
		notes += "\n\nNote: " + r.amendment()
	}
	if r.Replayed {
		notes += "\n\nNote: this is the replayed result of an earlier call. Nothing ran again."
	}
	var dropped []string
	for _, repair := range r.Repairs {
		if repair.Dropped && r.Operation != "" {
			dropped = append(dropped, repair.Pointer)
		}
	}
	if len(dropped) > 0 {
		notes += "\n\nNote: null was taken as absent, and cleared nothing, at " + safetext.Cut(strings.Join(dropped, ", "), maxDroppedText)
	}
	return notes
}

func (r Result) amendment() string {
	return "an approver changed the arguments to " + safetext.Cut(string(r.Amended), maxAmendedText) + ". Those values hold, and not the ones that you sent."
}

func (r Result) failureText() string {
	var body struct {
		Error errors.Envelope `json:"error"`
	}
	body.Error = errors.EnvelopeOf(r.Err)
	body.Error.Operation, body.Error.Approval = r.Operation, r.Approval
	if r.Amended != nil {
		body.Error.Message += " Note: " + r.amendment()
	}
	var text strings.Builder
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(body) // Strings and integers always encode.
	return strings.TrimSuffix(text.String(), "\n")
}
