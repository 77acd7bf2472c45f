package provider

import (
	"errors"
	"fmt"
	"slices"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

// ErrNoAnswer is wrapped by the error for a turn that holds neither calls nor an
// answer, as when the model wrote a call that the API could not parse. Nothing
// is to be added to the messages, and the same request may be sent again.
var ErrNoAnswer = errors.New("the model gave no answer")

func noAnswer(api, reason string) error {
	return fault(api, fmt.Errorf("%w: the turn ended with %q", ErrNoAnswer, safetext.Cut(reason, 100)))
}

// isCutOff reports whether a stop reason is not one of those that mean complete.
// Compatible servers make up reasons of their own for a turn that was cut off,
// and a stream that ended early has none.
func isCutOff(reason string, complete ...string) bool {
	return !slices.Contains(complete, reason)
}

// markDuplicates marks each call that repeats an earlier one's id, name and arguments.
func markDuplicates(calls []contract.Call) []contract.Call {
	seen := map[string]bool{}
	for i, c := range calls {
		if c.ID != "" {
			digest := scan.Fingerprint(c.Arguments, c.ID, c.Name)
			calls[i].Duplicate, seen[digest] = seen[digest], true
		}
	}
	return calls
}
