package errors

import (
	"cmp"
	"encoding/json"
	"math"
)

// Next tells a model what to do about a failure.
type Next string

// The advice, with the kind that gives it unless [Error.Next] is set.
const (
	NextFixArguments    Next = "fix_arguments"     // validation
	NextRetryLater      Next = "retry_later"       // dependency
	NextWaitForApproval Next = "wait_for_approval" // the code approval_required
	NextWait            Next = "wait"              // the code underway
	NextRereadState     Next = "reread_state"      // conflict
	NextDoNotRetry      Next = "do_not_retry"      // business and unknown
	NextStop            Next = "stop"              // authorization
)

// Envelope is a failure as a model reads it, under the key "error".
type Envelope struct {
	Kind       Kind        `json:"kind"`
	Code       string      `json:"code"`
	Message    string      `json:"message"`
	Next       Next        `json:"next"`
	Violations []Violation `json:"violations,omitempty"`
	Omitted    int         `json:"more_violations,omitempty"`
	// RetryAfter is in seconds, rounded up.
	RetryAfter int64 `json:"retry_after_seconds,omitempty"`
	// Operation and Approval are those of the call's result.
	Operation string `json:"operation,omitempty"`
	Approval  string `json:"approval,omitempty"`
}

// EnvelopeOf returns what a model may read of err. It never holds the text of
// a cause or of an unclassified error.
func EnvelopeOf(err error) Envelope {
	e := deciding(err)
	if e == nil {
		e = Unknown("internal_error", "The tool failed unexpectedly.")
	}
	return Envelope{
		Kind:       e.kind(),
		Code:       e.Code,
		Message:    e.Message,
		Next:       cmp.Or(e.Next, e.usualNext()),
		Violations: e.Violations,
		Omitted:    e.Omitted,
		RetryAfter: int64(math.Ceil(max(e.RetryAfter, 0).Seconds())),
	}
}

// MarshalJSON writes e as its [Envelope].
func (e Error) MarshalJSON() ([]byte, error) {
	return json.Marshal(EnvelopeOf(&e))
}

func (e *Error) usualNext() Next {
	switch e.Kind {
	case KindValidation:
		return NextFixArguments
	case KindAuthorization:
		if e.Code == "approval_required" {
			return NextWaitForApproval
		}
		return NextStop
	case KindDependency:
		return NextRetryLater
	case KindConflict:
		return NextRereadState
	default:
		return NextDoNotRetry
	}
}
