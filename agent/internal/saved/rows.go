// Package saved is what an agent keeps of a conversation, as entries of the Executor's store.
//
// A conversation has a head, which every change swaps, and which stays small. Under the head are
//   - the lines, which are only added to, and hold the messages and the events;
//   - the members of the Executor's conversation state, so that a step rewrites only those that change;
//   - a receipt for each message that has an ID;
//   - a pin in the journal of each turn that may be executed again;
//   - while there is work to do, a place in the agent's queue, whose key starts with the time of that work.
//
// Whatever has a JSON tag here is a stored format. A tag never changes, and a golden value in the tests pins each one.
package saved

import (
	"encoding/json"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Facts are the part of a head that outlasts the erasing of its subject.
type Facts struct {
	Life store.Lifetime `json:"Life"`
	// Queue is that of the agent. A sub-agent's conversation has none.
	Queue string `json:"Queue"`
	// Due is when a worker should next take the conversation up, or zero. While there is a Holder, it is the end of that worker's lease.
	Due    time.Time `json:"Due"`
	Holder string    `json:"Holder"`
	// Wakes counts the times that a wait may have ended.
	Wakes int64 `json:"Wakes"`
	// The lines have the positions after Erased, up to Last.
	Erased int64 `json:"Erased"`
	Last   int64 `json:"Last"`
	// Pins are the keys of the entries that keep journals.
	Pins         []string `json:"Pins"`
	IsCancelling bool     `json:"IsCancelling"`
}

// Progress is the personal part of a head.
type Progress struct {
	// ID is the host's name for the conversation, and Caller that of its latest message.
	ID     string `json:"ID"`
	Caller Caller `json:"Caller"`
	// Format names the wire format of the lines' messages, and Bytes is the size of what the model is sent.
	Format string `json:"Format"`
	Bytes  int    `json:"Bytes"`

	// Inbox has the positions of the messages that the model has not been given yet.
	Inbox []int64 `json:"Inbox"`
	// Told is the position up to which the model has been given the lines' notices. HasNews says that a later one deserves an answer.
	Told    int64 `json:"Told"`
	HasNews bool  `json:"HasNews"`
	// OwesAnswer says that the model is to be called once Turn has its results. Steps counts its calls for this answer.
	OwesAnswer bool `json:"OwesAnswer"`
	Steps      int  `json:"Steps"`
	// Failures counts the tries of the present step that have failed. The next is not made before NotBefore.
	Failures  int       `json:"Failures"`
	NotBefore time.Time `json:"NotBefore"`

	// Turn is the response whose results the model has not been given.
	Turn *Turn `json:"Turn"`
	// Followed are the calls that were unfinished when the model was given their results. Follow says when to look at them.
	Followed []Followed `json:"Followed"`
	Follow   Alarm      `json:"Follow"`

	// Answer is the position of the latest answer.
	Answer int64 `json:"Answer"`
	// Failure is why the work on the latest message was given up.
	Failure *Failure `json:"Failure"`
	// Stopped says why a sub-agent takes no further step.
	Stopped string `json:"Stopped"`
}

// Caller is a contract.Caller.
type Caller struct {
	ID      string   `json:"ID"`
	Tenant  string   `json:"Tenant"`
	Role    string   `json:"Role"`
	Scopes  []string `json:"Scopes"`
	Subject string   `json:"Subject"`
}

// Alarm says when something that waits is worth another look.
type Alarm struct {
	// Wakes is the head's count as the last look began.
	Wakes int64 `json:"Wakes"`
	// At is zero if only a wake will do.
	At time.Time `json:"At"`
}

// TurnName leads to a turn: Name is that of its journal, and Line the position of its calls.
type TurnName struct {
	Name string `json:"Name"`
	Line int64  `json:"Line"`
}

// Turn is a response whose calls are being executed.
type Turn struct {
	TurnName `json:"TurnName"`
	// Waits are the calls that keep its results from the model. There are none until it has been executed.
	Waits []Wait `json:"Waits"`
	// Others are what else is unfinished of its calls, such as a sub-agent's unknown outcome. They are followed once it is over.
	Others []Wait `json:"Others"`
	Alarm  Alarm  `json:"Alarm"`
	// HeldSince is when an unknown outcome was first kept from the model.
	HeldSince time.Time `json:"HeldSince"`
}

// Wait is a call that is not finished.
type Wait struct {
	Index int `json:"Index"`
	// Code is that of its latest result.
	Code      string `json:"Code"`
	Approval  string `json:"Approval"`
	Operation string `json:"Operation"`
}

// Followed is a call of which the model is to hear again. If it has no Operation, it had not begun.
type Followed struct {
	Wait `json:"Wait"`
	// Turn is zero for a call that a sub-agent made.
	Turn      TurnName `json:"Turn"`
	Tool      string   `json:"Tool"`
	Arguments string   `json:"Arguments"`
	// Told is the digest of the result that the model was given.
	Told string `json:"Told"`
	// IsCancelled says that its request is to be withdrawn, and that its end deserves no answer.
	IsCancelled bool `json:"IsCancelled"`
	// Reruns counts the looks that have run it again, and left its outcome unknown.
	Reruns int `json:"Reruns"`
}

// Failure is an errors.Error without its cause.
type Failure struct {
	Kind    errors.Kind `json:"Kind"`
	Code    string      `json:"Code"`
	Message string      `json:"Message"`
}

// Line is one addition to a conversation. It may be an event, and may add to what the model is sent.
type Line struct {
	Position int64 `json:"Position"`

	// Kind and the next three are those of an event.
	Kind string `json:"Kind"`
	Text string `json:"Text"`
	Tool string `json:"Tool"`
	Wait Wait   `json:"Wait"`
	// Of is the position of the turn that an event is about. HadEffect says that the call may have changed something.
	Of        int64 `json:"Of"`
	HadEffect bool  `json:"HadEffect"`

	// IsTrusted and IsUntrusted are those of a message.
	IsTrusted   bool `json:"IsTrusted"`
	IsUntrusted bool `json:"IsUntrusted"`

	// Messages are in the model's wire format. Calls are those among them.
	Messages []json.RawMessage `json:"Messages"`
	Calls    []Call            `json:"Calls"`
	// Setting is the digest of the instructions and tools under which the model wrote them.
	Setting string `json:"Setting"`
	// Notice is for the model, and joins the messages at its next call.
	Notice string `json:"Notice"`
}

// Call is a contract.Call.
type Call struct {
	ID         string          `json:"ID"`
	Name       string          `json:"Name"`
	Arguments  json.RawMessage `json:"Arguments"`
	Key        string          `json:"Key"`
	Incomplete bool            `json:"Incomplete"`
	Duplicate  bool            `json:"Duplicate"`
	Shift      int             `json:"Shift"`
}

// lifeFacts are those of every entry but the head.
type lifeFacts struct {
	Life store.Lifetime `json:"Life"`
}

// Bequest is the personal part of a delegation's entry.
type Bequest struct {
	// Followed are the calls that were unfinished when its sub-agents stopped.
	Followed []Followed `json:"Followed"`
	// SubAgents are the keys of the conversations that work for it, or have done.
	SubAgents []string `json:"SubAgents"`
}
