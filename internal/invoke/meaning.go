package invoke

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/guard"
)

// Classifier gives a kind to a foreign error, or returns nil. It may be nil.
type Classifier = func(error) *errors.Error

// Meaning is what an error says about its call.
type Meaning struct {
	// Err is nil if the error is unclassified.
	Err *errors.Error
	// NoEffect says that the error promises that nothing changed.
	NoEffect bool
}

// ReadError reads a non-nil error. Joined errors are read one by one, and the one that
// promises least decides: a refusal joined to a timeout proves nothing.
func ReadError(err error, classifiers ...Classifier) (v Meaning) {
	defer func() {
		// Classifiers, and the error's own methods, are the user's code.
		if recover() != nil {
			v = Meaning{}
		}
	}()
	return readError(err, classifiers)
}

func readError(err error, classifiers []Classifier) Meaning {
	for link := err; link != nil; link = errors.Unwrap(link) {
		switch link := link.(type) { //nolint:errorlint // This is the walk over the tree.
		case *guard.Panic:
			return Meaning{}
		case *errors.Error:
			return classified(link)
		case interface{ Unwrap() []error }:
			return weakest(link.Unwrap(), classifiers)
		}
	}
	if errors.Is(err, contract.ErrNotApplied) {
		return classified(errors.Dependency(errors.CodeNotApplied, "The request did not go through. Nothing changed.").Wrap(err))
	}
	if timedOut(err) || errors.Is(err, context.Canceled) {
		return classified(Interrupted(err))
	}
	for _, classify := range classifiers {
		if classify == nil {
			continue
		}
		if e := classify(err); e != nil {
			if !errors.Is(e.Cause, err) {
				e = e.Wrap(errors.Join(e.Cause, err))
			}
			return classified(e)
		}
	}
	return Meaning{}
}

func classified(e *errors.Error) Meaning {
	switch kind := errors.KindOf(e); {
	case e == nil || kind != e.Kind:
		return Meaning{}
	case kind == errors.KindDependency:
		return Meaning{Err: e, NoEffect: errors.Is(e.Cause, contract.ErrNotApplied) && !contradicted(e.Cause)}
	default:
		return Meaning{Err: e, NoEffect: kind != errors.KindUnknown}
	}
}

// contradicted reports whether ErrNotApplied is joined to a failure that leaves
// the effect open, as when a client lists a timeout and then a refused
// connection. Any other error that it is joined to is taken for its reason.
func contradicted(err error) bool {
	for ; err != nil; err = errors.Unwrap(err) {
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			return slices.ContainsFunc(joined.Unwrap(), func(branch error) bool {
				return contradicted(branch) || leavesOpen(branch) && !errors.Is(branch, contract.ErrNotApplied)
			})
		}
	}
	return false
}

func leavesOpen(err error) bool {
	return timedOut(err) || errors.Is(err, context.Canceled) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, &errors.Error{Kind: errors.KindDependency}) || errors.Is(err, &errors.Error{Kind: errors.KindUnknown})
}

func timedOut(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
}

func weakest(branches []error, classifiers []Classifier) (v Meaning) {
	for _, branch := range branches {
		if branch == nil {
			continue
		}
		b := readError(branch, classifiers)
		if b.Err == nil || b.Err.Kind == errors.KindUnknown {
			return b
		}
		if v.Err == nil || v.NoEffect && b.Err.Kind == errors.KindDependency {
			v = b
		}
	}
	return v
}

// Interrupted describes a context's error.
func Interrupted(cause error) *errors.Error {
	if timedOut(cause) {
		return errors.Dependency(errors.CodeTimeout, "The call did not finish in time.").Wrap(cause)
	}
	return errors.Dependency(errors.CodeCancelled, "The call was cancelled.").Wrap(cause)
}

// Finding is what an error from Reconcile says about the operation.
type Finding int

// The findings.
const (
	CannotTell Finding = iota
	NoTrace
	NotApplied
	IsUnderway
)

// ReadFinding reads a non-nil error from Reconcile.
func ReadFinding(err error) Finding {
	defer func() { _ = recover() }() // An error whose methods panic tells nothing.
	switch {
	case errors.Is(err, contract.ErrUnderway):
		return IsUnderway
	case leavesOpen(err):
		// A client that marks refused connections as ErrNotApplied marks those
		// of the inquiry too. Such an error says nothing about the operation.
		return CannotTell
	case errors.Is(err, contract.ErrNoTrace):
		return NoTrace
	case errors.Is(err, contract.ErrNotApplied):
		return NotApplied
	}
	return CannotTell
}

// ErrorText is err's text with the causes that a classified error leaves out.
func ErrorText(err error) (text string) {
	if err == nil {
		return ""
	}
	defer func() { _ = recover() }() // The Unwrap of a nil pointer, say. The text so far stands.
	text = fmt.Sprint(err)
	if classified, ok := errors.AsType[*errors.Error](err); ok && classified.Unwrap() != nil {
		text = strings.TrimSuffix(text, ".") + ": " + ErrorText(classified.Cause)
	}
	return text
}
