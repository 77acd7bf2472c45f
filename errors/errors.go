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
