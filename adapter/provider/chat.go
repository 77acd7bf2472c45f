package provider

import (
	"encoding/json"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
)

// Chat is a [Format] that also writes a conversation's messages, which is all
// that a loop needs. The five formats of this package are Chats.
//
// One message that an API refuses breaks every later request, so Reply and Body also mend the
// following. The Executor still gets each call as the model wrote it.
//
//   - Arguments that are cut off, are no JSON object, repeat a key or nest over 90 deep are sent as {}.
//   - A made-up tool name that the API would refuse gets _ before it and in place of the refused
//     characters.
//   - These are left out: a turn with neither text nor calls, blank text, thinking that was cut off,
//     members that only a response may have, and calls that Calls leaves out and that would need a
//     result.
//   - If a request has earlier calls and no tools, Anthropic and Bedrock get one placeholder tool,
//     no_tools.
//   - Anthropic's reference to a found tool that is no longer declared is left out, or becomes a note
//     if it was the only one.
type Chat interface {
	Format
	// User returns the message that holds a user's text. The APIs refuse blank
	// text, so that becomes "(empty message)".
	User(text string) json.RawMessage
	// Reply reads the model's own turn. Its errors are those of Calls.
	Reply(response []byte) (Reply, error)
	// Body returns instructions, messages and r.Fields in the format's own words.
	// The messages are those of User, Reply and Results, in any order in which
	// results come straight after their calls. Any other order is an error.
	//
	// Body makes them a transcript that the API accepts. It joins neighbours of one
	// role where roles must alternate, and gives a new id to a call whose id is
	// missing or was used before. It does so in the same way on every request, so
	// prompt caches hold. It does not add r.Instruction: add that with User.
	Body(instructions string, messages []json.RawMessage, r Request) (map[string]json.RawMessage, error)
}

// Reply is one turn of a model.
type Reply struct {
	// Messages are the turn as it is to be sent back, with its thinking blocks and
	// signatures. There are none if the turn has neither text nor calls. What the
	// API would refuse is left out: arguments that are not a JSON object become
	// {} here, and the only calls that need a result are those in Calls.
	Messages []json.RawMessage
	// Text is what the model said, without its thinking. A refusal's words count.
	Text string
	// Calls are what [Format.Calls] returns.
	Calls []contract.Call
	// Incomplete says that the turn was cut off.
	Incomplete bool
	// Paused says that the API interrupted a long turn, and goes on with it when
	// it gets Messages back with nothing after them. Such a turn is also Incomplete.
	Paused bool
}

// finish marks the calls of a reply that has been read, and drops the messages of an empty one.
func (r Reply) finish() Reply {
	for i := range r.Calls {
		r.Calls[i].Incomplete = r.Incomplete
	}
	r.Calls = markDuplicates(r.Calls)
	if r.isEmpty() && !r.Paused {
		r.Messages = nil
	}
	return r
}

func (r Reply) isEmpty() bool { return len(r.Calls) == 0 && isBlank(r.Text) }

func callsOf(r Reply, err error) ([]contract.Call, error) { return r.Calls, err }

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func userText(text string) string {
	if isBlank(text) {
		return "(empty message)"
	}
	return text
}

var _ = []Chat{Anthropic{}, OpenAIChat{}, OpenAIResponses{}, Gemini{}, Bedrock{}}
