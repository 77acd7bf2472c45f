package prototool

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/invoke"
)

// A proxy, or the client's retry policy, may send a write again after the service has carried it out.
// The status then speaks of the second copy only. This file finds the refusals that the first copy could have caused.

// withResends makes those refusals of a write, and of its Undo, unknown outcomes. The errors of other hooks stay as they are.
func withResends[In, Out proto.Message](s contract.Spec[In, Out], in protoreflect.MessageDescriptor) contract.Spec[In, Out] {
	handler, undo := s.Handler, s.Undo
	changesState := namesStateChange(s.Name) || namesStateChange(string(in.Name()))
	if handler != nil {
		s.Handler = func(ctx context.Context, in In) (Out, error) {
			write := resendable{own: s.Classify, failsTheSecondTime: changesState || isConditional(in.ProtoReflect())}
			out, err := handler(ctx, in)
			// A service may replay its refusal to the same request_id. The key changes only if the attempt is released.
			if answer, found := findStatus(err); found && answer.number != codeUnauthenticated {
				invoke.SpendKey(ctx)
			}
			return out, write.read(err)
		}
	}
	if undo != nil {
		s.Undo = func(ctx context.Context, in In, out Out) error {
			return resendable{own: s.Classify, failsTheSecondTime: true}.read(undo(ctx, in, out))
		}
	}
	return s
}

// resendable is a write that may have been sent twice.
type resendable struct {
	// own is the tool's Classify, which has the last word. It may be nil.
	own func(error) *errors.Error
	// failsTheSecondTime says that the write removes its target, or changes the state that it asks for.
	failsTheSecondTime bool
}

// read returns err, or an unknown outcome if err could be the answer to a second copy.
func (w resendable) read(err error) error {
	s, found := w.answerToCopy(err)
	if !found {
		return err
	}
	refusal := s.failure()
	return errors.Unknown(refusal.Code, "The service refused the request, but perhaps only because a copy of it had already gone through. "+
		"It said: "+refusal.Message).Wrap(err)
}

// answerToCopy walks err as the Executor does: a kind that the tool gave decides, and joined errors are read one by one.
func (w resendable) answerToCopy(err error) (status, bool) {
	for link := err; link != nil; link = errors.Unwrap(link) {
		switch link := link.(type) { //nolint:errorlint // This is the walk over the tree.
		case *errors.Error:
			return status{}, false
		case interface{ Unwrap() []error }:
			for _, branch := range link.Unwrap() {
				if s, found := w.answerToCopy(branch); found {
					return s, true
				}
			}
			return status{}, false
		}
	}
	s, found := findStatus(err)
	if !found || !w.couldBeCausedByCopy(s) || errors.Is(err, contract.ErrNotApplied) {
		return status{}, false
	}
	return s, w.own == nil || w.own(err) == nil
}

func (w resendable) couldBeCausedByCopy(s status) bool {
	switch s.number {
	case codeAlreadyExists, codeAborted: // The first copy made it, or still holds its lock.
		return true
	case codeNotFound, codeFailedPrecondition:
		if w.failsTheSecondTime {
			return true
		}
	}
	// Services differ in the code with which they say that a thing was done already.
	return isRefusal(s) && saysRepeated.MatchString(s.message)
}

var (
	saysRepeated = regexp.MustCompile(`(?i)already|duplicate|idempoten|in progress`)
	word         = regexp.MustCompile(`[A-Z]?[a-z]+`)
)

// words splits a name in any case style, and returns its words in lower case.
func words(name string) []string {
	return strings.Fields(strings.ToLower(strings.Join(word.FindAllString(name, -1), " ")))
}

// namesStateChange reports whether a name has a verb for something that can be done to a resource only once in a row.
func namesStateChange(name string) bool {
	verbs := strings.Fields(`delete remove destroy purge drop erase revoke expire release detach unlink unsubscribe undelete restore
		move rename cancel close abort stop terminate start pause resume suspend enable disable activate deactivate archive
		approve reject accept decline confirm complete finalize commit rollback publish submit capture void refund redeem consume claim`)
	return slices.ContainsFunc(words(name), func(w string) bool { return slices.Contains(verbs, w) })
}

// isConditional reports whether a request, or a resource in it, names the version that it expects, which the write then changes.
func isConditional(m protoreflect.Message) (found bool) {
	m.Range(func(f protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		found = slices.ContainsFunc(words(string(f.Name())), func(w string) bool {
			return slices.Contains([]string{"etag", "version", "revision", "generation", "fingerprint", "precondition", "expected"}, w)
		})
		switch {
		case found || f.Message() == nil || f.IsMap():
		case f.IsList():
			for i := range v.List().Len() {
				found = found || isConditional(v.List().Get(i).Message())
			}
		default:
			found = isConditional(v.Message())
		}
		return !found
	})
	return found
}
