package errors_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/errors"
)

func TestKindAndCodeComeFromTheErrorThatPromisesLeast(t *testing.T) {
	business, dependency, unknown := errors.Business("b", "m"), errors.Dependency("d", "m"), errors.Unknown("u", "m")
	for name, c := range map[string]struct {
		err  error
		want string
	}{
		"nil":                 {nil, "/"},
		"unclassified":        {io.EOF, "unknown/"},
		"typed nil":           {(*errors.Error)(nil), "unknown/"},
		"invented kind":       {&errors.Error{Kind: "odd", Code: "o"}, "unknown/o"},
		"wrapped":             {fmt.Errorf("at the bank: %w", business), "business/b"},
		"outermost":           {dependency.Wrap(business), "dependency/d"},
		"joined":              {errors.Join(business, errors.Conflict("c", "m")), "business/b"},
		"joined dependency":   {errors.Join(business, dependency), "dependency/d"},
		"joined unknown":      {errors.Join(business, fmt.Errorf("%w", errors.Join(dependency, unknown))), "unknown/u"},
		"joined unclassified": {fmt.Errorf("%w and %w", business, io.EOF), "unknown/"},
	} {
		require.Equal(t, c.want, string(errors.KindOf(c.err))+"/"+errors.CodeOf(c.err), name)
	}
}

func TestWrapCopiesAndStillMatchesItsSentinel(t *testing.T) {
	sentinel := errors.Business("no_draft", "There is no such draft.")
	err := fmt.Errorf("loading: %w", sentinel.Wrap(io.EOF))
	require.NoError(t, sentinel.Cause)
	require.True(t, errors.Is(err, sentinel))
	require.True(t, errors.Is(err, io.EOF))
	require.True(t, errors.Is(err, &errors.Error{Kind: errors.KindBusiness}))
	require.False(t, errors.Is(err, errors.Business("other", "")))
	var found *errors.Error
	require.True(t, errors.As(err, &found))
	require.Equal(t, io.EOF, errors.Unwrap(found))
}

func TestEachKindHasItsAdvice(t *testing.T) {
	for want, errs := range map[errors.Next][]error{
		errors.NextFixArguments:    {errors.Validation("c", "m")},
		errors.NextStop:            {errors.Authorization("c", "m"), &errors.Error{Kind: errors.KindBusiness, Next: errors.NextStop}},
		errors.NextWaitForApproval: {errors.Authorization("approval_required", "m")},
		errors.NextRetryLater:      {errors.Dependency("c", "m")},
		errors.NextRereadState:     {errors.Conflict("c", "m")},
		errors.NextDoNotRetry:      {errors.Business("c", "m"), errors.Unknown("c", "m"), io.EOF},
	} {
		for _, err := range errs {
			require.Equal(t, want, errors.EnvelopeOf(err).Next, err)
		}
	}
}

func TestTheCauseGoesToLogsAlone(t *testing.T) {
	err := errors.Dependency("down", "The bank is down.").Wrap(errors.New("dial 10.0.0.7"))
	err.RetryAfter = 1500 * time.Millisecond
	err.Violations = []errors.Violation{{Pointer: "/pin", Message: "1234 is too short"}}
	text, marshalErr := json.Marshal(err)
	require.NoError(t, marshalErr)
	require.JSONEq(t, `{"kind":"dependency","code":"down","message":"The bank is down.","next":"retry_later",
		"retry_after_seconds":2,"violations":[{"pointer":"/pin","message":"1234 is too short"}]}`, string(text))
	require.NotContains(t, err.Error(), "10.0.0.7")
	require.NotContains(t, errors.EnvelopeOf(err.Cause).Message, "10.0.0.7")

	var log strings.Builder
	slog.New(slog.NewTextHandler(&log, nil)).Info("failed", "error", err)
	require.Contains(t, log.String(), `error.violations=[/pin] error.retry_after=1.5s error.cause="dial 10.0.0.7"`)
	require.NotContains(t, log.String(), "1234")
}
