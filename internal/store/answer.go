package store

import (
	"cmp"
	"encoding/json"
	"strconv"
	"time"

	"github.com/toolcontract/toolcontract/errors"
)

// Verdict is the part of a stored answer that erasing a subject leaves.
type Verdict struct {
	// Kind and Code are empty for a success.
	Kind errors.Kind `json:"Kind"`
	Code string      `json:"Code"`
	// Next and Operation repeat those of the [Answer]. An erasure must not turn "do not retry" into other advice.
	Next      errors.Next `json:"Next"`
	Operation string      `json:"Operation"`
	// Marked says that the answer may hold outsiders' text.
	Marked bool `json:"Marked"`
}

// Answer is the personal part of an entry that holds a call's answer.
type Answer struct {
	// These are the fields of a failure.
	Message    string             `json:"Message"`
	Next       errors.Next        `json:"Next"`
	Violations []errors.Violation `json:"Violations"`
	Omitted    int                `json:"Omitted"`
	RetryAfter time.Duration      `json:"RetryAfter"`
	// Operation and Approval are those that the failure names.
	Operation string `json:"Operation"`
	Approval  string `json:"Approval"`

	// Amended are the properties that an approver changed, and Repairs the slips that were corrected.
	Amended string   `json:"Amended"`
	Repairs []Repair `json:"Repairs"`

	// The rest is for a read that succeeded. A write's result is in its record.
	// Arguments are those that it ran with, for which its caller is authorised again.
	Arguments json.RawMessage `json:"Arguments"`
	Output    json.RawMessage `json:"Output"`
	Content   json.RawMessage `json:"Content"`
	Vouched   []string        `json:"Vouched"`
}

// Repair is the stored form of a contract.Repair.
type Repair struct {
	Pointer string `json:"Pointer"`
	Message string `json:"Message"`
	Dropped bool   `json:"Dropped"`
}

// SplitFailure returns the stored form of a failure, which leaves out its cause.
func SplitFailure(e *errors.Error) (Verdict, Answer) {
	return Verdict{Kind: e.Kind, Code: e.Code, Next: e.Next},
		Answer{Message: e.Message, Next: e.Next, Violations: e.Violations, Omitted: e.Omitted, RetryAfter: e.RetryAfter}
}

// JoinFailure undoes [SplitFailure]. It returns nil for a success.
func JoinFailure(v Verdict, a Answer) *errors.Error {
	if v.Kind == "" {
		return nil
	}
	return &errors.Error{
		Kind: v.Kind, Code: v.Code, Message: a.Message, Next: cmp.Or(a.Next, v.Next),
		Violations: a.Violations, Omitted: a.Omitted, RetryAfter: a.RetryAfter,
	}
}

// PositionFacts are one position of a turn's journal. Its personal part is an [Answer].
// The position is claimed if it has an Operation, answered if IsAnswered, and otherwise empty.
type PositionFacts struct {
	// Life's Waits is what the position waits for, or the operation that has claimed it.
	Life Lifetime `json:"Life"`
	// Call is the digest of the call as it was sent.
	Call string `json:"Call"`
	// Tool is the name of its root tool, and Scopes are those that the tool asked for. IsWrite says that it was no read.
	Tool    string   `json:"Tool"`
	Scopes  []string `json:"Scopes"`
	IsWrite bool     `json:"IsWrite"`
	// Request is the intent of the request that an empty position waits for.
	Request string `json:"Request"`

	// Operation has claimed the position, at a time when it had that many Releases.
	Operation string `json:"Operation"`
	Releases  int    `json:"Releases"`

	IsAnswered bool    `json:"IsAnswered"`
	Verdict    Verdict `json:"Verdict"`
}

// ReleasedFacts say why an operation was released, for the positions that it had claimed.
// They outlast a new start of the operation. The personal part is an [Answer].
type ReleasedFacts struct {
	Life    Lifetime `json:"Life"`
	Verdict Verdict  `json:"Verdict"`
}

// ReleasedName is the name of the [ReleasedEntry] for an operation that had that many Releases before.
func ReleasedName(operation string, releases int) string {
	return operation + " " + strconv.Itoa(releases)
}

// MarkFacts say that a conversation holds outsiders' text.
type MarkFacts struct {
	// Turn is the digest of the turn, with its calls, whose results brought the text. It is empty if the host did.
	Turn string `json:"Turn"`
}

// MarkName is the name of a conversation's [MarkEntry], with the turn that is being executed.
type MarkName struct{ Conversation, Turn string }

// IsSet reports whether the conversation was marked before that turn. A model wrote
// the turn's calls before it read their results, so the turn's own mark does not count.
func (m MarkName) IsSet(r *Reading) bool {
	e := EntryOf[MarkFacts](r, MarkEntry, m.Conversation)
	return e.Version > 0 && (e.Value.Turn == "" || e.Value.Turn != m.Turn)
}
