package provider

import (
	"bytes"
	"encoding/json"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
)

// Format is the wire format of one model API. The formats of this package hold
// no state, and are safe for concurrent use.
type Format interface {
	// Request returns the tools and the choice as fields of a request's body.
	// A Searchable tool is left out until it is Found, unless the format defers it.
	// Equal arguments give equal bytes. A name or a number of tools that the
	// provider would refuse is an error that names the tool.
	Request(tools []contract.Definition, c choice.Choice) (Request, error)
	// Calls returns the calls in a response's body, in order, with their
	// arguments as the model wrote them. It leaves out calls to tools of a kind
	// that Request does not declare, such as those that the server runs. A call
	// without an id has an empty ID. If the turn was cut off, or has no stop
	// reason, all its calls are Incomplete. A body that is not a model's answer is
	// an error, and so is a turn that failed and left nothing to use: see [ErrNoAnswer].
	Calls(response []byte) ([]contract.Call, error)
	// Results returns the messages or items that answer a turn's calls. They
	// must come straight after that turn, with a result for each call, in the
	// calls' order. Media that the API cannot carry becomes a notice in the text.
	Results(results []contract.Result) ([]json.RawMessage, error)
}

// Request is the part of a request that concerns tools.
type Request struct {
	// Fields go at the top level of the body. There are none if there are no tools.
	Fields map[string]json.RawMessage
	// Tools are the tools in Fields, for an SDK or a runtime that takes no wire JSON.
	Tools []Tool
	// Instruction, if not empty, is the part of the choice that Fields cannot
	// say. Add it as text to the end of the messages, and keep it there on later
	// turns. In the system prompt it would break caches and thinking blocks.
	Instruction string
	// Losses list what Fields say less exactly than the definitions and the choice.
	Losses []Loss

	// cachedTools and cachedChoice are what a provider's cache of the whole
	// prompt, and of the messages, depends on.
	cachedTools, cachedChoice []byte
}

// Tool is a definition as one provider is shown it.
type Tool struct {
	Name string
	// Description ends with any constraints that moved out of the schema's root.
	Description string
	// Schema always has "type":"object" and "properties" at its root.
	Schema json.RawMessage
	// Strict says that the tool is sent with "strict":true.
	Strict bool
	// Deferred says that it is sent with "defer_loading":true.
	Deferred bool
}

// Loss is something that a provider is not told, or is told only in words.
type Loss struct {
	// Tool is empty if the loss is in the choice.
	Tool string
	// Pointer is an RFC 6901 pointer into the tool's input schema.
	Pointer string
	Message string
}

// String describes l for a log.
func (l Loss) String() string {
	switch {
	case l.Tool == "":
		return l.Message
	case l.Pointer == "":
		return l.Tool + ": " + l.Message
	}
	return l.Tool + " " + l.Pointer + ": " + l.Message
}

// CacheCost is how much of a provider's prompt cache a request gives up.
type CacheCost string

// The costs, from least to most.
const (
	// CacheKept says that nothing is known to be lost.
	CacheKept CacheCost = "kept"
	// CacheMessagesLost says that the tools and the system prompt stay cached,
	// and the messages do not. A change of choice costs this with Claude.
	CacheMessagesLost CacheCost = "messages_lost"
	// CacheAllLost says that the tools changed. Newer Claude models then refuse
	// the conversation's earlier thinking blocks too.
	CacheAllLost CacheCost = "all_lost"
)

// CacheCost returns the cost of sending r in a conversation whose last request,
// made by the same format, was previous.
func (r Request) CacheCost(previous Request) CacheCost {
	switch {
	case !bytes.Equal(r.cachedTools, previous.cachedTools):
		return CacheAllLost
	case !bytes.Equal(r.cachedChoice, previous.cachedChoice):
		return CacheMessagesLost
	}
	return CacheKept
}
