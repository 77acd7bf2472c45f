package contracttest

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

// RequireOutput returns the output of a success as a T, and otherwise ends the test.
func RequireOutput[T any](t testing.TB, result contract.Result) T {
	t.Helper()
	if result.Err != nil {
		t.Fatalf("want a success, but %s", account(result))
	}
	var out T
	if message, ok := any(out).(proto.Message); ok {
		message = message.ProtoReflect().Type().New().Interface()
		if err := protojson.Unmarshal(result.Output, message); err != nil {
			t.Fatalf("want an output that fits %T, but %s: %v", out, account(result), err)
		}
		return message.(T)
	}
	if err := bind.Decode(result.Output, &out); err != nil {
		t.Fatalf("want an output that fits %T, but %s: %v", out, account(result), err.Violations)
	}
	return out
}

// RequireError returns a failure of that kind and code, as the model reads it,
// and otherwise ends the test. An empty code matches any.
func RequireError(t testing.TB, result contract.Result, kind errors.Kind, code string) errors.Envelope {
	t.Helper()
	failure := errors.EnvelopeOf(result.Err)
	if result.Err == nil || failure.Kind != kind || code != "" && failure.Code != code {
		t.Fatalf("want a failure of kind %s and code %q, but %s", kind, code, account(result))
	}
	return failure
}

// RequireViolation returns a failure's violation at a JSON pointer, such as
// "/amount", and otherwise ends the test.
func RequireViolation(t testing.TB, result contract.Result, pointer string) errors.Violation {
	t.Helper()
	violations := errors.EnvelopeOf(result.Err).Violations
	i := slices.IndexFunc(violations, func(v errors.Violation) bool { return v.Pointer == pointer })
	if i < 0 {
		t.Fatalf("want a violation at %q, but %s", pointer, account(result))
	}
	return violations[i]
}

// RequireReplayed ends the test unless the result is a success for which the
// handler did not run again.
func RequireReplayed(t testing.TB, result contract.Result) {
	t.Helper()
	if result.Err != nil || !result.Replayed {
		t.Fatalf("want a replayed success, but %s", account(result))
	}
}

// account tells what became of a call, with the causes that a model is not shown.
func account(result contract.Result) string {
	if result.Err == nil {
		return result.Name + " gave " + safetext.Cut(result.Text(), 1000)
	}
	text := result.Name + " failed with " + result.Err.Error()
	if cause := errors.Unwrap(result.Err); cause != nil {
		text += "\ncause: " + cause.Error()
	}
	return text
}
