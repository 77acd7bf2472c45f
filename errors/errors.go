// Package errors says what a failed tool call means.
//
// Every failure has one of six kinds, chosen by what the caller does next:
//
//   - [KindValidation]: the arguments are wrong. Fix them.
//   - [KindAuthorization]: this caller may not do this, or not yet.
//   - [KindBusiness]: the request is well formed and a domain rule refuses it.
//   - [KindDependency]: something that the tool needs is unavailable.
//   - [KindConflict]: the state is not what the request assumed.
//   - [KindUnknown]: nobody can say what happened.
//
// Every kind but the last is a promise that the call had no effect. A handler
// must not return one of them once it may have changed something.
//
// A model reads a failure as an [Envelope], which leaves out the cause.
//
// The package also offers [New], [Is], [As], [AsType], [Join] and [Unwrap], so
// that it can replace the standard import.
//
// # The Executor's codes
//
// These are the codes of a call, by the stage that gives them. Each has a constant, such as
// [CodeKeyReused].
//
//   - The turn's journal (conflict): not_run after Conversation.End, erased after Executor.Erase,
//     and key_reused if the turn was executed with another call at that position.
//   - Finding the tool (validation): unknown_tool, with the five nearest names. Another role's tool
//     gets the same answer, and only the log tells the two apart.
//   - Scopes (authorization): missing_scope and missing_caller_id.
//   - Nesting (business): too_deep.
//   - Order (conflict): out_of_order, skipped, duplicate_call and repeated_call.
//   - Arguments (validation): invalid_arguments, incomplete_call and too_large.
//   - Authorize (authorization): forbidden, for an unclassified error or a panic.
//   - Config.Check and Spec.Check (business): check_failed, for an unclassified error or a panic.
//   - An earlier operation (conflict): key_reused, in_progress and undone.
//   - A call from an atomic handler (conflict): inside_atomic.
//   - A pause (dependency): paused.
//   - Budgets: over_budget (business) and invalid_charge (validation).
//   - Consent (authorization): approval_required, approval_denied, approval_expired,
//     approval_withdrawn, approval_replaced and consent_failed. too_many_requests is of kind
//     business.
//   - The key (validation): missing_key.
//   - Limits and the claim (dependency): rate_limited, too_many_concurrent_calls, shutting_down and
//     store_unavailable.
//   - The handler (dependency or unknown): timeout, cancelled, not_applied, internal_error,
//     outcome_unknown and underway.
//   - The output (unknown): invalid_output.
//
// A caller who is refused the result of a write that its turn has done gets the kind unknown, with
// the refusal's own code, such as forbidden.
//
// The code repeated_call comes from Config.MaxRepeats. A conversation counts the turns in which a
// call got the same result as before, and every count starts afresh when any call gets a new result
// or a turn has no calls. So polling whose answer changes is no loop. A call that waits, is skipped
// or is refused before it runs does not count, unless its tool is unknown or its arguments are
// invalid. Nor does executing one of the last 64 turns again. The latest 128 different calls are
// remembered.
package errors

import (
	"fmt"
	"log/slog"
	"strings"
	"time"
)

// Kind is the class of a failure.
type Kind string

// The six kinds. Any other value is read as [KindUnknown].
const (
	KindValidation    Kind = "validation"
	KindAuthorization Kind = "authorization"
	KindBusiness      Kind = "business"
	KindDependency    Kind = "dependency"
	KindConflict      Kind = "conflict"
	KindUnknown       Kind = "unknown"
)

// Error is a classified failure.
type Error struct {
	Kind Kind
	// Code is stable and machine-readable, such as "insufficient_funds".
	Code string
	// Message is read by the model: say what was wrong and what would be right.
	Message string
	// Violations locate the faults in the arguments.
	Violations []Violation
	// Omitted counts the violations that were found and not listed.
	Omitted int
	// RetryAfter is the least time to wait before another try.
	RetryAfter time.Duration
	// Next replaces the advice that follows from Kind.
	Next Next
	// Cause is for logs. It is never serialised, nor part of [Error.Error].
	Cause error
}

// Violation is one fault in a JSON document.
type Violation struct {
	// Pointer is an RFC 6901 pointer. A missing or unknown property points at itself.
	Pointer string `json:"pointer"`
	Message string `json:"message"`
}

// Validation reports arguments that are wrong.
func Validation(code, message string) *Error {
	return &Error{Kind: KindValidation, Code: code, Message: message}
}

// Authorization reports a caller who may not do this.
func Authorization(code, message string) *Error {
	return &Error{Kind: KindAuthorization, Code: code, Message: message}
}

// Business reports a request that a domain rule refuses.
func Business(code, message string) *Error {
	return &Error{Kind: KindBusiness, Code: code, Message: message}
}

// Dependency reports that something the tool needs is unavailable. From a
// write it proves nothing about the effect, and is answered as unknown, unless
// it wraps contract.ErrNotApplied.
func Dependency(code, message string) *Error {
	return &Error{Kind: KindDependency, Code: code, Message: message}
}

// Conflict reports state that is not what the request assumed.
func Conflict(code, message string) *Error {
	return &Error{Kind: KindConflict, Code: code, Message: message}
}

// Unknown reports an outcome that nobody can vouch for.
func Unknown(code, message string) *Error {
	return &Error{Kind: KindUnknown, Code: code, Message: message}
}

// Error returns the kind, code, message and violations. It leaves out the
// cause, because agent runtimes tend to hand this text to the model.
func (e *Error) Error() string {
	if e == nil {
		return "nil *errors.Error"
	}
	var b strings.Builder
	message := e.Message
	if len(e.Violations) > 0 {
		message = strings.TrimSuffix(message, ".")
	}
	fmt.Fprintf(&b, "%s (%s): %s", e.Kind, e.Code, message)
	for _, v := range e.Violations {
		fmt.Fprintf(&b, "; at %q: %s", v.Pointer, v.Message)
	}
	if e.Omitted > 0 {
		fmt.Fprintf(&b, "; and %d more", e.Omitted)
	}
	return b.String()
}

// Wrap returns a copy of e with that cause.
func (e *Error) Wrap(cause error) *Error {
	c := *e
	c.Cause = cause
	return &c
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error {
	if e == nil {
		return nil
	}
	return e.Cause
}

// Is reports whether target is an *Error of the same kind and code, so that a
// sentinel still matches after [Error.Wrap]. A target with no code matches its
// whole kind.
func (e *Error) Is(target error) bool {
	t, ok := target.(*Error)
	return ok && e != nil && t != nil && t.Kind == e.Kind && (t.Code == "" || t.Code == e.Code)
}

// LogValue implements [slog.LogValuer]. It gives the pointers of the
// violations and not their messages, which may quote arguments.
func (e *Error) LogValue() slog.Value {
	if e == nil {
		return slog.StringValue(e.Error())
	}
	attrs := []slog.Attr{
		slog.String("kind", string(e.Kind)),
		slog.String("code", e.Code),
		slog.String("message", e.Message),
	}
	if len(e.Violations) > 0 {
		pointers := make([]string, len(e.Violations))
		for i, v := range e.Violations {
			pointers[i] = v.Pointer
		}
		attrs = append(attrs, slog.Any("violations", pointers))
	}
	if e.RetryAfter > 0 {
		attrs = append(attrs, slog.Duration("retry_after", e.RetryAfter))
	}
	if e.Cause != nil {
		attrs = append(attrs, slog.String("cause", e.Cause.Error()))
	}
	return slog.GroupValue(attrs...)
}
