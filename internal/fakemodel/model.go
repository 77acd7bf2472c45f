package fakemodel

import (
	"encoding/json"
	"fmt"

	"github.com/toolcontract/toolcontract/adapter/provider"
)

// Request is what a model was sent.
type Request struct {
	Instructions string
	// Tools are the names of the tools that are declared.
	Tools []string
	// Messages start with the user's, and then take turns. Neighbours of one
	// side are joined, even in a format that keeps them apart.
	Messages []Message
}

// Last returns the latest message.
func (r Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// Message is one side's turn.
type Message struct {
	FromModel bool
	// Text holds the turn's texts, with a blank line between each two.
	Text string
	// Calls are only in the model's turns, and Results only in the user's.
	Calls   []Call
	Results []Result
}

// Call is a call of a tool. In a [Reply], an empty ID stands for "call_" and the
// call's index, or for no id with Gemini, and Arguments need not be JSON.
type Call struct{ ID, Name, Arguments string }

// Result is the answer to a call.
type Result struct {
	// CallID and Name are those of the call.
	CallID, Name string
	// Text is what the model reads.
	Text string
	// Code is the code of a failure, and is empty for a success.
	Code string
}

// Reply is what a model answers. The zero value is an empty reply.
type Reply struct {
	Text  string
	Calls []Call
	// CutOff ends the turn at the token limit.
	CutOff bool
}

// Formats returns each of the five formats, by a name that suits a subtest.
func Formats() map[string]provider.Chat {
	return map[string]provider.Chat{
		"anthropic": provider.Anthropic{Model: "claude-opus-5"},
		"chat":      provider.OpenAIChat{Model: "gpt-4.1"},
		"responses": provider.OpenAIResponses{Model: "gpt-5.4"},
		"gemini":    provider.Gemini{Model: "gemini-3-pro"},
		"bedrock":   provider.Bedrock{Model: "eu.anthropic.claude-opus-5", Fallback: true},
	}
}

// api is the model's side of one format.
type api struct {
	read   func(*transcript, []byte)
	render func(Reply) object
}

func apiOf(format provider.Format) api {
	switch format.(type) {
	case provider.Anthropic:
		return api{readAnthropic, renderAnthropic}
	case provider.OpenAIChat:
		return api{readChat, renderChat}
	case provider.OpenAIResponses:
		return api{readResponses, renderResponses}
	case provider.Gemini:
		return api{readGemini, renderGemini}
	case provider.Bedrock:
		return api{readBedrock, renderBedrock}
	}
	panic(fmt.Sprintf("fakemodel: %T is not one of the five formats", format))
}

// Parse reads a request's body. Its error lists each rule that the transcript
// breaks: every call is answered straight after it, results come before text,
// roles take turns where the API wants that, ids are present and unique,
// arguments are JSON objects, no content is empty, thinking keeps its signature,
// and no message has a member that only a response may have.
func Parse(format provider.Format, body map[string]json.RawMessage) (Request, error) {
	text, err := json.Marshal(body)
	if err != nil {
		return Request{}, fmt.Errorf("the body is not JSON: %w", err)
	}
	t := transcript{ids: map[string]bool{}}
	apiOf(format).read(&t, text)
	return t.finish()
}

// Render returns the body of a response. Each one holds signed thinking. Where
// a format has arguments as a value, those that are not JSON become a string.
func Render(format provider.Format, reply Reply) []byte {
	return marshal(apiOf(format).render(reply))
}

type object = map[string]any

const signature = "c2lnbmVk"

func marshal(v any) []byte {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err) // Only strings and valid JSON get here.
	}
	return text
}

func (r Reply) stopReason(forText, forCalls, forCutOff string) string {
	switch {
	case r.CutOff:
		return forCutOff
	case len(r.Calls) > 0:
		return forCalls
	}
	return forText
}

func (c Call) id(index int) string {
	if c.ID == "" {
		return fmt.Sprint("call_", index)
	}
	return c.ID
}

func (c Call) value() any {
	if json.Valid([]byte(c.Arguments)) {
		return json.RawMessage(c.Arguments)
	}
	return c.Arguments
}
